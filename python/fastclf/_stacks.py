"""Stacks: the same metric on many subsets or resamples of the rows, in one call.

A metric is asked for a stack by wrapping its `y_true` in `Stacked`. It then takes its sums from the
stack instead of from all rows, and runs its usual formula along the last axis.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastclf import _core
from fastclf._containers import as_array
from fastclf._errors import invalid_parameter
from fastclf._inputs import check_same_rows, spread
from fastclf._types import Array, Column, Data, Truth, Value

#: Sums held at once. Wider stacks are computed in parts.
_MOST_SUMS = 1 << 23
_SUMMARY_ENDINGS = ("_score", "_loss", "_error")
_OTHER_SUMMARIES = ("matthews_corrcoef", "class_likelihood_ratios")


class Areas(NamedTuple):
    """The sums that one sweep over falling scores gives; `src/rank/sweep.rs` defines them."""

    positives: Value
    negatives: Value
    right: Value
    wrong: Value
    precision: Value
    recalled: Value
    partial: Value
    widest_gap: Value = None
    positive_squares: Value = None
    negative_squares: Value = None
    turns_back: bool = False


#: Whether to sum precisions, and the false positive rate to stop at if the details are wanted.
Wanted = tuple[bool, float | None]


class _TooWideError(Exception):
    """Carries how many entries of a stack fit at once."""


class Stack:
    """Entries `start` to `stop` of a stack over `rows` rows.

    Where a method takes `owners`, its other arguments describe items, each owned by one row.
    """

    def __init__(self, rows: Any, size: int, name: str) -> None:
        self.rows, self.name, self.start, self.stop = rows, name, 0, size

    def sums(
        self, cells: Array | None, width: int, weights: Column | None, owners: Array | None = None
    ) -> Array:
        """The weight in each of `width` cells, per entry."""
        if (self.stop - self.start) * width > max(_MOST_SUMS, width):
            raise _TooWideError(max(1, _MOST_SUMS // width))
        # With the stack innermost, formulas over few cells are still long vector operations.
        return np.asfortranarray(self._sums(cells, width, weights, owners))

    def _sums(
        self, cells: Array | None, width: int, weights: Column | None, owners: Array | None
    ) -> Array:
        raise NotImplementedError

    def areas(
        self,
        truth: Truth,
        scores: Column,
        weights: Column | None,
        wanted: Wanted,
        owners: Array | None = None,
    ) -> Array:
        """The first seven fields of `Areas`, per entry."""
        raise NotImplementedError

    def total(self, values: Array | None, weights: Column | None) -> Array:
        """The weighted sum of a value per row, or the weight itself."""
        if values is not None:
            weights = values if weights is None else values * as_array(weights, "sample_weight")
        return self.sums(None, 1, weights)[:, 0]

    def part(self, start: int, size: int) -> Self:
        part = object.__new__(type(self))
        vars(part).update(vars(self), start=start, stop=min(start + size, self.stop))
        return part

    def evaluate(
        self, metric: Callable[..., Any], y_true: Data, *args: Any, **options: Any
    ) -> Array:
        """The metric for each entry, along the first axis."""
        try:
            values = metric(Stacked(y_true, self), *args, **options)
        except _TooWideError as error:
            size = error.args[0]
            parts = (self.part(start, size) for start in range(self.start, self.stop, size))
            return np.concatenate(
                [part.evaluate(metric, y_true, *args, **options) for part in parts]
            )
        return np.stack(values, -1) if isinstance(values, tuple) else np.asarray(values, float)


class Stacked(NamedTuple):
    values: Data
    stack: Stack

    def checked(self, column: Any) -> Stack:
        check_same_rows(column, self.stack.rows, ("y_true", self.stack.name))
        return self.stack


def unwrap(y_true: Data, convert: Callable[[Data, str], Any]) -> tuple[Any, Stack | None]:
    """`y_true` as a column, and the stack that it carries, if any."""
    if type(y_true) is not Stacked:
        return convert(y_true, "y_true"), None
    column = convert(y_true.values, "y_true")
    return column, y_true.checked(column)


def metric_name(metric: Callable[..., Any]) -> str | None:
    """The name of a fastclf function, also behind `functools.partial`; None for any other."""
    if not callable(metric):
        raise invalid_parameter("metric", "a function such as fastclf.f1_score", metric)
    while isinstance(metric, partial):
        metric = metric.func
    ours = getattr(metric, "__module__", None) or ""
    return metric.__name__ if ours.startswith("fastclf._") else None


def check_stackable(metric: Callable[..., Any], caller: str) -> None:
    name = metric_name(metric)
    if name is None:
        raise invalid_parameter("metric", "one of fastclf's own, such as fastclf.f1_score", metric)
    if not (name.endswith(_SUMMARY_ENDINGS) or name in _OTHER_SUMMARIES):
        raise ValueError(f"{caller} needs a metric that gives a number, which {name} does not")


class Groups(Stack):
    """An entry per group, given each row's group code."""

    def __init__(self, codes: Array, count: int) -> None:
        super().__init__(codes, count, "groups")
        self.count = count

    def _sums(
        self, cells: Array | None, width: int, weights: Column | None, owners: Array | None
    ) -> Array:
        codes = self.rows if owners is None else self.rows[owners]
        if not len(codes):
            return np.zeros((self.stop - self.start, width))
        return _core.group_sums(codes, (self.start, self.stop), cells, width, weights)

    def areas(
        self,
        truth: Truth,
        scores: Column,
        weights: Column | None,
        wanted: Wanted,
        owners: Array | None = None,
    ) -> Array:
        codes = self.rows if owners is None else self.rows[owners]
        if scores.ndim == 2:
            codes = spread(codes, scores.shape, "groups")
        return _core.areas_by_group(truth, scores, weights, wanted, codes, self.count)[
            self.start : self.stop
        ]


