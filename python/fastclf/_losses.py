"""The drop-in metrics that compare each row's scores with its true class."""

from __future__ import annotations

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide, plain, sum_of_others, total, where
from fastclf._classes import (
    binary_classes,
    binary_truth,
    column_classes,
    label_list,
    listed_classes,
    positive_label,
)
from fastclf._containers import BFLOAT16, as_array
from fastclf._errors import invalid_parameter, warn, warn_undefined
from fastclf._inputs import (
    as_labels,
    as_scores,
    as_target,
    as_weights,
    check_same_rows,
    check_same_shape,
    check_total_weight,
    refuse_two_columns,
    with_indicators,
)
from fastclf._lazy import is_dask, on_dask
from fastclf._means import RowValues
from fastclf._options import (
    DEPRECATED,
    check_flag,
    check_integer,
    check_label,
    check_sequence,
    renamed_argument,
)
from fastclf._parameters import documented
from fastclf._stacks import Stack, unwrap
from fastclf._types import Array, Column, Data, Label, Truth, Value

_LABELS = "The class of each column, needed when `y_true` lacks some of them."
_OLD_NAME = "A deprecated name for `y_proba`."
_Sums: TypeAlias = "tuple[float, float, Array | None]"
_EPSILONS = {2: 2.0**-10, 4: 2.0**-23, 8: 2.0**-52}


def epsilon(dtype: np.dtype[Any]) -> float:
    """The gap above 1 in a float type. bfloat16 counts as the float32 that it widens to."""
    return _EPSILONS[4 if dtype == BFLOAT16 else dtype.itemsize if dtype.kind == "f" else 8]


class ScoredRows(NamedTuple):
    """True classes with a column of scores per class, or a single one for the positive class."""

    truth: Truth
    scores: Column
    name: str
    weights: Column | None
    stack: Stack | None = None

    def sums(self, measure: str, setting: float = 0.0, *, keep_rows: bool) -> tuple[_Sums, bool]:
        """The kernel's total, weight and rows, and whether some row does not add up to 1."""
        dtype = self.scores.dtype
        tolerance = math.sqrt(2**-7 if dtype == BFLOAT16 else epsilon(dtype)) + 1e-8
        how = (measure, epsilon(dtype) if measure == "log loss" else setting, tolerance)

        def run(target: Column) -> tuple[_Sums, bool]:
            truth = (target, *self.truth[1:])
            return _core.classified_sums(
                truth, self.scores, self.name, self.weights, how, keep_rows
            )

        return with_indicators(run, self.truth[0])

    def values(self, measure: str, setting: float = 0.0) -> RowValues:
        sums, off_one = self.sums(measure, setting, keep_rows=self.stack is not None)
        if off_one:
            warn(f"some rows of {self.name} do not add up to 1; they are used as they are")
        if measure in ("log loss", "brier"):
            check_total_weight(self.weights, sums[1])
        return RowValues.from_kernel(sums, self.weights, self.stack)

    def log_loss(self) -> RowValues:
        return self.values("log loss")

    def brier_score(self, scale_by_half: bool | str) -> Value:
        width = math.prod(self.scores.shape[1:])
        return scaled_brier(self.values("brier").mean(), width, scale_by_half)

    def class_sizes(self) -> tuple[Array, Array]:
        """The weight of the rows in each class, and of those outside it."""
        target, classes = self.truth[:2]
        if target.ndim == 2:
            marks = as_array(target, "y_true") > 0
            outside, inside = np.array([self._sums(column, 2) for column in marks.T]).T
            return inside, outside
        if self.stack is None:
            sizes = _core.count_totals(target, target, self.weights)[1][0]
        else:
            sizes = self._sums(_core.encode(target, "y_true", classes), len(classes))
        if self.truth[2] is None:  # no row is positive, so all are of one class
            sizes = sizes.sum(-1, keepdims=True)
        return sizes, sum_of_others(sizes)

    def _sums(self, cells: Array, width: int) -> Array:
        if self.stack is None:
            return _core.group_sums(cells, (0, width), None, 1, self.weights)[:, 0]
        return self.stack.sums(cells, width, self.weights)

    def d2_log_loss(self) -> Value:
        return explained_log_loss(self.log_loss().total, *self.class_sizes())

    def d2_brier(self) -> Value:
        return explained_brier(self.values("brier").total, *self.class_sizes())


