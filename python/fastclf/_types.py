"""Type aliases shared across the package."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np

    from fastclf import _core

#: Whatever a user may pass as data: an array, list, data frame column, tensor and so on.
Data: TypeAlias = Any
Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
#: Data that the kernels can read in place.
Column: TypeAlias = "Array | _core.Column"
#: A number, or an array of one per group, replicate or threshold.
Value: TypeAlias = Any
Label: TypeAlias = Any
#: True labels, their classes, the position of the positive one, and whether others may occur.
Truth: TypeAlias = "tuple[Column, list[Label], int | None, bool]"
