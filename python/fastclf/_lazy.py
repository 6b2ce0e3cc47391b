"""Recognising Dask collections, without importing Dask."""

from __future__ import annotations

from types import ModuleType

from fastclf._containers import is_a


def is_dask_array(value: object) -> bool:
    return is_a(value, "dask.array", "Array")


def is_dask_frame(value: object) -> bool:
    return is_a(value, "dask.dataframe", "DataFrame")


def is_dask(value: object) -> bool:
    """Whether this is a Dask array, frame or series."""
    # Asking the type is quick, where a frame would search its columns for the name.
    return hasattr(type(value), "__dask_keys__") and (
        is_dask_array(value) or is_a(value, "dask.dataframe", "DataFrame", "Series")
    )


def on_dask() -> ModuleType:
    """The metrics for such collections, imported on first use."""
    from fastclf import _dask

    return _dask
