"""Scored rows of one binary problem, kept as they come and folded together when scores repeat."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._accumulator import Chain, extended, oldest_first
from fastclf._binary import BinaryScores
from fastclf._containers import BFLOAT16, as_array, common_dtype
from fastclf._rows import Rows, as_binary, concatenated

#: Fewer rows than this take too little memory to be worth a look for repeats.
_FEWEST_FOLDED_ROWS = 1 << 17
#: The rows grow this many times over between looks, which keeps their cost per row small.
_GROWTH_PER_LOOK = 4
#: What a folded row takes besides its score: a flag and a weight.
_FOLDED_EXTRA_BYTES = 9
#: Parts are joined once they average fewer rows than this, as each costs some hundred bytes.
_SMALL_PART_ROWS = 256


class Store(NamedTuple):
    """Immutable; each method returns another. Nothing else refers to the arrays of its parts."""

    parts: Chain = None
    part_count: int = 0
    rows: int = 0
    #: The rows there were when repeats were last looked for.
    checked_rows: int = 0
    #: Whether all weights are numbers of rows, as opposed to the user's own.
    counts: bool = True

    @classmethod
    def of(cls, part: Rows, *, counts: bool) -> Store:
        return cls((part, None), 1, len(part.scores), 0, counts) if len(part.scores) else cls()

    def _with_parts(self, parts: list[Rows]) -> Store:
        rows = sum(len(part.scores) for part in parts)
        return Store(
            extended(None, parts), len(parts), rows, min(rows, self.checked_rows), self.counts
        )

    def flipped(self) -> Store:
        """With the two classes swapped."""
        return self._with_parts(
            [part._replace(positive=1 - part.positive) for part in oldest_first(self.parts)]
        )

    def _as(self, dtype: np.dtype[np.generic]) -> Store:
        if self.parts and self.parts[0].scores.dtype == dtype:
            return self
        parts = oldest_first(self.parts)
        return self._with_parts([part._replace(scores=part.scores.astype(dtype)) for part in parts])

    def joined(self, other: Store) -> Store:
        first, second = self, other
        if self.parts and other.parts and self.parts[0].scores.dtype != other.parts[0].scores.dtype:
            first, second = _in_one_dtype(self, other)
        if first.part_count < second.part_count:
            # The order of rows plays no part, so only the shorter chain is walked.
            first, second = second, first
        chain = extended(first.parts, oldest_first(second.parts))
        count, rows = first.part_count + second.part_count, first.rows + second.rows
        store = Store(
            chain,
            count,
            rows,
            first.checked_rows + second.checked_rows,
            first.counts and second.counts,
        )
        if rows >= max(_FEWEST_FOLDED_ROWS, _GROWTH_PER_LOOK * store.checked_rows):
            return store.tidied()
        return (
            store._with_parts([store.whole()]) if count > 64 + rows // _SMALL_PART_ROWS else store
        )

    def tidied(self) -> Store:
        """Folded, if that saves memory."""
        store, size = self, self._bytes()
        row_bytes = self.parts[0].scores.itemsize + _FOLDED_EXTRA_BYTES if self.parts else 0
        # A score may fold into a row for each class, and weighted rows rank more slowly.
        if self.rows and 2 * self._distinct_scores() * row_bytes < size:
            store = min(self, self._folded(), key=Store._bytes)
        return store._replace(checked_rows=store.rows)

    def _bytes(self) -> int:
        return sum(part.nbytes for part in oldest_first(self.parts))

    def _distinct_scores(self) -> float:
        """Chao's estimate from a sample, which a few very common scores do not mislead."""
        drawn = min(self.rows, 5 * math.isqrt(self.rows))
        places = np.random.default_rng(0).choice(self.rows, drawn, replace=False, shuffle=False)
        sample = as_array(_core.Column.coded(places, self.binary().scores), "y_score")
        # Bits sort faster than half-precision floats do.
        times = np.unique(sample.view(f"u{sample.itemsize}"), return_counts=True)[1]
        once, twice = (int(np.count_nonzero(times == count)) for count in (1, 2))
        left = self.rows - drawn
        return len(times) + once * once * left / max(2 * twice * left + once * drawn, 1)

    def _folded(self) -> Store:
        parts = list(oldest_first(self.parts))
        weighted = [part for part in parts if part.weights is not None]
        plain = [part for part in parts if part.weights is None]
        # Rows without weights rank several times faster on their own.
        folded = [self._with_parts(_narrowed(plain))._levels()] if plain else []
        if not weighted:
            return self._with_parts(folded)
        rows = self._with_parts(weighted + folded).whole()
        negative = np.asarray(rows.weights) < 0
        # Weights that cancel must not take their threshold with them, so each sign folds apart.
        signs = [rows.at(negative), rows.at(~negative)] if negative.any() else [rows]
        return self._with_parts(
            [self._with_parts([part])._levels() for part in signs if len(part.scores)]
        )

    def _levels(self) -> Rows:
        """A weighted row for each score and class that occur together."""
        if not any(part.weights is None or part.weights.any() for part in oldest_first(self.parts)):
            return self.whole().at(np.arange(1))
        negatives, positives, scores, *_ = self.binary().curve("levels")
        flags = np.repeat(np.array([0, 1], np.uint8), len(scores))
        weights = np.concatenate([negatives, positives])
        return Rows(flags, np.concatenate([scores, scores]), weights).at(weights != 0)

    def whole(self) -> Rows:
        """All rows as one part."""
        parts = list(oldest_first(self.parts))
        return parts[0] if len(parts) == 1 else concatenated(parts)

    def binary(self, positive: int | None = 1) -> BinaryScores:
        """The rows as the kernels read them. `positive` is the flag of the positive class."""
        if not self.rows:
            raise ValueError("no rows have been counted yet")
        return as_binary(list(oldest_first(self.parts)), positive, counts=self.counts)


def _narrowed(parts: list[Rows]) -> list[Rows]:
    """float32 scores that began as bfloat16 as that type again, which is counted without a sort."""
    if parts[0].scores.dtype != np.float32 or any(
        np.bitwise_or.reduce(part.scores.view(np.uint32)) & 0xFFFF for part in parts
    ):
        return parts
    halves = ((part.scores.view(np.uint32) >> 16).astype(np.uint16) for part in parts)
    return [p._replace(scores=half.view(BFLOAT16)) for p, half in zip(parts, halves, strict=True)]


def _in_one_dtype(*stores: Store) -> list[Store]:
    newest = [store.parts[0].scores for store in stores if store.parts]
    dtype = np.result_type(*newest)
    for store in stores:
        if store.parts and store.parts[0].scores.dtype != dtype:
            common_dtype(
                [*(part.scores for part in oldest_first(store.parts)), np.empty(0, dtype)],
                "y_score",
            )
    return [store._as(dtype) for store in stores]
