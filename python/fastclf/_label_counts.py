"""`LabelCounts`: confusion counts that grow batch by batch."""

from __future__ import annotations

from typing import Any, NamedTuple, Self

import numpy as np

from fastclf import _core
from fastclf._accumulator import (
    Accumulator,
    Chain,
    check_same_kind,
    check_summed_weight,
    checked_label,
    extended,
    oldest_first,
    weight_of,
)
from fastclf._arithmetic import sum_by
from fastclf._classes import (
    ALL,
    describe,
    label_array,
    label_kind,
    label_list,
    positions,
    widest_kind,
)
from fastclf._containers import as_array, as_column
from fastclf._count_metrics import CountMetrics
from fastclf._inputs import (
    as_labels,
    as_matrix,
    as_numbers,
    as_weights,
    check_total_weight,
    paired_masks,
)
from fastclf._label_rows import LabelRows
from fastclf._options import check_flag
from fastclf._tallies import Cells, Outcomes, Totals
from fastclf._types import Array, Data, Label

#: Batches wait to be merged until they hold this many cells, or as many as are already merged.
_FEWEST_MERGED_CELLS = 1 << 12


class _Marks(NamedTuple):
    """What multilabel rows reduce to."""

    per_label: Array
    outcomes: Outcomes

    @property
    def classes(self) -> list[Label]:
        return list(range(self.per_label.shape[1]))

    @property
    def counts(self) -> Array:
        return self.outcomes.weights


class _State(NamedTuple):
    #: `Cells`, or `_Marks` for multilabel input.
    parts: Chain = None
    size: int = 0
    merged_size: int = 0
    #: The widest `label_kind` of `y_true`, and that of `y_pred`.
    kinds: tuple[str, ...] = ("b", "b")
    #: Whether every weight was an integer, so that the matrix is too.
    whole: bool = True
    #: The sum of `weight_of` over the batches.
    weight: float = 0.0


def _state_of(part: Cells | _Marks, kinds: tuple[str, ...], whole: bool) -> _State:
    size = len(part.counts) + len(part.classes)
    weight = weight_of(part.counts)
    return _State((part, None), size, size, kinds, whole, weight) if size else _State()


def _merged_cells(parts: list[Cells]) -> Cells:
    classes = sorted({label for part in parts for label in part.classes})
    index = dict(zip(classes, range(len(classes)), strict=True))
    keys = []
    for part in parts:
        places = np.array([index[label] for label in part.classes])
        keys.append(places[part.true] * len(classes) + places[part.predicted])
    distinct, codes = np.unique(np.concatenate(keys), return_inverse=True)
    counts = np.concatenate([part.counts for part in parts])
    if counts.dtype.kind != "f" and counts.sum(dtype=float) >= 2.0**63:
        counts = counts.astype(float)
    return Cells(classes, *np.divmod(distinct, len(classes)), sum_by(codes, counts, len(distinct)))


def _merged_marks(parts: list[_Marks]) -> _Marks:
    outcomes = np.concatenate([part.outcomes.counts for part in parts], 1)
    distinct, codes = np.unique(outcomes, axis=1, return_inverse=True)
    weights = np.concatenate([part.outcomes.weights for part in parts])
    per_label: Any = sum(part.per_label for part in parts)
    return _Marks(
        per_label, Outcomes(distinct, sum_by(codes.reshape(-1), weights, distinct.shape[1]))
    )


def _merged(state: _State) -> _State:
    if not (state.parts and state.parts[1]):
        return state
    parts = list(oldest_first(state.parts))
    merge: Any = _merged_cells if isinstance(parts[0], Cells) else _merged_marks
    return _state_of(merge(parts), state.kinds, state.whole)


