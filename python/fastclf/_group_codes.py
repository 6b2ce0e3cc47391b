"""The distinct values of a column of groups or clusters, which need not be class labels."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastclf import _core
from fastclf._classes import label_array, label_kind
from fastclf._containers import is_a
from fastclf._inputs import as_labels
from fastclf._objects import missing
from fastclf._types import Array, Data


def group_codes(values: Data, name: str) -> tuple[Array, Array]:
    """The sorted groups, and each row's position among them."""
    try:
        column = as_labels(values, name)
        groups, codes = _core.factorize(column, name)
    except (TypeError, ValueError):
        found = _other_codes(values, name)
        if found is None:
            raise
        return found
    return label_array(groups, label_kind(None, column)), codes


def _other_codes(values: Data, name: str) -> tuple[Array, Array] | None:
    """Dates, fractions, bytes, intervals and so on. None if the fault lies elsewhere."""
    if is_a(values, "numpy.ma", "MaskedArray") and np.ma.is_masked(values):
        return None
    is_list = isinstance(values, (list, tuple))
    array = np.fromiter(values, object, len(values)) if is_list else np.asarray(values)
    if array.ndim != 1 or not len(array):
        return None
    if array.dtype.kind in "fmMS":
        if (array != array).any():
            raise missing(name, int((array != array).argmax()))
        groups, codes = np.unique(array, return_inverse=True)
        return groups, codes.astype(np.uint32)
    try:
        return _object_codes(array.tolist(), name) if array.dtype.kind == "O" else None
    except TypeError as error:
        raise ValueError(f"{name} must hold values that hash and sort: {error}") from None


def _object_codes(items: list[Any], name: str) -> tuple[Array, Array]:
    distinct = set(items)
    if any(map(_is_missing, distinct)):
        raise missing(name, list(map(_is_missing, items)).index(True))
    places = {group: place for place, group in enumerate(sorted(distinct))}
    codes = np.fromiter(map(places.__getitem__, items), np.uint32, len(items))
    return np.fromiter(places, object, len(places)), codes


def _is_missing(item: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    same = item == item
    return item is None or not (same is True or same is np.True_)
