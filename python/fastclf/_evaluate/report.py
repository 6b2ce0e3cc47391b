"""`Report`: the result of `evaluate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from fastclf._types import Array, Label

if TYPE_CHECKING:
    from fastclf._intervals import Interval
    from fastclf._label_counts import LabelCounts


#: Beyond this, a dense matrix is left to `Report.counts`.
_MOST_EXPORTED_MATRIX_CLASSES = 1000


class Table(NamedTuple):
    """Metrics for each class or group."""

    names: list[Label]
    #: "support" and metric names, each with a value per name.
    columns: dict[str, Array]

    def to_dict(self) -> dict[Label, dict[str, float]]:
        rows = zip(*(values.tolist() for values in self.columns.values()), strict=True)
        return {
            name: dict(zip(self.columns, row, strict=True))
            for name, row in zip(self.names, rows, strict=True)
        }


class Curves(NamedTuple):
    """Exact points of one class's curves, by falling threshold, and the areas over all points."""

    label: Label
    false_positives: Array
    true_positives: Array
    roc_auc: float
    average_precision: float


class Report:
    """The result of `evaluate`. It prints as a table, and shows as HTML in a notebook.

    Attributes
    ----------
    metrics
        A number for each metric, by the name of its function. With more than two classes,
        precision, recall, F1 and the two areas are macro averages.
    intervals
        An `Interval` for the metrics that have one.
    counts
        The `LabelCounts`, for any other count metric. None if there are no predictions.
    rows, weight, classes, pos_label, threshold
        What was evaluated; None where one does not apply.

    Examples
    --------
    >>> from fastclf import evaluate
    >>> report = evaluate(["cat", "dog", "dog", "emu"], ["cat", "dog", "cat", "emu"])
    >>> report.metrics["accuracy_score"], report.to_dict()["per_class"]["dog"]["recall_score"]
    (0.75, 0.5)
    """

    # Pickles then name the public path, which outlives any change of layout.
    __module__ = "fastclf"

    def __init__(
        self,
        *,
        rows: int,
        weight: float | None,
        classes: list[Label],
        pos_label: Label,
        threshold: float | None,
        metrics: dict[str, float],
        intervals: dict[str, Interval],
        counts: LabelCounts | None,
        per_class: Table | None,
        groups: Table | None,
        curves: list[Curves],
        calibration: tuple[Array, Array] | None,
    ) -> None:
        self.rows, self.weight, self.classes = rows, weight, classes
        self.pos_label, self.threshold = pos_label, threshold
        self.metrics, self.intervals, self.counts = metrics, intervals, counts
        self._per_class, self._groups = per_class, groups
        self._curves, self._calibration = curves, calibration

    def _matrix(self, most_classes: int) -> list[list[float]] | None:
        """The confusion matrix over all of `classes`, if there is one of a useful size."""
        if self.counts is None or not 1 < len(self.classes) <= most_classes:
            return None
        matrix: list[list[float]] = self.counts.confusion_matrix(labels=self.classes).tolist()
        return matrix

    def to_dict(self) -> dict[str, Any]:
        """The metrics by function name, then whichever details apply, all as plain values."""
        details = {
            "rows": self.rows,
            "weight": self.weight,
            "classes": list(self.classes),
            "pos_label": self.pos_label,
            "threshold": self.threshold,
            "intervals": {name: interval._asdict() for name, interval in self.intervals.items()},
            "confusion_matrix": self._matrix(_MOST_EXPORTED_MATRIX_CLASSES),
            "per_class": self._per_class and self._per_class.to_dict(),
            "groups": self._groups and self._groups.to_dict(),
        }
        return self.metrics | {name: value for name, value in details.items() if value is not None}

    def plot(self, figure: Any = None) -> Any:
        """Draw the confusion matrix, ROC, precision-recall and calibration, as far as they apply.

        Returns the matplotlib figure: `figure`, or else a new one.
        """
        from fastclf._evaluate.figure import draw

        return draw(self, figure)

    def __repr__(self) -> str:
        from fastclf._evaluate.layout import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from fastclf._evaluate.layout import as_html

        return as_html(self)
