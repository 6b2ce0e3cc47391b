"""From a summary and its rankings to the numbers of a report, by the drop-in formulas."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from fastclf import _calibration
from fastclf._arithmetic import divide
from fastclf._binary import average_precision, ks_statistic, roc_area
from fastclf._class_areas import average_areas
from fastclf._classes import implies_positive, positions, shown_labels
from fastclf._evaluate.group_sums import LOG_LOSS, OUTCOMES, ROWS, WEIGHT
from fastclf._evaluate.plan import DEFAULT_THRESHOLD
from fastclf._evaluate.ranking import Ranked
from fastclf._evaluate.report import Curves, Report, Table
from fastclf._evaluate.summary import Summary
from fastclf._intervals import Interval, delong_interval, percentile_ends, wilson_interval
from fastclf._label_counts import LabelCounts, counts_of
from fastclf._label_stacks import StackedCells
from fastclf._losses import scaled_brier
from fastclf._stacks import Areas
from fastclf._tallies import Cells, binary_cells
from fastclf._types import Array, Label, Value

_RATIOS = ("precision_score", "recall_score", "f1_score")
_COUNT_METRICS = (
    "accuracy_score",
    "balanced_accuracy_score",
    *_RATIOS,
    "matthews_corrcoef",
    "cohen_kappa_score",
)
_AREAS: dict[str, Callable[..., Value]] = {
    "roc_auc_score": roc_area,
    "average_precision_score": average_precision,
}
_RESAMPLES = 1000
#: Resampling a confusion matrix with more cells than this would take longer than the rest.
_MOST_RESAMPLED_CELLS = 2500


def report_of(summary: Summary, ranked: list[Ranked]) -> Report:
    plan = summary.plan
    classes, positive = _classes(summary)
    kind = "b" if summary.boolean_labels and set(classes) <= {0, 1} else "i"
    threshold = plan.threshold
    if summary.thresholded and threshold is None and summary.probabilities:
        threshold = DEFAULT_THRESHOLD
    counts = (
        None
        if summary.thresholded and threshold is None
        else _counts(summary, classes, positive, kind)
    )
    metrics: dict[str, float] = {}
    intervals: dict[str, Interval] = {}
    level = plan.level if summary.weight is None else None
    if counts is not None:
        metrics, intervals = _count_metrics(counts, positive, level)
    if len(ranked) == 1:
        areas = ranked[0].areas
        if level is not None:
            intervals["roc_auc_score"] = interval = delong_interval(areas, level)
        metrics["roc_auc_score"] = roc_area(areas) if level is None else interval.estimate
        metrics["average_precision_score"] = average_precision(areas)
        metrics["ks_statistic"] = ks_statistic(areas, silent=True)
    elif ranked:
        for name, formula in _AREAS.items():
            metrics[name] = average_areas([one.areas for one in ranked], formula, "macro")
    has_losses = bool(ranked) and summary.probabilities
    if has_losses:
        log_loss, brier = summary.losses / (summary.weight or summary.rows)
        metrics["log_loss"] = log_loss
        metrics["brier_score_loss"] = scaled_brier(brier, plan.width)
        metrics["calibration_error"] = _calibration.error_of(summary.bins)
    shown = shown_labels(classes, kind)
    scored = shown_labels(plan.columns or [positive] * len(ranked), kind)
    return Report(
        rows=summary.rows,
        weight=summary.weight,
        classes=shown,
        pos_label=None if positive is None else shown[classes.index(positive)],
        threshold=None if threshold is None else float(threshold),
        metrics={name: float(value) for name, value in metrics.items()},
        intervals={n: i for n, i in intervals.items() if not math.isnan(i.low)},
        counts=counts,
        per_class=_class_table(counts, classes, shown, summary, ranked)
        if counts and positive is None
        else None,
        groups=_group_table(summary, ranked, counts is not None, positive is not None),
        curves=[_curves(label, one) for label, one in zip(scored, ranked, strict=True)],
        calibration=_calibration.curve_of(summary.bins) if has_losses else None,
    )


def _classes(summary: Summary) -> tuple[list[Label], Label]:
    """The sorted classes, and the positive one if the problem is binary."""
    plan, classes = summary.plan, summary.classes
    if plan.columns is not None:
        return sorted({*classes, *plan.columns}), None
    if plan.pos_label is None and not implies_positive(classes):
        return classes, None
    positive = plan.positive
    unseen = f"not {positive}" if isinstance(positive, str) else int(positive == 0)
    negative = next((label for label in classes if label != positive), unseen)
    return sorted([negative, positive]), positive


def _counts(summary: Summary, classes: list[Label], positive: Label, kind: str) -> LabelCounts:
    """The counts by label, over the classes that occur, as the drop-in functions take them."""
    cells = summary.counts._cells()
    own = cells.classes
    if summary.thresholded:
        sides = sorted(classes, key=lambda label: label == positive)
        own = [sides[flag] for flag in own]
    classes = sorted(own)
    places = positions(classes, own)
    true, predicted = places[cells.true], places[cells.predicted]
    # In one order, so that the same rows are resampled alike however they were batched.
    order = np.lexsort((predicted, true))
    return counts_of(Cells(classes, true[order], predicted[order], cells.counts[order]), kind)


def _count_metrics(
    counts: LabelCounts, positive: Label, level: float | None
) -> tuple[dict[str, float], dict[str, Interval]]:
    averaging = {"average": "macro"} if positive is None else {"pos_label": positive}
    options: dict[str, Any] = {n: averaging if n in _RATIOS else {} for n in _COUNT_METRICS}
    metrics = {name: getattr(counts, name)(**options[name]) for name in _COUNT_METRICS}
    intervals: dict[str, Interval] = {}
    if level is None:
        return metrics, intervals
    shares = ("accuracy_score", *_RATIOS[: 0 if positive is None else 2])
    replicates = _resampled(counts._cells())
    for name in _COUNT_METRICS:
        # The estimate has already warned of a 0 that stands in, for itself or for one class.
        quiet = options[name] | ({"zero_division": 0} if name in _RATIOS else {})
        if name in shares:
            intervals[name] = wilson_interval(counts, name, level, **quiet)
        elif replicates is not None:
            # One class's stand-in is part of a macro average; a binary ratio is NaN if undefined.
            values = getattr(replicates, name)(**quiet if positive is None else options[name])
            # Replicates that are all alike, as for a perfect model, say nothing of the error.
            if np.isfinite(values).all() and values.min() < values.max():
                intervals[name] = Interval(
                    metrics[name], *percentile_ends(values, level), level, "bootstrap"
                )
    return metrics, intervals


def _resampled(cells: Cells) -> StackedCells | None:
    """Drawing rows with replacement is a multinomial draw over the cells that they fall in."""
    if len(cells.counts) > _MOST_RESAMPLED_CELLS:
        return None
    rows = cells.counts.sum()
    drawn = np.random.default_rng(0).multinomial(rows, cells.counts / rows, _RESAMPLES)
    return StackedCells(cells._replace(counts=drawn.astype(float)), undefined_is_nan=True)


def _class_table(
    counts: LabelCounts,
    classes: list[Label],
    shown: list[Label],
    summary: Summary,
    ranked: list[Ranked],
) -> Table:
    *ratios, support = counts.precision_recall_fscore_support(labels=classes, zero_division=0)
    columns = {"support": np.asarray(support), **dict(zip(_RATIOS, ratios, strict=True))}
    if summary.plan.columns is not None:
        places = positions(summary.plan.columns, classes)
        for name, formula in _AREAS.items():
            values = [formula(one.areas, silent=True) for one in ranked]
            columns[name] = np.array([*values, math.nan])[places]
    return Table(shown, columns)


def _group_table(
    summary: Summary, ranked: list[Ranked], predicted: bool, binary: bool
) -> Table | None:
    names, sums = summary.groups.names.tolist(), summary.groups.sums.T
    if not names:
        return None
    columns = {"support": sums[ROWS].astype(np.int64) if summary.weight is None else sums[WEIGHT]}
    if predicted:
        false_alarms, rejections, misses, hits = sums[OUTCOMES]
        cells = binary_cells(np.array([rejections, false_alarms, misses, hits]).T)
        stack = StackedCells(cells, undefined_is_nan=True)
        columns |= {name: getattr(stack, name)() for name in ("accuracy_score", *_RATIOS * binary)}
    if ranked:
        areas = [roc_area(Areas(*one.groups, None, None, None), silent=True) for one in ranked]  # type: ignore[call-arg]
        columns["roc_auc_score"] = np.mean(areas, 0)[summary.groups.order]
    if ranked and summary.probabilities:
        columns["log_loss"] = divide(sums[LOG_LOSS], sums[WEIGHT])
    return Table(shown_labels(names, "b" if summary.boolean_groups else "i"), columns)


def _curves(label: Label, ranked: Ranked) -> Curves:
    steps: Array = ranked.steps[:, ranked.steps.any(0)]
    false_positives, true_positives = np.pad(steps, [(0, 0), (1, 0)]).cumsum(1)
    areas = ranked.areas
    return Curves(
        label,
        false_positives,
        true_positives,
        roc_area(areas, silent=True),
        average_precision(areas, silent=True),
    )
