"""The detection error tradeoff (DET) display."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fastclf._curves import det_curve
from fastclf._options import DEPRECATED, renamed_argument
from fastclf._plot.canvas import CurveDisplay
from fastclf._plot.inputs import (
    binary_pos_label,
    curve_name,
    score_rows,
)
from fastclf._plot.normal import normal_quantile

_TICK_PERCENTS = (0.1, 1, 5, 20, 50, 80, 95, 99, 99.9)
_LIMITS = (-3, 3)  # in standard deviations


class DetCurveDisplay(CurveDisplay):
    """The false negative rate against the false positive rate, on normal quantile axes.

    On these axes, normally distributed scores give a straight line. `from_predictions` and
    `from_estimator` compute the curve and draw it; the constructor only stores one.

    Parameters
    ----------
    fpr, fnr : ndarray
        The rates, as `det_curve` returns them.
    estimator_name : str, optional
        The name to show in the legend.
    pos_label : label, optional
        The positive class, to show in the axis titles.

    Attributes
    ----------
    line_ : Line2D
    ax_, figure_ : the Axes and Figure drawn on

    Examples
    --------
    >>> from fastclf import DetCurveDisplay
    >>> display = DetCurveDisplay.from_predictions([0, 1, 0, 1], [0.2, 0.5, 0.6, 0.9])
    >>> display.fnr.round(2).tolist()
    [0.0, 0.5, 0.5]
    """

    def __init__(
        self, *, fpr: Any, fnr: Any, estimator_name: str | None = None, pos_label: Any = None
    ) -> None:
        self.fpr, self.fnr = fpr, fnr
        self.estimator_name, self.pos_label = estimator_name, pos_label

    def plot(self, ax: Any = None, *, name: str | None = None, **kwargs: Any) -> Self:
        """Draw the stored curve.

        Rates of 0 and 1 lie at infinity on these axes, so `fpr` and `fnr` are first moved one
        machine epsilon inside that range.

        Parameters
        ----------
        ax : Axes, optional
            Where to draw; by default, a new figure.
        name : str, optional
            Replaces `estimator_name` in the legend.
        **kwargs
            Line properties.

        Returns
        -------
        This display.
        """
        self.fpr, self.fnr = _inside_unit_interval(self.fpr), _inside_unit_interval(self.fnr)
        style = {"label": self.estimator_name if name is None else name, **kwargs}
        self._use_axes(ax)
        (self.line_,) = self.ax_.plot(normal_quantile(self.fpr), normal_quantile(self.fnr), **style)
        ticks = normal_quantile(np.divide(_TICK_PERCENTS, 100))
        for axis in (self.ax_.xaxis, self.ax_.yaxis):
            axis.set_ticks(ticks, [f"{percent}%" for percent in _TICK_PERCENTS])
        self.ax_.set(xlim=_LIMITS, ylim=_LIMITS)
        self._title_axes("False Positive Rate", "False Negative Rate")
        self._show_legend([self.line_])
        return self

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
        **kwargs: Any,
    ) -> Self:
        """Draw the DET curve of a fitted binary classifier on `X` and `y`.

        `response_method`, `pos_label` and `name` are as in `RocCurveDisplay.from_estimator`.
        The other options and the result are those of `from_predictions`.
        """
        y_score, pos_label = score_rows(estimator, X, response_method, pos_label)
        name = curve_name(name, estimator)
        kwargs.update(sample_weight=sample_weight, drop_intermediate=drop_intermediate)
        return cls.from_predictions(y, y_score, pos_label=pos_label, name=name, ax=ax, **kwargs)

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
        y_pred: Any = DEPRECATED,
        **kwargs: Any,
    ) -> Self:
        """Draw the DET curve of binary labels and their scores.

        Parameters
        ----------
        y_true, y_score, sample_weight, drop_intermediate, pos_label
            As in `det_curve`.
        name : str, optional
            The name in the legend; by default "Classifier".
        ax, **kwargs
            As in `plot`.
        y_pred : array-like
            Deprecated: use `y_score`.

        Returns
        -------
        The display, with the curve in `fpr` and `fnr`.
        """
        y_score = renamed_argument("y_score", y_score, "y_pred", y_pred)
        pos_label = binary_pos_label(y_true, pos_label)
        fpr, fnr, _ = det_curve(y_true, y_score, pos_label, sample_weight, drop_intermediate)
        display = cls(fpr=fpr, fnr=fnr, estimator_name=curve_name(name), pos_label=pos_label)
        return display.plot(ax, **kwargs)


def _inside_unit_interval(rates: Any) -> np.ndarray:
    rates = np.asarray(rates)
    margin = np.finfo(rates.dtype if rates.dtype.kind == "f" else float).eps
    return np.asarray(rates.clip(margin, 1 - margin))
