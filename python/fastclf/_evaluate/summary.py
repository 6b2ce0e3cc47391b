"""What is kept of each batch besides its ranking: counts and sums, which add up in any order."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from fastclf import _calibration, _core
from fastclf._accumulator import check_same_kind, checked_label, united
from fastclf._arithmetic import sum_by
from fastclf._binary import BinaryScores
from fastclf._classes import (
    ALL,
    binary_truth,
    check_pos_label,
    describe,
    kernel_label,
    label_list,
    positive_label,
)
from fastclf._containers import as_array
from fastclf._errors import invalid_parameter
from fastclf._evaluate.batches import Arguments
from fastclf._evaluate.ranking import Request
from fastclf._inputs import check_total_weight
from fastclf._label_counts import LabelCounts
from fastclf._losses import epsilon
from fastclf._options import check_real
from fastclf._rows import Rows
from fastclf._types import Array, Column, Data, Label, Truth

CALIBRATION_BINS = 15
DEFAULT_THRESHOLD = 0.5
#: Probabilities saved with two or three decimals miss a sum of 1 by about this much.
_SUM_TOLERANCE = 0.02
#: The columns of `GroupSums.sums`. The first four are (true class is positive, predicted right).
OUTCOMES, ROWS, WEIGHT, LOG_LOSS = slice(0, 4), 4, 5, 6


class Plan(NamedTuple):
    """The options of an evaluation, settled before any row is read."""

    pos_label: Label = None
    threshold: float | None = None
    #: The class of each column of scores, if there are several.
    columns: list[Label] | None = None
    level: float = 0.95
    #: Whether to keep points of the curves, which only a figure needs.
    curves: bool = True
    #: The scores in a row.
    width: int = 0

    @classmethod
    def of(
        cls, arguments: Arguments, pos_label: Label, threshold: Any, labels: Data, level: float
    ) -> Plan:
        if arguments.y_true is None:
            raise invalid_parameter("y_true", "the true labels or their column's name", None)
        if arguments.y_pred is None and arguments.y_score is None:
            raise ValueError("there is nothing to evaluate; pass y_pred, y_score or both")
        check_real("level", level, 0, 1, "()")
        if threshold is not None:
            check_real("threshold", threshold, -math.inf, math.inf)
            if arguments.y_pred is not None:
                raise ValueError("threshold turns scores into predictions; leave out y_pred")
        if labels is not None and arguments.y_score is None:
            raise ValueError(
                "labels names the class of each column of y_score; leave it out with y_pred alone"
            )
        columns = None if labels is None else list(map(kernel_label, label_list(labels)))
        if columns is not None and (None in columns or len(set(columns)) < len(columns)):
            raise invalid_parameter("labels", "distinct classes, one per column of scores", labels)
        return cls(checked_label("pos_label", pos_label), threshold, columns, level)

    @property
    def positive(self) -> Label:
        """Known before the classes are, so that no later batch can change it."""
        return 1 if self.pos_label is None else self.pos_label

    def check_width(self, width: int) -> None:
        if self.columns is not None and (width < 3 or len(self.columns) != width):
            raise ValueError(
                f"labels lists {len(self.columns)} classes, for {width} column(s) of scores; it "
                "names the class of each of three or more columns"
            )
        if width != self.width:
            raise ValueError(
                f"y_score has {width} value(s) at row 0; expected {self.width}. All rows must "
                "have as many, and on Dask a column of arrays needs labels"
            )
        if width > 1 and not (self.pos_label is None and self.threshold is None):
            raise ValueError("pos_label and threshold apply to a single column of scores")

    def check_binary(self, classes: list[Label]) -> None:
        if len(classes) > 2:
            raise ValueError(
                f"the labels have more than two classes, {describe(classes)}; pos_label and a "
                "single column of scores need two"
            )
        positive = positive_label(classes, self.pos_label)
        check_pos_label(classes, positive)
        check_same_kind(classes, [positive])


def checked_weights(batch: Arguments) -> Array | None:
    if batch.sample_weight is None:
        return None
    weights = as_array(batch.sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.min() < 0:
        row = (weights < 0).argmax()
        raise ValueError(
            f"sample_weight has the value {weights[row]} at row {row}; weights cannot be negative"
        )
    return weights


def scored_rows(truth: Truth, scores: Array, weights: Array | None) -> list[Rows]:
    """A binary problem for each column of scores, with every row checked."""
    if scores.ndim == 1:
        return [Rows(_core.checked_rows(truth, scores, weights), scores, weights)]
    problems = []
    for at, column in enumerate(scores.T):
        try:
            flags = _core.checked_rows((truth[0], truth[1], at, False), column, weights)
        except ValueError as error:
            error.args = (str(error).replace("y_score ", f"y_score[{at}] ", 1),)
            raise
        problems.append(Rows(flags, column, weights))
    return problems


def column_truth(true: Column, columns: list[Label]) -> Truth:
    """The labels as the position of their class's column."""
    return _core.encode(true, "y_true", columns), list(range(len(columns))), len(columns) - 1, False


class GroupSums:
    """Sums for each group. A group's code never changes, so codes follow the order of arrival."""

    def __init__(self) -> None:
        #: Sorted, with the code of each in `order`.
        self.names: Array = np.zeros(0, np.int64)
        self.order = np.zeros(0, np.uint32)
        self._sums = np.zeros((0, LOG_LOSS + 1))

    @property
    def sums(self) -> Array:
        """A row for each of `names`."""
        return self._sums.take(self.order, 0)

    def codes_of(self, other: GroupSums) -> Array:
        """Our code for each code of `other`, all of whose groups we have."""
        codes = np.empty_like(other.order)
        codes[other.order] = self.order[
            self.names.searchsorted(other.names.astype(self.names.dtype))
        ]
        return codes

    def add(self, names: Array, sums: Array) -> Array:
        """Returns the code of each of `names`, which are sorted and distinct."""
        known = len(self.names)
        check_same_kind(self.names[:1].tolist(), names[:1].tolist())
        if names.dtype != self.names.dtype:
            # NumPy would compare signed with unsigned integers as floats.
            dtype = np.dtype(object) if known else names.dtype
            self.names, names = self.names.astype(dtype), names.astype(dtype)
        places = self.names.searchsorted(names)
        new = self.names.take(places, mode="clip") != names if known else np.ones(len(names), bool)
        if new.any():
            self.names = np.insert(self.names, places[new], names[new])
            self.order = np.insert(self.order, places[new], np.arange(known, len(self.names)))
            places += new.cumsum() - new
        if len(self.names) > len(self._sums):
            self._sums = np.pad(self._sums, [(0, len(self.names) - known + known // 4), (0, 0)])
        codes: Array = self.order[places]
        self._sums[codes] = self._sums.take(codes, 0) + sums
        return codes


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
            check_total_weight(np.array([self.weight]), self.weight)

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
        (log_loss, _, losses), (brier, _, _) = (
            _core.classified_sums(
                truth, scores, "y_score", weights, (measure, epsilon(scores.dtype), 1.0), keep
            )[0]
            for measure, keep in (("log loss", keep_rows), ("brier", False))
        )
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
