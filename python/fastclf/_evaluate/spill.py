"""Ranking within a memory limit: sorted runs go to a temporary file, and come back by range."""

from __future__ import annotations

import math
import tempfile
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import reduce
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._evaluate.ranking import Ranked, Request, rank
from fastclf._evaluate.runs import (
    STRIDE,
    Run,
    class_weights,
    cuts_for,
    parts_of,
    sorted_runs,
)
from fastclf._rows import Rows
from fastclf._types import Array

# Shares of the limit. Ranking takes as much again as the rows, and a range is copied once more.
# Sorting takes up to three times a run, of which two are sorted while a third fills.
_HELD_SHARE, _RANGE_SHARE, _RUN_SHARE = 0.4, 0.2, 0.1
_SORTERS = 2
#: Under a smaller limit, the bookkeeping would take more memory than the rows.
_LEAST_LIMIT = 1 << 20
#: Every range visits every run. Ranges grow to this many rows per run, so visits stay linear.
_ROWS_PER_VISIT = 64


class _Scratch:
    """A file without a name, so that the system removes it however the process ends."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._file = cleanup.enter_context(tempfile.TemporaryFile(prefix="fastclf-", buffering=0))  # noqa: SIM115
        self._lock, self._size = Lock(), 0

    def write(self, array: Array) -> _Stored:
        rest = np.ascontiguousarray(array).view(np.uint8).data
        with self._lock:
            stored = _Stored(self, self._size, array.dtype, len(array))
            self._file.seek(self._size)
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                raise OSError(
                    error.errno,
                    f"cannot write more than {self._size / 1e6:,.0f} MB of temporary data in "
                    f"{tempfile.gettempdir()}: {error.strerror}; free some disk space, point "
                    "TMPDIR at a larger disk, or raise memory_limit",
                ) from error
            self._size += array.nbytes
        return stored

    def read_into(self, array: Array, offset: int) -> Array:
        rest = array.view(np.uint8).data
        self._file.seek(offset)
        while rest:
            size = self._file.readinto(rest)
            if not size:
                raise OSError(f"the temporary data in {tempfile.gettempdir()} was cut short")
            rest = rest[size:]
        return array


class _Stored:
    """An array in the scratch file."""

    def __init__(self, scratch: _Scratch, offset: int, dtype: np.dtype[Any], size: int) -> None:
        self._scratch, self._offset, self._dtype, self._size = scratch, offset, dtype, size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> Array:
        rows = range(self._size)[span]
        offset = self._offset + rows.start * self._dtype.itemsize
        return self._scratch.read_into(np.empty(len(rows), self._dtype), offset)


class Ranker:
    """Takes the rows of some binary problems batch by batch, then ranks each problem."""

    def __init__(self, limit: float, cleanup: ExitStack) -> None:
        self._limit, self._cleanup = max(limit, _LEAST_LIMIT), cleanup
        self._held: dict[int, deque[Rows]] = defaultdict(deque)
        self._held_bytes = self._row_bytes = 0
        self._runs: dict[int, list[Run]] = defaultdict(list)
        self._totals: dict[int, Array] = defaultdict(lambda: np.zeros(2))
        self._sorting: deque[tuple[int, Future[tuple[list[Run], Array]]]] = deque()
        self._spilled = False

    def add(self, problems: list[Rows]) -> None:
        for problem, rows in enumerate(problems):
            self._held[problem].append(rows)
            self._held_bytes += rows.nbytes
            self._row_bytes = max(self._row_bytes, rows.nbytes // len(rows.scores))
        if self._held_bytes > self._limit * (_RUN_SHARE if self._spilled else _HELD_SHARE):
            self._spill()

    def _spill(self) -> None:
        if not self._spilled:
            self._scratch, self._spilled = _Scratch(self._cleanup), True
            self._pool = self._cleanup.enter_context(
                ThreadPoolExecutor(min(_SORTERS, _core.threads()))
            )
            self._stride = int(min(STRIDE, self._limit / self._row_bytes / 2048))
        for problem, held in self._held.items():
            for parts in _taken(held, int(self._limit * _RUN_SHARE / self._row_bytes)):
                self._wait(_SORTERS - 1)
                self._sorting.append((problem, self._pool.submit(self._store, parts)))
        self._held_bytes = 0

    def _wait(self, unfinished: int) -> None:
        while len(self._sorting) > unfinished:
            problem, future = self._sorting.popleft()
            runs, weights = future.result()
            self._runs[problem] += runs
            self._totals[problem] += weights

    def _store(self, parts: list[Rows]) -> tuple[list[Run], Array]:
        runs = sorted_runs(parts, max(self._stride, 2))
        return [run.with_columns(self._scratch.write) for run in runs], class_weights(runs)

    def finish(self, request: Request, advance: Callable[[float], None]) -> list[Ranked]:
        """`advance` is told the share of the work that each step did."""
        if not self._spilled:
            return [rank(list(parts), request) for parts in self._held.values()]
        self._spill()
        self._wait(0)
        return [
            reduce(Ranked.followed_by, self._ranges(problem, request, advance))
            for problem in self._held
        ]

    def _ranges(
        self, problem: int, request: Request, advance: Callable[[float], None]
    ) -> Iterator[Ranked]:
        runs, above = self._runs[problem], np.zeros(2)
        most_rows = max(
            int(self._limit * _RANGE_SHARE / self._row_bytes), _ROWS_PER_VISIT * len(runs)
        )
        ranges = math.ceil(sum(len(run.scores) for run in runs) / most_rows)
        for high, low in pairwise(cuts_for([run.marks for run in runs], ranges)):
            rows, weights = _gathered(runs, low, high, most_rows)
            if rows:
                yield rank(rows, request, [*above, *self._totals[problem]])
                above += weights
            del rows
            advance(1 / ranges / len(self._held))


def _taken(held: deque[Rows], rows: int) -> Iterator[list[Rows]]:
    """Empties `held` in portions of `rows`, or up to a quarter more to avoid a small remainder."""
    while held:
        parts, size = [], 0
        while held and 4 * size < 5 * rows:
            part = held.popleft()
            if len(part.scores) > rows:
                held.appendleft(part.at(slice(rows, None)))
                part = part.at(slice(rows))
            parts.append(part)
            size += len(part.scores)
        yield parts


def _gathered(runs: list[Run], low: Any, high: Any, most_rows: int) -> tuple[list[Rows], Array]:
    """The rows of a range, and the weight of each class among them."""
    pieces: list[Run] = []
    size = 0
    for run in runs:
        piece = run.between(low, high)
        pieces += [piece] * bool(len(piece.scores))
        size += len(piece.scores)
        if size > 2 * most_rows:
            # One score can turn up once per group in every run, and folds again here.
            pieces = sorted_runs([piece.rows() for piece in pieces], run.stride)
            size = sum(len(piece.scores) for piece in pieces)
            most_rows = max(most_rows, size)
    return parts_of(pieces), class_weights(pieces)
