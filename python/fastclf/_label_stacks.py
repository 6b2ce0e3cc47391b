"""Counts for each entry of a stack, and the choice among the sources of counts."""

from __future__ import annotations

import numpy as np

from fastclf import _core
from fastclf._containers import as_array
from fastclf._count_metrics import CountMetrics
from fastclf._label_rows import NAMES, LabelRows, alike
from fastclf._lazy import is_dask, on_dask
from fastclf._stacks import Stack, Stacked
from fastclf._tallies import Cells, Outcomes, Totals, binary_cells
from fastclf._types import Array, Column, Data, Value


def count_source(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = NAMES
) -> CountMetrics:
    """Whatever gives the counts for a count metric's arguments."""
    if type(y_true) is np.ndarray:
        return LabelRows(y_true, y_pred, sample_weight, names)
    if type(y_true) is StackedCells:
        return y_true
    if type(y_true) is Stacked:
        rows = LabelRows(y_true.values, y_pred, sample_weight, names)
        return StackedRows(rows, y_true.checked(rows.true))
    if is_dask(y_true):
        counts: CountMetrics = on_dask().label_counts(y_true, y_pred, sample_weight)
        return counts
    return LabelRows(y_true, y_pred, sample_weight, names)


class StackedRows(CountMetrics):
    """The same counts, for each entry of a stack."""

    _stacked = _undefined_is_nan = True

    def __init__(self, rows: LabelRows, stack: Stack) -> None:
        self.rows, self.stack, self.multilabel = rows, stack, rows.multilabel

    def _totals(self) -> Totals:
        if self.multilabel:
            return self._label_totals()
        classes, true, predicted = self.rows.codes()
        size, sums = len(classes), self.stack.sums
        if size == 2:
            # The four cells of the matrix take one pass over the rows, where the totals take two.
            true += true
            true += predicted
            return binary_cells(sums(true, 4, self.rows.weights))._replace(classes=classes).totals()
        offset = (true == predicted) * np.uint32(size)
        by_truth = sums(true + offset, 2 * size, self.rows.weights).T
        alarms = sums(predicted + offset, 2 * size, self.rows.weights).T[:size]
        return Totals(classes, np.array([by_truth[size:], by_truth[:size], alarms]).swapaxes(1, 2))

    def _occurring(self, totals: Totals) -> Array:
        rows = self.rows
        if rows.weights is not None and not as_array(rows.weights, "sample_weight").all():
            totals = StackedRows(LabelRows(rows.true, rows.predicted, None), self.stack)._totals()
        return super()._occurring(totals)

    def _right_and_wrong(self) -> tuple[Value, Value]:
        wrong, right = self.stack.sums(self.rows.right_rows(), 2, self.rows.weights).T
        return right, wrong

    def _label_totals(self) -> Totals:
        classes = self.rows._totals().classes
        true, predicted = (
            (m > 0).astype(np.int8) for m in alike(self.rows.true, self.rows.predicted)
        )
        # 0 for a hit, 1 for a miss, 2 for a false alarm.
        marks = 2 * true + predicted
        owners, columns = marks.nonzero()
        kinds = (
            3 - np.asarray(marks[owners, columns], np.intp).reshape(-1) if len(owners) else owners
        )
        weights: Column | None = self.rows.weights
        own_weights = None if weights is None else as_array(weights, "sample_weight")[owners]
        sums = self.stack.sums(
            kinds * len(classes) + columns, 3 * len(classes), own_weights, owners
        )
        counts = sums.reshape(-1, 3, len(classes)).swapaxes(0, 1)
        neither = self.stack.total(None, weights)[:, None] - counts.sum(0)
        return Totals(classes, np.array([*counts, neither]))

    def _distinct_sums(self, keys: Array) -> tuple[Array, Array]:
        distinct, codes = _core.factorize(keys, "y_true")
        return np.asarray(distinct), self.stack.sums(codes, len(distinct), self.rows.weights)

    def _cells(self) -> Cells:
        classes, true, predicted = self.rows.codes()
        pairs, counts = self._distinct_sums(true.astype(np.int64) * len(classes) + predicted)
        return Cells(classes, *np.divmod(pairs, len(classes)), counts)

    def _outcomes(self, columns: Array | None) -> Outcomes:
        counts = self.rows.row_counts(columns)
        shape = counts.max(1) + 1
        outcomes, weights = self._distinct_sums(np.ravel_multi_index(tuple(counts), shape))
        return Outcomes(np.array(np.unravel_index(outcomes, shape)), weights)


class StackedCells(CountMetrics):
    """Cells that are already a stack, such as one per threshold."""

    multilabel, _stacked = False, True

    def __init__(self, cells: Cells, *, undefined_is_nan: bool) -> None:
        self.cells, self._undefined_is_nan = cells, undefined_is_nan

    def _cells(self) -> Cells:
        return self.cells

    def _totals(self) -> Totals:
        return self.cells.totals()
