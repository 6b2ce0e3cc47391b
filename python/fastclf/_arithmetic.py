"""Small numerical steps that work on one value or along the last axis of a stack."""

from __future__ import annotations

import math

import numpy as np

from fastclf._types import Array, Value


def divide(numerator: Value, denominator: Value, fallback: Value = math.nan) -> Value:
    """The quotient, or `fallback` where the denominator is 0."""
    if type(denominator) is not np.ndarray:
        return numerator / denominator if denominator else fallback
    if np.count_nonzero(denominator) == denominator.size:
        return numerator / denominator
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator == 0, fallback, numerator / denominator)


def anywhere(condition: Value) -> bool:
    return bool(np.count_nonzero(condition) if type(condition) is np.ndarray else condition)


def where(condition: Value, replacement: Value, values: Value) -> Value:
    if type(condition) is np.ndarray:
        return np.where(condition, replacement, values)
    return replacement if condition else values


def plain(value: Value) -> Value:
    """A single value as a Python float; a stack as it is."""
    return value if type(value) is np.ndarray and value.ndim else float(value)


def total(values: Array) -> Value:
    return np.add.reduce(values, -1)


def weighted_mean(values: Array, weights: Array) -> Value:
    """The mean, in which a value of weight 0 plays no part even if it is NaN."""
    return divide(total(np.where(weights == 0, 0.0, values) * weights), total(weights))


def before_and_after(values: Array) -> tuple[Array, Array]:
    """For each position but the last, the sum up to and including it, and the sum after it."""
    return values[..., :-1].cumsum(-1), values[..., :0:-1].cumsum(-1)[..., ::-1]


def sum_of_others(values: Array) -> Array:
    """For each position, the sum of the rest. Subtracting from the total would lose small ones."""
    if values.shape[-1] == 2:
        return values[..., ::-1]
    before, after = before_and_after(values)
    others = np.zeros_like(values)
    others[..., 1:] = before
    others[..., :-1] += after
    return others


def near_one(size: Value) -> Value:
    """A power of two that brings `size` near 1, so that products neither overflow nor vanish."""
    return np.ldexp(1.0, np.minimum(-np.frexp(size)[1], 1023))[..., None]


def sum_by(index: Array, values: Array, length: int) -> Array:
    """The sums of the values that share an index."""
    sums = np.zeros(length, values.dtype)
    np.add.at(sums, index, values)
    return sums
