"""The statistics that every count metric derives from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._arithmetic import sum_by, sum_of_others
from fastclf._classes import positions
from fastclf._types import Array, Label


class Totals(NamedTuple):
    """Per class: the rows hit, missed and falsely claimed, along the last axis of `counts`.

    Multilabel counts have a fourth entry, the rows that neither have nor claim the label.
    """

    classes: list[Label]
    counts: Array

    def with_true_negatives(self) -> Array:
        if len(self.counts) == 4:
            return self.counts
        hits, misses, alarms = self.counts
        return np.array([hits, misses, alarms, sum_of_others(hits + misses) - alarms])


class Cells(NamedTuple):
    """The cells of a confusion matrix that some row reached, along the last axis of `counts`."""

    classes: list[Label]
    true: Array
    predicted: Array
    counts: Array

    def totals(self) -> Totals:
        size, hit = len(self.classes), self.true == self.predicted
        if self.counts.ndim == 1:
            picks = [(self.true, hit), (self.true, ~hit), (self.predicted, ~hit)]
            sums = [sum_by(index[kept], self.counts[kept], size) for index, kept in picks]
            return Totals(self.classes, np.array(sums))
        # With the stack innermost, each step is one long vector operation.
        hits, misses, alarms = stacks = np.zeros((3, size, len(self.counts)), self.counts.dtype)
        for true, predicted, counts in zip(
            self.true.tolist(), self.predicted.tolist(), self.counts.T, strict=True
        ):
            if true == predicted:
                hits[true] += counts
            else:
                misses[true] += counts
                alarms[predicted] += counts
        return Totals(self.classes, stacks.swapaxes(1, 2))

    def keep(self, kept: Array) -> Cells:
        return Cells(self.classes, self.true[kept], self.predicted[kept], self.counts[..., kept])

    def restricted(self, labels: list[Label]) -> Cells:
        """Only the rows whose two labels are both listed, with the classes in that order."""
        places = positions(labels, self.classes)
        moved = Cells(labels, places[self.true], places[self.predicted], self.counts)
        if not (moved.true >= 0).any():
            raise ValueError("labels must include at least one of the true labels")
        return moved.keep((moved.true >= 0) & (moved.predicted >= 0))

    def matrix(self) -> Array:
        size = len(self.classes)
        if size > _core.MOST_MATRIX_CLASSES:
            raise MemoryError(
                f"a dense matrix of {size} classes is too large to hold; "
                f"the limit is {_core.MOST_MATRIX_CLASSES}"
            )
        matrix = np.zeros((size, size), self.counts.dtype)
        matrix[self.true, self.predicted] = self.counts
        return matrix


def binary_cells(counts: Array) -> Cells:
    """tn, fp, fn and tp, along the last axis, as the cells of classes 0 and 1."""
    return Cells([0, 1], np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), counts)


class Outcomes(NamedTuple):
    """The distinct (hits, misses, false alarms) of multilabel rows, and the rows with each."""

    counts: Array
    weights: Array
