"""How sure a metric is, and whether one model beats another."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf import _core, _sampling
from fastclf._arithmetic import plain
from fastclf._binary import DETAILS, ONE_CLASS, BinaryScores, roc_area
from fastclf._bootstrap import replicate
from fastclf._classes import binary_classes
from fastclf._count_metrics import (
    CountMetrics,
    jaccard_fraction,
    precision_fraction,
    recall_fraction,
)
from fastclf._errors import warn_undefined
from fastclf._inputs import as_scores, as_target, check_same_rows
from fastclf._label_rows import LabelRows
from fastclf._options import check_choice, check_real
from fastclf._stacks import Areas, Metric
from fastclf._tallies import Totals
from fastclf._types import Array, Data, Value

_FRACTIONS = {
    "precision_score": precision_fraction,
    "recall_score": recall_fraction,
    "jaccard_score": jaccard_fraction,
}
_MATCHES = ("accuracy_score", "zero_one_loss", "hamming_loss")
_NEEDS = {
    "delong": "binary roc_auc_score without sample_weight, clusters or max_fpr",
    "wilson": "a share of rows (accuracy, error rate, or binary precision, recall or Jaccard) "
    "without sample_weight or clusters",
    "mcnemar": "accuracy or an error rate, without sample_weight or clusters",
}


class Interval(NamedTuple):
    """The result of `confidence_interval`."""

    estimate: Value
    low: Value
    high: Value
    std_error: Value
    level: float
    method: str


class Comparison(NamedTuple):
    """The result of `compare`."""

    #: The first model's metric minus the second's.
    difference: Value
    low: Value
    high: Value
    #: Two-sided, for the hypothesis that the models are equally good.
    p_value: Value
    std_error: Value
    level: float
    method: str


def _method(asked: str, metric: Metric, columns: list[Data], clusters: Data) -> str:
    """`asked` if it applies to `y_true` and one or two models, or the best method for "auto"."""
    for_shares = "mcnemar" if len(columns) == 3 else "wilson"
    check_choice("method", asked, ("auto", "delong", for_shares, "bootstrap"))
    name, options, fitting = metric.name, metric.options, "bootstrap"
    if name and clusters is None and metric.weights is None:
        vectors = all(column.ndim == 1 for column in columns)
        if name == "roc_auc_score" and vectors and options.get("max_fpr") in (None, 1):
            fitting = "delong"
        elif name in _MATCHES and options.get("normalize", True):
            fitting = for_shares if vectors or name != "hamming_loss" else fitting
        elif name in _FRACTIONS and options.get("average", "binary") == "binary":
            fitting = "wilson" if for_shares == "wilson" else fitting
    if asked not in ("auto", "bootstrap", fitting):
        raise ValueError(f"method={asked!r} needs {_NEEDS[asked]}; use method='bootstrap'")
    method = fitting if asked == "auto" else asked
    if method in ("delong", "mcnemar"):
        # These never call the metric on the data, so two rows check its options.
        metric([0, 1], [0, 1])
    return method


def _columns(metric: Metric, caller: str, **data: Data) -> list[Data]:
    """Lists and streams are decoded once, however many passes follow."""
    if metric.name is None:
        return list(data.values())
    metric.check_stackable(caller)
    columns = [as_target(values, name) for name, values in data.items()]
    for name, column in zip(data, columns, strict=True):
        check_same_rows(columns[0], column, ("y_true", name))
    return columns


def _estimate(metric: Metric, y_true: Data, y_pred: Data) -> Value:
    value = metric(y_true, y_pred)
    return np.asarray(value) if isinstance(value, (tuple, list)) else value


def _scored(y_true: Data, y_score: Data) -> BinaryScores:
    classes = binary_classes(y_true)
    return BinaryScores((y_true, classes, len(classes) - 1, False), as_scores(y_score, "y_score"))


def _normal_ends(centre: float, error: float, level: float, least: float) -> list[float]:
    """DeLong's interval, kept between `least` and 1."""
    if math.isnan(error) and not math.isnan(centre):
        warn_undefined("DeLong's method needs at least two rows of each class")
    reach = _sampling.critical_value(level) * error
    return list(map(float, np.clip([centre - reach, centre + reach], least, 1)))


