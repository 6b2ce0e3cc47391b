"""Counts taken from the rows of `y_true` and `y_pred`, whole or as a stack."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fastclf import _core
from fastclf._classes import ALL, label_kind, widest_kind
from fastclf._containers import as_array, is_sparse
from fastclf._count_metrics import CountMetrics
from fastclf._inputs import (
    as_target,
    as_weights,
    check_same_rows,
    check_same_shape,
    check_total_weight,
    with_indicators,
)
from fastclf._lazy import is_dask, on_dask
from fastclf._stacks import Stack, Stacked
from fastclf._tallies import Cells, Outcomes, Totals
from fastclf._types import Array, Column, Data, Label, Value

_Result = TypeVar("_Result")
_NAMES = ("y_true", "y_pred")


def count_source(
    y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = _NAMES
) -> CountMetrics:
    """Whatever gives the counts for a count metric's arguments."""
    if type(y_true) is np.ndarray:
        return LabelRows(y_true, y_pred, sample_weight, names)
    if isinstance(y_true, CountMetrics):
        return y_true
    if type(y_true) is Stacked:
        rows = LabelRows(y_true.values, y_pred, sample_weight, names)
        return StackedRows(rows, y_true.checked(rows.true))
    if is_dask(y_true):
        counts: CountMetrics = on_dask().label_counts(y_true, y_pred, sample_weight)
        return counts
    return LabelRows(y_true, y_pred, sample_weight, names)


