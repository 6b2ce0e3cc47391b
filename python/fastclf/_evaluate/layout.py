"""A report as text and as HTML: the same tables, written two ways."""

from __future__ import annotations

import math
from html import escape
from typing import NamedTuple
from unicodedata import combining, east_asian_width

import numpy as np

from fastclf._arithmetic import weighted_mean
from fastclf._evaluate.report import Report, Table
from fastclf._types import Label

_TITLES = {
    "accuracy_score": "Accuracy",
    "balanced_accuracy_score": "Balanced accuracy",
    "precision_score": "Precision",
    "recall_score": "Recall",
    "f1_score": "F1",
    "matthews_corrcoef": "Matthews correlation",
    "cohen_kappa_score": "Cohen's kappa",
    "roc_auc_score": "ROC AUC",
    "average_precision_score": "Average precision",
    "ks_statistic": "KS statistic",
    "log_loss": "Log loss",
    "brier_score_loss": "Brier score",
    "calibration_error": "Calibration error",
    "support": "Support",
}
_AVERAGED = (
    "precision_score",
    "recall_score",
    "f1_score",
    "roc_auc_score",
    "average_precision_score",
)
_METHODS = {"delong": "DeLong", "wilson": "Wilson", "bootstrap": "bootstrap"}
_MOST_LINES = 30
_MOST_PRINTED_MATRIX_CLASSES = 12
_LONGEST_LABEL = 40


class _Grid(NamedTuple):
    #: The first line holds the headings, and each line starts with its own.
    lines: list[list[str]]
    note: str = ""


def label_text(label: Label) -> str:
    """A label on one short line, without the control characters that a terminal would obey."""
    text = str(label)
    text = text if text.isprintable() and text.strip() == text and text else repr(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def _number(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.4f}"


def amount(value: float) -> str:
    """A count or a sum of weights."""
    return f"{value:,.0f}" if value == int(value) or value >= 1000 else f"{value:.4g}"


def headline(report: Report) -> str:
    facts = [f"{report.rows:,} row{'s' * (report.rows != 1)}"]
    if report.weight is not None:
        facts.append(f"total weight {amount(report.weight)}")
    if report.pos_label is None:
        facts.append(f"{len(report.classes):,} class{'es' * (len(report.classes) != 1)}")
    else:
        facts.append(f"positive class {label_text(report.pos_label)}")
    if report.threshold is not None:
        facts.append(f"predicted where score >= {report.threshold}")
    return ", ".join(facts)


def _metric_grid(report: Report) -> _Grid:
    lines = [["Metric", "Value"]]
    if report.intervals:
        lines[0] += [f"{100 * next(iter(report.intervals.values())).level:g}% interval", "Method"]
    for name, value in report.metrics.items():
        line = [
            _TITLES[name] + " (macro)" * (report.pos_label is None and name in _AVERAGED),
            _number(value),
        ]
        if interval := report.intervals.get(name):
            line += [
                f"{_number(interval.low)} to {_number(interval.high)}",
                _METHODS[interval.method],
            ]
        lines.append(line + [""] * (len(lines[0]) - len(line)))
    notes = []
    if report._curves and report._calibration is None:
        notes.append("The scores are not probabilities, so there are no losses or calibration.")
    if report.counts is None:
        notes.append("Give a threshold for accuracy, precision and recall.")
    return _Grid(lines, "\n".join(notes))


def _table_grid(heading: str, table: Table, *, with_mean: bool) -> _Grid:
    support, *metrics = table.columns.values()
    lines = [[heading, *(_TITLES[name] for name in table.columns)]]
    for at, name in enumerate(table.names[:_MOST_LINES]):
        lines.append([label_text(name), amount(support[at]), *(_number(v[at]) for v in metrics)])
    if with_mean:
        means = (weighted_mean(values, support * ~np.isnan(values)) for values in metrics)
        lines.append(["Mean by support", "", *map(_number, means)])
    hidden = len(table.names) - _MOST_LINES
    return _Grid(lines, f"{hidden:,} more are in to_dict() or --json." * (hidden > 0))


def _grids(report: Report) -> list[_Grid]:
    grids = [_metric_grid(report)]
    if report._per_class:
        grids.append(_table_grid("Class", report._per_class, with_mean=False))
    if matrix := report._matrix(_MOST_PRINTED_MATRIX_CLASSES):
        names = list(map(label_text, report.classes))
        lines = ([name, *map(amount, row)] for name, row in zip(names, matrix, strict=True))
        grids.append(_Grid([["True \\ predicted", *names], *lines]))
    if report._groups:
        grids.append(_table_grid("Group", report._groups, with_mean=True))
    return grids


def _width(text: str) -> int:
    return sum((east_asian_width(c) in "WF") + (not combining(c)) for c in text)


def as_text(report: Report) -> str:
    blocks = [headline(report)]
    for lines, note in _grids(report):
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        written = []
        for line in lines:
            gaps = [" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True)]
            cells = (gap + cell for gap, cell in zip(gaps[1:], line[1:], strict=True))
            written.append("  ".join([line[0] + gaps[0], *cells]).rstrip())
        written.insert(1, "  ".join("-" * width for width in widths))
        blocks.append("\n".join(written + [note] * bool(note)))
    return "\n\n".join(blocks)


def _html_row(line: list[str], tag: str) -> str:
    cells = "".join(f'<{tag} style="text-align:right">{escape(cell)}</{tag}>' for cell in line[1:])
    return f'<tr><th style="text-align:left">{escape(line[0])}</th>{cells}</tr>'


def as_html(report: Report) -> str:
    blocks = [f"<p><strong>{escape(headline(report))}</strong></p>"]
    for (headings, *lines), note in _grids(report):
        body = "\n".join(_html_row(line, "td") for line in lines)
        blocks.append(
            f'<table style="margin:0 0 1em 0">\n<thead>{_html_row(headings, "th")}</thead>\n'
            f"<tbody>\n{body}\n</tbody>\n</table>"
        )
        blocks += [f"<p>{escape(note)}</p>"] * bool(note)
    return "<div>\n" + "\n".join(blocks) + "\n</div>"
