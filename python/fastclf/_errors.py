"""Our warning and error classes, joined to scikit-learn's when that package is loaded."""

from __future__ import annotations

import importlib
import os
import sys
import warnings
from functools import cache
from types import ModuleType
from typing import Any, TypeVar, cast

_Problem = TypeVar("_Problem", bound=Exception)
_PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep


class UndefinedMetricWarning(UserWarning):
    """The metric has no value on this input, so a stand-in was returned."""

    __module__ = "fastclf"


class InvalidParameterError(ValueError, TypeError):
    """An argument has a type or value that the function never accepts."""

    __module__ = "fastclf"


@cache
def _joined(*bases: Any) -> type[Exception]:
    ours = bases[0]

    def reduce(self: Exception) -> tuple[Any, ...]:
        return _problem, (ours, *self.args)

    return type(ours.__name__, bases, {"__module__": "fastclf", "__reduce__": reduce})


def _problem(ours: type[_Problem], message: str) -> _Problem:
    """An instance of `ours` that handlers written for scikit-learn's class also catch."""
    home = "exceptions" if ours is UndefinedMetricWarning else "utils._param_validation"
    theirs = getattr(sys.modules.get(f"sklearn.{home}"), ours.__name__, None)
    bases: list[Any] = [ours, theirs]
    return cast(_Problem, (_joined(*bases) if theirs else ours)(message))


def invalid_parameter(name: str, expected: str, value: object) -> InvalidParameterError:
    """The error for an argument that is not `expected`."""
    return _problem(InvalidParameterError, f"{name} must be {expected}; got {value!r:.80}")


def warn(message: str | Warning, category: type[Warning] = UserWarning) -> None:
    """Issue a warning that points at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def warn_undefined(message: str) -> None:
    """Issue an `UndefinedMetricWarning`."""
    warn(_problem(UndefinedMetricWarning, message))


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    advice = f"run pip install '.[{extra}]' in fastclf's source folder"
    return _imported(module, f"from fastclf's '{extra}' extra: {advice}")


def require_sklearn(module: str) -> ModuleType:
    """Import a part of scikit-learn, which estimators and scorers need but no metric does."""
    return _imported(f"sklearn.{module}", "from scikit-learn: run pip install scikit-learn")


def _imported(module: str, advice: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f"this needs {error.name}, {advice}", name=error.name) from error
