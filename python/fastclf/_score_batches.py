"""The state of a `ScoreCounts`: made from one batch, and joined with another."""

from __future__ import annotations

from functools import reduce
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._accumulator import Chain, check_same_kind, extended, oldest_first, united
from fastclf._classes import ALL, describe, positions
from fastclf._containers import as_array, as_column
from fastclf._inputs import as_numbers, flattened, paired_masks
from fastclf._score_store import Part, Store
from fastclf._types import Array, Column, Data, Label


class Unassigned(NamedTuple):
    """Multiclass rows seen before it is known which class each column stands for."""

    classes: list[Label]
    codes: Array
    scores: Array
    weights: Array | None

    def stores(self, classes: list[Label]) -> tuple[Store, ...]:
        columns = positions(classes, self.classes)[self.codes]
        parts = (
            Part((columns == column).view(np.uint8), np.array(scores), self.weights)
            for column, scores in enumerate(self.scores.T)
        )
        return tuple(Store.of(part, counts=self.weights is None) for part in parts)


class Scores(NamedTuple):
    """Immutable. A single store flags `pos_label`, or else the second of the sorted classes."""

    #: The columns of scores: 1 for a binary problem, 0 before any row.
    width: int = 0
    classes: list[Label] = []  # noqa: RUF012
    stores: tuple[Store, ...] = ()
    unassigned: Chain = None

    def joined(self, other: Scores, pos_label: Label) -> Scores:
        if not other.width:
            return self
        if self.width not in (0, other.width):
            raise ValueError(
                f"y_score has {other.width} column(s), but earlier rows had {self.width}"
            )
        classes = united(self.classes, other.classes)
        if len(classes) > max(2, other.width):
            raise _too_many(classes, other.width)
        sides = [state.stores for state in (self, other)]
        if other.width == 1 and pos_label is None and len(classes) == 2:
            # A lone class is flagged 0, which is wrong once a smaller one turns up.
            sides = [
                (s.stores[0].flipped(),) if s.classes == classes[1:] else s.stores
                for s in (self, other)
            ]
        unassigned = extended(self.unassigned, oldest_first(other.unassigned))
        if unassigned and len(classes) == other.width:
            sides += [rows.stores(classes) for rows in oldest_first(unassigned)]
            unassigned = None
        stores = tuple(
            reduce(Store.joined, column, Store())
            for column in zip(*filter(None, sides), strict=True)
        )
        return Scores(other.width, classes, stores, unassigned)


def _too_many(classes: list[Label], width: int) -> ValueError:
    advice = "; pass pos_label to set one against the rest" * (width == 1)
    return ValueError(
        f"y_true has the classes {describe(classes)}, "
        f"too many for {width} column(s) of scores{advice}"
    )


def batch_of(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    *,
    pos_label: Label,
    ignore_label: Label,
    labels: list[Label] | None,
) -> Scores:
    """Checks and copies one batch."""
    true, scores = as_column(y_true, "y_true"), as_numbers(y_score, "y_score")
    weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
    if scores.shape[:-1] == true.shape and scores.shape[-1] > 1:
        if pos_label is not None:
            raise ValueError("with pos_label, y_score must be that class's scores alone")
        true, _, weights = paired_masks(true, true, weights, "y_score")
        return _multiclass(
            true, np.asarray(scores).reshape(-1, scores.shape[-1]), weights, ignore_label, labels
        )
    if scores.ndim > true.ndim and scores.size > np.prod(true.shape):  # type: ignore[union-attr]
        raise ValueError(
            f"y_true has shape {true.shape} but y_score has shape {scores.shape}; "
            "classes go on its last axis"
        )
    true, scores, weights = paired_masks(true, scores, weights, "y_score")
    if not len(true):
        return Scores()
    found = _core.classes(true, "y_true", ALL)
    classes = _counted_classes(found, ignore_label, labels)
    if pos_label is not None:
        check_same_kind(classes, [pos_label])
    elif len(classes) > 2:
        raise _too_many(classes, 1)
    positive = pos_label if pos_label is not None else classes[1] if len(classes) == 2 else None
    flags = _core.checked_rows(
        (true, found, found.index(positive) if positive in found else None, False), scores, weights
    )
    part = Part(flags, _copied(scores, "y_score"), _copied_weights(weights))
    if ignore_label in found:
        part = part.keep(
            _core.checked_rows((true, found, found.index(ignore_label), False), scores, None) == 0
        )
    store = Store.of(part, counts=weights is None)
    return Scores(1, [] if pos_label is not None else classes, (store,)) if store.rows else Scores()


def _counted_classes(found: list[Label], ignored: Label, labels: list[Label] | None) -> list[Label]:
    if ignored is not None:
        check_same_kind(found, [ignored])
        found = [label for label in found if label != ignored]
    if labels is not None and not set(found) <= set(labels):
        raise ValueError(
            f"y_true has {describe(sorted(set(found) - set(labels)))}, which labels does not list"
        )
    return found if labels is None else labels


def _multiclass(
    true: Column, scores: Array, weights: Column | None, ignored: Label, labels: list[Label] | None
) -> Scores:
    width = scores.shape[1]
    if labels is not None and len(labels) != width:
        raise ValueError(f"labels lists {len(labels)} classes but y_score has {width} columns")
    if not len(true):
        return Scores()
    found = _core.classes(true, "y_true", ALL)
    classes = _counted_classes(found, ignored, labels)
    _core.rows_off_one(scores, 0.0, False)
    _core.checked_rows((true, found, None, False), scores[:, 0], weights)
    codes = positions(classes, found)[_core.encode(true, "y_true", found)]
    kept = codes >= 0
    if not kept.any():
        return Scores()
    own_weights = _copied_weights(weights)
    matrix = as_array(scores, "y_score")
    matrix = matrix[kept].astype(matrix.dtype.newbyteorder("="), copy=False)
    rows = Unassigned(
        classes, codes[kept], matrix, None if own_weights is None else own_weights[kept]
    )
    return Scores(width, classes, (), (rows, None))


def _copied(column: Column, name: str) -> Array:
    array = as_array(flattened(column), name)
    return array.astype(array.dtype.newbyteorder("="))


def _copied_weights(weights: Column | None) -> Array | None:
    return None if weights is None else as_array(weights, "sample_weight").astype(np.float64)
