"""How closely probabilities match the frequencies that they promise."""

from __future__ import annotations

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
from fastclf._stacks import Groups, Stack, unwrap
from fastclf._types import Array, Column, Data, Label, Value

MOST_BINS = 10_000_000


def bin_edges(rows: BinaryScores, name: str, n_bins: int, strategy: str) -> Array:
    """The borders between bins. A probability on one belongs to the bin below."""
    check_integer("n_bins", n_bins, 1, MOST_BINS)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    shares = np.arange(1, n_bins) * (1 / n_bins)
    if strategy == "uniform" or n_bins == 1:
        return shares
    if rows.weights is None:
        size = float(len(rows.scores))
    else:
        negatives, positives, scores, *_ = rows.curve("levels")
        reached = (negatives + positives)[::-1].cumsum()
        size, scores = reached[-1], scores[::-1].astype(float)
        if not rows.weights_are_counts:
            return np.asarray(scores[reached.searchsorted(shares * size).clip(max=len(scores) - 1)])
    # Linear interpolation between the two nearest rows, rounded as `np.percentile` rounds.
    places = (size - 1) * (shares * 100 / 100)
    below = np.floor(places)
    ranks = np.stack([below, np.minimum(below + 1, size - 1)], 1).reshape(-1)
    if rows.weights is None:
        order = np.argsort(-ranks, kind="stable")
        found = np.empty(len(ranks))
        found[order] = _core.order_statistics(
            rows.truth, rows.scores, name, (size - 1 - ranks[order]).astype(int).tolist()
        )
    else:
        found = scores[reached.searchsorted(ranks, "right")]
    low, high, share = found[::2], found[1::2], places - below
    return np.where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))


def bin_sums(rows: BinaryScores, name: str, n_bins: int, strategy: str) -> Array:
    """Per bin: the weight of its rows, of its positives, and of its probabilities."""
    edges = bin_edges(rows, name, n_bins, strategy)
    sums = _core.calibration_bins(rows.truth, rows.scores, name, rows.weights, edges).T
    check_total_weight(rows.weights, sums[0].sum())
    return sums


def curve_of(sums: Array) -> tuple[Array, Array]:
    weights, positives, probabilities = sums[:, sums[0] != 0]
    return positives / weights, probabilities / weights


def error_of(sums: Array) -> Value:
    weights, positives, probabilities = sums
    return plain(divide(total(np.abs(positives - probabilities)), total(weights)))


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
        classes = column_classes(target, scores.shape[1], labels, "y_proba")
        rows = top_label_rows(target, np.asarray(scores), classes, weights)
    else:
        classes = binary_classes(target)
        pos_label = positive_label(classes, pos_label)
        check_pos_label(classes, pos_label)
        rows = BinaryScores(binary_truth(target, classes, pos_label), scores, weights)
    sums = bin_sums(rows, "y_proba", n_bins, strategy)
    return error_of(sums if stack is None else _stacked_sums(rows, n_bins, strategy, stack))


def _stacked_sums(rows: BinaryScores, n_bins: int, strategy: str, stack: Stack) -> Array:
    if strategy == "quantile" and isinstance(stack, Groups):
        raise ValueError("by_group needs strategy='uniform', whose bins suit every group")
    probabilities = as_array(rows.scores, "y_proba").astype(float)
    bins = bin_edges(rows, "y_proba", n_bins, strategy).searchsorted(probabilities)
    weights = 1.0 if rows.weights is None else as_array(rows.weights, "sample_weight")
    terms = (
        rows.weights,
        _core.checked_rows(*rows[:3]) * np.float64(1) * weights,
        probabilities * weights,
    )
    return np.array([stack.sums(bins, n_bins, term) for term in terms])