def scaled_brier(loss: Value, width: int, scale_by_half: bool | str = "auto") -> Value:
    """From the squared error over all classes, for `width` columns of scores."""
    if isinstance(scale_by_half, str) and scale_by_half == "auto":
        scale_by_half = width <= 2
    check_flag("scale_by_half", scale_by_half)
    return loss / (2 if scale_by_half else 1)


def explained_log_loss(loss: Value, inside: Array, outside: Array) -> Value:
    """D2, from the summed loss and the weight inside and outside each class."""
    shares = np.clip(divide(inside, inside + outside, 1.0), _EPSILONS[8], 1 - _EPSILONS[8])
    return _explained(loss, -total(inside * np.log(shares)), total(inside * (outside != 0)) == 0)


def explained_brier(loss: Value, inside: Array, outside: Array) -> Value:
    null_loss = total(inside * divide(outside, inside + outside, 0.0))
    return _explained(loss, null_loss, null_loss == 0)


def _explained(loss: Value, null_loss: Value, one_class: Value) -> Value:
    score = 1 - divide(loss, null_loss, where(loss == 0, math.nan, math.inf))
    # The two losses are rounded differently, so closer than this they cannot be told apart.
    score = where(abs(score) <= 16 * _EPSILONS[8], 0.0, score)
    return np.where(one_class, math.nan, score) if np.ndim(score) else plain(score)


def probability_rows(
    y_true: Data, y_proba: Data, sample_weight: Data, labels: Data, pos_label: Any = ...
) -> ScoredRows:
    """A single column is for `pos_label` where the metric has one, else for the greater class."""
    check_sequence("labels", labels)
    target, stack = unwrap(y_true, as_target)
    scores, weights = as_scores(y_proba, "y_proba"), as_weights(sample_weight)
    check_same_rows(target, scores, ("y_true", "y_proba"))
    width = scores.shape[1] if scores.ndim == 2 else 2
    truth: Truth
    if target.ndim == 2:
        if not isinstance(target, np.ndarray):
            raise invalid_parameter("y_true", "dense", target)
        if scores.ndim == 1 and pos_label is ... and target.shape[1] == 2:
            positive = as_array(scores, "y_proba")
            scores = np.stack([1 - positive, positive], 1)
        check_same_shape(target, scores, ("y_true", "y_proba"))
        truth = (target, [0, 1], 1, False)
    elif scores.ndim == 1 and pos_label is not ...:
        classes = binary_classes(target)
        truth = binary_truth(target, classes, brier_positive(classes, pos_label))
    else:
        classes = column_classes(target, width, labels, "y_proba", any_order=True)
        warn_if_unsorted(labels)
        truth = (target, classes, width - 1, False)
    return ScoredRows(truth, scores, "y_proba", weights, stack)


def warn_if_unsorted(labels: Data) -> None:
    if labels is not None and (listed := label_list(labels)) != sorted(set(listed)):
        warn("labels is not sorted; the columns of y_proba are taken in sorted order anyway")


def brier_positive(classes: list[Label], pos_label: Label) -> Label:
    """Without `pos_label`, the greater of two numbers is positive, but text must be told apart."""
    check_label("pos_label", pos_label)
    if pos_label is None and not isinstance(classes[0], str) and classes not in ([0], [-1]):
        return classes[-1]
    return positive_label(classes, pos_label)


def warn_of_one_row() -> None:
    warn_undefined("a D2 score is undefined on fewer than two rows")


def _has_one_row(y_true: Data, y_proba: Data) -> bool:
    if not (hasattr(y_proba, "__len__") and len(y_proba) == 1):
        return False
    target, stack = unwrap(y_true, as_target)
    check_same_rows(target, as_scores(y_proba, "y_proba"), ("y_true", "y_proba"))
    if stack is None:
        warn_of_one_row()
    return stack is None


@documented(labels=_LABELS, y_pred=_OLD_NAME)
def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = DEPRECATED,
) -> Value:
    """The mean negative logarithm of the probability given to the true class, as a float.

    A single column is for the greater label. Probabilities are kept one machine epsilon of their
    dtype away from 0 and 1, so that a sure miss has a finite cost.

    Examples
    --------
    >>> round(log_loss(["no", "yes"], [0.5, 0.5]), 4)
    0.6931
    """
    check_flag("normalize", normalize)
    y_proba = renamed_argument("y_proba", y_proba, "y_pred", y_pred)
    if type(y_true) is not np.ndarray and is_dask(y_true):
        return on_dask().log_loss(y_true, y_proba, sample_weight, labels).mean(normalize)
    return probability_rows(y_true, y_proba, sample_weight, labels).log_loss().mean(normalize)


