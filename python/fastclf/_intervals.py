"""How sure a metric is, and whether one model beats another."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from fastclf import _core, _sampling
from fastclf._arithmetic import plain
from fastclf._binary import BinaryScores, roc_area
from fastclf._bootstrap import replicate
from fastclf._classes import binary_classes
from fastclf._count_metrics import (
    CountMetrics,
    jaccard_fraction,
    precision_fraction,
    recall_fraction,
)
from fastclf._errors import warn_undefined
from fastclf._inputs import as_scores, as_target
from fastclf._label_rows import LabelRows
from fastclf._options import check_choice, check_real
from fastclf._stacks import Areas, metric_name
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


class _Call(NamedTuple):
    """A metric with its options, and the models' predictions."""

    metric: Callable[..., Any]
    name: str | None
    y_true: Data
    models: list[Data]
    options: dict[str, Any]

    @classmethod
    def of(
        cls, metric: Callable[..., Any], y_true: Data, models: list[Data], options: dict[str, Any]
    ) -> _Call:
        name = metric_name(metric)
        while name and isinstance(metric, partial) and not metric.args:
            options = {**metric.keywords, **options}
            metric = metric.func
        if name:
            # Lists and streams are then decoded once, however many passes follow.
            y_true, models = (
                as_target(y_true, "y_true"),
                [as_target(model, "y_pred") for model in models],
            )
        return cls(metric, name, y_true, models, options)

    def estimates(self) -> list[Value]:
        found = [self.metric(self.y_true, model, **self.options) for model in self.models]
        return [plain(np.asarray(value)) if isinstance(value, tuple) else value for value in found]

    def replicates(self, count: int, clusters: Data, random_state: Any) -> list[Array]:
        return replicate(
            self.metric,
            self.y_true,
            self.models,
            self.options,
            n_resamples=count,
            clusters=clusters,
            random_state=random_state,
        )

    def closed_form(self, clusters: Data, *, paired: bool) -> str | None:
        options = self.options
        if clusters is not None or options.get("sample_weight") is not None or not self.name:
            return None
        vectors = all(data.ndim == 1 for data in (self.y_true, *self.models))
        if self.name == "roc_auc_score":
            return "delong" if vectors and options.get("max_fpr") in (None, 1) else None
        if self.name in _MATCHES and options.get("normalize", True):
            return (
                None
                if self.name == "hamming_loss" and not vectors
                else "mcnemar"
                if paired
                else "wilson"
            )
        is_share = self.name in _FRACTIONS and options.get("average", "binary") == "binary"
        return "wilson" if is_share and not paired else None

    def method(self, asked: str, clusters: Data, *, paired: bool) -> str:
        check_choice(
            "method", asked, ("auto", "delong", "mcnemar" if paired else "wilson", "bootstrap")
        )
        fitting = self.closed_form(clusters, paired=paired)
        if asked not in ("auto", "bootstrap", fitting):
            raise ValueError(f"method={asked!r} needs {_NEEDS[asked]}; use method='bootstrap'")
        return (fitting or "bootstrap") if asked == "auto" else asked

    def scored(self) -> list[BinaryScores]:
        # On two rows this checks the options at no cost; the kernels check the data.
        self.metric([0, 1], [0, 1], **self.options)
        classes = binary_classes(self.y_true)
        truth = (self.y_true, classes, len(classes) - 1, False)
        return [BinaryScores(truth, as_scores(model, "y_score")) for model in self.models]


def delong_interval(areas: Areas, level: float) -> Interval:
    """From unweighted sums with their details."""
    estimate, error = roc_area(areas), _sampling.delong_error(areas)
    if math.isnan(error) and not math.isnan(estimate):
        warn_undefined("DeLong's interval needs at least two rows of each class")
    reach = _sampling.critical_value(level) * error
    low, high = np.clip([estimate - reach, estimate + reach], 0, 1).tolist()
    return Interval(estimate, low, high, error, level, "delong")


def wilson_interval(counts: CountMetrics, name: str, level: float, **options: Any) -> Interval:
    """From unweighted counts, for the metric of this name."""
    estimate = getattr(counts, name)(**options)
    if name in _MATCHES:
        right, wrong = counts._right_and_wrong()
        successes, trials = right if name == "accuracy_score" else wrong, right + wrong
    else:
        selection, _ = counts._select(counts._totals(), None, options.get("pos_label", 1), "binary")
        successes, trials = _FRACTIONS[name](*selection)
    return Interval(
        estimate, *_sampling.wilson(int(successes), int(trials), level), level, "wilson"
    )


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
    call = _Call.of(metric, y_true, [y_pred], options)
    method = call.method(method, clusters, paired=False)
    if method == "delong":
        return delong_interval(call.scored()[0].areas((False, 1.0)), level)
    if method == "wilson":
        counts = LabelRows(call.y_true, call.models[0], None)
        own = {name: value for name, value in call.options.items() if name != "sample_weight"}
        return wilson_interval(counts, str(call.name), level, **own)
    (estimate,) = call.estimates()
    (found,) = call.replicates(n_resamples, clusters, random_state)
    return Interval(estimate, *percentile_ends(found, level), level, "bootstrap")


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
    call = _Call.of(metric, y_true, [y_pred_a, y_pred_b], options)
    method = call.method(method, clusters, paired=True)
    first, second = call.estimates()
    difference = first - second
    if method == "delong":
        return _paired_delong(difference, call.scored(), level)
    if method == "mcnemar":
        return _mcnemar(call, level)
    a, b = call.replicates(n_resamples, clusters, random_state)
    with np.errstate(invalid="ignore"):
        gaps = a - b
    low, high, error = percentile_ends(gaps, level)
    rarer_side = np.minimum((gaps <= 0).sum(0), (gaps >= 0).sum(0))
    p_value = np.minimum(1.0, 2 * (rarer_side + 1) / ((~np.isnan(gaps)).sum(0) + 1))
    return Comparison(
        difference,
        low,
        high,
        plain(np.where(np.isnan(low), math.nan, p_value)),
        error,
        level,
        method,
    )


def _paired_delong(difference: float, models: list[BinaryScores], level: float) -> Comparison:
    first, second = (_core.placements(rows.truth, rows.scores, True) for rows in models)
    first -= second
    error = _sampling.paired_delong_error(first, _core.checked_rows(*models[0][:3]))
    if math.isnan(error) and not math.isnan(difference):
        warn_undefined("DeLong's test needs at least two rows of each class")
    reach = _sampling.critical_value(level) * error
    low, high = np.clip([difference - reach, difference + reach], -1, 1).tolist()
    return Comparison(
        difference, low, high, _sampling.two_sided_p(difference, error), error, level, "delong"
    )


def _mcnemar(call: _Call, level: float) -> Comparison:
    first, second = (LabelRows(call.y_true, model, None).right_rows() for model in call.models)
    if call.name != "accuracy_score":
        first, second = ~first, ~second
    both = int(np.count_nonzero(first & second))
    only_first, only_second = (int(np.count_nonzero(rows)) - both for rows in (first, second))
    low, high, error = _sampling.paired_proportions(
        both, only_first, only_second, len(first), level
    )
    p_value = _sampling.mcnemar_p(only_first, only_second)
    return Comparison(
        (only_first - only_second) / len(first), low, high, p_value, error, level, "mcnemar"
    )
