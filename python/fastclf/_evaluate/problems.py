"""A batch as checked binary problems, one for each column of scores."""

from __future__ import annotations

import numpy as np

from fastclf import _core
from fastclf._containers import as_array
from fastclf._evaluate.batches import Arguments
from fastclf._rows import Rows
from fastclf._types import Array, Column, Label, Truth


def checked_weights(batch: Arguments) -> Array | None:
    if batch.sample_weight is None:
        return None
    weights = as_array(batch.sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.min() < 0:
        row = (weights < 0).argmax()
        raise ValueError(
            f"sample_weight has the value {weights[row]} at row {row}; weights cannot be negative"
        )
    return weights


def scored_rows(truth: Truth, scores: Array, weights: Array | None) -> list[Rows]:
    """A binary problem for each column of scores, with every row checked."""
    if scores.ndim == 1:
        return [Rows(_core.checked_rows(truth, scores, weights), scores, weights)]
    problems = []
    for at, column in enumerate(scores.T):
        try:
            flags = _core.checked_rows((truth[0], truth[1], at, False), column, weights)
        except ValueError as error:
            error.args = (str(error).replace("y_score ", f"y_score[{at}] ", 1),)
            raise
        problems.append(Rows(flags, column, weights))
    return problems


def column_truth(true: Column, columns: list[Label]) -> Truth:
    """The labels as the position of their class's column."""
    return _core.encode(true, "y_true", columns), list(range(len(columns))), len(columns) - 1, False
