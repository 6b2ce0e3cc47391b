"""Errors about a batch, reworded to name the column, the file and the row within the data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from fastclf._evaluate.batches import Arguments

_ARGUMENT = re.compile(r"(y_true|y_pred|y_score(\[\d+\])?|sample_weight|groups)(?= )")
_ROW = re.compile(r"(?<= row )\d+(?=;| does not)")


def relocate(
    error: Exception, names: Arguments | None, first_row: int, origin: tuple[str, int] | None = None
) -> None:
    """Changes `error` in place. Its batch starts at `first_row`; `origin` is as in `Piece`."""

    def title(match: re.Match[str]) -> str:
        name = {} if names is None else names.columns()
        return f"column {name[match[0]]!r}" if match[0] in name else match[0]

    def row(match: re.Match[str]) -> str:
        place = str(first_row + int(match[0]))
        if origin is None:
            return place
        path, start = origin
        return place + (
            " of " + path if start == first_row else f" (row {start + int(match[0])} of {path})"
        )

    message = _ROW.sub(row, str(error), count=1)
    error.args = (_ARGUMENT.sub(title, message, count=1) if _ARGUMENT.match(message) else message,)


@contextmanager
def located(
    names: Arguments | None, first_row: int = 0, origin: tuple[str, int] | None = None
) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        relocate(error, names, first_row, origin)
        raise
