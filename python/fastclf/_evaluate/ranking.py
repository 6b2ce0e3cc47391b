"""The sums of a ranking, taken for one range of scores at a time and joined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide
from fastclf._binary import PAIRS
from fastclf._containers import common_dtype
from fastclf._rows import Rows, as_binary
from fastclf._stacks import Areas, Wanted
from fastclf._types import Array

#: Enough points on a curve that no figure can show the difference.
_CURVE_POINTS = 2048
#: Thresholds tried per range, at the scores of positives and again at those of any rows.
_THRESHOLDS = 400
_ROWS_AT_ONCE = 1 << 20
#: The sums for average precision, and those over the whole of the ROC curve.
_ALL_SUMS: Wanted = (True, 1.0)


class Request(NamedTuple):
    """What to take from the rows."""

    #: Whether any weights are the user's, as opposed to numbers of rows.
    weighted: bool
    wanted: Wanted = _ALL_SUMS
    curve: bool = True
    groups: int = 0
    #: The group for each code in the rows, if groups were joined after the rows were read.
    new_codes: Array | None = None


class Ranked(NamedTuple):
    areas: Areas
    #: The negatives and positives from one exact point of the curves to the next.
    steps: Array
    #: Per group: positives, negatives, and twice the pairs in the right and the wrong order.
    #: Pairs count each class in units of the power of two above its weight, to stay within a float.
    groups: Array

    def followed_by(self, lower: Ranked) -> Ranked:
        """Joined with the next range down. Both were ranked in the context of the whole."""
        ours, theirs = self.areas, lower.areas
        sums = Areas._make(a + b for a, b in zip(ours, theirs, strict=True))
        areas = sums._replace(
            positives=ours.positives,
            negatives=ours.negatives,
            widest_gap=max(ours.widest_gap, theirs.widest_gap),
        )
        groups = _joined_groups(self.groups, lower.groups)
        return Ranked(areas, _coarser(np.concatenate([self.steps, lower.steps], 1), areas), groups)


def _joined_groups(upper: Array, lower: Array) -> Array:
    sizes = upper[:2] + lower[:2]
    units = np.frexp(sizes)[1]
    pairs = 2 * np.ldexp(upper[:2], -units) * np.ldexp(lower[:2], -units)[::-1]
    for part in (upper, lower):
        pairs += np.ldexp(part[2:], (np.frexp(part[:2])[1] - units).sum(0, dtype=np.intc))
    return np.concatenate([sizes, pairs])


def _coarser(steps: Array, areas: Areas) -> Array:
    """Steps joined to about equal lengths along the ROC curve, once there are many."""
    if steps.shape[1] <= 4 * _CURVE_POINTS:
        return steps
    lengths = divide(steps[0], areas.negatives, 0.0) + divide(steps[1], areas.positives, 0.0)
    _, starts = np.unique(np.floor(np.cumsum(lengths) * _CURVE_POINTS / 2), return_index=True)
    return np.add.reduceat(steps, starts, 1)


def rank(parts: Sequence[Rows], request: Request, context: Sequence[float] | None = None) -> Ranked:
    """`context` is the positives and negatives above these rows, then those of all rows."""
    dtype = common_dtype([part.scores for part in parts], "y_score")
    alike = [part._replace(scores=part.scores.astype(dtype, copy=False)) for part in parts]
    truth, scores, weights, are_counts = as_binary(alike, 1, counts=not request.weighted)
    # Not `BinaryScores.areas`, which refuses a range whose rows all have weight 0.
    areas = _core.areas(truth, scores, weights, request.wanted, are_counts, context)
    steps, groups = np.zeros((2, 0)), np.zeros((4, request.groups))
    if request.curve and len(scores) <= _CURVE_POINTS:
        steps = np.array(_core.curve(truth, scores, weights, "levels", False)[:2])
    elif request.curve:
        steps = _thinned_steps(parts)
    if request.groups:
        codes = np.concatenate([part.groups for part in parts])
        codes = codes if request.new_codes is None else request.new_codes.take(codes)
        found = _core.areas_by_group(truth, scores, weights, PAIRS, codes, request.groups).T
        groups[:2] = found[:2]
        sizes, units = np.frexp(groups[:2])
        # The kernel gives weighted pairs on a scale of its own.
        groups[2:] = divide(found[2:4], found[2] + found[3], 0.0) * (2 * sizes[0] * sizes[1])
        if not request.weighted:
            unit = units[0] + units[1]
            groups[2:] = np.ldexp(np.ldexp(groups[2:], unit).round(), -unit)
    return Ranked(Areas._make(areas), steps, groups)


def _blocks(parts: Sequence[Rows]) -> Iterator[Rows]:
    for part in parts:
        for start in range(0, len(part.scores), _ROWS_AT_ONCE):
            yield part.at(slice(start, start + _ROWS_AT_ONCE))


def _thresholds(parts: Sequence[Rows]) -> Array:
    """Scores spread over all rows, and over the positives, however rare they are."""
    rows = sum(len(part.scores) for part in parts)
    positives = sum(np.count_nonzero(part.positive) for part in parts)
    step, positive_step = (max(1, size // (16 * _THRESHOLDS)) for size in (rows, positives))
    of_all, of_positives = [], []
    for block in _blocks(parts):
        sample = block.at(slice(None, None, step))
        of_all.append(sample.scores)
        if 8 * positives >= rows:
            of_positives.append(sample.scores[sample.positive != 0])
        else:
            of_positives.append(block.scores[np.flatnonzero(block.positive != 0)[::positive_step]])
    samples = (
        np.sort(np.concatenate(sample).astype(float))[::-1] for sample in (of_all, of_positives)
    )
    return np.unique(np.concatenate([s[:: len(s) // _THRESHOLDS + 1] for s in samples]))


def _thinned_steps(parts: Sequence[Rows]) -> Array:
    """Exact counts between some of the scores. The binning kernel takes values from 0 to 1."""
    thresholds = _thresholds(parts)
    low = min(float(part.scores.min()) for part in parts)
    high = max(float(part.scores.max()) for part in parts)

    def placed(scores: Array) -> Array:
        if low >= 0 and high <= 1:
            return scores
        return np.asarray((scores.astype(float) / 2 - low / 2) / ((high / 2 - low / 2) or 1))

    # A value on an edge falls in the bin below, but one on a threshold counts as above it.
    edges = np.nextafter(np.unique(placed(thresholds)), -1)
    weights, positives, _ = np.sum(
        [
            _core.calibration_bins(
                (b.positive, [0, 1], 1, False), placed(b.scores), "y_score", b.weights, edges
            )
            for b in _blocks(parts)
        ],
        0,
    )[::-1].T
    return np.array([weights - positives, positives])
