"""A report as one figure, drawn by the Display classes."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastclf._arithmetic import divide
from fastclf._errors import require
from fastclf._evaluate.layout import amount, headline, label_text
from fastclf._evaluate.report import Curves, Report
from fastclf._plot import (
    CalibrationDisplay,
    ConfusionMatrixDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
)
from fastclf._types import Array

_PANEL_INCHES = 5
#: The default palette has ten colours, so more curves are drawn alike and left unnamed.
_MOST_NAMED_CURVES = 10
_MOST_WRITTEN_CLASSES = 10
_MOST_NAMED_CLASSES = 40
_MOST_DRAWN_CLASSES = 2000


def draw(report: Report, figure: Any) -> Any:
    panels: list[Callable[[Report, Any], None]] = []
    if matrix := report._matrix(_MOST_DRAWN_CLASSES):
        panels.append(partial(_confusion, np.array(matrix)))
    if report._curves:
        panels += [_roc, _precision_recall]
    if report._calibration is not None:
        panels.append(_calibration)
    if not panels:
        raise ValueError(
            f"without scores there is only a confusion matrix to draw, for 2 to "
            f"{_MOST_DRAWN_CLASSES:,} classes; there are {len(report.classes):,}"
        )
    rows, columns = (2, 2) if len(panels) == 4 else (1, len(panels))
    if figure is None:
        size = (_PANEL_INCHES * columns + 0.5, _PANEL_INCHES * rows)
        figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
    for panel, ax in zip(panels, figure.subplots(rows, columns, squeeze=False).flat, strict=True):
        panel(report, ax)
    figure.suptitle(_literal(headline(report)))
    return figure


def _literal(text: str) -> str:
    """matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _confusion(matrix: Array, report: Report, ax: Any) -> None:
    names = [_literal(label_text(label)) for label in report.classes]
    display = ConfusionMatrixDisplay(matrix, display_labels=names)
    written = len(names) <= _MOST_WRITTEN_CLASSES
    crowded = sum(map(len, names)) > 40
    display.plot(
        ax=ax,
        cmap="Blues",
        include_values=written,
        colorbar=not written,
        xticks_rotation=90 if crowded else 0,
    )
    if written:
        for text, value in zip(ax.texts, matrix.flat, strict=True):
            text.set(
                text=amount(value),
                fontsize=min(11, 400 / len(names) / (len(amount(matrix.max())) + 1)),
            )
    if len(names) > _MOST_NAMED_CLASSES:
        ax.set(xticks=[], yticks=[])
    ax.set_title("Confusion matrix")


def _styles(report: Report) -> list[tuple[Curves, dict[str, Any]]]:
    """The curves that are defined, with the options to draw each."""
    many = len(report._curves) > _MOST_NAMED_CURVES
    return [
        (
            curves,
            {"curve_kwargs": {"color": "C0", "alpha": 0.3, "label": "_"}}
            if many
            # A legend leaves out the names that start with an underscore.
            else {"name": "Class " + _literal(label_text(curves.label))},
        )
        for curves in report._curves
        if not math.isnan(curves.roc_auc)
    ]


def _roc(report: Report, ax: Any) -> None:
    for (_, false, true, area, _), style in _styles(report):
        RocCurveDisplay(fpr=false / false[-1], tpr=true / true[-1], roc_auc=area).plot(ax, **style)
    ax.plot([0, 1], [0, 1], "k:", linewidth=1)
    ax.set_title("ROC")


def _precision_recall(report: Report, ax: Any) -> None:
    for (_, false, true, _, area), style in _styles(report):
        precision = divide(true, true + false, 1.0)
        display = PrecisionRecallDisplay(
            precision[::-1], true[::-1] / true[-1], average_precision=area
        )
        display.plot(ax, **style)
    ax.set_title("Precision-recall")


def _calibration(report: Report, ax: Any) -> None:
    assert report._calibration is not None
    CalibrationDisplay(*report._calibration, np.empty(0)).plot(ax=ax)
    ax.set(title="Calibration", xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    if len(report._curves) > 1:
        ax.set(xlabel="Probability of the likeliest class", ylabel="Share where it is right")
