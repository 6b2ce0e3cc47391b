"""What `LabelCounts` and `ScoreCounts` share: safe updates, adding, and versioned pickles."""

from __future__ import annotations

from _thread import allocate_lock
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from fastclf._classes import kernel_label
from fastclf._errors import invalid_parameter
from fastclf._inputs import check_total_weight
from fastclf._types import Array, Label

_State = TypeVar("_State")
#: No number of batches that each weigh less than this can reach the limit on the total.
_LARGE_WEIGHT = 1e200
#: Beyond this, BLAS may start threads of its own for a dot product.
_SMALL_BATCH = 1 << 13

#: The newest item and the chain of earlier ones, or None. Adding one copies nothing.
Chain = tuple[Any, Any] | None


def oldest_first(chain: Chain) -> Iterator[Any]:
    items = []
    while chain:
        item, chain = chain
        items.append(item)
    return reversed(items)


def extended(chain: Chain, items: Iterable[Any]) -> Chain:
    for item in items:
        chain = item, chain
    return chain


def checked_label(name: str, label: Any) -> Label:
    if label is not None and kernel_label(label) is None:
        raise invalid_parameter(name, "a whole number or a string", label)
    return None if label is None else kernel_label(label)


def united(first: list[Label], second: list[Label]) -> list[Label]:
    """The sorted union of two lists of classes."""
    check_same_kind(first, second)
    return first if first == second else sorted({*first, *second})


def check_same_kind(first: list[Label], second: list[Label]) -> None:
    if first and second and isinstance(first[0], str) != isinstance(second[0], str):
        raise ValueError(f"text labels and numbers cannot be mixed: {first[0]!r} and {second[0]!r}")


def weight_of(weights: Array | None) -> float:
    """A batch's sum, for the running total that must stay below 1e300. Ordinary sums count as 0."""
    if weights is None or weights.dtype.kind != "f":
        return 0.0
    # On small batches a sum, with its overflow warning turned off, would take four times as long.
    if len(weights) < _SMALL_BATCH and np.vdot(weights, weights) < _LARGE_WEIGHT:
        return 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(weights.sum())
    return 0.0 if abs(total) < _LARGE_WEIGHT else total


def check_summed_weight(total: float) -> None:
    """`check_total_weight`, for weights that are no longer at hand."""
    check_total_weight(np.array([total]), total)


class Accumulator(Generic[_State]):
    """Holds one immutable state, replaced in a single step: a failed update changes nothing."""

    _FORMAT: ClassVar[int] = 1
    #: The constructor's options, which two accumulators must share to be added.
    _settings: dict[str, Any]

    def _start(self, state: _State, **settings: Any) -> None:
        self._state, self._settings, self._lock = state, settings, allocate_lock()

    def _joined(self, first: _State, second: _State) -> _State:
        raise NotImplementedError

    def _stored(self) -> dict[str, Any]:
        """The state as plain values and arrays, whose layout `_FORMAT` numbers.

        The keys, some of which are the field names of tuples, are part of that layout.
        """
        raise NotImplementedError

    def _restored(self, stored: dict[str, Any]) -> _State:
        raise NotImplementedError

    def _add(self, batch: _State) -> Self:
        with self._lock:
            self._state = self._joined(self._state, batch)
        return self

    def __add__(self, other: Self | int) -> Self:
        total = object.__new__(type(self))
        total._start(self._state, **self._settings)
        if isinstance(other, int) and other == 0:  # the start of `sum`
            return total
        if not isinstance(other, type(self)):
            return NotImplemented
        for name, ours in self._settings.items():
            if ours != other._settings[name]:
                raise ValueError(
                    f"cannot add counts with {name}={ours!r} and {name}={other._settings[name]!r}"
                )
        return total._add(other._state)

    __radd__ = __add__

    def __getstate__(self) -> dict[str, Any]:
        return {"format": self._FORMAT, "settings": self._settings, **self._stored()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored.get("format") != self._FORMAT:
            raise ValueError(
                f"these counts are stored in format {stored.get('format')}, but this version of "
                f"fastclf reads format {self._FORMAT}; upgrade fastclf"
            )
        self._start(self._restored(stored), **stored["settings"])

    def _repr(self, *facts: str) -> str:
        settings = (
            f"{name}={value!r}"
            for name, value in self._settings.items()
            if value is not None and value is not False
        )
        return f"<{type(self).__name__}: {', '.join([*facts, *settings])}>"
