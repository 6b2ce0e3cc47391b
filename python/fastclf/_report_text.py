"""The layout of `classification_report`."""

from __future__ import annotations

from typing import Any

from fastclf._errors import invalid_parameter, warn
from fastclf._types import Data, Label

_HEADINGS = ("precision", "recall", "f1-score", "support")


def row_names(labels: list[Label], target_names: Data, *, labels_given: bool) -> list[str]:
    if target_names is None:
        return list(map(str, labels))
    if isinstance(target_names, str) or not hasattr(target_names, "__len__"):
        raise invalid_parameter("target_names", "a sequence of names", target_names)
    if len(target_names) != len(labels):
        problem = f"target_names has {len(target_names)} names for {len(labels)} classes"
        if not labels_given:
            raise ValueError(f"{problem}; pass labels to say which classes they name")
        warn(problem)
    return list(target_names)


def report_dict(rows: list[tuple[Any, ...]], summary: dict[str, list[Any]]) -> dict[str, Any]:
    named = [*((name, values) for name, *values in rows), *summary.items()]
    report: dict[str, Any] = {
        name: dict(zip(_HEADINGS, map(float, values), strict=True)) for name, values in named
    }
    if "accuracy" in summary:
        report["accuracy"] = summary["accuracy"][0]
    return report


def report_text(
    rows: list[tuple[Any, ...]], summary: dict[str, list[Any]], digits: int, names: list[str]
) -> str:
    width = max(len("weighted avg"), digits, *(len(str(name)) for name in names))
    name, number, text = f"%{width}s ", f" %9.{digits}f", " %9s"
    row = name + 3 * number + text
    lines = [(name + 4 * text) % ("", *_HEADINGS), "", *(row % values for values in rows), ""]
    for title, values in summary.items():
        if title == "accuracy":
            lines.append((name + 2 * text + number + text) % (title, "", "", *values[2:]))
        else:
            lines.append(row % (title, *values))
    return "\n".join(lines) + "\n"
