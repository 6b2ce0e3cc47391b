"""What a call does, as a value that can be compared: its result or error, and its warnings."""

import warnings
from typing import Any, NamedTuple

import numpy as np

#: Most specific first. Classes go by name, since each library has its own.
KINDS = (
    "InvalidParameterError",
    "UndefinedMetricWarning",
    "ValueError",
    "TypeError",
    "FutureWarning",
    "UserWarning",
)


class Outcome(NamedTuple):
    value: Any
    error: str | None
    warned: frozenset[str]


def kind_of(problem_class):
    names = [base.__name__ for base in problem_class.__mro__]
    return next((kind for kind in KINDS if kind in names), names[0])


def outcome(function, *args, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value, error = function(*args, **options), None
        except Exception as raised:
            value, error = str(raised), kind_of(type(raised))
    return Outcome(value, error, frozenset(kind_of(warning.category) for warning in caught))


def assert_same(got, expected, tolerance=1e-12, *, types=True):
    """Equal results of any structure. A tolerance of 0 asks for equal values."""
    if isinstance(expected, dict):
        assert list(got) == list(expected)
        got, expected = tuple(got.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        assert isinstance(got, tuple)
        for ours, theirs in zip(got, expected, strict=True):
            assert_same(ours, theirs, tolerance, types=types)
    elif expected is None or isinstance(expected, str):
        assert got == expected
    else:
        if types and isinstance(expected, np.ndarray):
            assert (type(got), got.dtype) == (np.ndarray, expected.dtype)
        elif types:
            assert type(got) is float
        assert np.shape(got) == np.shape(expected)
        if tolerance:
            got, expected = np.asarray(got, float), np.asarray(expected, float)
            np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance)
        else:
            np.testing.assert_array_equal(got, expected)