class LabelCounts(Accumulator[_State], CountMetrics):
    """Confusion counts, taken once. Every count metric is a method, with the function's options.

    Any split of the rows into `update` calls or added objects gives the one-shot answer. Memory
    follows the pairs of classes that occur, never the rows.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        A first batch, as for `update`.
    ignore_label
        Rows with this true label are left out.
    multilabel
        Whether batches are 0/1 matrices with a column per label, instead of masks.

    Examples
    --------
    >>> counts = LabelCounts([1, 1], [1, 0]) + LabelCounts([0, 1], [0, 1])
    >>> counts.f1_score(), counts.confusion_matrix().tolist()
    (0.8, [[1, 0], [1, 2]])
    """

    # Pickles then name the public path, which outlives any change of layout.
    __module__ = "fastclf"

    def __init__(
        self,
        y_true: Data = None,
        y_pred: Data = None,
        sample_weight: Data = None,
        *,
        ignore_label: Label = None,
        multilabel: bool = False,
    ) -> None:
        check_flag("multilabel", multilabel)
        if multilabel and ignore_label is not None:
            raise ValueError("ignore_label does not apply with multilabel=True")
        self._start(
            _State(),
            ignore_label=checked_label("ignore_label", ignore_label),
            multilabel=bool(multilabel),
        )
        if not (y_true is None and y_pred is None and sample_weight is None):
            self.update(y_true, y_pred, sample_weight)

    @property
    def multilabel(self) -> bool:  # type: ignore[override]
        return bool(self._settings["multilabel"])

    @classmethod
    def from_matrix(cls, matrix: Data, labels: Data = None) -> Self:
        """Counts from a confusion matrix with true classes in rows, named 0, 1, ... or `labels`."""
        counts = as_array(as_matrix(matrix, "matrix"), "matrix")
        if counts.shape[0] != counts.shape[1] or not (np.isfinite(counts) & (counts >= 0)).all():
            raise ValueError("matrix must be square, with finite counts that are not negative")
        whole = counts.dtype.kind != "f"
        if whole and counts.sum(dtype=float) >= 2.0**63:
            raise ValueError("matrix adds up to more than int64 holds; pass it as floats")
        names = as_labels(np.arange(len(counts)) if labels is None else labels, "labels")
        classes = _core.classes(names, "labels", ALL)
        if not len(classes) == len(names) == len(counts):
            raise ValueError(f"labels must name each of the {len(counts)} rows of matrix once")
        places, (rows, columns) = positions(classes, label_list(names)), counts.nonzero()
        cells = Cells(
            classes,
            places[rows],
            places[columns],
            counts[rows, columns].astype(np.int64 if whole else float),
        )
        state = _state_of(cells, (label_kind(labels, names),) * 2, whole)
        if state.weight > 1e300:
            raise ValueError("matrix adds up to more than 1e300; rescale it")
        return cls()._add(state)

    def update(self, y_true: Data, y_pred: Data, sample_weight: Data = None) -> Self:
        """Count one more batch: labels or masks of one shape, with a weight per label if any."""
        if self.multilabel:
            return self._add(self._marks_of(y_true, y_pred, sample_weight))
        weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
        true, predicted, weights = paired_masks(
            as_column(y_true, "y_true"), as_column(y_pred, "y_pred"), weights, "y_pred"
        )
        if not len(true):
            return self
        cells = Cells(*_core.count_cells(true, predicted, weights))
        if self._settings["ignore_label"] is not None:
            cells = _without(cells, self._settings["ignore_label"])
        kinds = label_kind(y_true, true), label_kind(y_pred, predicted)
        return self._add(_state_of(cells, kinds, weights is None or weights.dtype.kind in "biu"))

    def _marks_of(self, y_true: Data, y_pred: Data, sample_weight: Data) -> _State:
        rows = LabelRows(y_true, y_pred, None)
        if not rows.true.shape[0] and not rows.predicted.shape[0]:
            return _State()
        if not rows.multilabel:
            raise ValueError("with multilabel=True, y_true must be a matrix of 2 or more columns")
        weights = as_weights(sample_weight)
        outcomes, counts = rows.on_indicators(None, _core.count_row_outcomes, weights)
        marks = _Marks(
            rows.on_indicators(None, _core.count_per_label, weights), Outcomes(outcomes.T, counts)
        )
        return _state_of(marks, ("i", "i"), weights is None)

    def _joined(self, first: _State, second: _State) -> _State:
        weight = first.weight + second.weight
        if weight:
            check_summed_weight(weight)
        if not (first.parts and second.parts):
            return first if first.parts else second
        ours, theirs = first.parts[0], second.parts[0]
        if isinstance(ours, Cells):
            check_same_kind(ours.classes, theirs.classes)
        elif ours.per_label.shape != theirs.per_label.shape:
            raise ValueError(
                f"y_true has {theirs.per_label.shape[1]} columns, "
                f"but earlier rows had {ours.per_label.shape[1]}"
            )
        if first.size < second.size:
            first, second = second, first
        parts = extended(first.parts, oldest_first(second.parts))
        kinds = first.kinds
        if kinds != second.kinds:
            kinds = tuple(map(widest_kind, kinds, second.kinds))
        whole = first.whole and second.whole
        state = _State(parts, first.size + second.size, first.merged_size, kinds, whole, weight)
        is_due = state.size > 2 * max(state.merged_size, _FEWEST_MERGED_CELLS)
        return _merged(state) if is_due else state

    def _part(self) -> Any:
        """All batches as one, or None."""
        with self._lock:
            self._state = state = _merged(self._state)
        return state.parts[0] if state.parts else None

    def _counted(self) -> Any:
        part = self._part()
        if part is None or not len(part.counts):
            raise ValueError("no rows have been counted yet")
        check_total_weight(part.counts, part.counts.sum())
        return part

    def _cells(self) -> Cells:
        cells: Cells = self._counted()
        return cells

    def _totals(self) -> Totals:
        if not self.multilabel:
            return self._cells().totals()
        marks: _Marks = self._counted()
        return Totals(marks.classes, marks.per_label)

    def _outcomes(self, columns: Array | None) -> Outcomes:
        marks: _Marks = self._counted()
        if columns is not None and sorted(columns) != marks.classes:
            raise ValueError("the mean over samples needs all labels; pick columns before update")
        return marks.outcomes

    def _label_kind(self) -> str:
        part, kinds = self._part(), self._state.kinds
        # Classes keep the type that y_true gives them, unless y_pred brings one of its own.
        has_more = isinstance(part, Cells) and len(np.unique(part.true)) < len(part.classes)
        return widest_kind(*kinds) if has_more else kinds[0]

    def _matrix_counts(self, matrix: Array, labels: list[Label] | None) -> Array:
        # Past 2**53 the float sums of weights are rounded, and should not pass for exact ones.
        is_exact = self._state.whole and np.abs(matrix).max() < 2**53
        return matrix.astype(np.int64) if is_exact else matrix

    @property
    def classes(self) -> Array:
        """The classes so far, sorted: the order of rows and columns in every result."""
        part = self._part()
        return label_array([] if part is None else part.classes, self._label_kind())

    @property
    def total(self) -> float:
        """The number of rows so far, or their weight."""
        part = self._part()
        size: float = 0 if part is None else part.counts.sum().item()
        return size

    def __repr__(self) -> str:
        return self._repr(f"total {self.total:,}", f"classes {describe(self.classes.tolist())}")

    def _stored(self) -> dict[str, Any]:
        part = self._part()
        stored = {"label_kinds": self._state.kinds, "whole_weights": self._state.whole}
        if part is None:
            return stored
        if isinstance(part, Cells):
            return {**stored, "cells": part._asdict()}
        return {**stored, "per_label": part.per_label, "outcomes": part.outcomes._asdict()}

    def _restored(self, stored: dict[str, Any]) -> _State:
        part: Cells | _Marks
        if "cells" in stored:
            part = Cells(**stored["cells"])
        elif "outcomes" in stored:
            part = _Marks(stored["per_label"], Outcomes(**stored["outcomes"]))
        else:
            return _State()
        return _state_of(part, stored["label_kinds"], stored["whole_weights"])


def counts_of(cells: Cells, kind: str) -> LabelCounts:
    return LabelCounts()._add(_state_of(cells, (kind, kind), cells.counts.dtype.kind != "f"))


def _without(cells: Cells, ignored: Label) -> Cells:
    """The cells of other true labels, and only the classes that still occur in them."""
    check_same_kind(cells.classes, [ignored])
    if ignored not in cells.classes:
        return cells
    return occurring(cells.keep(cells.true != cells.classes.index(ignored)))


def occurring(cells: Cells) -> Cells:
    """Without the classes that no cell has."""
    occurs = np.zeros(len(cells.classes), bool)
    occurs[cells.true] = occurs[cells.predicted] = True
    places = occurs.cumsum() - 1
    classes = [label for label, stays in zip(cells.classes, occurs.tolist(), strict=True) if stays]
    return Cells(classes, places[cells.true], places[cells.predicted], cells.counts)