@documented(labels=_LABELS, y_pred=_OLD_NAME)
def d2_log_loss_score(
    y_true: Data,
    y_proba: Data = None,
    *,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = DEPRECATED,
) -> Value:
    """The share of log loss saved over always predicting the class frequencies, as a float.

    On a single row the result is NaN, with a warning.

    Examples
    --------
    >>> round(d2_log_loss_score([0, 1], [0.25, 0.75]), 4)
    0.585
    """
    y_proba = renamed_argument("y_proba", y_proba, "y_pred", y_pred)
    if _has_one_row(y_true, y_proba):
        return math.nan
    return probability_rows(y_true, y_proba, sample_weight, labels).d2_log_loss()


@documented(
    labels=_LABELS,
    scale_by_half='Whether to halve the result into [0, 1]. "auto" does so for two classes.',
)
def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Label = None,
    labels: Data = None,
    scale_by_half: bool | str = "auto",
) -> Value:
    """The mean squared distance between the probabilities and the outcome, as a float.

    Examples
    --------
    >>> brier_score_loss([0, 1], [0.25, 0.75])
    0.0625
    """
    rows = probability_rows(y_true, y_proba, sample_weight, labels, pos_label)
    return rows.brier_score(scale_by_half)


@documented(labels=_LABELS)
def d2_brier_score(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Label = None,
    labels: Data = None,
) -> Value:
    """The share of Brier loss saved over always predicting the class frequencies, as a float.

    On a single row the result is NaN, with a warning.

    Examples
    --------
    >>> d2_brier_score([0, 1], [0.25, 0.75])
    0.75
    """
    if _has_one_row(y_true, y_proba):
        return math.nan
    return probability_rows(y_true, y_proba, sample_weight, labels, pos_label).d2_brier()


@documented(
    labels=_LABELS,
    pred_decision="Signed distances for the greater of two labels, or a column per class.",
)
def hinge_loss(
    y_true: Data, pred_decision: Data, *, labels: Data = None, sample_weight: Data = None
) -> Value:
    """The mean amount by which the true class fails to lead the next best by 1, as a float.

    Examples
    --------
    >>> hinge_loss([-1, 1], [-2.0, 0.5])
    0.25
    """
    target, stack = unwrap(y_true, as_labels)
    name, scores = "pred_decision", as_scores(pred_decision, "pred_decision")
    if scores.ndim == 2:
        refuse_two_columns(scores, name)
        classes = column_classes(target, scores.shape[1], labels, name, any_order=True)
    else:
        classes = (
            binary_classes(target)
            if labels is None
            else listed_classes(labels, None, name, any_order=True)
        )
        if len(classes) > 2:
            raise ValueError(
                f"labels lists {len(classes)} classes, so {name} needs as many columns"
            )
    truth = binary_truth(target, classes, hinge_positive(classes))
    weights = as_weights(sample_weight)
    return ScoredRows(truth, scores, name, weights, stack).values("hinge").mean()


def hinge_positive(classes: list[Label]) -> Label:
    """A lone class is the negative one, unless it is 1."""
    return classes[-1] if len(classes) > 1 else 1


@documented(labels=_LABELS, k="How many of the best-scored classes may hold the true one.")
def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
) -> Value:
    """The share of rows whose true class is among the `k` best scored, as a float.

    Ties favour the later column. A single column is cut above 0.5 if it lies within [0, 1], else
    above 0. A `k` that covers all classes gives 1, with a warning.

    Examples
    --------
    >>> top_k_accuracy_score([0, 1, 2], [[5, 3, 2], [5, 3, 2], [5, 3, 2]], normalize=False)
    2.0
    """
    check_integer("k", k, 1)
    check_flag("normalize", normalize)
    target, stack = unwrap(y_true, as_labels)
    scores = as_scores(y_score, "y_score")
    refuse_two_columns(scores, "y_score")
    width = scores.shape[1] if scores.ndim == 2 else 2
    truth = (target, column_classes(target, width, labels, "y_score"), width - 1, False)
    rows = ScoredRows(truth, scores, "y_score", as_weights(sample_weight), stack)
    if scores.ndim == 1 and k == 1:
        values = as_array(scores, "y_score")
        hits = rows.values("right side", 0.5 if values.min() >= 0 and values.max() <= 1 else 0.0)
    else:
        hits = rows.values("top k", min(k, width))
    if k >= width:
        warn_undefined(f"k={k} covers all {width} classes, so every row is a hit")
    return hits.mean(normalize)
