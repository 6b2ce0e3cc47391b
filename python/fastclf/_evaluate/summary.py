"""What is kept of each batch besides its ranking: counts and sums, which add up in any order."""

from __future__ import annotations

import math

import numpy as np

from fastclf import _calibration, _core
from fastclf._accumulator import check_summed_weight, united
from fastclf._arithmetic import sum_by
from fastclf._binary import BinaryScores
from fastclf._classes import (
    ALL,
    binary_truth,
    describe,
)
from fastclf._containers import as_array
from fastclf._evaluate.batches import Arguments
from fastclf._evaluate.group_sums import LOG_LOSS, OUTCOMES, ROWS, WEIGHT, GroupSums
from fastclf._evaluate.plan import DEFAULT_THRESHOLD, Plan
from fastclf._evaluate.problems import checked_weights, column_truth, scored_rows
from fastclf._evaluate.ranking import Request
from fastclf._label_counts import LabelCounts
from fastclf._losses import ScoredRows
from fastclf._rows import Rows
from fastclf._types import Array, Column, Label, Truth

CALIBRATION_BINS = 15
#: Probabilities saved with two or three decimals miss a sum of 1 by about this much.
_SUM_TOLERANCE = 0.02


class Summary:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.rows = 0
        #: The total of `sample_weight`, if there is one.
        self.weight: float | None = None
        #: Those of the true and the predicted labels.
        self.classes: list[Label] = []
        self.boolean_labels = self.boolean_groups = self.probabilities = True
        #: Whether `counts` holds 1 and 0 for the two sides of the threshold, instead of labels.
        self.thresholded = False
        self.counts = LabelCounts()
        #: The summed log loss and squared error.
        self.losses = np.zeros(2)
        self.bins = np.zeros((3, CALIBRATION_BINS))
        self.groups = GroupSums()
        #: The code in `groups` for each code that the rows were given, if they differ.
        self._new_codes: Array | None = None

    def _meet(self, classes: list[Label]) -> None:
        self.classes = united(self.classes, classes)
        if self.plan.width == 1 or self.plan.pos_label is not None:
            self.plan.check_binary(self.classes)

    def _count(self, rows: int, weight: float | None) -> None:
        self.rows += rows
        if weight is not None:
            self.weight = (self.weight or 0.0) + weight

    def check_counted(self) -> None:
        if not self.rows:
            raise ValueError("there are no rows to evaluate")
        if self.weight is not None:
            check_summed_weight(self.weight)

    def request(self) -> Request:
        """What to take from the ranking, once all rows are in."""
        self.check_counted()
        weighted, groups = self.weight is not None, len(self.groups.names)
        return Request(weighted, curve=self.plan.curves, groups=groups, new_codes=self._new_codes)

    def rename_groups(self, numbers: list[int]) -> None:
        """Gives each group, in sorted order, a number for a name. Equal ones become one group."""
        old, self.groups = self.groups, GroupSums()
        names, places = np.unique(numbers, return_inverse=True)
        sums = np.array([sum_by(places, column, len(names)) for column in old.sums.T]).T
        self._new_codes = np.empty_like(old.order)
        self._new_codes[old.order] = self.groups.add(names, sums)[places]

    def absorb(self, other: Summary) -> None:
        if not other.rows:
            return
        self.thresholded = other.thresholded
        self._meet(other.classes)
        self._count(other.rows, other.weight)
        self.boolean_labels &= other.boolean_labels
        self.boolean_groups &= other.boolean_groups
        self.probabilities &= other.probabilities
        self.counts += other.counts
        self.losses += other.losses
        self.bins += other.bins
        self.groups.add(other.groups.names, other.groups.sums)

    def add(self, batch: Arguments) -> list[Rows]:
        """Takes in a checked batch, and returns what is to be ranked for each column of scores."""
        plan, true, predicted = self.plan, batch.y_true, batch.y_pred
        scores = None if batch.y_score is None else as_array(batch.y_score, "y_score")
        plan.check_width(0 if scores is None else math.prod(scores.shape[1:]))
        found = _core.classes(true, "y_true", ALL)
        self._meet(found)
        if predicted is not None:
            guessed = _core.classes(predicted, "y_pred", ALL)
            if isinstance(guessed[0], str) != isinstance(found[0], str):
                raise ValueError(
                    f"y_pred has the labels {describe(guessed)} but the true ones are "
                    f"{describe(found)}; text and numbers cannot be mixed"
                )
            self._meet(guessed)
        weights = checked_weights(batch)
        self._count(len(true), None if weights is None else float(weights.sum()))
        self.boolean_labels &= true.dtype.kind == "b"
        truth = (
            binary_truth(true, found, plan.positive)
            if plan.columns is None
            else column_truth(true, plan.columns)
        )
        problems, losses = [], None
        if scores is not None:
            problems = scored_rows(truth, scores, weights)
            losses = self._add_losses(truth, scores, weights, keep_rows=batch.groups is not None)
            if predicted is None:
                true, predicted = self._predictions(true, problems[0].positive, scores)
        self.counts.update(true, predicted, weights)
        if batch.groups is None:
            return problems
        codes = self._add_groups(
            batch.groups, self._outcomes(truth, true, predicted), weights, losses
        )
        return [rows._replace(groups=codes) for rows in problems]

    def _predictions(self, true: Column, positive: Array, scores: Array) -> tuple[Column, Column]:
        if self.plan.columns is not None:
            from_columns = _core.Column.coded(scores.argmax(1), np.array(self.plan.columns))
            return true, from_columns
        self.thresholded = True
        threshold = DEFAULT_THRESHOLD if self.plan.threshold is None else self.plan.threshold
        with np.errstate(over="ignore"):
            return positive, (scores >= threshold).view(np.uint8)

    def _add_losses(
        self, truth: Truth, scores: Array, weights: Array | None, *, keep_rows: bool
    ) -> Array | None:
        """Returns each row's log loss, if asked to."""
        self.probabilities = self.probabilities and _are_probabilities(scores)
        if not self.probabilities or (weights is not None and not weights.any()):
            return None
        scored = ScoredRows(truth, scores, "y_score", weights)
        log_loss, _, losses = scored.sums("log loss", keep_rows=keep_rows)[0]
        brier = scored.sums("brier", keep_rows=False)[0][0]
        self.losses += log_loss, brier
        rows = (
            BinaryScores(truth, scores, weights)
            if scores.ndim == 1
            else _calibration.top_label_rows(truth[0], scores, truth[1], weights)
        )
        self.bins += _calibration.bin_sums(rows, "y_score", CALIBRATION_BINS, "uniform")
        return losses

    def _outcomes(self, truth: Truth, true: Column, predicted: Column) -> Array:
        """Each row's place among `OUTCOMES`."""
        classes = (
            [0, 1] if self.thresholded else united(self.classes, sorted(self.plan.columns or []))
        )
        right = _core.encode(true, "y_true", classes) == _core.encode(predicted, "y_pred", classes)
        positive = _core.checked_rows(truth, right, None)
        return np.asarray(2 * positive + right)

    def _add_groups(
        self, groups: Column, outcomes: Array, weights: Array | None, losses: Array | None
    ) -> Array:
        self.boolean_groups &= groups.dtype.kind == "b"
        names, codes = _core.factorize(groups, "groups")
        span, sums = (0, len(names)), np.zeros((LOG_LOSS + 1, len(names)))
        sums[OUTCOMES] = _core.group_sums(codes, span, outcomes, 4, weights).T
        sums[ROWS] = _core.group_sums(codes, span, None, 1, None)[:, 0]
        sums[WEIGHT] = sums[OUTCOMES].sum(0)
        if losses is not None:
            weighted = losses if weights is None else losses * weights
            sums[LOG_LOSS] = _core.group_sums(codes, span, None, 1, weighted)[:, 0]
        known = self.groups.add(
            names if isinstance(names, np.ndarray) else np.array(names, object), sums.T
        )
        return np.asarray(known[codes])


def _are_probabilities(scores: Array) -> bool:
    if scores.min() < 0 or scores.max() > 1:
        return False
    return scores.ndim == 1 or not _core.rows_off_one(scores, _SUM_TOLERANCE, False)[0]
