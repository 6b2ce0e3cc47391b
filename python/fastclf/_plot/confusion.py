"""The confusion matrix display."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from fastclf._classes import distinct_labels
from fastclf._labelled import confusion_matrix
from fastclf._plot.canvas import Display, Style, restyled
from fastclf._plot.inputs import check_classifier


class ConfusionMatrixDisplay(Display):
    """A confusion matrix as a heat map, with true classes in rows and predictions in columns.

    `from_predictions` and `from_estimator` count the matrix and draw it; the constructor only
    stores one.

    Parameters
    ----------
    confusion_matrix : ndarray of shape (n_classes, n_classes)
        As the function of that name returns it.
    display_labels : array-like, optional
        A tick label per class; by default 0, 1, 2 and so on.

    Attributes
    ----------
    im_ : AxesImage
    text_ : ndarray with a Text per cell, or None if values were left out
    ax_, figure_ : the Axes and Figure drawn on

    Examples
    --------
    >>> from fastclf import ConfusionMatrixDisplay
    >>> display = ConfusionMatrixDisplay.from_predictions(["a", "a", "b"], ["a", "b", "b"])
    >>> display.confusion_matrix.tolist()
    [[1, 1], [0, 1]]
    """

    im_: Any
    text_: np.ndarray | None

    def __init__(self, confusion_matrix: Any, *, display_labels: Any = None) -> None:
        self.confusion_matrix, self.display_labels = confusion_matrix, display_labels

    def plot(
        self,
        *,
        include_values: bool = True,
        cmap: Any = "viridis",
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Style | None = None,
        text_kw: Style | None = None,
    ) -> Self:
        """Draw the stored matrix.

        Parameters
        ----------
        include_values : bool
            Write each cell's value in it.
        cmap : str or Colormap
            The colours of the cells.
        xticks_rotation : "horizontal", "vertical" or degrees
            The angle of the predicted labels.
        values_format : str, optional
            A format specification for the values; by default ".2g", or "d" where that is shorter.
        ax : Axes, optional
            Where to draw; by default, a new figure.
        colorbar : bool
            Add a colour scale.
        im_kw, text_kw : dict, optional
            Further arguments for `Axes.imshow` and `Axes.text`.

        Returns
        -------
        This display.
        """
        matrix = np.asarray(self.confusion_matrix)
        self._use_axes(ax)
        image_style = {"cmap": cmap, "interpolation": "nearest", **(im_kw or {})}
        self.im_ = self.ax_.imshow(matrix, **image_style)
        self.text_ = self._write_values(matrix, values_format, text_kw) if include_values else None
        if colorbar:
            self.figure_.colorbar(self.im_, ax=self.ax_)

        ticks = np.arange(len(matrix))
        names = ticks if self.display_labels is None else self.display_labels
        self.ax_.set_xticks(ticks, names, rotation=xticks_rotation)
        self.ax_.set_yticks(ticks, names)
        self.ax_.set(xlabel="Predicted label", ylabel="True label", ylim=(len(matrix) - 0.5, -0.5))
        return self

    def _write_values(
        self, matrix: np.ndarray, values_format: str | None, overrides: Style | None
    ) -> np.ndarray:
        # Text takes the colour from the far end of the scale, so that it shows against its cell.
        on_high, on_low = (
            restyled(
                {"color": self.im_.cmap(end), "ha": "center", "va": "center"}, overrides, "Text"
            )
            for end in (0.0, 1.0)
        )
        middle = matrix.min() / 2 + matrix.max() / 2
        texts = np.empty(matrix.shape, object)
        for (row, column), value in np.ndenumerate(matrix):
            text = _brief(value) if values_format is None else format(value, values_format)
            style = on_low if value < middle else on_high
            texts[row, column] = self.ax_.text(column, row, text, **style)
        return texts

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: str | None = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Style | None = None,
        text_kw: Style | None = None,
    ) -> Self:
        """Draw the confusion matrix of `y` and a fitted classifier's `predict(X)`.

        The options and the result are those of `from_predictions`.
        """
        check_classifier(estimator)
        return cls.from_predictions(
            y,
            estimator.predict(X),
            labels=labels,
            sample_weight=sample_weight,
            normalize=normalize,
            display_labels=display_labels,
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: str | None = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Style | None = None,
        text_kw: Style | None = None,
    ) -> Self:
        """Draw the confusion matrix of true and predicted labels.

        Parameters
        ----------
        y_true, y_pred, labels, sample_weight, normalize
            As in `confusion_matrix`.
        display_labels : array-like, optional
            A tick label per class; by default the classes themselves.
        include_values, xticks_rotation, values_format, cmap, ax, colorbar, im_kw, text_kw
            As in `plot`.

        Returns
        -------
        The display, with the matrix in `confusion_matrix`.
        """
        matrix = confusion_matrix(
            y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize
        )
        if display_labels is None:
            display_labels = _classes_of_either(y_true, y_pred) if labels is None else labels
        return cls(matrix, display_labels=display_labels).plot(
            ax=ax,
            cmap=cmap,
            colorbar=colorbar,
            im_kw=im_kw,
            include_values=include_values,
            values_format=values_format,
            text_kw=text_kw,
            xticks_rotation=xticks_rotation,
        )


def _classes_of_either(y_true: Any, y_pred: Any) -> np.ndarray:
    true, predicted = distinct_labels(y_true, "y_true"), distinct_labels(y_pred, "y_pred")
    if {true.dtype.kind, predicted.dtype.kind} == {"i", "u"}:
        # NumPy would join int64 and uint64 as floats, which merges large labels.
        true = true.astype(object)
    return np.union1d(true, predicted)


def _brief(value: np.generic) -> str:
    rounded = format(value, ".2g")
    return min(rounded, str(value), key=len) if isinstance(value, np.integer) else rounded
