"""What every display needs from matplotlib: axes to draw on, and styles to draw with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from fastclf._errors import require

Style: TypeAlias = Mapping[str, Any]


def restyled(defaults: Style, overrides: Style | None, artist: str = "Line2D") -> dict[str, Any]:
    """Merge two styles, so that an alias such as `c` or `lw` overrides the full name too."""
    normalize = require("matplotlib.cbook", "plot").normalize_kwargs
    artist_class = getattr(require("matplotlib.pyplot", "plot"), artist)
    return {**normalize(defaults, artist_class), **normalize(overrides, artist_class)}


class Display:
    """A result that can be drawn, and that keeps the artists of its latest drawing."""

    ax_: Any
    figure_: Any

    def _use_axes(self, ax: Any) -> None:
        self.ax_ = require("matplotlib.pyplot", "plot").subplots()[1] if ax is None else ax
        self.figure_ = self.ax_.figure


class CurveDisplay(Display):
    """A display of how a binary classifier treats its positive class."""

    line_: Any
    pos_label: Any

    def _title_axes(self, x_title: str, y_title: str, noun: str = "label") -> None:
        suffix = "" if self.pos_label is None else f" (Positive {noun}: {self.pos_label})"
        self.ax_.set(xlabel=x_title + suffix, ylabel=y_title + suffix)

    def _show_legend(self, lines: list[Any], corner: str = "lower right") -> None:
        # matplotlib gives an unnamed line a label with a leading underscore.
        if any(not line.get_label().startswith("_") for line in lines):
            self.ax_.legend(loc=corner)
