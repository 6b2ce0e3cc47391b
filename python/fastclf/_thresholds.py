"""Count metrics at every threshold, and the threshold where one is best."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide
from fastclf._binary import BinaryScores
from fastclf._containers import as_array
from fastclf._errors import invalid_parameter
from fastclf._inputs import as_labels, as_scores, as_weights, vector
from fastclf._label_stacks import StackedCells
from fastclf._options import check_real
from fastclf._parameters import documented
from fastclf._stacks import Metric
from fastclf._tallies import binary_cells
from fastclf._types import Array, Column, Data

#: The count metrics that give one number, and whether more is better.
COUNT_METRICS = {
    **dict.fromkeys(("accuracy_score", "balanced_accuracy_score", "cohen_kappa_score"), True),
    **dict.fromkeys(("f1_score", "fbeta_score", "jaccard_score", "matthews_corrcoef"), True),
    **dict.fromkeys(("precision_score", "recall_score"), True),
    **dict.fromkeys(("hamming_loss", "zero_one_loss"), False),
}
#: Thresholds per step: the formula's temporaries then stay in cache.
_AT_ONCE = 1 << 13


def _stacks(fp: Array, tp: Array, *, undefined_is_nan: bool) -> Iterator[StackedCells]:
    for start in range(0, len(fp), _AT_ONCE):
        alarms, hits = fp[start : start + _AT_ONCE], tp[start : start + _AT_ONCE]
        counts = np.array([fp[-1] - alarms, alarms, tp[-1] - hits, hits]).T
        yield StackedCells(binary_cells(counts), undefined_is_nan=undefined_is_nan)


@documented(
    y_true="The true labels.",
    y_score="Scores that rise with the label 1.",
    metric_func="A function of `y_true` and 0/1 predictions.",
    metric_params="Options for `metric_func`.",
)
def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Data = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """A metric of the predictions `score >= threshold`, and the thresholds, falling.

    A fastclf count metric on 0/1 labels takes one sort in all. Any other function is called once
    per threshold.

    Examples
    --------
    >>> from fastclf import recall_score
    >>> values, thresholds = metric_at_thresholds([0, 1, 1], [1, 2, 3], recall_score)
    >>> values.tolist(), thresholds.tolist()
    ([0.5, 1.0, 1.0], [3, 2, 1])
    """
    labels, scores = as_labels(y_true, "y_true"), vector(as_scores(y_score, "y_score"), "y_score")
    weights = as_weights(sample_weight, may_be_column=True)
    return at_thresholds(labels, scores, weights, metric_func, metric_params)


def at_thresholds(
    labels: Column,
    scores: Column,
    weights: Column | None,
    function: Callable[..., Any],
    options: dict[str, Any] | None,
    *,
    weights_are_counts: bool = False,
) -> tuple[Array, Array]:
    if not (options is None or isinstance(options, dict)):
        raise invalid_parameter("metric_params", "a dict", options)
    metric = Metric.of(function, options or {}, "metric_func")
    several = metric.name == "class_likelihood_ratios" or (
        metric.name == "precision_recall_fscore_support" and metric.options.get("average") is None
    )
    stackable = (metric.name in COUNT_METRICS or several) and "sample_weight" not in metric.options
    if stackable and _core.classes(labels, "y_true", 3) == [0, 1]:
        rows = BinaryScores((labels, [0, 1], 1, False), scores, weights)
        fp, tp, thresholds, positives, negatives = rows.curve("counts")
        if positives and negatives:
            values = np.empty(0)
            for step, stack in enumerate(_stacks(fp, tp, undefined_is_nan=False)):
                part = np.stack(metric(stack, None), 1) if several else metric(stack, None)
                # A list of parts would keep the temporaries from reusing their memory.
                values = values if step else np.empty((len(fp), *part.shape[1:]), part.dtype)
                values[step * _AT_ONCE :][: len(part)] = part
            return values, thresholds
    if weights is not None and weights_are_counts:
        # The caller gave no weights, and the function may take none.
        times = as_array(weights, "sample_weight").astype(np.intp)
        labels, scores = (as_array(column, "y_score").repeat(times) for column in (labels, scores))
        weights = None
    return _one_call_per_threshold(labels, scores, weights, metric)


def _one_call_per_threshold(
    labels: Column, scores: Column, weights: Column | None, metric: Metric
) -> tuple[Array, Array]:
    everyone = np.broadcast_to(0, len(labels))
    thresholds = BinaryScores((everyone, [0], 0, False), scores, weights).curve("levels").thresholds
    truth, values = as_array(labels, "y_true"), as_array(scores, "y_score")
    if truth.dtype.kind == "f" and not np.isfinite(truth).all():
        raise ValueError(
            f"y_true has a value that is not finite at row {np.isfinite(truth).argmin()}"
        )
    if weights is not None:
        factors = as_array(weights, "sample_weight").astype(float)
        truth, values = truth[factors != 0], values[factors != 0]
        metric = metric._replace(options={**metric.options, "sample_weight": factors[factors != 0]})
    found = [metric(truth, (values >= cut).astype(np.int32)) for cut in thresholds]
    return np.asarray(found), thresholds


def best_cut(
    rows: BinaryScores,
    metric: Callable[..., Any] | None,
    costs: tuple[float | None, float | None],
    limits: dict[str, float | None],
    options: dict[str, Any],
) -> tuple[Any, float, Array]:
    """The best threshold that meets the limits, its value, and its tn, fp, fn and tp."""
    call = None if metric is None else Metric.of(metric, options)
    objective, sign = _objective(call, costs, options)
    asked = {name: limit for name, limit in limits.items() if limit is not None}
    for name, limit in asked.items():
        check_real(name, limit, 0, 1)
    fp, tp, thresholds, positives, negatives = rows.curve("counts")
    # An infinite threshold, which predicts no positive at all, is a candidate too.
    fp, tp = np.concatenate([[0.0], fp]), np.concatenate([[0.0], tp])
    best: tuple[float, int, Array] | None = None
    any_meets_limits = False
    # A constant prediction has an MCC of 0, which beats any threshold that is worse than chance.
    skips_undefined = call is None or call.name != "matthews_corrcoef"
    for step, stack in enumerate(_stacks(fp, tp, undefined_is_nan=skips_undefined)):
        counts = stack.cells.counts
        alarms, hits = counts[:, 1], counts[:, 3]
        values = sign * objective(stack)
        if np.ndim(values) != 1:
            raise ValueError("best_threshold needs one value per threshold; choose an average")
        allowed = np.ones(len(values), bool)
        if "min_precision" in asked:
            allowed &= divide(hits, hits + alarms) >= asked["min_precision"]
        if "min_recall" in asked:
            allowed &= divide(hits, positives) >= asked["min_recall"]
        if "max_fpr" in asked:
            allowed &= divide(alarms, negatives) <= asked["max_fpr"]
        any_meets_limits = any_meets_limits or bool(allowed.any())
        allowed &= ~np.isnan(values)
        place = int(np.where(allowed, values, -math.inf).argmax())
        if allowed[place] and (best is None or values[place] > best[0]):
            best = values[place], step * _AT_ONCE + place, counts[place]
    if best is None:
        wishes = " and ".join(f"{name}={limit}" for name, limit in asked.items())
        if any_meets_limits:
            raise ValueError(
                "the metric is undefined at every threshold" + f" with {wishes}" * bool(asked)
            )
        raise ValueError(f"no threshold meets {wishes}")
    value, place, counts = best
    return thresholds[place - 1].item() if place else math.inf, float(sign * value) + 0.0, counts


def _objective(
    metric: Metric | None,
    costs: tuple[float | None, float | None],
    options: dict[str, Any],
) -> tuple[Callable[[StackedCells], Array], int]:
    """What to compute at each threshold, and 1 to seek its maximum or -1 its minimum."""
    if (metric is None) == (costs == (None, None)):
        raise ValueError("pass either a metric, such as fastclf.f1_score, or cost_fp and cost_fn")
    if metric is not None:
        if metric.name not in COUNT_METRICS:
            expected = "one of fastclf's " + ", ".join(COUNT_METRICS)
            raise invalid_parameter("metric", expected, metric.function)
        if metric.weights is not None:
            raise ValueError("best_threshold takes no sample_weight; pass it with the scores")
        if metric.options.get("average") in ("macro", "weighted"):
            # One class is never predicted at either end, which is no cause for a warning.
            metric = metric._replace(options={"zero_division": 0, **metric.options})
        return lambda stack: metric(stack, None), 1 if COUNT_METRICS[str(metric.name)] else -1
    if options:
        raise TypeError(f"unexpected option {next(iter(options))!r}: a cost takes none")
    cost_fp, cost_fn = (1 if cost is None else cost for cost in costs)
    check_real("cost_fp", cost_fp, 0, math.inf, "[)")
    check_real("cost_fn", cost_fn, 0, math.inf, "[)")
    return lambda stack: cost_fp * stack.cells.counts[:, 1] + cost_fn * stack.cells.counts[:, 2], -1
