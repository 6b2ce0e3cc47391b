"""Closed forms for sampling error: Wilson, DeLong and McNemar."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from fastclf._arithmetic import divide
from fastclf._stacks import Areas


def critical_value(level: float) -> float:
    """The z within which a share `level` of a normal distribution lies."""
    from statistics import NormalDist  # slow to import

    return -NormalDist().inv_cdf((1 - level) / 2)


def two_sided_p(difference: float, std_error: float) -> float:
    if std_error == 0:
        return float(difference == 0)
    return math.erfc(abs(difference) / std_error / math.sqrt(2))


def wilson(successes: float, trials: float, level: float) -> tuple[float, float, float]:
    """The ends of Wilson's score interval, and the standard error of the proportion."""
    if not trials:
        return math.nan, math.nan, math.nan
    z, failures = critical_value(level), trials - successes
    centre = successes + z * z / 2
    reach = z * math.sqrt(successes * failures / trials + z * z / 4)
    low = (centre - reach) / (trials + z * z) if successes else 0.0
    high = (centre + reach) / (trials + z * z) if failures else 1.0
    return low, high, math.sqrt(successes * failures / trials) / trials


def _placement_error(negatives: Sequence[int], positives: Sequence[int]) -> float:
    """From each class's rows, and the exact sums of their placements and of the squares."""
    if min(negatives[0], positives[0]) < 2:
        return math.nan

    def variance_of_mean(others: int, size: int, total: int, squares: int) -> float:
        return (size * squares - total * total) / (size * size * (size - 1) * 4 * others * others)

    return math.sqrt(
        variance_of_mean(negatives[0], *positives) + variance_of_mean(positives[0], *negatives)
    )


def delong_error(areas: Areas) -> float:
    """The standard error of an AUC."""
    return _placement_error(
        (areas.negatives, areas.right, areas.negative_squares),
        (areas.positives, areas.wrong, areas.positive_squares),
    )


def paired_delong(negatives: Sequence[int], positives: Sequence[int]) -> tuple[float, float]:
    """A difference of AUCs and its standard error, from sums of the gaps between placements."""
    difference = divide(negatives[1], 2 * negatives[0] * positives[0])
    return difference, _placement_error(negatives, positives)


def mcnemar_p(only_first: int, only_second: int) -> float:
    """The exact two-sided chance of so uneven a split of the rows where two models differ."""
    fewer, differing = min(only_first, only_second), only_first + only_second
    if differing - 2 * fewer <= 1:
        return 1.0
    log_largest = (
        math.lgamma(differing + 1) - math.lgamma(fewer + 1) - math.lgamma(differing - fewer + 1)
    )
    # Each further term of the tail is a multiple of the last; past these they no longer count.
    counts = np.arange(fewer, max(0, fewer - 50 - 5 * math.isqrt(differing)), -1)
    tail = 1 + np.cumprod(counts / (differing - counts + 1)).sum()
    return min(1.0, 2 * math.exp(log_largest - differing * math.log(2)) * float(tail))


def paired_proportions(
    both: int, only_first: int, only_second: int, rows: int, level: float
) -> tuple[float, float, float]:
    """Newcombe's score interval for a difference of paired proportions, and its standard error."""
    first, second = (both + only_first) / rows, (both + only_second) / rows
    low_1, high_1, _ = wilson(both + only_first, rows, level)
    low_2, high_2, _ = wilson(both + only_second, rows, level)
    cross = both * (rows - both - only_first - only_second) - only_first * only_second
    spread = rows * rows * math.sqrt(first * (1 - first) * second * (1 - second))
    correlation = (max(cross - rows / 2, 0) if cross > 0 else cross) / spread if spread else 0.0

    def reach(a: float, b: float) -> float:
        return math.sqrt(max(0.0, a * a - 2 * correlation * a * b + b * b))

    difference = (only_first - only_second) / rows
    error = math.sqrt(only_first + only_second - (only_first - only_second) ** 2 / rows) / rows
    return (
        difference - reach(first - low_1, high_2 - second),
        difference + reach(high_1 - first, second - low_2),
        error,
    )
