"""Sorted runs of scores, from which any range of scores can be cut without a search."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastclf._containers import common_dtype
from fastclf._rows import Rows, concatenated
from fastclf._types import Array

#: A run's marks take a thousandth of its size.
STRIDE = 1024
_FEWEST_PART_ROWS = 1 << 15


class Run(NamedTuple):
    """Rows of one class by rising score. The columns are arrays, or anything that slices to one."""

    positive: int
    scores: Any
    weights: Any
    groups: Any
    #: Every `stride`-th score and the last one, always in memory.
    marks: Array
    stride: int

    @classmethod
    def of(cls, positive: int, scores: Array, weights: Any, groups: Any, stride: int) -> Run:
        return cls(
            positive, scores, weights, groups, np.append(scores[::stride], scores[-1:]), stride
        )

    @property
    def weight(self) -> float:
        return len(self.scores) if self.weights is None else float(self.weights.sum())

    def between(self, low: Any, high: Any) -> Run:
        """The rows with `low <= score < high`, in memory. None is no limit."""
        first = 0 if low is None else max(int(self.marks.searchsorted(low)) - 1, 0)
        last = len(self.marks) if high is None else int(self.marks.searchsorted(high))
        offset = first * self.stride
        scores = self.scores[offset : last * self.stride]
        start = 0 if low is None else int(scores.searchsorted(low))
        stop = len(scores) if high is None else int(scores.searchsorted(high))
        weights, groups = (
            None if column is None else column[offset + start : offset + stop]
            for column in (self.weights, self.groups)
        )
        return Run.of(self.positive, scores[start:stop], weights, groups, self.stride)

    def with_columns(self, change: Callable[[Array], Any]) -> Run:
        scores, weights, groups = (c if c is None else change(c) for c in self[1:4])
        return self._replace(scores=scores, weights=weights, groups=groups)

    def rows(self) -> Rows:
        flags = np.full(len(self.scores), self.positive, np.uint8)
        return Rows(flags, self.scores, self.weights, self.groups)


def sorted_runs(parts: Sequence[Rows], stride: int = STRIDE) -> list[Run]:
    """The rows as a few runs, in none of which a score and group take over two strides."""
    dtype = common_dtype([part.scores for part in parts], "y_score")
    runs = []
    for positive in (0, 1):
        if all(part.weights is None and part.groups is None for part in parts):
            # Bare scores sort several times faster than an index does.
            scores, weights, groups = _scores_of_class(parts, positive, dtype), None, None
            scores.sort()
        else:
            rows = concatenated([p.at(np.flatnonzero(p.positive == positive)) for p in parts])
            _, scores, weights, groups = rows.at(rows.scores.argsort())
        runs += _with_repeats_folded(Run.of(positive, scores, weights, groups, stride))
    return [run for run in runs if len(run.scores)]


def _scores_of_class(parts: Sequence[Rows], positive: int, dtype: np.dtype[Any]) -> Array:
    chosen = [part.positive == positive for part in parts]
    scores, start = np.empty(sum(map(np.count_nonzero, chosen)), dtype), 0
    for part, kept in zip(parts, chosen, strict=True):
        places = np.flatnonzero(kept)
        # With the default mode, `take` would write to a buffer and copy that.
        out = scores[start : start + len(places)]
        part.scores.astype(dtype, copy=False).take(places, out=out, mode="clip")
        start += len(places)
    return scores


def _with_repeats_folded(run: Run) -> list[Run]:
    """No cut can divide the rows of one score, so frequent scores become one weighted row."""
    marks = run.marks[:-1]
    frequent = np.unique(marks[1:][marks[1:] == marks[:-1]])
    if not len(frequent):
        return [run]
    ends = np.stack([run.scores.searchsorted(frequent, side) for side in ("left", "right")], 1)
    lengths = np.diff(ends.reshape(-1), prepend=0, append=len(run.scores))
    is_frequent = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    sizes, groups = lengths[1::2], None
    own = None if run.weights is None else run.weights[is_frequent]
    if run.groups is None:
        weights = sizes if own is None else np.add.reduceat(own, sizes.cumsum() - sizes)
    else:
        keys = np.repeat(np.arange(len(frequent), dtype=np.int64) << 32, sizes)
        keys, cells = np.unique(keys | run.groups[is_frequent], return_inverse=True)
        frequent, groups, weights = (
            frequent[keys >> 32],
            keys.astype(np.uint32),
            np.bincount(cells, own),
        )
    rest = run.rows().at(~is_frequent)
    return [
        Run.of(run.positive, frequent, weights.astype(np.float64), groups, run.stride),
        Run.of(run.positive, rest.scores, rest.weights, rest.groups, run.stride),
    ]


def parts_of(runs: Sequence[Run]) -> list[Rows]:
    """The runs as rows to rank. Short ones are joined, since each part costs some calls."""
    parts = [run.rows() for run in runs]
    rows = sum(len(part.scores) for part in parts)
    return parts if rows >= _FEWEST_PART_ROWS * len(parts) else [concatenated(parts)]


def cuts_for(marks: Sequence[Array], ranges: int) -> list[Any]:
    """The falling borders of this many ranges of about equal size, from None to None."""
    sample = np.concatenate(marks, dtype=common_dtype(marks, "y_score"))
    sample.sort()
    return [None, *sample[np.arange(ranges - 1, 0, -1) * len(sample) // ranges], None]


def class_weights(runs: Sequence[Run]) -> Array:
    """The weight of the positives and of the negatives."""
    return np.array([sum(r.weight for r in runs if r.positive == flag) for flag in (1, 0)], float)
