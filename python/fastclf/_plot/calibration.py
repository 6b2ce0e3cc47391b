"""The calibration display, also called a reliability diagram."""

from __future__ import annotations

from typing import Any, Self

from fastclf._calibration import calibration_curve
from fastclf._plot.canvas import CurveDisplay, restyled
from fastclf._plot.inputs import binary_pos_label, curve_name, score_rows

_DIAGONAL_LABEL = "Perfectly calibrated"


class CalibrationDisplay(CurveDisplay):
    """The share of positives in each bin of predicted probability, against the bin's mean.

    `from_predictions` and `from_estimator` compute the curve and draw it; the constructor only
    stores one.

    Parameters
    ----------
    prob_true, prob_pred : ndarray
        As `calibration_curve` returns them.
    y_prob : array-like
        The probabilities that were binned. They are kept for the caller and are not drawn.
    estimator_name, pos_label
        As in `DetCurveDisplay`.

    Attributes
    ----------
    line_ : Line2D
    ax_, figure_ : the Axes and Figure drawn on

    Examples
    --------
    >>> from fastclf import CalibrationDisplay
    >>> display = CalibrationDisplay.from_predictions([0, 1, 1, 1], [0.2, 0.4, 0.6, 0.9], n_bins=2)
    >>> display.prob_true.tolist()
    [0.5, 1.0]
    """

    def __init__(
        self,
        prob_true: Any,
        prob_pred: Any,
        y_prob: Any,
        *,
        estimator_name: str | None = None,
        pos_label: Any = None,
    ) -> None:
        self.prob_true, self.prob_pred, self.y_prob = prob_true, prob_pred, y_prob
        self.estimator_name, self.pos_label = estimator_name, pos_label

    def plot(
        self, *, ax: Any = None, name: str | None = None, ref_line: bool = True, **kwargs: Any
    ) -> Self:
        """Draw the stored curve.

        Parameters
        ----------
        ax, name, **kwargs
            As in `DetCurveDisplay.plot`.
        ref_line : bool
            Draw the diagonal of perfect calibration, unless the axes already have it.

        Returns
        -------
        This display.
        """
        label = self.estimator_name if name is None else name
        style = restyled({"label": label, "linestyle": "-", "marker": "s"}, kwargs)
        self._use_axes(ax)
        if ref_line and all(line.get_label() != _DIAGONAL_LABEL for line in self.ax_.lines):
            self.ax_.plot((0, 1), (0, 1), color="k", linestyle=":", label=_DIAGONAL_LABEL)
        (self.line_,) = self.ax_.plot(self.prob_pred, self.prob_true, **style)
        self._title_axes("Mean predicted probability", "Fraction of positives", noun="class")
        self._show_legend(self.ax_.lines)
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        n_bins: int = 5,
        strategy: str = "uniform",
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        ref_line: bool = True,
        **kwargs: Any,
    ) -> Self:
        """Draw the calibration of a fitted binary classifier's `predict_proba` on `X` and `y`.

        `pos_label` and `name` are as in `RocCurveDisplay.from_estimator`. The other options and
        the result are those of `from_predictions`.
        """
        y_prob, pos_label = score_rows(estimator, X, "predict_proba", pos_label)
        name = curve_name(name, estimator)
        kwargs.update(n_bins=n_bins, strategy=strategy, ref_line=ref_line)
        return cls.from_predictions(y, y_prob, pos_label=pos_label, name=name, ax=ax, **kwargs)

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_prob: Any,
        *,
        n_bins: int = 5,
        strategy: str = "uniform",
        pos_label: Any = None,
        name: str | None = None,
        ax: Any = None,
        ref_line: bool = True,
        **kwargs: Any,
    ) -> Self:
        """Draw the calibration curve of binary labels and their predicted probabilities.

        Parameters
        ----------
        y_true, y_prob, n_bins, strategy, pos_label
            As in `calibration_curve`.
        name : str, optional
            The name in the legend; by default "Classifier".
        ax, ref_line, **kwargs
            As in `plot`.

        Returns
        -------
        The display, with the curve in `prob_true` and `prob_pred`.
        """
        pos_label = binary_pos_label(y_true, pos_label)
        prob_true, prob_pred = calibration_curve(
            y_true, y_prob, pos_label=pos_label, n_bins=n_bins, strategy=strategy
        )
        name = curve_name(name)
        display = cls(prob_true, prob_pred, y_prob, estimator_name=name, pos_label=pos_label)
        return display.plot(ax=ax, ref_line=ref_line, **kwargs)
