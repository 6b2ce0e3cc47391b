"""The metrics from their definitions: slow, and in exact arithmetic up to a last root or logarithm.

Functions take lists of Python values and a list of weights, and know nothing of undefined cases.
"""

import math
from collections import Counter
from fractions import Fraction
from itertools import permutations, product


def exact(values):
    return [Fraction(value) for value in values]


def mean(values, weights):
    weights = exact(weights)
    return sum(v * w for v, w in zip(exact(values), weights, strict=True)) / sum(weights)


def matrix(true, predicted, weights):
    cells = Counter()
    for pair, weight in zip(zip(true, predicted, strict=True), exact(weights), strict=True):
        cells[pair] += weight
    classes = sorted({*true, *predicted})
    return [[Fraction(cells[row, column]) for column in classes] for row in classes]


def margins(table):
    return [sum(row) for row in table], [sum(column) for column in zip(*table, strict=True)]


def per_class(table, formula):
    """`formula` of each class's hits, true total and predicted total."""
    sizes = enumerate(zip(*margins(table), strict=True))
    return [formula(table[at][at], true, predicted) for at, (true, predicted) in sizes]


def matthews(table):
    true, predicted = margins(table)
    size, hits = sum(true), sum(row[at] for at, row in enumerate(table))
    covariance = hits * size - sum(t * p for t, p in zip(true, predicted, strict=True))
    spreads = [size * size - sum(part * part for part in side) for side in (true, predicted)]
    return math.sqrt(covariance**2 / (spreads[0] * spreads[1])) * (1 if covariance > 0 else -1)


def kappa(table, power):
    true, predicted = margins(table)
    costs = {(i, j): abs(i - j) ** power for i, j in permutations(range(len(table)), 2)}
    seen = sum(cost * table[i][j] for (i, j), cost in costs.items())
    by_chance = sum(cost * true[i] * predicted[j] for (i, j), cost in costs.items()) / sum(true)
    return 1 - seen / by_chance


def pairwise_auc(true, scores, weights):
    rows = list(zip(true, scores, exact(weights), strict=True))
    pairs = list(product([row for row in rows if row[0]], [row for row in rows if not row[0]]))
    credits = [(p[1] > n[1]) + Fraction(p[1] == n[1], 2) for p, n in pairs]
    return mean(credits, [p[2] * n[2] for p, n in pairs])


def counts_at_thresholds(true, scores, weights):
    """Each distinct score, falling, with the false and true positives at or above it."""
    rows = [row for row in zip(true, scores, exact(weights), strict=True) if row[2]]
    return [
        (cut, *(sum(w for t, s, w in rows if s >= cut and t == side) for side in (0, 1)))
        for cut in sorted({score for _, score, _ in rows}, reverse=True)
    ]


def average_precision(true, scores, weights):
    counts = counts_at_thresholds(true, scores, weights)
    precision = {cut: Fraction(tp, tp + fp) for cut, fp, tp in counts}
    found = [(precision[s], w) for t, s, w in zip(true, scores, weights, strict=True) if t and w]
    return mean(*zip(*found, strict=True))


def partial_auc(true, scores, weights, limit):
    counts, limit = counts_at_thresholds(true, scores, weights), Fraction(limit)
    _, negatives, positives = counts[-1]
    area = x0 = y0 = 0
    for _, fp, tp in counts:
        x1, y1 = fp / negatives, tp / positives
        width = min(x1, limit) - x0
        if width > 0:
            area += width * (y0 + (y1 - y0) * width / (x1 - x0) / 2)
        x0, y0 = x1, y1
    chance = limit * limit / 2
    return (1 + (area - chance) / (limit - chance)) / 2


def one_against_one(true, scores):
    areas = []
    for first, second in permutations(set(true), 2):
        rows = [(t, s) for t, s in zip(true, scores, strict=True) if t in (first, second)]
        flags, own = [t == first for t, _ in rows], [s[first] for _, s in rows]
        areas.append(pairwise_auc(flags, own, [1] * len(rows)))
    return sum(areas) / len(areas)


# The value of one row: its class or its marks, and a score per column.


def surprise(true, row):
    return -math.log(row[true])


def squared_error(true, row):
    return sum((p - (column == true)) ** 2 for column, p in enumerate(exact(row)))


def hinge(true, row):
    rival = max(score for column, score in enumerate(row) if column != true)
    return max(0, 1 - Fraction(row[true]) + Fraction(rival))


def in_top_two(true, row):
    return true in sorted(range(len(row)), key=lambda column: (row[column], column))[-2:]


def _split(marks, row):
    return ([s for mark, s in zip(marks, row, strict=True) if mark == side] for side in (1, 0))


def coverage(marks, row):
    relevant, _ = _split(marks, row)
    return sum(score >= min(relevant) for score in row)


def ranking_loss(marks, row):
    pairs = list(product(*_split(marks, row)))
    return Fraction(sum(good <= bad for good, bad in pairs), len(pairs))


def ranking_precision(marks, row):
    return average_precision(marks, row, [1] * len(row))


def discounted_gain(gains, row):
    """Each document gets the mean discount of the places that its tie covers."""
    total = 0
    for gain, score in zip(gains, row, strict=True):
        places = range(sum(other > score for other in row), sum(other >= score for other in row))
        total += gain * math.fsum(1 / math.log2(place + 2) for place in places) / len(places)
    return total


def normalized_gain(gains, row):
    return discounted_gain(gains, row) / (discounted_gain(gains, gains) or 1)
