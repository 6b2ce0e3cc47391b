"""The drop-in area metrics: ROC AUC and average precision, for any kind of target."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._arithmetic import anywhere, divide, plain, total, weighted_mean, where
from fastclf._binary import PAIRS, PRECISIONS, areas_of, average_precision, roc_area, roc_wanted
from fastclf._classes import binary_classes, binary_truth, check_pos_label, column_classes
from fastclf._containers import BFLOAT16, is_sparse
from fastclf._errors import invalid_parameter, warn_undefined
from fastclf._inputs import (
    as_scores,
    as_target,
    as_weights,
    check_same_rows,
    check_same_shape,
    check_total_weight,
    refuse_two_columns,
    spread,
    with_indicators,
)
from fastclf._lazy import is_dask, on_dask
from fastclf._means import RowValues
from fastclf._options import check_choice, check_label, check_real, check_sequence
from fastclf._parameters import documented
from fastclf._stacks import Areas, Groups, Stack, Wanted, unwrap
from fastclf._types import Array, Column, Data, Label, Truth, Value

AVERAGES = ("macro", "micro", "weighted", "samples", None)
_AVERAGE = (
    'With a column per class: "macro" for their mean, "weighted" to weigh them by support,\n    '
    '"micro" to pool all cells, "samples" for the mean over rows, None for each column.'
)


def average_columns(
    values: Array, positives: Array, average: str | None, *, stacked: bool = False
) -> Value:
    """One area per class, along the last axis, as `average` asks."""
    if average == "weighted":
        mean = weighted_mean(values, positives)
        return plain(mean if stacked else where(total(positives) == 0, 0.0, mean))
    return values if average is None else plain(total(values) / values.shape[-1])


def _areas(
    truth: Truth, scores: Column, weights: Column | None, wanted: Wanted, stack: Stack | None
) -> Areas:
    if stack is None:
        return areas_of(truth, scores, weights, wanted)
    return Areas(*stack.areas(truth, scores, weights, wanted).T)


class _AreaMetric(NamedTuple):
    """How one metric is taken from labelled scores."""

    wanted: Wanted
    formula: Callable[..., Value]
    weights: Column | None
    stack: Stack | None

    def columns(self, labels: Array, scores: Array, average: str | None) -> Value:
        """`labels` are indicators shaped like the scores, or the column of each row's class."""
        check_same_rows(labels, scores, ("y_true", "y_score"))
        check_same_rows(labels, self.weights, ("y_true", "sample_weight"))
        if average in ("micro", "samples"):
            marks = (
                labels
                if labels.ndim == 2
                else labels[:, None] == np.arange(scores.shape[1], dtype=np.uint32)
            )
            truth: Truth = (marks, [0, 1], 1, False)
            return self._pooled(truth, scores) if average == "micro" else self._rows(truth, scores)
        if self.stack is None:
            areas = Areas(*_core.areas_by_column(labels, scores, self.weights, self.wanted).T)
            check_total_weight(self.weights, areas.positives[0] + areas.negatives[0])
            areas = areas._replace(turns_back=anywhere(np.isnan(areas.right)))
        else:
            truths = (_column_truth(labels, column) for column in range(scores.shape[1]))
            found = [
                self.stack.areas(t, s, self.weights, self.wanted)
                for t, s in zip(truths, scores.T, strict=True)
            ]
            areas = Areas(*np.array(found).T)
        values = self.formula(areas, silent=self.stack is not None)
        return average_columns(values, areas.positives, average, stacked=self.stack is not None)

    def _pooled(self, truth: Truth, scores: Array) -> Value:
        weights = spread(self.weights, scores.shape, "sample_weight")
        areas = _areas(truth, scores, weights, self.wanted, self.stack)
        return self.formula(areas, silent=self.stack is not None)

    def _rows(self, truth: Truth, scores: Array) -> Value:
        rows = Groups(np.arange(len(scores), dtype=np.uint32), len(scores))
        values = self.formula(Areas(*rows.areas(truth, scores, None, self.wanted).T), silent=False)
        return RowValues.of(values, self.weights, self.stack).mean()

    def multilabel(self, labels: Array, scores: Column, average: str | None) -> Value:
        check_same_shape(labels, scores, ("y_true", "y_score"))
        if is_sparse(labels):
            raise invalid_parameter("y_true", "dense", labels)

        def checked(marks: Array) -> Array:
            _core.count_per_label(marks, marks, marks.shape[1], None)
            return marks

        return self.columns(with_indicators(checked, labels), np.asarray(scores), average)


def _column_truth(labels: Array, column: int) -> Truth:
    return (labels[:, column] if labels.ndim == 2 else labels == column, [0, 1], 1, False)


