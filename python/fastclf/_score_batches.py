"""The state of a `ScoreCounts`: made from one batch, and joined with another."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastclf import _core
from fastclf._accumulator import (
    Chain,
    check_same_kind,
    check_summed_weight,
    extended,
    oldest_first,
    united,
    weight_of,
)
from fastclf._classes import ALL, describe, positions
from fastclf._containers import as_array, as_column, common_dtype
from fastclf._inputs import as_numbers, paired_masks, squeezed
from fastclf._rows import Rows
from fastclf._score_store import Store
from fastclf._types import Array, Column, Data, Label

#: Fewer multiclass rows than this are not worth a step for each column.
_FEWEST_DEALT_ROWS = 1 << 11
#: Past this many scores, labels that look like column numbers stop waiting for a missing class.
_MOST_WAITING_SCORES = 1 << 23


class WholeRows(NamedTuple):
    """Multiclass rows, which wait until it is known which class each column stands for."""

    classes: list[Label]
    codes: Array
    scores: Array
    weights: Array | None


def _stores_of(batches: list[WholeRows], classes: list[Label]) -> Iterator[Store]:
    """Each class against the rest. The batches share a dtype, and all or none have weights."""
    index = dict(zip(classes, range(len(classes)), strict=True))
    columns = np.concatenate(
        [
            np.array([index[label] for label in rows.classes], np.uint32)[rows.codes]
            for rows in batches
        ]
    )
    weighted = [rows.weights for rows in batches if rows.weights is not None]
    weights = np.concatenate(weighted) if weighted else None
    matrix = np.concatenate([rows.scores for rows in batches]) if batches[1:] else batches[0].scores
    for column, scores in enumerate(matrix.T):
        part = Rows((columns == column).view(np.uint8), np.array(scores), weights)
        yield Store.of(part, counts=weights is None)


def _joined_columns(sides: Iterable[Iterable[Store]]) -> tuple[Store, ...]:
    # A lone store is joined too, as that is the step which folds a large one.
    columns = zip(*filter(None, sides), strict=True)
    return tuple(reduce(Store.joined, rest or [Store()], first) for first, *rest in columns)


class Scores(NamedTuple):
    """Immutable. A single store flags `pos_label`, or else the second of the sorted classes.

    More stores than classes rest on the guess that the classes are 0, 1, 2 and so on. No metric
    is given until the missing classes, or `labels`, bear that out.
    """

    #: The columns of scores: 1 for a binary problem, 0 before any row.
    width: int = 0
    classes: list[Label] = []  # noqa: RUF012
    stores: tuple[Store, ...] = ()
    waiting: Chain = None
    waiting_rows: int = 0
    #: The sum of `weight_of` over the batches.
    weight: float = 0.0
    #: A type that holds all multiclass scores exactly.
    dtype: np.dtype[Any] | None = None
    #: Two of the classes that have occurred while `pos_label` has not, or None once it has.
    others: list[Label] | None = None

    def joined(self, other: Scores) -> Scores:
        if not other.width:
            return self
        weight = self.weight + other.weight
        if weight:
            check_summed_weight(weight)
        others = other.others
        if others is not None and self.width:
            others = None if self.others is None else united(self.others, others)[:2]
        if self.width == other.width == 1 and self.classes == other.classes:
            store = self.stores[0].joined(other.stores[0])
            return Scores(1, self.classes, (store,), None, 0, weight, None, others)
        if self.width not in (0, other.width):
            raise ValueError(
                f"y_score has {other.width} column(s), but earlier rows had {self.width}"
            )
        classes = united(self.classes, other.classes)
        if len(classes) > max(2, other.width):
            raise _too_many(classes, other.width)
        if other.width == 1:
            # A lone class is flagged 0, which is wrong once a smaller one turns up.
            sides = (
                (side.stores[0].flipped(),) if classes[1:] == side.classes != [] else side.stores
                for side in (self, other)
            )
            return Scores(1, classes, _joined_columns(sides), weight=weight, others=others)
        guessed = any(len(side.stores) > len(side.classes) for side in (self, other))
        if guessed and not _are_column_numbers(classes, other.width):
            raise ValueError(
                f"y_true has the classes {describe(classes)}, but earlier rows were taken to have "
                f"0 to {other.width - 1}; create the ScoreCounts with labels"
            )
        dtype = _shared_dtype(self, other)
        stores = _joined_columns([self.stores, other.stores]) if other.stores else self.stores
        more, fewer = (other, self) if self.waiting_rows < other.waiting_rows else (self, other)
        waiting = extended(more.waiting, oldest_first(fewer.waiting))
        rows = self.waiting_rows + other.waiting_rows
        state = Scores(other.width, classes, stores, waiting, rows, weight, dtype)
        return state.dealt() if state.waiting_rows >= _FEWEST_DEALT_ROWS else state

    def dealt(self) -> Scores:
        """With the waiting rows in the stores, if the class of each column can be told."""
        if not self.waiting:
            return self
        classes = self.classes
        if len(classes) < self.width:
            is_due = self.stores or self.waiting_rows * self.width > _MOST_WAITING_SCORES
            if not (is_due and _are_column_numbers(classes, self.width)):
                return self
            classes = list(range(self.width))
        alike: dict[Any, list[WholeRows]] = {}
        for rows in oldest_first(self.waiting):
            alike.setdefault((rows.scores.dtype, rows.weights is None), []).append(rows)
        sides = [self.stores, *(_stores_of(batches, classes) for batches in alike.values())]
        return self._replace(stores=_joined_columns(sides), waiting=None, waiting_rows=0)

    def score_arrays(self) -> list[Array]:
        chains = [self.waiting, *(store.parts for store in self.stores)]
        return [rows.scores for chain in chains for rows in oldest_first(chain)]

    def with_labels(self, labels: list[Label]) -> Scores:
        """With classes that may not have occurred."""
        _check_listed(self.classes, labels, self.width)
        return self if labels == self.classes else self.joined(Scores(self.width, labels)).dealt()


def _shared_dtype(first: Scores, second: Scores) -> np.dtype[Any] | None:
    """Checked now, since rows that wait would show only later that they cannot be joined."""
    if first.dtype is None or second.dtype is None or first.dtype == second.dtype:
        return second.dtype if first.dtype is None else first.dtype
    dtype = np.result_type(first.dtype, second.dtype)
    for side in (first, second):
        if side.dtype != dtype:
            common_dtype([*side.score_arrays(), np.empty(0, dtype)], "y_score")
    return dtype


def _are_column_numbers(classes: list[Label], width: int) -> bool:
    return bool(classes[0] == 0 and classes[-1] < width)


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
    true, scores, weights = _by_row(y_true, y_score, sample_weight)
    if not len(true):
        return Scores()
    width = 1 if scores.ndim == 1 else scores.shape[-1]
    # Where a third class is an error, the pass that checks the rows will find it.
    only_two = width == 1 and pos_label is None and ignore_label is None
    classes = found = _core.classes(true, "y_true", 2 if only_two else ALL)
    kept = None
    if ignore_label is not None:
        check_same_kind(found, [ignore_label])
        if ignore_label in found:
            classes = [label for label in found if label != ignore_label]
            kept = _core.encode(true, "y_true", found) != found.index(ignore_label)
    if labels is not None:
        _check_listed(classes, labels, width)
    if kept is not None and not classes:
        return Scores()
    if width > 1:
        if pos_label is not None:
            raise ValueError("with pos_label, y_score must be that class's scores alone")
        rows = _whole_rows(true, found, classes, np.asarray(scores), weights, kept)
        size, weight = len(rows.codes), weight_of(rows.weights)
        return Scores(width, labels or classes, (), (rows, None), size, weight, rows.scores.dtype)
    classes = labels or classes
    if pos_label is not None:
        check_same_kind(classes, [pos_label])
    elif len(classes) > 2:
        raise _too_many(classes, 1)
    positive = classes[1] if pos_label is None and len(classes) == 2 else pos_label
    truth = (true, found, found.index(positive) if positive in found else None, False)
    try:
        flags = _checked(lambda values: _core.checked_rows(truth, values, weights), scores, kept)
    except _core.UnexpectedLabelError:
        raise _too_many(_core.classes(true, "y_true", ALL), 1) from None
    flags = flags if kept is None else flags[kept]
    part = Rows(flags, _copied(scores, "y_score", kept), _copied_weights(weights, kept))
    store = Store.of(part, counts=weights is None)
    weight = weight_of(part.weights)
    if pos_label is None:
        return Scores(1, classes, (store,), None, 0, weight)
    others = None if pos_label in classes else classes[:2]
    return Scores(1, [], (store,), None, 0, weight, None, others)


def _by_row(
    y_true: Data, y_score: Data, sample_weight: Data
) -> tuple[Column, Column, Column | None]:
    """Masks as vectors, and scores with a last axis of classes as a matrix."""
    true, scores = as_column(y_true, "y_true"), as_numbers(y_score, "y_score")
    weights = None if sample_weight is None else as_numbers(sample_weight, "sample_weight")
    if scores.ndim == 1 or scores.shape[-1] < 2 or squeezed(scores.shape) == squeezed(true.shape):
        return paired_masks(true, scores, weights, "y_score")
    matrix = np.asarray(scores)
    if squeezed(matrix.shape[:-1]) != squeezed(true.shape):
        raise ValueError(
            f"y_true has shape {true.shape} but y_score has shape {scores.shape}; "
            "they must match, but for a last axis of classes in y_score"
        )
    true, _, weights = paired_masks(true, true, weights, "y_score")
    return true, matrix.reshape(-1, matrix.shape[-1]), weights


def _check_listed(classes: list[Label], labels: list[Label], width: int) -> None:
    unlisted = set(classes).difference(labels)
    if unlisted:
        raise ValueError(f"y_true has {describe(sorted(unlisted))}, which labels does not list")
    if width not in (1, len(labels)):
        raise ValueError(f"labels lists {len(labels)} classes but y_score has {width} columns")


def _checked(check: Callable[[Any], Any], scores: Column, kept: Array | None) -> Any:
    """Runs a kernel that refuses bad scores. Ignored rows, often padding, may hold anything."""
    try:
        return check(scores)
    except ValueError:
        if kept is None:
            raise
    blanked = np.array(as_array(scores, "y_score"))
    blanked[~kept] = 0
    return check(blanked)


def _whole_rows(
    true: Column,
    found: list[Label],
    classes: list[Label],
    scores: Array,
    weights: Column | None,
    kept: Array | None,
) -> WholeRows:
    _checked(lambda values: _core.rows_off_one(values, 0.0, False), scores, kept)
    codes = _core.encode(true, "y_true", found)
    if weights is not None:
        _core.checked_rows((true, found, None, False), codes, weights)
    if kept is not None:
        codes = positions(classes, found).astype(np.uint32)[codes[kept]]
    return WholeRows(
        classes, codes, _copied(scores, "y_score", kept), _copied_weights(weights, kept)
    )


def _copied(column: Column, name: str, kept: Array | None, dtype: Any = None) -> Array:
    array = as_array(column, name)
    dtype = dtype or (array.dtype if array.dtype.isnative else array.dtype.newbyteorder("="))
    return array.astype(dtype) if kept is None else array[kept].astype(dtype, copy=False)


def _copied_weights(weights: Column | None, kept: Array | None) -> Array | None:
    return None if weights is None else _copied(weights, "sample_weight", kept, np.float64)
