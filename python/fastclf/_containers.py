"""Any container as a column that the kernels read in place, without importing its package."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence, Set
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._errors import invalid_parameter
from fastclf._objects import (
    MissingValueError,
    bytes_refused,
    from_object_array,
    from_objects,
    missing,
)
from fastclf._types import Array, Column, Data

#: Type codes of the arrays that need no second look.
PLAIN_NUMBERS = frozenset("?bBhHiIlLqQefd")
#: NumPy has no bfloat16, so such values travel as records with one field of this name.
BFLOAT16 = np.dtype([("bfloat16", "u2")])
_STRINGS_AT_ONCE = 1 << 14


def is_a(value: object, module: str, *classes: str) -> bool:
    """`isinstance` for a package that is only looked at if the user has imported it."""
    package = sys.modules.get(module)
    return package is not None and any(
        isinstance(value, getattr(package, name, ())) for name in classes
    )


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray", "spmatrix")


def as_column(values: Data, name: str) -> Column:
    """Numbers of any shape or a column of text, with no value missing."""
    if type(values) is np.ndarray and values.dtype.char in PLAIN_NUMBERS and values.ndim:
        return values
    column = _convert(values, name)
    if isinstance(column, np.ndarray):
        return _from_array(column, name)
    if column.first_missing is not None:
        raise missing(name, column.first_missing)
    return column


def _convert(values: Data, name: str) -> Column:
    if isinstance(values, (np.ndarray, _core.Column)):
        return values
    if isinstance(values, (list, tuple)):
        return from_objects(values, name)
    if is_a(values, "pandas", "Series", "Index"):
        return _from_pandas(values.array, name)
    if is_a(values, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas(values, name)
    if is_a(values, "pandas", "DataFrame"):
        return _from_pandas_frame(values, name)
    if is_a(values, "torch", "Tensor"):
        return _from_tensor(values)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return _from_arrow(values, name)
    if hasattr(values, "__dlpack_device__") and (
        values.__dlpack_device__()[0] != 1 or not hasattr(values, "__array__")
    ):
        on_host = values.__dlpack_device__()[0] == 1
        return np.from_dlpack(values) if on_host else np.from_dlpack(values, device="cpu")
    if is_sparse(values) or isinstance(values, (str, bytes, Set, Mapping)):
        raise invalid_parameter(name, "a dense array or another sequence", values)
    if isinstance(values, Sequence) and not hasattr(values, "__array__"):
        return from_objects(list(values), name)
    return np.asarray(values)


def _from_array(array: Array, name: str) -> Column:
    if array.ndim == 0:
        raise invalid_parameter(name, "an array or another sequence", array[()])
    if is_a(array, "numpy.ma", "MaskedArray") and np.ma.is_masked(array):
        raise missing(name, np.argwhere(np.ma.getmask(array))[0, 0])
    array, dtype = np.asarray(array), array.dtype
    if dtype.char in PLAIN_NUMBERS or dtype == BFLOAT16:
        return array
    if dtype.kind == "U":
        return array.astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind == "O":
        return as_column(from_object_array(array, name), name)
    if dtype.kind == "T":
        return _from_variable_strings(array, name)
    if dtype.kind == "S":
        raise bytes_refused(name)
    if dtype.name == "bfloat16":
        return array.view(BFLOAT16)
    if dtype.kind == "f" or dtype.name.startswith("float"):
        narrowed = array.astype(np.float64)
        if dtype.itemsize < 8 or np.array_equal(narrowed, array, equal_nan=True):
            return narrowed
        raise ValueError(f"{name} has digits beyond float64, which would be lost; round it first")
    raise ValueError(f"{name} has dtype {dtype}; it must hold real numbers or text")


def _from_variable_strings(array: Array, name: str) -> Column:
    if array.ndim > 1:
        return from_object_array(array.astype(object), name)
    starts = range(0, len(array), _STRINGS_AT_ONCE)
    parts = (array[start : start + _STRINGS_AT_ONCE].tolist() for start in starts)
    decoded = _core.decode_objects(parts, len(array))
    if isinstance(decoded, int) or (len(array) and not isinstance(array[0], str)):
        raise missing(name, decoded if isinstance(array[0], str) else 0)  # type: ignore[arg-type]
    return decoded


def _from_pandas(array: Any, name: str) -> Column:
    dtype = array.dtype
    if hasattr(dtype, "categories"):
        return _core.Column.coded(array.codes, as_column(dtype.categories, name))
    if getattr(dtype, "storage", None) == "pyarrow":
        return _from_arrow(array.__arrow_array__(), name)
    if is_a(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        # The public `isna` and `to_numpy` would each copy, which costs more than the metric.
        if array._mask.any():
            raise missing(name, array._mask.argmax())
        return np.asarray(array._data)
    return np.asarray(array)


def _from_pandas_frame(frame: Any, name: str) -> Column:
    dtypes = set(frame.dtypes)
    if not dtypes or (len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)):
        return np.asarray(frame)
    return _side_by_side([column for _, column in frame.items()], name)


def _from_tensor(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    tensor = tensor.detach().cpu().resolve_conj().resolve_neg()
    if tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.dtype == torch.bfloat16:
        return np.asarray(tensor.view(torch.int16).numpy()).view(BFLOAT16)
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    return np.asarray(tensor.numpy())


def _from_arrow(source: Any, name: str) -> Column:
    batches = _core.ArrowBatches(source)
    columns = batches.read_all()
    if any(column is None for column in columns):
        # Decimals, lists and the like: the producer knows how to turn them into objects.
        if not hasattr(source, "__array__"):
            raise ValueError(f"{name} has an Arrow type that is not a number or text")
        return np.asarray(source)
    return _side_by_side(columns, name)


def _side_by_side(columns: list[Any], name: str) -> Column:
    """The columns of a frame as one matrix. This copies, unless there is only one."""
    if len(columns) == 1:
        return as_column(columns[0], name)
    arrays, gaps = [], []
    for column in columns:
        try:
            arrays.append(as_array(as_column(column, name), name))
        except MissingValueError as error:
            gaps.append(error.row)
    if gaps:
        raise missing(name, min(gaps))
    return np.array(arrays, common_dtype(arrays, name)).T


def stacked_rows(rows: Sequence[Any] | Array, name: str) -> Array:
    """Rows in containers of their own, as one array."""
    arrays = []
    for number, row in enumerate(rows):
        try:
            arrays.append(as_array(as_column(row, name), name))
        except MissingValueError:
            raise missing(name, number) from None
    return np.array(arrays, common_dtype(arrays, name))


def as_array(column: Column, name: str) -> Array:
    """A column as an ordinary NumPy array, for the few steps that NumPy takes."""
    if not isinstance(column, np.ndarray):
        if column.dtype.kind == "O":
            classes, codes = _core.factorize(column, name)
            return np.array(classes, object)[codes]
        column = column.to_words(name).view(column.dtype)[: len(column)]
    if column.dtype == BFLOAT16:
        return np.left_shift(column.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return column


def common_dtype(arrays: Sequence[Array], name: str) -> np.dtype[Any]:
    """A dtype for all of `arrays`, or an error if it would round their integers."""
    dtype = np.result_type(*{array.dtype for array in arrays} or [np.float64])
    if dtype.kind == "f":
        wide = (a for a in arrays if a.dtype.kind in "iu" and a.itemsize == 8 and a.size)
        if any(max(-int(array.min()), int(array.max())) > 2**53 for array in wide):
            raise ValueError(f"{name} mixes integers beyond 2**53 with a type that rounds them")
    return dtype
