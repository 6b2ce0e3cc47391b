"""The losses of multiclass probabilities that are kept as one binary problem per class."""

from __future__ import annotations

import numpy as np

from fastclf import _core
from fastclf._arithmetic import sum_of_others
from fastclf._binary import BinaryScores
from fastclf._containers import as_array
from fastclf._inputs import check_total_weight
from fastclf._losses import ScoredRows, explained_brier, explained_log_loss, scaled_brier
from fastclf._means import RowValues
from fastclf._types import Array, Value


class ClassLosses:
    """Log loss and Brier loss are sums over the columns, so they need no whole rows."""

    def __init__(self, columns: list[BinaryScores]) -> None:
        self.columns = [ScoredRows(c.truth, c.scores, "y_score", c.weights) for c in columns]

    def _class_sizes(self) -> tuple[Array, Array]:
        inside = np.array([_own_weights(rows).sum() for rows in self.columns], float)
        return inside, sum_of_others(inside)

    def log_loss(self) -> RowValues:
        sums = []
        for rows in self.columns:
            weights = _own_weights(rows)
            if weights.any():
                sums.append(rows._replace(weights=weights).log_loss())
        if not sums:
            check_total_weight(self.columns[0].weights, 0)
        return RowValues(*np.sum(sums, 0))

    def brier_score(self, scale_by_half: bool | str) -> Value:
        # A binary problem counts its column twice: once for each class.
        loss = sum(rows.values("brier").mean() for rows in self.columns) / 2
        return scaled_brier(loss, len(self.columns), scale_by_half)

    def d2_log_loss(self) -> Value:
        return explained_log_loss(self.log_loss().total, *self._class_sizes())

    def d2_brier(self) -> Value:
        inside, outside = self._class_sizes()
        return explained_brier(self.brier_score(False) * inside.sum(), inside, outside)


def _own_weights(rows: ScoredRows) -> Array:
    """The weight of each row of the column's class, and 0 for the others."""
    flags = _core.checked_rows(rows.truth, rows.scores, rows.weights)
    return flags if rows.weights is None else flags * as_array(rows.weights, "sample_weight")
