"""The ROC curve display."""

from __future__ import annotations

from typing import Any, Self

from fastclf._curves import auc, roc_curve
from fastclf._plot.area import AreaDisplay, Line, Look, Names, Styles, chance_line, per_curve
from fastclf._plot.canvas import Style
from fastclf._plot.inputs import curve_name, score_rows


class RocCurveDisplay(AreaDisplay):
    """The true positive rate against the false positive rate, as the threshold falls.

    `from_predictions`, `from_estimator` and `from_cv_results` compute the curve and draw it.
    The constructor only stores a curve that is already known, for `plot` to draw.

    Parameters
    ----------
    fpr, tpr : ndarray, or list of ndarray for several curves
        The rates, as `roc_curve` returns them.
    roc_auc : float or list of float, optional
        The area to show in the legend.
    name : str or list of str, optional
        The name to show in the legend.
    pos_label : label, optional
        The positive class, to show in the axis titles.

    Attributes
    ----------
    line_ : Line2D, or list of Line2D for several curves
    chance_level_ : Line2D or None
    ax_, figure_ : the Axes and Figure drawn on

    Examples
    --------
    >>> from fastclf import RocCurveDisplay
    >>> display = RocCurveDisplay.from_predictions([0, 1, 0, 1], [0.2, 0.5, 0.6, 0.9])
    >>> display.line_.get_label()
    'Classifier (AUC = 0.75)'
    """

    _look = Look("False Positive Rate", "True Positive Rate", "AUC", "lower right", {})

    def __init__(
        self, *, fpr: Any, tpr: Any, roc_auc: Any = None, name: Names = None, pos_label: Any = None
    ) -> None:
        self.fpr, self.tpr, self.roc_auc = fpr, tpr, roc_auc
        self.name, self.pos_label = name, pos_label

    @staticmethod
    def _measure(y_true: Any, y_score: Any, **options: Any) -> dict[str, Any]:
        fpr, tpr, _ = roc_curve(y_true, y_score, **options)
        return {"fpr": fpr, "tpr": tpr, "roc_auc": auc(fpr, tpr)}

    def plot(
        self,
        ax: Any = None,
        *,
        name: Names = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the stored curves.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default, a new figure.
        name : str or list of str, optional
            Replaces the stored name. A name per curve needs a style per curve.
        curve_kwargs : dict or list of dict, optional
            Line properties. With a list, each curve has its own style and legend entry;
            otherwise one entry gives the mean and standard deviation of the areas.
        plot_chance_level : bool
            Also draw the curve of random scores.
        chance_level_kw : dict, optional
            Line properties of the chance level.
        despine : bool
            Leave out the top and right sides of the frame.

        Returns
        -------
        This display.
        """
        fpr, tpr, areas = per_curve(fpr=self.fpr, tpr=self.tpr, roc_auc=self.roc_auc)
        curves = list(map(Line, fpr, tpr, self._styles(areas, name, curve_kwargs)))
        diagonal = chance_line((0, 1), {"label": "Chance level (AUC = 0.5)"}, chance_level_kw)
        return self._draw(ax, curves, [diagonal] if plot_chance_level else [], despine)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        response_method: str = "auto",
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: Style | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the ROC curve of a fitted binary classifier on `X` and `y`.

        Parameters
        ----------
        response_method : {"auto", "predict_proba", "decision_function"}
            Where the scores come from; "auto" takes the first of the two that exists.
        pos_label : label, optional
            The positive class; by default `estimator.classes_[1]`.
        name : str, optional
            The name in the legend; by default that of the estimator's class.

        The other options and the result are those of `from_predictions`.
        """
        scored = score_rows(estimator, X, response_method, pos_label)
        return cls.from_predictions(
            y,
            scored.y_score,
            pos_label=scored.pos_label,
            name=curve_name(name, estimator),
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any = None,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        curve_kwargs: Style | None = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw the ROC curve of binary labels and their scores.

        Parameters
        ----------
        y_true, y_score, sample_weight, drop_intermediate, pos_label
            As in `roc_curve`, except that `y_true` may hold at most two classes.
        name : str, optional
            The name in the legend; by default "Classifier".
        ax, curve_kwargs, plot_chance_level, chance_level_kw, despine
            As in `plot`.

        Returns
        -------
        The display, with the curve in `fpr` and `tpr` and its area in `roc_auc`.
        """
        options = {"sample_weight": sample_weight, "drop_intermediate": drop_intermediate}
        return cls._of_scores(y_true, y_score, name, pos_label, **options).plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )
