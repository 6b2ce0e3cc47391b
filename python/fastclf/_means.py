"""Means of a value per row, over all rows or for each entry of a stack."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide, plain
from fastclf._containers import as_array
from fastclf._inputs import check_total_weight
from fastclf._stacks import Stack
from fastclf._types import Array, Column, Value


class RowValues(NamedTuple):
    """The weighted sum of the rows' values, and the sum of their weights."""

    total: Value
    weight: Value

    @classmethod
    def from_kernel(
        cls, sums: tuple[float, float, Array | None], weights: Column | None, stack: Stack | None
    ) -> RowValues:
        """For a stack, the kernel must have kept the rows' values."""
        total, weight, rows = sums
        if weight:
            check_total_weight(weights, weight)
        if stack is None:
            return cls(total, weight)
        return cls(stack.total(rows, weights), stack.total(None, weights))

    @classmethod
    def of(cls, values: Array, weights: Column | None, stack: Stack | None) -> RowValues:
        """From values at hand. One of weight 0 plays no part, even if it is NaN."""
        factors = np.ones(len(values)) if weights is None else as_array(weights, "sample_weight")
        weight = _core.group_sums(np.broadcast_to(0, len(values)), (0, 1), None, 1, factors).item()
        if weight:
            check_total_weight(weights, weight)
        values = np.where(factors == 0, 0.0, values)
        if stack is None:
            return cls(np.sum(values * factors), weight)
        undefined = np.isnan(values)
        total = stack.total(np.where(undefined, 0.0, values), weights)
        return cls(
            np.where(stack.total(undefined, None) > 0, math.nan, total), stack.total(None, weights)
        )

    def mean(self, normalize: bool = True) -> Value:
        if not normalize:
            return plain(self.total)
        if type(self.weight) is not np.ndarray and self.weight == 0:
            raise ZeroDivisionError("sample_weight adds up to zero, so there is no average")
        return plain(divide(self.total, self.weight))
