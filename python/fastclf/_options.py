"""Checks of the arguments that are not data."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastclf._errors import invalid_parameter, warn

# The default of a deprecated parameter, as scikit-learn's signatures spell it.
DEPRECATED = "deprecated"
_LABEL_TYPES = (int, str, float, np.bool_, Real)


def _is_of(value: object, types: tuple[type, ...]) -> bool:
    # Not `isinstance` in place: that would narrow to abstract types that cannot be compared.
    return isinstance(value, types)


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise invalid_parameter(name, "one of " + ", ".join(map(repr, choices)), value)


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise invalid_parameter(name, "True or False", value)


def check_integer(name: str, value: Any, least: int, most: float = math.inf) -> None:
    if not _is_of(value, (int, Integral)) or not least <= value <= most:
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise invalid_parameter(name, f"an integer {limits}", value)


def check_real(name: str, value: Any, low: float, high: float, ends: str = "[]") -> None:
    """`ends` says in interval notation whether `low` and `high` are themselves allowed."""
    if not (
        _is_of(value, (float, Real))
        and (low <= value if ends[0] == "[" else low < value)
        and (value <= high if ends[1] == "]" else value < high)
    ):
        raise invalid_parameter(name, f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}", value)


def check_label(name: str, value: object, *, optional: bool = True) -> None:
    if not (isinstance(value, _LABEL_TYPES) or (optional and value is None)):
        raise invalid_parameter(name, "a number or a string", value)


def check_sequence(name: str, value: object) -> None:
    """For an argument that some calls ignore, and so never convert."""
    if value is not None and (isinstance(value, str) or not hasattr(value, "__len__")):
        raise invalid_parameter(name, "an array or another sequence", value)


def renamed_argument(new_name: str, new: Any, old_name: str, old: Any) -> Any:
    """The value of a parameter that is still accepted under its former name."""
    if isinstance(old, str) and old == DEPRECATED:
        return new
    if new is not None:
        raise ValueError(f"{old_name} is the former name of {new_name}; pass {new_name} alone")
    warn(f"{old_name} is deprecated; use {new_name}", FutureWarning)
    return old


def is_nan(value: Any) -> bool:
    return isinstance(value, (float, Real)) and bool(value != value)


def check_zero_division(value: Any, *, allow_nan: bool = True) -> None:
    if isinstance(value, str):
        if value == "warn":
            return
    elif isinstance(value, Real) and (value in (0, 1) or (allow_nan and is_nan(value))):
        return
    raise invalid_parameter("zero_division", "'warn', 0, 1" + " or nan" * allow_nan, value)
