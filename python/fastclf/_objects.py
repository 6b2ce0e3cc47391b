"""Lists and object arrays as columns. Rust decodes the plain ones; the rest are tidied here."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from numbers import Number
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._errors import invalid_parameter
from fastclf._types import Array, Column

_EXACT_IN_FLOAT = 2**53


class MissingValueError(ValueError):
    row: int


def missing(name: str, row: int) -> ValueError:
    error = MissingValueError(
        f"{name} has a missing value at row {row}; drop or fill such rows first"
    )
    error.row = row
    return error


def bytes_refused(name: str) -> TypeError:
    return TypeError(f"{name} holds bytes; decode them to strings first")


def from_objects(values: Sequence[Any] | Array, name: str) -> Column:
    """A flat sequence of objects, or a sequence of rows."""
    if len(values) and (isinstance(values[0], (list, tuple)) or getattr(values[0], "ndim", 0)):
        return _from_rows(values, name)
    return _from_cells(values, name, (len(values),))


def from_object_array(values: Array, name: str) -> Column:
    if values.ndim == 1:
        return from_objects(values, name)
    return _from_cells(values.reshape(-1), name, values.shape)


def _from_rows(rows: Sequence[Any] | Array, name: str) -> Column:
    try:
        widths = set(map(len, rows))
    except TypeError:
        widths = set()
    if len(widths) != 1:
        raise ValueError(f"{name} has rows of different lengths; pass an indicator matrix instead")
    if set(map(type, rows)) <= {list, tuple} and not (rows[0] and np.ndim(rows[0][0])):
        return _from_cells(list(chain.from_iterable(rows)), name, (len(rows), *widths))
    from fastclf._containers import stacked_rows  # the two modules recurse into each other

    stacked = stacked_rows(rows, name)
    if stacked.dtype.kind in "OUS":
        return from_object_array(stacked.astype(object), name)
    return stacked


def _from_cells(cells: Sequence[Any] | Array, name: str, shape: tuple[int, ...]) -> Column:
    decoded = _core.decode_objects([cells], len(cells))
    if isinstance(decoded, int):
        decoded = _from_mixed(cells, name, len(cells) // shape[0])
    if isinstance(decoded, np.ndarray):
        return decoded.reshape(shape)
    if shape[1:] in ((), (1,)):
        return decoded
    classes, codes = _core.factorize(decoded, name)
    return np.asarray(classes)[codes].reshape(shape)


def _from_mixed(cells: Sequence[Any] | Array, name: str, width: int) -> Column:
    kinds = set(map(type, cells))
    if len(kinds) == 1 and issubclass(kinds.pop(), (np.integer, np.floating, np.bool_)):
        return np.array(list(cells))
    plain = [_plain(cell, name, index // width) for index, cell in enumerate(cells)]
    if any(isinstance(cell, str) for cell in plain):
        if isinstance(cells, np.ndarray) and not all(isinstance(cell, str) for cell in plain):
            raise invalid_parameter(name, "all text or all numbers", cells)
        plain = list(map(str, plain))
    elif any(abs(cell) > _EXACT_IN_FLOAT for cell in plain if isinstance(cell, int)):
        return _from_large_integers(plain, name)
    decoded = _core.decode_objects([plain], len(plain))
    if isinstance(decoded, int):
        raise ValueError(f"{name} has text that is not valid Unicode at row {decoded // width}")
    return decoded


def _plain(cell: Any, name: str, row: int) -> bool | int | float | str:
    if cell is None or cell is np.ma.masked or type(cell).__name__ in ("NAType", "NaTType"):
        raise missing(name, row)
    if getattr(cell, "shape", None) == () and getattr(cell.dtype, "kind", "f") not in "mM":
        cell = cell.item()
    if isinstance(cell, bytes):
        raise bytes_refused(name)
    if isinstance(cell, str):
        return str.__str__(cell)
    if not isinstance(cell, Number) or isinstance(cell, complex):
        raise ValueError(f"{name} has {cell!r:.40} at row {row}; it must be a real number or text")
    number: Any = cell
    if number != number:
        raise missing(name, row)
    if isinstance(number, int):
        return number if isinstance(number, bool) else int(number)
    as_float = float(number)
    is_whole = not isinstance(number, float) and as_float.is_integer() and number == int(number)
    return int(number) if is_whole else as_float


def _from_large_integers(numbers: list[Any], name: str) -> Array:
    if all(isinstance(number, int) or number.is_integer() for number in numbers):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(numbers) and max(numbers) <= np.iinfo(dtype).max:
                return np.array(list(map(int, numbers)), dtype)
    elif all(abs(number) < 2**1000 and float(number) == number for number in numbers):
        return np.array(numbers, np.float64)
    raise ValueError(f"{name} holds numbers that no 64-bit type can hold exactly")