def delong_interval(areas: Areas, level: float) -> Interval:
    """From unweighted sums with their details."""
    estimate, error = roc_area(areas), _sampling.delong_error(areas)
    low, high = _normal_ends(estimate, error, level, 0)
    return Interval(estimate, low, high, error, level, "delong")


class _Counted(CountMetrics):
    """Totals that are read more than once, without another pass over the rows."""

    multilabel = False

    def __init__(self, totals: Totals) -> None:
        self.totals = totals

    def _totals(self) -> Totals:
        return self.totals


def wilson_interval(counts: CountMetrics, name: str, level: float, **options: Any) -> Interval:
    """From unweighted counts, for the metric of this name."""
    if not counts.multilabel:
        counts = _Counted(counts._totals())
    estimate = getattr(counts, name)(**options)
    if name in _MATCHES:
        right, wrong = counts._right_and_wrong()
        successes, trials = right if name == "accuracy_score" else wrong, right + wrong
    else:
        selection, _ = counts._select(counts._totals(), None, options.get("pos_label", 1), "binary")
        successes, trials = _FRACTIONS[name](*selection)
    low, high, error = _sampling.wilson(int(successes), int(trials), level)
    return Interval(estimate, low, high, error, level, "wilson")


def percentile_ends(replicates: Array, level: float) -> tuple[Value, Value, Value]:
    """The two ends and the standard error. Undefined replicates are left out, with a warning."""
    defined = np.isfinite(replicates)
    tails = [(1 - level) / 2, (1 + level) / 2]
    if defined.all():
        low, high = np.quantile(replicates, tails, axis=0)
        return plain(low), plain(high), plain(replicates.std(0, ddof=1))
    warn_undefined(
        f"the metric is undefined in {len(defined) - defined.sum(0).min()} of {len(defined)} "
        "resamples; the interval rests on the others and may be too narrow"
    )
    columns = zip(
        replicates.reshape(len(defined), -1).T, defined.reshape(len(defined), -1).T, strict=True
    )
    found = [
        percentile_ends(values[kept], level) if kept.sum() > 1 else (math.nan,) * 3
        for values, kept in columns
    ]
    low, high, error = np.array(found).T.reshape(3, *replicates.shape[1:])
    return plain(low), plain(high), plain(error)


def confidence_interval(
    metric: Callable[..., Any],
    y_true: Data,
    y_pred: Data,
    *,
    level: float = 0.95,
    method: str = "auto",
    n_resamples: int = 1000,
    clusters: Data = None,
    random_state: Any = None,
    **options: Any,
) -> Interval:
    """A metric with the range that it would plausibly take on other data from the same source.

    Parameters
    ----------
    metric, y_true, y_pred, options
        A metric, then its own labels, predictions or scores, and options.
    level
        The share of such intervals that should cover the true value.
    method
        "delong" for binary ROC AUC, "wilson" for a share of rows, "bootstrap" for the percentile
        interval of any metric. "auto" takes the first of these that applies.
    n_resamples
        The number of bootstrap replicates.
    clusters
        A label per row, such as a patient, whose rows are resampled together.
    random_state
        A seed or NumPy generator. The same seed gives the same result on any number of threads.

    Examples
    --------
    >>> from fastclf import accuracy_score
    >>> found = confidence_interval(accuracy_score, [1] * 100, [1] * 90 + [0] * 10)
    >>> found.estimate, round(found.low, 3), round(found.high, 3), found.method
    (0.9, 0.826, 0.945, 'wilson')
    """
    check_real("level", level, 0, 1, "()")
    call = Metric.of(metric, options)
    y_true, y_pred = _columns(call, "confidence_interval", y_true=y_true, y_pred=y_pred)
    method = _method(method, call, [y_true, y_pred], clusters)
    if method == "delong":
        return delong_interval(_scored(y_true, y_pred).areas(DETAILS), level)
    if method == "wilson":
        own = {name: value for name, value in call.options.items() if name != "sample_weight"}
        return wilson_interval(LabelRows(y_true, y_pred, None), str(call.name), level, **own)
    estimate = _estimate(call, y_true, y_pred)
    (found,) = replicate(
        call,
        y_true,
        [y_pred],
        n_resamples=n_resamples,
        clusters=clusters,
        random_state=random_state,
    )
    return Interval(estimate, *percentile_ends(found, level), level, method)