@documented(
    average=_AVERAGE,
    max_fpr="Take only the area up to this false positive rate, rescaled so that chance is 0.5.",
    multi_class='"ovr" for each class against the rest, "ovo" for each pair of classes.',
    labels="The class of each column of multiclass scores, sorted.",
)
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Value:
    """The chance that a positive row outscores a negative one, a tie counting half.

    The greater of two labels is the positive one. With one class the result is NaN, with a
    warning. Multiclass scores must be probabilities that add up to 1 in each row.

    Examples
    --------
    >>> roc_auc_score([0, 0, 1, 1], [0.2, 0.6, 0.6, 0.9])
    0.875
    """
    if type(average) is not str or average != "macro":
        check_choice("average", average, AVERAGES)
    if type(multi_class) is not str or multi_class != "raise":
        check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    formula: Callable[..., Value] = roc_area
    wanted = PAIRS
    if max_fpr is not None:
        check_real("max_fpr", max_fpr, 0, 1, "(]")
        formula, wanted = partial(roc_area, max_fpr=float(max_fpr)), roc_wanted(max_fpr)
    if labels is not None:
        check_sequence("labels", labels)
    if type(y_true) is not np.ndarray and is_dask(y_true):
        rows = (y_true, y_score, sample_weight)
        return on_dask().area(
            rows, wanted, formula, average, multi_class=multi_class, labels=labels
        )
    target, stack = unwrap(y_true, as_target)
    scores = as_scores(y_score, "y_score")
    weights = None if sample_weight is None else as_weights(sample_weight, may_be_column=True)
    if target.ndim == scores.ndim == 1:
        classes = binary_classes(target)
        truth = (target, classes, len(classes) - 1, False)
        return formula(_areas(truth, scores, weights, wanted, stack), silent=stack is not None)
    metric = _AreaMetric(wanted, formula, weights, stack)
    if target.ndim == 2:
        return metric.multilabel(target, scores, average)
    refuse_two_columns(scores, "y_score")
    if multi_class == "raise":
        raise ValueError("multiclass scores need multi_class='ovr' or multi_class='ovo'")
    if metric.wanted != PAIRS:
        raise ValueError("max_fpr applies to binary and multilabel input, not to multiclass")
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise ValueError(f"average={average!r} does not apply to multi_class={multi_class!r}")
    matrix = np.asarray(scores)
    check_probability_rows(matrix)
    if multi_class == "ovo" and average is None:
        raise NotImplementedError("multi_class='ovo' needs average='macro' or 'weighted'")
    codes = _class_columns(target, matrix, labels)
    if multi_class == "ovr":
        return metric.columns(codes, matrix, average)
    if weights is not None:
        raise ValueError("multi_class='ovo' does not take sample_weight")
    return _one_against_one(codes, matrix, average, stack)


def _class_columns(target: Column, scores: Array, labels: Data) -> Array:
    return _core.encode(
        target, "y_true", column_classes(target, scores.shape[1], labels, "y_score")
    )


def check_probability_rows(scores: Array) -> None:
    # Sixteen bits cannot hold a row of probabilities as closely as wider types must.
    tolerance = (
        2**-7 if scores.dtype == BFLOAT16 else 2**-10 if scores.dtype == np.float16 else 1.001e-5
    )
    if _core.rows_off_one(scores, tolerance, False)[0]:
        row = np.asarray(_core.rows_off_one(scores, tolerance, True)[2]).argmax()
        raise ValueError(f"y_score must hold probabilities, but row {row} does not add up to 1")


def _one_against_one(
    codes: Array, scores: Array, average: str | None, stack: Stack | None
) -> Value:
    """Hand and Till's mean over pairs of classes, skipping the classes that do not occur."""
    width = scores.shape[1]
    if stack is None:
        sizes = _core.group_sums(codes, (0, width), None, 1, None)[:, 0]
        areas = divide(_core.placement_sums(codes, scores), 2 * np.outer(sizes, sizes))
    else:
        sizes = stack.sums(codes, width, None)
        areas = np.zeros((len(sizes), width, width))
        present = np.flatnonzero(np.bincount(codes)).tolist()
        for first, second in permutations(present, 2):
            rows = np.flatnonzero((codes == first) | (codes == second))
            truth = _column_truth(codes[rows], first)
            found = Areas(*stack.areas(truth, scores[rows, first], None, PAIRS, rows).T)
            areas[:, first, second] = roc_area(found, silent=True)
    down, across = sizes[..., :, None], sizes[..., None, :]
    weights = (down > 0) & (across > 0) & ~np.eye(width, dtype=bool)
    if stack is None and not weights.any():
        warn_undefined("ROC AUC is undefined unless y_true has at least two classes")
    pair_weights = weights * (down + across if average == "weighted" else 1)
    flat = (*sizes.shape[:-1], -1)
    return plain(weighted_mean(areas.reshape(flat), pair_weights.reshape(flat)))


@documented(average=_AVERAGE)
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    pos_label: Label = 1,
    sample_weight: Data = None,
) -> Value:
    """The mean, over the positive rows, of the precision at that row's score.

    This sums the precision-recall curve step by step, without interpolation. With no positive
    rows the result is 0, with a warning.

    Examples
    --------
    >>> average_precision_score([1, 0, 0, 1], [0.9, 0.7, 0.4, 0.3])
    0.75
    """
    check_choice("average", average, AVERAGES)
    check_label("pos_label", pos_label, optional=False)
    if type(y_true) is not np.ndarray and is_dask(y_true):
        rows = (y_true, y_score, sample_weight)
        return on_dask().area(rows, PRECISIONS, average_precision, average, pos_label=pos_label)
    target, stack = unwrap(y_true, as_target)
    scores = as_scores(y_score, "y_score")
    weights = None if sample_weight is None else as_weights(sample_weight, may_be_column=True)
    if target.ndim == scores.ndim == 1:
        classes = binary_classes(target)
        check_pos_label(classes, pos_label)
        areas = _areas(binary_truth(target, classes, pos_label), scores, weights, PRECISIONS, stack)
        return average_precision(areas, silent=stack is not None)
    metric = _AreaMetric(PRECISIONS, average_precision, weights, stack)
    if pos_label != 1:
        raise ValueError("pos_label applies to binary input only; leave it at 1")
    if target.ndim == 2:
        return metric.multilabel(target, scores, average)
    refuse_two_columns(scores, "y_score")
    matrix = np.asarray(scores)
    return metric.columns(_class_columns(target, matrix, None), matrix, average)
