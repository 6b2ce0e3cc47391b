"""The drop-in metrics on Dask collections. Only counts and sums come back from the workers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastclf._accumulator import check_summed_weight
from fastclf._class_areas import average_areas
from fastclf._classes import binary_classes, binary_truth, check_pos_label, column_classes
from fastclf._containers import as_array, as_column
from fastclf._evaluate.batches import Arguments, width_of, with_shape
from fastclf._evaluate.cluster import Held, ranked
from fastclf._evaluate.partitions import Partitions
from fastclf._evaluate.problems import checked_weights, column_truth, scored_rows
from fastclf._evaluate.ranking import Request
from fastclf._inputs import as_weights
from fastclf._label_counts import LabelCounts
from fastclf._losses import probability_rows
from fastclf._means import RowValues
from fastclf._ranking import check_probability_rows
from fastclf._stacks import Wanted
from fastclf._types import Column, Data, Label, Value


def _count(multilabel: bool, batch: Arguments | None) -> LabelCounts:
    counts = LabelCounts(multilabel=multilabel)
    return (
        counts if batch is None else counts.update(batch.y_true, batch.y_pred, batch.sample_weight)
    )


def label_counts(y_true: Data, y_pred: Data, sample_weight: Data) -> LabelCounts:
    if y_true.ndim > 2:
        raise ValueError(f"y_true must be a vector or a matrix; got shape {y_true.shape}")
    partitions = Partitions.of(Arguments(y_true, y_pred, None, sample_weight))
    counts: LabelCounts = partitions.total(partial(_count, width_of(y_true) > 1), sum)
    return counts


def _classes(partitions: Partitions, y_true: Data) -> Column:
    """The classes as a column, which stands in for `y_true` in the checks of a metric."""
    if width_of(y_true) > 1:
        raise ValueError(
            "on Dask, y_true must have one label per row; compute multilabel input first"
        )
    classes = partitions.classes()
    if not classes:
        raise ValueError("y_true has no rows")
    return as_column(classes, "y_true")


def _held(
    classes: list[Label], positive: Label, width: int, check_rows: bool, batch: Arguments | None
) -> Held:
    if batch is None:
        return Held.of([], width)
    batch = batch.checked()
    true, scores = batch.y_true, as_array(batch.y_score, "y_score")
    truth = column_truth(true, classes) if width > 1 else binary_truth(true, classes, positive)
    problems = scored_rows(truth, scores, checked_weights(batch))
    if check_rows:
        check_probability_rows(scores)
    return Held.of(problems, width)


def area(
    arguments: tuple[Data, Data, Data],
    wanted: Wanted,
    formula: Callable[..., Value],
    average: str | None,
    *,
    pos_label: Label = None,
    multi_class: str | None = None,
    labels: Data = None,
) -> Value:
    """ROC AUC, which has a `multi_class`, or average precision, which has a `pos_label`."""
    y_true, y_score, sample_weight = arguments
    y_score = with_shape(y_score, "y_score")
    width = width_of(y_score)
    if width > 1 and (
        multi_class not in (None, "ovr")
        or average in ("micro", "samples")
        or wanted[1]
        or pos_label not in (None, 1)
    ):
        raise ValueError(
            "on Dask, multiclass scores go one class against the rest (multi_class='ovr'), with "
            "average='macro', 'weighted' or None and no max_fpr or pos_label"
        )
    partitions = Partitions.of(Arguments(y_true, None, y_score, sample_weight))
    found = _classes(partitions, y_true)
    classes = (
        column_classes(found, width, labels, "y_score") if width > 1 else binary_classes(found)
    )
    if width == 1 and pos_label is not None:
        check_pos_label(classes, pos_label)
    positive = classes[-1] if pos_label is None else pos_label
    work = partial(_held, classes, positive, width, width > 1 and multi_class is not None)
    request = Request(sample_weight is not None, wanted, curve=False)
    areas = [one.areas for one in partitions.compute(work, lambda held: ranked(held, request))]
    check_summed_weight(areas[0].positives + areas[0].negatives)
    return formula(areas[0]) if width == 1 else average_areas(areas, formula, average)


def _loss_sums(classes: list[Label], batch: Arguments | None) -> Any:
    if batch is None:
        return np.zeros(2)
    weights = as_weights(batch.sample_weight)
    # A partition without weight adds nothing, but its rows are checked all the same.
    counts = weights is None or as_array(weights, "sample_weight").any()
    rows = probability_rows(batch.y_true, batch.y_score, weights if counts else None, classes)
    return np.array(rows.log_loss()) * counts


def log_loss(y_true: Data, y_proba: Data, sample_weight: Data, labels: Data) -> RowValues:
    y_proba = with_shape(y_proba, "y_proba")
    partitions = Partitions.of(Arguments(y_true, None, y_proba, sample_weight))
    found = _classes(partitions, y_true)
    classes = column_classes(found, max(width_of(y_proba), 2), labels, "y_proba", any_order=True)
    total, weight = partitions.total(partial(_loss_sums, classes), sum)
    check_summed_weight(weight)
    return RowValues(total, weight)
