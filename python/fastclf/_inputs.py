"""What each kind of argument may look like: labels, indicators, scores and weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from fastclf import _core
from fastclf._containers import PLAIN_NUMBERS, as_array, as_column, is_sparse
from fastclf._types import Array, Column, Data

_Result = TypeVar("_Result")
#: Nearer the ends of the float range, products of weights lose their digits or overflow.
_LEAST_WEIGHT = 1e-300


def as_target(values: Data, name: str) -> Any:
    """A vector of labels, or a dense or sparse matrix of two or more columns."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.char in PLAIN_NUMBERS:
        return values
    if not is_sparse(values):
        return _vector_or_matrix(as_column(values, name), name)
    if values.ndim < 2 or values.shape[1] < 2:
        raise TypeError(f"{name} may be sparse only as a multilabel matrix of 2 or more columns")
    return values


def as_labels(values: Data, name: str) -> Column:
    return vector(_vector_or_matrix(as_column(values, name), name), name)


def as_scores(values: Data, name: str) -> Column:
    """A vector of numbers, or a matrix of two or more columns."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.char in PLAIN_NUMBERS:
        return values
    return _vector_or_matrix(as_numbers(values, name), name)


def as_numbers(values: Data, name: str) -> Column:
    """Numbers of any shape."""
    column = as_column(values, name)
    if column.dtype.kind in "OU":
        raise ValueError(f"{name} holds text; it must hold numbers")
    if isinstance(column, np.ndarray) or column.holds_numbers:
        return column
    return as_array(column, name)


def as_matrix(values: Data, name: str) -> Array:
    column = as_numbers(values, name)
    if not isinstance(column, np.ndarray) or column.ndim != 2 or not column.size:
        raise ValueError(f"{name} must be a matrix with a row per sample; got shape {column.shape}")
    return column


def as_weights(values: Data, *, may_be_column: bool = False) -> Column | None:
    if values is None:
        return None
    column = as_numbers(values, "sample_weight")
    if may_be_column:
        column = _vector_or_matrix(column, "sample_weight")
    return vector(column, "sample_weight")


def _vector_or_matrix(column: Column, name: str) -> Column:
    if column.ndim == 1 or not isinstance(column, np.ndarray):
        return column
    if column.ndim > 2 or not column.shape[1]:
        raise ValueError(f"{name} must be a vector or a matrix; got shape {column.shape}")
    return column[:, 0] if column.shape[1] == 1 else column


def vector(column: Column, name: str) -> Column:
    if column.ndim != 1:
        raise ValueError(f"{name} must have one value per row; got shape {column.shape}")
    return column


def refuse_two_columns(scores: Column, name: str) -> None:
    if scores.shape[1:] == (2,):
        raise ValueError(f"{name} has two columns; for two classes pass the positive one's alone")


def paired_masks(
    true: Column, other: Column, weights: Column | None, other_name: str
) -> tuple[Column, Column, Column | None]:
    """Masks of any one shape as vectors. Axes of length 1 play no part."""
    for column, name in ((other, other_name), (weights, "sample_weight")):
        if (
            column is not None
            and column.shape != true.shape
            and squeezed(column.shape) != squeezed(true.shape)
        ):
            check_same_shape(true, column, ("y_true", name))
    return flattened(true), flattened(other), None if weights is None else flattened(weights)


def squeezed(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def flattened(column: Column) -> Column:
    return column.reshape(-1) if isinstance(column, np.ndarray) else column


def check_same_shape(first: Any, second: Any, names: tuple[str, str]) -> None:
    if first.shape != second.shape:
        raise ValueError(
            f"{names[0]} has shape {first.shape} but {names[1]} has shape {second.shape}; "
            "they must match"
        )


def check_same_rows(first: Any, second: Any, names: tuple[str, str]) -> None:
    if second is not None and first.shape[0] != second.shape[0]:
        raise ValueError(
            f"{names[0]} has {first.shape[0]} rows but {names[1]} has {second.shape[0]}; "
            "their lengths must match"
        )


def check_total_weight(weights: Column | None, total: float) -> None:
    """Refuse weights that are all zero or of extreme size. Their `total` tells when to look."""
    if weights is None:
        return
    if total and not _LEAST_WEIGHT <= abs(total) <= 1 / _LEAST_WEIGHT:
        raise ValueError(f"sample_weight adds up to {total:g}, beyond 1e-300 to 1e300; rescale it")
    if total == 0 and not as_array(weights, "sample_weight").any():
        raise ValueError("sample_weight is zero for every row; at least one must count")


def spread(per_row: Column | None, shape: tuple[int, ...], name: str) -> Array | None:
    """A value per row, seen as one per cell of a matrix."""
    return None if per_row is None else np.broadcast_to(as_array(per_row, name)[:, None], shape)


def with_indicators(kernel: Callable[..., _Result], *matrices: Any) -> _Result:
    """Run a kernel on multilabel matrices, which may say no with 0 or -1 and yes with one value."""
    try:
        return kernel(*matrices)
    except _core.NotIndicatorError:
        values = list(map(_values_of, matrices))
        said = [own - {-1, 0} for own in values]
        marks = set().union(*(own for own in said if len(own) == 1))
        # Yes may be 1 in one mask and 255 in the other. Masks of 0/2 and 0/3 name two classes,
        # and so may a mask of nothing but 2 against one of 0/1.
        if all(len(own) > 1 or own <= {-1, 0, 1} for own in values):
            marks -= {1}
        if len(marks) > 1:
            raise
        return kernel(*map(_as_zero_and_one, matrices, values))


def _values_of(matrix: Any) -> set[Any]:
    """Its values; at least three if there are more. Empty if they cannot be read."""
    try:
        values = set(_core.classes(matrix.data if is_sparse(matrix) else matrix, "the matrix", 3))
    except ValueError:
        return set()
    return values | {0} if is_sparse(matrix) else values


def _as_zero_and_one(matrix: Any, values: set[Any]) -> Any:
    """The matrix as booleans, or unchanged for the kernel to name its first bad row."""
    if values and values <= {-1, 1}:
        return matrix == 1
    marks = list(values - {0})
    if len(marks) == 1 and not isinstance(marks[0], str) and marks[0] > 0:
        return matrix != 0
    return matrix
