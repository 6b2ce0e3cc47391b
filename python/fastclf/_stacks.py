"""Stacks: the same metric on many subsets or resamples of the rows, in one call.

A metric is asked for a stack by wrapping its `y_true` in `Stacked`. It then takes its sums from the
stack instead of from all rows, and runs its usual formula along the last axis.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from fastclf import _core
from fastclf._containers import as_array
from fastclf._errors import invalid_parameter
from fastclf._inputs import check_same_rows, spread
from fastclf._types import Array, Column, Data, Truth, Value

#: Sums held at once, for every 2**23 rows. Wider stacks are computed in parts.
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
        most = max(_MOST_SUMS * max(1, len(self.rows) >> 23), width)
        if width > 1 and (self.stop - self.start) * width > most:
            raise _TooWideError(most // width)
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

    def evaluate(self, metric: Metric, y_true: Data, *args: Any) -> Array:
        """The metric for each entry, along the first axis."""
        try:
            values = metric(Stacked(y_true, self), *args)
        except _TooWideError as error:
            size = error.args[0]
            parts = (self.part(start, size) for start in range(self.start, self.stop, size))
            return np.concatenate([part.evaluate(metric, y_true, *args) for part in parts])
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


class Metric(NamedTuple):
    """A function of `y_true` and predictions, with its options."""

    function: Callable[..., Any]
    #: None unless the function is one of fastclf's.
    name: str | None
    options: dict[str, Any]

    @classmethod
    def of(
        cls, function: Callable[..., Any], options: dict[str, Any], argument: str = "metric"
    ) -> Metric:
        """Sees through `functools.partial`, whose options count like any other."""
        if not callable(function):
            raise invalid_parameter(argument, "a function such as fastclf.f1_score", function)
        while isinstance(function, partial) and not function.args:
            options = {**function.keywords, **options}
            function = function.func
        # A wrapper can borrow the name and module of our function, yet compute something else.
        name = getattr(function, "__name__", "")
        is_ours = getattr(sys.modules["fastclf"], name, None) is function
        return cls(function, name if is_ours else None, options)

    def __call__(self, y_true: Data, *args: Any) -> Any:
        return self.function(y_true, *args, **self.options)

    @property
    def weights(self) -> Data:
        return self.options.get("sample_weight")

    def check_stackable(self, caller: str) -> None:
        if self.name is None:
            expected = "one of fastclf's own, such as fastclf.f1_score"
            raise invalid_parameter("metric", expected, self.function)
        if not (self.name.endswith(_SUMMARY_ENDINGS) or self.name in _OTHER_SUMMARIES):
            raise ValueError(f"{caller} needs a metric that gives a number; {self.name} does not")


class Groups(Stack):
    """An entry per group, given each row's group code."""

    def __init__(self, codes: Array, count: int) -> None:
        super().__init__(codes, count, "groups")
        self.count = count
        self._sizes: Array | None = None

    def total(self, values: Array | None, weights: Column | None) -> Array:
        if values is not None or weights is not None or self.stop - self.start < self.count:
            return super().total(values, weights)
        # A mean and the support both need these.
        if self._sizes is None:
            self._sizes = super().total(None, None)
        return self._sizes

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

    def _kernel_input(
        self, cells: Array, width: int, weights: Column | None, owners: Array | None
    ) -> tuple[Any, Array, int, Array | None]:
        """What to draw, and the cell and weight of each item."""
        units = self.clusters
        if units is not None:
            of_item, count = units[0] if owners is None else units[0][owners], units[1]
            if 2 * count * width <= len(cells):
                # A cluster is drawn whole, so its sums can stand in for its rows.
                weights = _core.group_sums(of_item, (0, count), cells, width, weights)
                of_item, cells = np.indices((count, width), np.uint32).reshape(2, -1)
            units = of_item, count
        elif owners is not None:
            units = owners.astype(np.uint32), len(self.rows)
        draws = self.seeds[self.start : self.stop].reshape(-1), units, self.copies
        return draws, cells.astype(np.uint32, copy=False), width, _floats(weights)

    def _sums(
        self, cells: Array | None, width: int, weights: Column | None, owners: Array | None
    ) -> Array:
        if cells is None:
            if weights is None and self.clusters is None:
                size = len(self.rows) if self.copies is None else self.copies.sum()
                return np.full((self.stop - self.start, 1), size, float)
            cells = np.zeros(len(self.rows), np.uint32)
        return _core.bootstrap_sums(*self._kernel_input(cells, width, weights, owners))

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
        placements = _core.placements(truth, scores)
        size = int(placements.max()) + 1
        opens_level = np.zeros(size, bool)
        opens_level[placements] = True
        levels = opens_level.cumsum() - 1
        cells = (2 * levels[placements] + positive).astype(np.uint32)
        width = 2 * (int(levels[-1]) + 1)
        flat = _floats(weights)
        return _core.bootstrap_areas(*self._kernel_input(cells, width, flat, owners), wanted)

    def one_by_one(self, cells: Array, width: int, weights: Column | None) -> Iterator[Array]:
        """The weight in each cell, for one entry at a time."""
        cells, weights = cells.astype(np.uint32), _floats(weights)
        for start in range(self.start, self.stop):
            yield self.part(start, 1).sums(cells, width, weights)[0]


def _floats(weights: Column | None) -> Array | None:
    if weights is None:
        return None
    return np.require(as_array(weights, "sample_weight"), np.float64, ["C", "A"]).reshape(-1)
