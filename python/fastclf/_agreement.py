"""The arithmetic of MCC, kappa and likelihood ratios, in memory linear in the number of classes."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from fastclf._arithmetic import before_and_after, divide, near_one, sum_of_others, total, where
from fastclf._classes import label_list
from fastclf._errors import invalid_parameter
from fastclf._options import is_nan
from fastclf._tallies import Cells, Totals
from fastclf._types import Array, Data, Value


def correlation(totals: Totals) -> tuple[Value, Value]:
    """The covariance of truth and prediction, and the product of their standard deviations."""
    counts = totals.counts
    hits, misses, alarms = counts * near_one(total(counts[0] + counts[1]))
    sizes = np.array([hits + misses, hits + alarms])
    others = sum_of_others(sizes)
    spreads = total(sizes * others)
    covariance = total(hits * (others[0] - alarms) - misses * alarms)
    # With one class far heavier than the rest, the product of the spreads would vanish.
    scale = near_one(np.maximum(*spreads))[..., 0]
    return covariance * scale, np.sqrt((spreads[0] * scale) * (spreads[1] * scale))


def disagreement(
    totals: Totals, cells: Cells | None, weights: str | None, occurring: Array | None
) -> tuple[Value, Value]:
    """The disagreement seen and that expected by chance, on one scale.

    Weights grow with the distance between class positions. Each entry of a stack may count
    positions among its own `occurring` classes.
    """
    scale = near_one(total(totals.counts[0] + totals.counts[1]))
    hits, misses, alarms = totals.counts * scale
    true, predicted = hits + misses, hits + alarms
    size, by_chance = total(true), total(true * sum_of_others(predicted))
    if cells is None or weights is None:
        return total(misses) * size, by_chance
    places = np.arange(true.shape[-1]) if occurring is None else occurring.cumsum(-1)
    distances = np.abs(places[..., cells.true] - places[..., cells.predicted]).astype(float)
    if weights == "linear":
        # A pair's distance is the number of borders between classes that it straddles.
        (true_below, true_above), (below, above) = map(before_and_after, (true, predicted))
        expected = total((true_below * above + true_above * below) * np.diff(places))
    else:
        means = [np.asarray(divide(total(side * places), size, 0.0)) for side in (true, predicted)]
        spread = total(
            true * (places - means[0][..., None]) ** 2
            + predicted * (places - means[1][..., None]) ** 2
        )
        expected = size * (spread + size * (means[0] - means[1]) ** 2)
        distances *= distances
    return total(distances * (cells.counts * scale)) * size, where(by_chance == 0, 0.0, expected)


def two_by_two(cells: Cells, labels: Data) -> list[Value]:
    """tn, fp, fn and tp, where the second of two classes is the positive one."""
    listed = cells.classes if labels is None else label_list(labels)
    if len(cells.classes) > 2 or (labels is not None and len(listed) != 2):
        raise ValueError("class_likelihood_ratios takes two classes, the negative one first")
    if labels is not None or listed == [1]:
        cells = cells.restricted([0, 1] if labels is None else listed)
    places = 2 * cells.true + cells.predicted
    return [total(cells.counts[..., places == place]) for place in range(4)]


def likelihood_stand_ins(value: Any) -> dict[str, Any]:
    """`replace_undefined_by` as a value for each ratio."""
    if not isinstance(value, dict):
        if is_nan(value) or (isinstance(value, Real) and value == 1):
            return {"LR+": value, "LR-": value}
        raise invalid_parameter("replace_undefined_by", "nan, 1.0 or a dict", value)
    up: Any = value.get("LR+")
    down: Any = value.get("LR-")
    if (
        not (isinstance(up, Real) and isinstance(down, Real))
        or up < 1
        or down < 0
        or float(down) > 1
    ):
        raise ValueError(
            "replace_undefined_by needs 'LR+' of at least 1 and 'LR-' from 0 to 1, or nan for "
            f"either; got {value!r}"
        )
    return value
