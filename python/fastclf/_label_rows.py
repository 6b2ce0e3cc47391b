"""Counts taken from the rows of `y_true` and `y_pred`."""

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
from fastclf._tallies import Cells, Outcomes, Totals
from fastclf._types import Array, Data, Label

_Result = TypeVar("_Result")
NAMES = ("y_true", "y_pred")


class LabelRows(CountMetrics):
    """Counts only what the metric asks for, when it asks."""

    __slots__ = ("given", "multilabel", "names", "predicted", "true", "weights")

    def __init__(
        self, y_true: Data, y_pred: Data, sample_weight: Data, names: tuple[str, str] = NAMES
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

        return with_indicators(run, *alike(self.true, self.predicted))


def alike(*matrices: Any) -> list[Any]:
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