def compare(
    metric: Callable[..., Any],
    y_true: Data,
    y_pred_a: Data,
    y_pred_b: Data,
    *,
    level: float = 0.95,
    method: str = "auto",
    n_resamples: int = 1000,
    clusters: Data = None,
    random_state: Any = None,
    **options: Any,
) -> Comparison:
    """The metric of model A minus that of model B on the same rows, with an interval and p-value.

    The arguments are those of `confidence_interval`. `method` is "delong" for binary ROC AUC,
    "mcnemar" (exact, with Newcombe's interval) for accuracy, or a paired "bootstrap".

    Examples
    --------
    >>> from fastclf import accuracy_score
    >>> found = compare(accuracy_score, [1] * 10, [1] * 10, [1] * 4 + [0] * 6)
    >>> found.difference, round(found.p_value, 5), found.method
    (0.6, 0.03125, 'mcnemar')
    """
    check_real("level", level, 0, 1, "()")
    call = Metric.of(metric, options)
    y_true, *models = _columns(call, "compare", y_true=y_true, y_pred_a=y_pred_a, y_pred_b=y_pred_b)
    method = _method(method, call, [y_true, *models], clusters)
    if method == "delong":
        return _paired_delong([_scored(y_true, model) for model in models], level)
    if method == "mcnemar":
        right = [LabelRows(y_true, model, None).right_rows() for model in models]
        first, second = right if call.name == "accuracy_score" else (~rows for rows in right)
        return _mcnemar(first, second, level)
    first, second = (_estimate(call, y_true, model) for model in models)
    a, b = replicate(
        call, y_true, models, n_resamples=n_resamples, clusters=clusters, random_state=random_state
    )
    with np.errstate(invalid="ignore"):
        gaps = a - b
    low, high, error = percentile_ends(gaps, level)
    rarer_side = np.minimum((gaps <= 0).sum(0), (gaps >= 0).sum(0))
    p_value = np.minimum(1.0, 2 * (rarer_side + 1) / ((~np.isnan(gaps)).sum(0) + 1))
    p_value = plain(np.where(np.isnan(low), math.nan, p_value))
    return Comparison(first - second, low, high, p_value, error, level, method)


def _paired_delong(models: list[BinaryScores], level: float) -> Comparison:
    first, second = models
    sums = _core.placement_gaps(first.truth, first.scores, second.scores)
    difference, error = _sampling.paired_delong(*sums)
    if math.isnan(difference):
        warn_undefined(ONE_CLASS)
    low, high = _normal_ends(difference, error, level, -1)
    p_value = _sampling.two_sided_p(difference, error)
    return Comparison(difference, low, high, p_value, error, level, "delong")


def _mcnemar(first: Array, second: Array, level: float) -> Comparison:
    """From the rows that each model's metric counts."""
    both = int(np.count_nonzero(first & second))
    only_first, only_second = (int(np.count_nonzero(rows)) - both for rows in (first, second))
    low, high, error = _sampling.paired_proportions(
        both, only_first, only_second, len(first), level
    )
    p_value = _sampling.mcnemar_p(only_first, only_second)
    return Comparison(
        (only_first - only_second) / len(first), low, high, p_value, error, level, "mcnemar"
    )
