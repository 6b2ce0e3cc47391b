"""The drop-in curves over all thresholds, and the area under any curve."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from fastclf import _core
from fastclf._binary import BinaryScores
from fastclf._classes import ALL
from fastclf._containers import as_array
from fastclf._errors import warn
from fastclf._inputs import as_scores, vector
from fastclf._parameters import documented
from fastclf._types import Array, Data, Label

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

_curve = documented(
    y_true="The true labels.",
    y_score="Scores that rise with the positive class.",
    pos_label="The positive class, against all others. Needed unless the labels are 0/1 or -1/1.",
)


def _options_by_position(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Still take keyword-only options by position, with the warning that scikit-learn gives."""

    @wraps(function)
    def lenient(*args: Any, **kwargs: Any) -> _Result:
        if len(args) > 2:
            names = list(inspect.signature(function).parameters)[2:]
            if len(args) <= 2 + len(names):
                warn(
                    f"pass {' and '.join(names)} by name; by position is deprecated", FutureWarning
                )
                return function(*args[:2], **dict(zip(names, args[2:], strict=False)), **kwargs)
        return function(*args, **kwargs)

    return lenient


@_options_by_position
@_curve
def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, pos_label: Label = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """`tn, fp, fn, tp, thresholds` for `score >= threshold`, at each distinct score, falling.

    Examples
    --------
    >>> tn, fp, fn, tp, thresholds = confusion_matrix_at_thresholds([0, 1, 1], [0.2, 0.2, 0.9])
    >>> tp.tolist(), fp.tolist(), thresholds.tolist()
    ([1.0, 2.0], [0.0, 1.0], [0.9, 0.2])
    """
    rows = BinaryScores.of(y_true, y_score, pos_label, sample_weight)
    return rows.confusion_matrix_at_thresholds()


@_curve
def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """`fpr, tpr, thresholds`, with thresholds falling from infinity.

    The rate of a class that does not occur is NaN, with a warning.

    Examples
    --------
    >>> fpr, tpr, thresholds = roc_curve([0, 1, 1], [0.2, 0.2, 0.9])
    >>> fpr.tolist(), tpr.tolist(), thresholds.tolist()
    ([0.0, 0.0, 1.0], [0.0, 0.5, 1.0], [inf, 0.9, 0.2])
    """
    return BinaryScores.of(y_true, y_score, pos_label, sample_weight).roc_curve(drop_intermediate)


@_curve
def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """`precision, recall, thresholds`, with thresholds rising.

    The last point, precision 1 at recall 0, has no threshold.

    Examples
    --------
    >>> precision, recall, thresholds = precision_recall_curve([0, 1], [0.2, 0.9])
    >>> precision.tolist(), recall.tolist(), thresholds.tolist()
    ([0.5, 1.0, 1.0], [1.0, 1.0, 0.0], [0.2, 0.9])
    """
    rows = BinaryScores.of(y_true, y_score, pos_label, sample_weight)
    return rows.precision_recall_curve(drop_intermediate)


@_curve
def det_curve(
    y_true: Data,
    y_score: Data,
    pos_label: Label = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """`fpr, fnr, thresholds`, with thresholds rising over the range where errors trade off.

    `y_true` must have exactly two classes.

    Examples
    --------
    >>> fpr, fnr, thresholds = det_curve([0, 1, 0, 1], [1, 2, 3, 4])
    >>> fpr.tolist(), fnr.tolist(), thresholds.tolist()
    ([0.5, 0.5, 0.0], [0.0, 0.5, 0.5], [2.0, 3.0, 4.0])
    """
    rows = BinaryScores.of(y_true, y_score, pos_label, sample_weight)
    if len(_core.classes(rows.truth[0], "y_true", 2 if pos_label is None else ALL)) != 2:
        raise ValueError("y_true must have exactly two classes for a DET curve")
    return rows.det_curve(drop_intermediate)


@documented(x="Positions that never fall, or never rise.", y="The height at each position.")
def auc(x: Data, y: Data) -> float:
    """The area under a curve, by trapezoids.

    Examples
    --------
    >>> auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    positions, heights = vector(as_scores(x, "x"), "x"), vector(as_scores(y, "y"), "y")
    if positions.dtype.kind in "iu" and positions.dtype.itemsize == 8 and len(positions):
        # Timestamps are too large for a float to hold, but the distances between them are not.
        whole = as_array(positions, "x")
        positions = np.subtract(whole, whole.min(), dtype=np.uint64, casting="unsafe")
    area, rises, falls = _core.trapezoids(positions, heights)
    if len(positions) < 2:
        raise ValueError("x has one point; an area needs at least two")
    if rises and falls:
        raise ValueError("x both rises and falls; it must be sorted one way")
    return -area if falls else area
