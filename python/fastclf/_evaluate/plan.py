"""The options of an evaluation, and what they ask of the data."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from fastclf._accumulator import check_same_kind, checked_label
from fastclf._classes import (
    check_pos_label,
    describe,
    kernel_label,
    label_list,
    positive_label,
)
from fastclf._errors import invalid_parameter
from fastclf._evaluate.batches import Arguments
from fastclf._options import check_real
from fastclf._types import Data, Label

DEFAULT_THRESHOLD = 0.5


class Plan(NamedTuple):
    """The options of an evaluation, settled before any row is read."""

    pos_label: Label = None
    threshold: float | None = None
    #: The class of each column of scores, if there are several.
    columns: list[Label] | None = None
    level: float = 0.95
    #: Whether to keep points of the curves, which only a figure needs.
    curves: bool = True
    #: The scores in a row.
    width: int = 0

    @classmethod
    def of(
        cls, arguments: Arguments, pos_label: Label, threshold: Any, labels: Data, level: float
    ) -> Plan:
        if arguments.y_true is None:
            raise invalid_parameter("y_true", "the true labels or their column's name", None)
        if arguments.y_pred is None and arguments.y_score is None:
            raise ValueError("there is nothing to evaluate; pass y_pred, y_score or both")
        check_real("level", level, 0, 1, "()")
        if threshold is not None:
            check_real("threshold", threshold, -math.inf, math.inf)
            if arguments.y_pred is not None:
                raise ValueError("threshold turns scores into predictions; leave out y_pred")
        if labels is not None and arguments.y_score is None:
            raise ValueError(
                "labels names the class of each column of y_score; leave it out with y_pred alone"
            )
        columns = None if labels is None else list(map(kernel_label, label_list(labels)))
        if columns is not None and (None in columns or len(set(columns)) < len(columns)):
            raise invalid_parameter("labels", "distinct classes, one per column of scores", labels)
        return cls(checked_label("pos_label", pos_label), threshold, columns, level)

    @property
    def positive(self) -> Label:
        """Known before the classes are, so that no later batch can change it."""
        return 1 if self.pos_label is None else self.pos_label

    def check_width(self, width: int) -> None:
        if self.columns is not None and (width < 3 or len(self.columns) != width):
            raise ValueError(
                f"labels lists {len(self.columns)} classes, for {width} column(s) of scores; it "
                "names the class of each of three or more columns"
            )
        if width != self.width:
            raise ValueError(
                f"y_score has {width} value(s) at row 0; expected {self.width}. All rows must "
                "have as many, and on Dask a column of arrays needs labels"
            )
        if width > 1 and not (self.pos_label is None and self.threshold is None):
            raise ValueError("pos_label and threshold apply to a single column of scores")

    def check_binary(self, classes: list[Label]) -> None:
        if len(classes) > 2:
            raise ValueError(
                f"the labels have more than two classes, {describe(classes)}; pos_label and a "
                "single column of scores need two"
            )
        positive = positive_label(classes, self.pos_label)
        check_pos_label(classes, positive)
        check_same_kind(classes, [positive])
