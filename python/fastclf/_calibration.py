"""How closely probabilities match the frequencies that they promise."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fastclf import _core
from fastclf._arithmetic import divide, plain, total
from fastclf._binary import BinaryScores
from fastclf._classes import (
    binary_classes,
    binary_truth,
    check_pos_label,
    column_classes,
    positive_label,
)
from fastclf._containers import as_array
from fastclf._inputs import (
    as_labels,
    as_scores,
    as_weights,
    check_same_rows,
    check_total_weight,
    vector,
)
from fastclf._options import check_choice, check_integer, check_label
from fastclf._parameters import documented
from fastclf._stacks import Replicates, unwrap
from fastclf._types import Array, Column, Data, Label, Value

MOST_BINS = 10_000_000


def bin_edges(rows: BinaryScores, name: str, n_bins: int, strategy: str) -> Array:
    """The borders between bins. A probability on one belongs to the bin below."""
    check_integer("n_bins", n_bins, 1, MOST_BINS)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    if strategy == "uniform" or n_bins == 1:
        return _shares(n_bins)
    if rows.weights is not None:
        negatives, positives, scores, *_ = rows.curve("levels")
        return _equal_mass_edges(scores[::-1].astype(float), (negatives + positives)[::-1], n_bins)
    last = len(rows.scores) - 1

    def scores_at(ranks: Array) -> Array:
        distinct, places = np.unique(last - ranks.astype(np.int64), return_inverse=True)
        found = _core.order_statistics(rows.truth, rows.scores, name, distinct.tolist())
        return found.take(places)

    return _percentiles(scores_at, last, n_bins)


def _shares(n_bins: int) -> Array:
    return np.arange(1, n_bins) * (1 / n_bins)


def _percentiles(scores_at: Callable[[Array], Array], last: float, n_bins: int) -> Array:
    """Linear interpolation between the two nearest rows, rounded as `np.percentile` rounds."""
    places = last * (_shares(n_bins) * 100 / 100)
    below = np.floor(places)
    low, high = scores_at(np.concatenate([below, np.minimum(below + 1, last)])).reshape(2, -1)
    share = places - below
    gap = high - low
    return np.asarray(np.where(share < 0.5, low + gap * share, high - gap * (1 - share)))


def _equal_mass_edges(scores: Array, weights: Array, n_bins: int) -> Array:
    """From rising scores and the weight at each. Whole weights count as repeated rows."""
    if weights.min() < 0:
        raise ValueError("strategy='quantile' needs sample_weight that is not negative")
    reached = weights.cumsum()
    size = reached[-1]
    if 0 < size < 2**53 and np.array_equal(weights, np.floor(weights)):
        return _percentiles(lambda at: scores[reached.searchsorted(at, "right")], size - 1, n_bins)
    return np.asarray(scores[reached.searchsorted(_shares(n_bins) * size)])


def bin_sums(rows: BinaryScores, name: str, n_bins: int, strategy: str) -> Array:
    """Per bin: the weight of its rows, of its positives, and of its probabilities."""
    edges = bin_edges(rows, name, n_bins, strategy)
    sums = _core.calibration_bins(rows.truth, rows.scores, name, rows.weights, edges).T
    if rows.weights is not None:
        check_total_weight(rows.weights, sums[0].sum())
    return sums


def curve_of(sums: Array) -> tuple[Array, Array]:
    weights, positives, probabilities = sums.take(sums[0].nonzero()[0], 1)
    return positives / weights, probabilities / weights


def error_of(sums: Array) -> Value:
    weights, positives, probabilities = sums
    return _mean_gap(positives - probabilities, total(weights))


def _mean_gap(gaps: Array, weight: Value) -> Value:
    return plain(divide(total(np.abs(gaps)), weight))


@documented(y_true="The true labels, of two classes at most.")
def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: Label = None,
    n_bins: int = 5,
    strategy: str = "uniform",
) -> tuple[Array, Array]:
    """The share of positives and the mean probability in each bin that is not empty.

    Examples
    --------
    >>> seen, promised = calibration_curve([0, 0, 1, 1], [0.25, 0.75, 0.75, 0.75], n_bins=2)
    >>> seen.round(2).tolist(), promised.tolist()
    ([0.0, 0.67], [0.25, 0.75])
    """
    check_label("pos_label", pos_label)
    labels, scores = as_labels(y_true, "y_true"), vector(as_scores(y_prob, "y_prob"), "y_prob")
    classes = binary_classes(labels)
    truth = binary_truth(labels, classes, positive_label(classes, pos_label))
    return curve_of(bin_sums(BinaryScores(truth, scores), "y_prob", n_bins, strategy))


def top_label_rows(
    labels: Column, probabilities: Array, classes: list[Label], weights: Column | None
) -> BinaryScores:
    """Whether each row's likeliest class is the true one, with that class's probability."""
    truth = (labels, classes, None, False)
    # A Brier pass checks every label and probability, and names the first bad row.
    _core.classified_sums(truth, probabilities, "y_proba", None, ("brier", 0.0, 1.0), False)
    matrix = as_array(probabilities, "y_proba")
    best = matrix.argmax(1)
    confidence = np.take_along_axis(matrix, best[:, None], 1)[:, 0]
    return BinaryScores(
        (_core.encode(labels, "y_true", classes) == best, [0, 1], 1, False), confidence, weights
    )


@documented(
    y_true="The true labels.",
    labels="The class of each column, needed when `y_true` lacks some of them.",
)
def calibration_error(
    y_true: Data,
    y_proba: Data,
    *,
    n_bins: int = 15,
    strategy: str = "uniform",
    pos_label: Label = None,
    labels: Data = None,
    sample_weight: Data = None,
) -> Value:
    """The expected calibration error: the mean gap between probability and frequency, as a float.

    The bins are those of `calibration_curve`, weighed by their rows. With a column per class, it
    is the likeliest class whose probability is compared with how often that class is right.

    Examples
    --------
    >>> calibration_error([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.75], n_bins=2)
    0.25
    """
    check_label("pos_label", pos_label)
    target, stack = unwrap(y_true, as_labels)
    scores, weights = as_scores(y_proba, "y_proba"), as_weights(sample_weight)
    check_same_rows(target, scores, ("y_true", "y_proba"))
    if scores.ndim == 2:
        if pos_label is not None:
            raise ValueError("with pos_label, y_proba must be that class's probabilities alone")
        classes = column_classes(target, scores.shape[1], labels, "y_proba")
        rows = top_label_rows(target, np.asarray(scores), classes, weights)
    else:
        classes = binary_classes(target)
        pos_label = positive_label(classes, pos_label)
        check_pos_label(classes, pos_label)
        rows = BinaryScores(binary_truth(target, classes, pos_label), scores, weights)
    # For a stack too, as this is the pass that checks the rows and the options.
    sums = bin_sums(rows, "y_proba", n_bins, strategy)
    if stack is None:
        return error_of(sums)
    probabilities = as_array(rows.scores, "y_proba").astype(float, copy=False)
    positive = _core.checked_rows(*rows[:3])
    if strategy == "quantile":
        if not isinstance(stack, Replicates):
            raise ValueError("by_group needs strategy='uniform', whose bins suit every group")
        return _equal_mass_replicates(probabilities, positive, weights, n_bins, stack)
    gaps = positive - probabilities
    if weights is not None:
        gaps *= as_array(weights, "sample_weight")
    bins = _shares(n_bins).searchsorted(probabilities)
    return _mean_gap(stack.sums(bins, n_bins, gaps), stack.total(None, weights))


def _equal_mass_replicates(
    probabilities: Array, positive: Array, weights: Column | None, n_bins: int, stack: Replicates
) -> Array:
    """Each replicate has bins of its own, which follow from its weight at each probability."""
    scores, levels = np.unique(probabilities, return_inverse=True)
    errors = []
    for sums in stack.one_by_one(2 * levels + positive, 2 * len(scores), weights):
        sizes = sums[::2] + sums[1::2]
        ends = scores.searchsorted(_equal_mass_edges(scores, sizes, n_bins), "right")
        starts = np.unique([0, *ends[ends < len(scores)]])
        errors.append(_mean_gap(np.add.reduceat(sums[1::2] - sizes * scores, starts), total(sizes)))
    return np.array(errors)
