"""The precision-recall curve display."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fastclf._curves import precision_recall_curve
from fastclf._errors import warn
from fastclf._options import DEPRECATED, renamed_argument
from fastclf._plot.area import (
    AreaDisplay,
    Line,
    Look,
    Names,
    Styles,
    chance_line,
    per_curve,
    summary,
)
from fastclf._plot.canvas import Style
from fastclf._plot.inputs import curve_name, score_rows
from fastclf._ranking import average_precision_score


class PrecisionRecallDisplay(AreaDisplay):
    """Precision against recall, drawn in steps so that the area is the average precision.

    `from_predictions`, `from_estimator` and `from_cv_results` compute the curve and draw it.
    The constructor only stores a curve that is already known, for `plot` to draw.

    Parameters
    ----------
    precision, recall : ndarray, or list of ndarray for several curves
        As `precision_recall_curve` returns them.
    average_precision : float or list of float, optional
        The area to show in the legend.
    name, pos_label
        As in `RocCurveDisplay`.
    prevalence_pos_label : float or list of float, optional
        The share of rows that are positive, which is the height of the chance level.
    estimator_name : str
        Deprecated: use `name`.

    Attributes
    ----------
    line_, chance_level_ : Line2D, or list of Line2D for several curves
        `chance_level_` is None unless it was asked for.
    ax_, figure_ : the Axes and Figure drawn on

    Examples
    --------
    >>> from fastclf import PrecisionRecallDisplay
    >>> display = PrecisionRecallDisplay.from_predictions([0, 1, 0, 1], [0.2, 0.5, 0.6, 0.9])
    >>> display.line_.get_label()
    'Classifier (AP = 0.83)'
    """

    _look = Look("Recall", "Precision", "AP", "lower left", {"drawstyle": "steps-post"})

    def __init__(
        self,
        precision: Any,
        recall: Any,
        *,
        average_precision: Any = None,
        name: Names = None,
        pos_label: Any = None,
        prevalence_pos_label: Any = None,
        estimator_name: str | None = DEPRECATED,
    ) -> None:
        self.precision, self.recall, self.average_precision = precision, recall, average_precision
        self.name = renamed_argument("name", name, "estimator_name", estimator_name)
        self.pos_label, self.prevalence_pos_label = pos_label, prevalence_pos_label

    @staticmethod
    def _measure(y_true: Any, y_score: Any, **options: Any) -> dict[str, Any]:
        pos_label, weights = options["pos_label"], options["sample_weight"]
        precision, recall, _ = precision_recall_curve(y_true, y_score, **options)
        area = average_precision_score(y_true, y_score, pos_label=pos_label, sample_weight=weights)
        # The lowest threshold accepts every row, so its precision is the share of positives.
        prevalence = precision[0]
        if weights is not None:
            # scikit-learn counts rows here, not weights. Equal scores leave nothing to sort.
            tied = np.zeros(len(y_true), bool)
            prevalence = precision_recall_curve(y_true, tied, pos_label=pos_label)[0][0]
        return {
            "precision": precision,
            "recall": recall,
            "average_precision": area,
            "prevalence_pos_label": prevalence,
        }

    def plot(
        self,
        ax: Any = None,
        *,
        name: Names = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Draw the stored curves.

        Parameters
        ----------
        ax, name, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in `RocCurveDisplay.plot`. The chance level needs `prevalence_pos_label`.
        **kwargs
            Deprecated: use `curve_kwargs`.

        Returns
        -------
        This display.
        """
        if kwargs:
            advice = f"pass {', '.join(kwargs)} inside curve_kwargs"
            if curve_kwargs:
                raise ValueError(f"line properties were given in two ways; {advice}")
            warn(f"**kwargs is deprecated and leaves scikit-learn in 1.11; {advice}", FutureWarning)
        precision, recall, areas, prevalences = per_curve(
            precision=self.precision,
            recall=self.recall,
            average_precision=self.average_precision,
            prevalence_pos_label=self.prevalence_pos_label,
        )
        styles = self._styles(areas, name, kwargs or curve_kwargs)
        chance = _chance_levels(prevalences, chance_level_kw) if plot_chance_level else []
        return self._draw(ax, list(map(Line, recall, precision, styles)), chance, despine)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = False,
        response_method: str = "auto",
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: Style | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Draw the precision-recall curve of a fitted binary classifier on `X` and `y`.

        `response_method`, `pos_label` and `name` are as in `RocCurveDisplay.from_estimator`.
        The other options and the result are those of `from_predictions`.
        """
        y_score, pos_label = score_rows(estimator, X, response_method, pos_label)
        kwargs.update(sample_weight=sample_weight, drop_intermediate=drop_intermediate)
        kwargs.update(name=curve_name(name, estimator), curve_kwargs=curve_kwargs, despine=despine)
        kwargs.update(plot_chance_level=plot_chance_level, chance_level_kw=chance_level_kw)
        return cls.from_predictions(y, y_score, pos_label=pos_label, ax=ax, **kwargs)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any = None,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = False,
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: Style | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
        y_pred: Any = DEPRECATED,
        **kwargs: Any,
    ) -> Self:
        """Draw the precision-recall curve of binary labels and their scores.

        Parameters
        ----------
        y_true, y_score, sample_weight, drop_intermediate, pos_label
            As in `precision_recall_curve`, except that `y_true` may hold at most two classes.
        name : str, optional
            The name in the legend; by default "Classifier".
        ax, curve_kwargs, plot_chance_level, chance_level_kw, despine, **kwargs
            As in `plot`. The chance level is the share of positive rows, whatever the weights.
        y_pred : array-like
            Deprecated: use `y_score`.

        Returns
        -------
        The display, with the curve in `precision` and `recall` and its area in
        `average_precision`.
        """
        y_score = renamed_argument("y_score", y_score, "y_pred", y_pred)
        options = {"sample_weight": sample_weight, "drop_intermediate": drop_intermediate}
        display = cls._of_scores(y_true, y_score, name, pos_label, **options)
        kwargs.update(plot_chance_level=plot_chance_level, chance_level_kw=chance_level_kw)
        return display.plot(ax, curve_kwargs=curve_kwargs, despine=despine, **kwargs)


def _chance_levels(prevalences: list[Any], overrides: Style | None) -> list[Line]:
    """A level line per curve, under one legend entry."""
    if prevalences[0] is None:
        raise ValueError(
            "the chance level is the share of positives: give it to the constructor as "
            "prevalence_pos_label, or build the display with from_predictions"
        )
    faded = {"alpha": 0.3} if len(prevalences) > 1 else {}
    labels = [f"Chance level (AP = {summary(prevalences)})"] + [None] * (len(prevalences) - 1)
    return [
        chance_line((height, height), {**faded, "label": label}, overrides)
        for height, label in zip(prevalences, labels, strict=True)
    ]
