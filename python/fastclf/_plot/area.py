"""What ROC and precision-recall displays share: curves in the unit square, each with an area."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from fastclf._plot.canvas import CurveDisplay, Style, restyled
from fastclf._plot.inputs import binary_pos_label, curve_name, held_out_folds, score_rows

Names: TypeAlias = str | list[str] | None
Styles: TypeAlias = Style | list[Style] | None

_FOLD_STYLE = {"color": "blue", "linestyle": "--", "alpha": 0.5}
_CHANCE_STYLE = {"color": "k", "linestyle": "--"}
# Slightly more than [0, 1], so that the frame does not hide a curve that runs along an edge.
_LIMITS = (-0.01, 1.01)


class Look(NamedTuple):
    """The wording and defaults of one kind of curve."""

    x_title: str
    y_title: str
    area_name: str
    legend_corner: str
    line_style: Style


class Line(NamedTuple):
    """Points to join, and the matplotlib properties to join them with."""

    x: Any
    y: Any
    style: Style


def per_curve(**attributes: Any) -> list[list[Any]]:
    """Each attribute as a list with an item per curve; one that is `None` gives `None`s."""
    given = {
        name: value if isinstance(value, list) else [value]
        for name, value in attributes.items()
        if value is not None
    }
    lengths = {name: len(values) for name, values in given.items()}
    if len(set(lengths.values())) != 1:
        raise ValueError(f"a list holds one item per curve, but the lengths differ: {lengths}")
    return [given.get(name, [None] * max(lengths.values())) for name in attributes]


def summary(areas: Sequence[float]) -> str:
    """One area, or the mean and standard deviation of several, as the legend shows it."""
    mean = f"{np.mean(areas):.2f}"
    return mean if len(areas) == 1 else f"{mean} +/- {np.std(areas):.2f}"


def chance_line(y_ends: tuple[float, float], defaults: Style, overrides: Style | None) -> Line:
    """The straight line that random scores would give."""
    return Line((0, 1), y_ends, restyled({**_CHANCE_STYLE, **defaults}, overrides))


class AreaDisplay(CurveDisplay, ABC):
    """One curve, or one per cross-validation fold, with its area in the legend."""

    _look: ClassVar[Look]
    name: Names
    chance_level_: Any

    @staticmethod
    @abstractmethod
    def _measure(y_true: Any, y_score: Any, **options: Any) -> dict[str, Any]:
        """The constructor arguments that describe one curve."""

    @abstractmethod
    def plot(self, ax: Any = None, *args: Any, **kwargs: Any) -> Self:
        """Draw the stored curves."""

    @classmethod
    def _of_scores(
        cls, y_true: Any, y_score: Any, name: Names, pos_label: Any, **options: Any
    ) -> Self:
        pos_label = binary_pos_label(y_true, pos_label)
        curve = cls._measure(y_true, y_score, pos_label=pos_label, **options)
        return cls(**curve | {"name": curve_name(name), "pos_label": pos_label})

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Mapping[str, Any],
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        response_method: str = "auto",
        pos_label: Any = None,
        ax: Any = None,
        name: Names = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw a curve for the held-out rows of each cross-validation fold.

        Parameters
        ----------
        cv_results : dict
            The result of `cross_validate(..., return_estimator=True, return_indices=True)`.
        X, y, sample_weight : array-like
            All the rows that were cross-validated, in the same order.
        drop_intermediate, response_method, pos_label
            As in `from_estimator`.
        ax, name, curve_kwargs, plot_chance_level, chance_level_kwargs, despine
            As in `plot`, where `chance_level_kwargs` is spelled `chance_level_kw`.

        Returns
        -------
        The display. Its curve attributes and `line_` are lists with an item per fold.
        """
        curves = []
        for fold in held_out_folds(cv_results, X, y, sample_weight):
            y_score, positive = score_rows(fold.estimator, fold.X, response_method, pos_label)
            options = {"sample_weight": fold.sample_weight, "drop_intermediate": drop_intermediate}
            curves.append(cls._measure(fold.y, y_score, pos_label=positive, **options))
        columns: dict[str, Any] = {key: [curve[key] for curve in curves] for key in curves[0]}
        return cls(**columns | {"name": name, "pos_label": positive}).plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kwargs,
            despine=despine,
        )

    def _styles(self, areas: list[Any], name: Names, overrides: Styles) -> list[Style]:
        """A style per curve. Curves that look alike share one legend entry."""
        n_curves = len(areas)
        name = self.name if name is None else name
        names: list[Any] = name if isinstance(name, list) else [name]
        if isinstance(overrides, list):
            names = names * n_curves if len(names) == 1 else names
            per_curve(curves=areas, name=names, curve_kwargs=overrides)
            labels = [self._label(each, [area]) for each, area in zip(names, areas, strict=True)]
        elif len(names) == 1:
            labels = [self._label(names[0], areas)] + [None] * (n_curves - 1)
            overrides = [overrides or {}] * n_curves
        else:
            raise ValueError(
                "curves that look alike cannot be told apart by name: "
                "pass one name, or a list of curve_kwargs with a style per curve"
            )
        defaults = {**self._look.line_style, **(_FOLD_STYLE if n_curves > 1 else {})}
        return [
            restyled({**defaults, "label": label}, style)
            for label, style in zip(labels, overrides, strict=True)
        ]

    def _label(self, name: str | None, areas: list[Any]) -> str | None:
        if areas[0] is None:
            return name
        score = f"{self._look.area_name} = {summary(areas)}"
        return score if name is None else f"{name} ({score})"

    def _draw(self, ax: Any, curves: list[Line], chance: list[Line], despine: bool) -> Self:
        self._use_axes(ax)
        lines = [self.ax_.plot(x, y, **style)[0] for x, y, style in curves + chance]
        self.line_ = _unwrapped(lines[: len(curves)])
        self.chance_level_ = _unwrapped(lines[len(curves) :]) if chance else None
        self._title_axes(self._look.x_title, self._look.y_title)
        self.ax_.set(xlim=_LIMITS, ylim=_LIMITS, aspect="equal")
        if despine:
            self.ax_.spines[["top", "right"]].set_visible(False)
            self.ax_.spines[["bottom", "left"]].set_bounds(0, 1)
        self._show_legend(lines, self._look.legend_corner)
        return self


def _unwrapped(lines: list[Any]) -> Any:
    return lines[0] if len(lines) == 1 else lines
