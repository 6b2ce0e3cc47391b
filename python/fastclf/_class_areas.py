"""The areas of multiclass scores that were ranked as one binary problem per class."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from fastclf._ranking import average_columns
from fastclf._stacks import Areas
from fastclf._types import Value


def average_areas(
    areas: Sequence[Areas], formula: Callable[[Areas], Value], average: str | None
) -> Value:
    sizes = np.array([one.positives for one in areas], float)
    return average_columns(np.array(list(map(formula, areas))), sizes, average)
