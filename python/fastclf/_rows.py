"""Checked rows of one binary problem, as the accumulators and `evaluate` hold them in parts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastclf import _core
from fastclf._binary import BinaryScores
from fastclf._containers import common_dtype
from fastclf._types import Array


class Rows(NamedTuple):
    #: 1 for a row of the positive class, else 0.
    positive: Array
    scores: Array
    weights: Array | None = None
    groups: Array | None = None

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in self if column is not None)

    def at(self, places: Any) -> Rows:
        return Rows._make(None if column is None else column[places] for column in self)


def _filled_weights(parts: Sequence[Rows]) -> list[Array] | None:
    """The weights of each part, unless no part has any."""
    if all(part.weights is None for part in parts):
        return None
    return [np.broadcast_to(1.0, len(p.scores)) if p.weights is None else p.weights for p in parts]


def concatenated(parts: Sequence[Rows]) -> Rows:
    positive, scores, _, groups = zip(*parts, strict=True)
    weights = _filled_weights(parts)
    return Rows(
        np.concatenate(positive),
        np.concatenate(scores, dtype=common_dtype(scores, "y_score")),
        None if weights is None else np.concatenate(weights),
        None if groups[0] is None else np.concatenate(groups),
    )


def as_binary(parts: Sequence[Rows], positive: int | None, *, counts: bool) -> BinaryScores:
    """Parts of one dtype as the kernels read them, in place. `positive` is that class's flag."""
    flags, scores, *_ = zip(*parts, strict=True)
    weights = _filled_weights(parts)
    return BinaryScores(
        (_core.Column.join(flags), [0, 1], positive, False),
        _core.Column.join(scores),
        None if weights is None else _core.Column.join(weights),
        counts,
    )