class LabelRows(CountMetrics):
    """Counts only what the metric asks for, when it asks."""

    __slots__ = ("given", "multilabel", "names", "predicted", "true", "weights")

    def __init__(
        self, y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = _NAMES
    ) -> None:
        self.true = true = as_target(y_true, names[0])
        self.predicted = predicted = as_target(y_pred, names[1])
        self.weights = None if sample_weight is None else as_weights(sample_weight)
        self.given, self.names = (y_true, y_pred), names
        self.multilabel = true.ndim + predicted.ndim > 2
        if self.multilabel:
            check_same_shape(true, predicted, names)

    def _check_weights(self, counts: Array) -> None:
        if self.weights is not None:
            with np.errstate(over="ignore"):
                check_total_weight(self.weights, counts.sum())

    def _label_kind(self) -> str:
        if self.multilabel:
            return "i"
        kinds = list(map(label_kind, self.given, (self.true, self.predicted)))
        if kinds[0] == widest_kind(*kinds):
            return kinds[0]
        # Classes keep the type that y_true gives them, unless y_pred brings one of its own.
        true, predicted = (
            set(_core.classes(c, "y_true", ALL)) for c in (self.true, self.predicted)
        )
        return kinds[not predicted <= true]

    def _totals(self) -> Totals:
        if self.multilabel:
            counts = self.on_indicators(None, _core.count_per_label, self.weights)
            classes = list(range(self.true.shape[1]))
        else:
            classes, counts = _core.count_totals(
                self.true, self.predicted, self.weights, self.names
            )
        self._check_weights(counts)
        return Totals(classes, counts)

    def _cells(self) -> Cells:
        cells = Cells(*_core.count_cells(self.true, self.predicted, self.weights, self.names))
        self._check_weights(cells.counts)
        return cells

    def _matrix(self) -> Array:
        matrix = _core.count_matrix(self.true, self.predicted, self.weights)[1]
        if self.weights is not None:
            self._check_weights(matrix)
        return matrix

    def _matrix_counts(self, matrix: Array, labels: list[Label] | None) -> Array:
        if self.weights is None or self.weights.dtype.kind not in "biu":
            return matrix
        weights = as_array(self.weights, "sample_weight")
        if max(int(weights.max()), -int(weights.min())) * len(weights) <= 2**53:
            return matrix.astype(np.int64)
        if np.abs(matrix).max() >= 2.0**63:
            raise ValueError("sample_weight adds up to more than int64 holds; pass it as floats")
        # Floats would round these sums, but not the sums of the weights' 16-bit digits.
        exact = np.zeros(matrix.shape, np.int64)
        for shift in range(0, 64, 16):
            digits = weights.astype(np.int64) >> shift
            digits = digits if shift == 48 else digits & 0xFFFF
            cells = Cells(*_core.count_cells(self.true, self.predicted, digits))
            cells = cells if labels is None else cells.restricted(labels)
            exact += cells.matrix().astype(np.int64) << shift
        return exact

    def _outcomes(self, columns: Array | None) -> Outcomes:
        counts, weights = self.on_indicators(columns, _core.count_row_outcomes, self.weights)
        self._check_weights(weights)
        return Outcomes(counts.T, weights)

    def codes(self) -> tuple[list[Label], Array, Array]:
        """The classes, and the position among them of each true and each predicted label."""
        classes = self._totals().classes
        true = _core.encode(self.true, self.names[0], classes)
        return classes, true, _core.encode(self.predicted, self.names[1], classes)

    def right_rows(self) -> Array:
        """Whether each row is wholly right."""
        if self.multilabel:
            return np.asarray(~self.row_counts(None)[1:].any(0))
        _, true, predicted = self.codes()
        return np.equal(true, predicted)

    def row_counts(self, columns: Array | None) -> Array:
        """Hits, misses and false alarms of each multilabel row."""
        return self.on_indicators(columns, _core.count_per_row).T

    def samplewise_matrices(self, labels: Data) -> Array:
        if not self.multilabel:
            raise ValueError("samplewise=True needs multilabel input")
        columns = None if labels is None else self._columns(labels, self.true.shape[1])
        hits, misses, alarms = self.row_counts(columns)
        neither = (self.true.shape[1] if columns is None else len(columns)) - hits - misses - alarms
        matrices = np.stack([neither, alarms, misses, hits], -1).reshape(-1, 2, 2)
        if self.weights is None:
            return matrices
        check_same_rows(matrices, self.weights, ("y_true", "sample_weight"))
        everyone = np.broadcast_to(0, len(matrices))
        self._check_weights(_core.count_totals(everyone, everyone, self.weights)[1])
        weights = as_array(self.weights, "sample_weight")[:, None, None]
        if weights.dtype.kind in "iu" and np.abs(matrices * weights.astype(float)).max() >= 2.0**63:
            raise ValueError("sample_weight adds up to more than int64 holds; pass it as floats")
        weighted: Array = matrices * weights
        return weighted

    def on_indicators(
        self, columns: Array | None, kernel: Callable[..., _Result], *more: Any
    ) -> _Result:
        def run(true: Any, predicted: Any) -> _Result:
            if columns is not None:
                true, predicted = true[:, columns], predicted[:, columns]
            if isinstance(true, np.ndarray):
                return kernel(true, predicted, true.shape[1], *more)
            parts = ((m.indptr[1:], m.indices, m.data) for m in (true, predicted))
            return kernel(*parts, true.shape[1], *more)

        return with_indicators(run, *_alike(self.true, self.predicted))


def _alike(*matrices: Any) -> list[Any]:
    """Both dense, or both in compressed rows with each entry stored once."""
    sparse = next(filter(is_sparse, matrices), None)
    if sparse is None:
        return list(matrices)
    compressed = []
    for matrix in matrices:
        matrix = (
            matrix.tocsr() if is_sparse(matrix) else type(sparse.tocsr())(_sparse_friendly(matrix))
        )
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        compressed.append(matrix)
    return compressed


def _sparse_friendly(matrix: Array) -> Array:
    array = as_array(matrix, "a multilabel matrix")
    if array.dtype.kind == "U":
        raise ValueError("y_true and y_pred must hold 0 and 1 as multilabel matrices, not text")
    return array.astype(
        np.float32 if array.dtype == np.float16 else array.dtype.newbyteorder("="), copy=False
    )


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
            (m > 0).astype(np.int8) for m in _alike(self.rows.true, self.rows.predicted)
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
