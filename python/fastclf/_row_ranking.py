"""The drop-in metrics that judge how each row ranks its own labels or documents."""

from __future__ import annotations

import math

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide, plain
from fastclf._containers import is_sparse
from fastclf._inputs import as_matrix, as_weights, check_same_shape, with_indicators
from fastclf._means import RowValues
from fastclf._options import check_flag, check_integer, check_real
from fastclf._parameters import documented
from fastclf._stacks import unwrap
from fastclf._types import Array, Data, Value

_SCORES = "A score for each label of each row."
_multilabel = documented(y_true="A 0/1 matrix with a column per label.", y_score=_SCORES)
_graded = documented(
    y_true="The relevance of each document, with a row per query.",
    y_score="A score for each document of each query.",
    k="How many of the top places count. By default all do.",
    log_base="The base of the logarithm in the discount.",
)


def _densified(values: Data, name: str) -> Array:
    # The scores are dense and as large, so this adds little.
    return as_matrix(values.toarray() if is_sparse(values) else values, name)


def _row_values(
    measure: str,
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    k: int | None = None,
    log_base: float = 2,
    ignore_ties: bool = False,
) -> RowValues:
    takes_sparse = measure in ("ranking loss", "average precision")
    relevance, stack = unwrap(y_true, _densified if takes_sparse else as_matrix)
    scores, weights = as_matrix(y_score, "y_score"), as_weights(sample_weight)
    check_same_shape(relevance, scores, ("y_true", "y_score"))
    if scores.shape[1] < 2 and measure != "average precision":
        raise ValueError("y_true has one column; ranking needs at least two per row")
    places = 0
    if measure in ("dcg", "ndcg"):
        check_flag("ignore_ties", ignore_ties)
        if k is not None:
            check_integer("k", k, 1)
        places = min(int(k or scores.shape[1]), scores.shape[1])
    discounts = (math.log(log_base) / np.log(np.arange(2, places + 2))).tolist()
    how = (measure, discounts, bool(ignore_ties))
    sums = with_indicators(
        lambda marks: _core.ranked_sums(marks, scores, weights, how, stack is not None), relevance
    )
    return RowValues.from_kernel(sums, weights, stack)


@_multilabel
def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> Value:
    """How far down a row's ranking one must go to cover its true labels, on average.

    Tied labels take the worst of their places. A row with no true label scores 0.

    Examples
    --------
    >>> coverage_error([[1, 0, 1], [0, 1, 0]], [[3, 2, 1], [1, 3, 2]])
    2.0
    """
    return _row_values("coverage", y_true, y_score, sample_weight).mean()


@_multilabel
def label_ranking_loss(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> Value:
    """The mean share of a row's (true, false) label pairs that are tied or in the wrong order.

    A row with no such pair scores 0.

    Examples
    --------
    >>> label_ranking_loss([[1, 0, 1]], [[3, 2, 1]])
    0.5
    """
    return _row_values("ranking loss", y_true, y_score, sample_weight).mean()


@_multilabel
def label_ranking_average_precision_score(
    y_true: Data, y_score: Data, *, sample_weight: Data = None
) -> Value:
    """The mean over rows of the average precision of a row's labels.

    A row with no true label scores 1.

    Examples
    --------
    >>> label_ranking_average_precision_score([[1, 0, 0, 1]], [[4, 3, 2, 1]])
    0.75
    """
    return plain(divide(*_row_values("average precision", y_true, y_score, sample_weight)))


@_graded
def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> Value:
    """The mean over queries of relevance summed with the discount 1 / log(place + 1).

    Tied documents share the mean discount of their places.

    Examples
    --------
    >>> dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    check_real("log_base", log_base, 0, math.inf, "()")
    return _row_values("dcg", y_true, y_score, sample_weight, k, log_base, ignore_ties).mean()


@_graded
def ndcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> Value:
    """The mean over queries of DCG as a share of the best possible.

    Relevance cannot be negative. A query with nothing relevant scores 0.

    Examples
    --------
    >>> ndcg_score([[0, 0, 1]], [[0.9, 0.5, 0.1]])
    0.5
    """
    return _row_values("ndcg", y_true, y_score, sample_weight, k, 2, ignore_ties).mean()
