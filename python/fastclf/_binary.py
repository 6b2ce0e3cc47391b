"""One positive class against scores: the curves and areas that derive from their ranking."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._arithmetic import anywhere, divide, where
from fastclf._classes import (
    binary_classes,
    binary_truth,
    one_against_the_rest,
    positive_label,
)
from fastclf._containers import BFLOAT16
from fastclf._errors import warn, warn_undefined
from fastclf._inputs import as_labels, as_scores, as_weights, check_total_weight, vector
from fastclf._options import check_flag, check_label
from fastclf._stacks import Areas, Wanted
from fastclf._types import Array, Column, Data, Label, Truth, Value

PAIRS: Wanted = (False, None)
PRECISIONS: Wanted = (True, None)
#: The sums for the KS statistic and DeLong's variance.
DETAILS: Wanted = (False, 1.0)
ONE_CLASS = "ROC AUC is undefined unless y_true has both positive and negative rows"


def roc_wanted(max_fpr: float | None) -> Wanted:
    return PAIRS if max_fpr is None or max_fpr == 1 else (False, float(max_fpr))


def areas_of(
    truth: Truth,
    scores: Column,
    weights: Column | None,
    wanted: Wanted,
    are_counts: bool = False,
) -> Areas:
    # `Areas(*sums)` would add a tenth to a call on a thousand rows.
    areas = tuple.__new__(Areas, _core.areas(truth, scores, weights, wanted, are_counts))
    if weights is not None:
        check_total_weight(weights, areas.positives + areas.negatives)
    return areas


def roc_area(areas: Areas, max_fpr: float | None = None, *, silent: bool = False) -> Value:
    """The area under the ROC curve; NaN where either class is absent."""
    undefined = (areas.positives <= 0) | (areas.negatives <= 0)
    if max_fpr is None or max_fpr == 1:
        area = divide(areas.right, areas.right + areas.wrong)
    else:
        # McClish's scale: 0.5 for chance and 1 for a perfect ranking, as for the whole curve.
        chance = max_fpr * max_fpr / 2
        area = (1 + (areas.partial - chance) / (max_fpr - chance)) / 2
    if undefined is not False and anywhere(undefined):
        if not silent:
            warn_undefined(ONE_CLASS)
        return where(undefined, math.nan, area)
    if areas.turns_back:
        raise ValueError("negative sample_weight makes the ROC curve turn back, so it has no area")
    return area


def average_precision(areas: Areas, *, silent: bool = False) -> Value:
    """The mean precision at the positives' scores. Without positives, 0 or a `silent` NaN."""
    if not silent and anywhere(areas.positives == 0):
        warn("y_true has no positive rows, so average precision is 0")
    mean = divide(areas.precision, areas.recalled, math.nan if silent else 0.0)
    return where(mean < 0, 0.0, mean)


def ks_statistic(areas: Areas, *, silent: bool = False) -> float:
    """The widest gap between the true and the false positive rate; NaN without both classes."""
    if areas.positives > 0 and areas.negatives > 0:
        return min(float(areas.widest_gap), 1.0)
    if not silent:
        warn_undefined("the KS statistic is undefined unless both classes occur")
    return math.nan


class Curve(NamedTuple):
    x: Array
    y: Array
    thresholds: Array
    positives: float
    negatives: float


class BinaryScores(NamedTuple):
    truth: Truth
    scores: Column
    weights: Column | None = None
    #: Whether the weights are numbers of rows, which then add up as exactly as rows do.
    weights_are_counts: bool = False

    @classmethod
    def of(cls, y_true: Data, y_score: Data, pos_label: Label, sample_weight: Data) -> BinaryScores:
        """The arguments of a curve: `pos_label` against the rest, or 1 against 0 or -1."""
        check_label("pos_label", pos_label)
        labels, scores = (
            as_labels(y_true, "y_true"),
            vector(as_scores(y_score, "y_score"), "y_score"),
        )
        if pos_label is None:
            classes = binary_classes(labels)
            truth = binary_truth(labels, classes, positive_label(classes, None))
        else:
            truth = one_against_the_rest(labels, pos_label)
        return cls(truth, scores, as_weights(sample_weight, may_be_column=True))

    def areas(self, wanted: Wanted) -> Areas:
        truth, scores, weights, are_counts = self
        return areas_of(truth, scores, weights, wanted, are_counts)

    def curve(self, shape: str, thin: bool = False) -> Curve:
        check_flag("drop_intermediate", thin)
        x, y, bits, positives, negatives = _core.curve(
            self.truth, self.scores, self.weights, shape, bool(thin)
        )
        check_total_weight(self.weights, positives + negatives)
        dtype = np.dtype(np.float64) if shape in ("roc", "det") else self.scores.dtype
        dtype = np.dtype(np.float32) if dtype == BFLOAT16 else dtype.newbyteorder("=")
        thresholds = bits.view(np.float64) if dtype.kind == "f" else bits
        return Curve(x, y, thresholds.astype(dtype, copy=False), positives, negatives)

    def confusion_matrix_at_thresholds(self) -> tuple[Array, Array, Array, Array, Array]:
        fp, tp, thresholds, positives, negatives = self.curve("counts")
        return negatives - fp, fp, positives - tp, tp, thresholds

    def roc_curve(self, drop_intermediate: bool) -> tuple[Array, Array, Array]:
        fpr, tpr, thresholds, positives, negatives = self.curve("roc", drop_intermediate)
        for rate, size, kind in ((fpr, negatives, "negative"), (tpr, positives, "positive")):
            if size <= 0:
                warn_undefined(f"y_true has no {kind} rows, so one rate of the ROC curve is NaN")
                rate.fill(math.nan)
        return fpr, tpr, thresholds

    def precision_recall_curve(self, drop_intermediate: bool) -> tuple[Array, Array, Array]:
        precision, recall, thresholds, positives, _ = self.curve(
            "precision-recall", drop_intermediate
        )
        if positives == 0:
            warn("y_true has no positive rows, so recall is 1 at every threshold")
            recall[:-1] = 1.0
        return precision, recall, thresholds

    def det_curve(self, drop_intermediate: bool) -> tuple[Array, Array, Array]:
        fpr, fnr, thresholds, positives, negatives = self.curve("det", drop_intermediate)
        if not positives:
            return fpr[:1], fnr[:1] * math.nan, thresholds[:1]
        fpr[0] = 0.0 if negatives else math.nan
        # From the last point with no false positive to the first with no false negative.
        first = max(bisect_right(fpr, 0) - 1, 0)
        stop = len(fnr) - bisect_right(fnr[::-1], 0) + 1
        return fpr[first:stop][::-1], fnr[first:stop][::-1], thresholds[first:stop][::-1]