class Replicates(Stack):
    """An entry per bootstrap replicate. Equal seeds draw the same rows for any metric."""

    def __init__(
        self,
        seeds: Array,
        rows: int,
        clusters: tuple[Array, int] | None = None,
        copies: Array | None = None,
    ) -> None:
        super().__init__(np.broadcast_to(0, rows), len(seeds), "clusters")
        self.seeds, self.clusters, self.copies = seeds, clusters, copies

    def _draws(self, owners: Array | None) -> Any:
        units = self.clusters
        if owners is not None:
            units = (
                (owners.astype(np.uint32), len(self.rows))
                if units is None
                else (units[0][owners], units[1])
            )
        return self.seeds[self.start : self.stop].reshape(-1), units, self.copies

    def _sums(
        self, cells: Array | None, width: int, weights: Column | None, owners: Array | None
    ) -> Array:
        cells = np.zeros(len(self.rows), np.uint32) if cells is None else cells.astype(np.uint32)
        return _core.bootstrap_sums(self._draws(owners), cells, width, _floats(weights))

    def areas(
        self,
        truth: Truth,
        scores: Column,
        weights: Column | None,
        wanted: Wanted,
        owners: Array | None = None,
    ) -> Array:
        if scores.ndim == 2:
            owners = np.repeat(np.arange(len(scores)), scores.shape[1])
        positive = _core.checked_rows(truth, scores, weights)
        # Rows with one placement among the positives are interchangeable in every replicate.
        placements = _core.placements(truth, scores, False)
        size = int(placements.max()) + 1
        opens_level = np.zeros(size, bool)
        opens_level[placements] = True
        levels = opens_level.cumsum() - 1
        cells = (2 * levels[placements] + positive).astype(np.uint32)
        width = 2 * (int(levels[-1]) + 1)
        return _core.bootstrap_areas(self._draws(owners), cells, width, _floats(weights), wanted)

    def times_drawn(self) -> Array:
        """How often each entry draws each row."""
        return self._sums(np.arange(len(self.rows)), len(self.rows), None, None).astype(np.intp)


def _floats(weights: Column | None) -> Array | None:
    if weights is None:
        return None
    return np.require(as_array(weights, "sample_weight"), np.float64, ["C", "A"]).reshape(-1)
