"""Parquet, CSV, TSV and JSON Lines files as batches."""

from __future__ import annotations

import glob
import json
import os
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Any

from fastclf import _core
from fastclf._evaluate import spelling
from fastclf._evaluate.batches import Arguments, Piece, joined_pieces
from fastclf._evaluate.file_columns import Field, Layout
from fastclf._evaluate.file_formats import (
    allow_threads,
    check_complete,
    connect,
    file_format,
    open_file,
    reading,
)
from fastclf._evaluate.summary import Summary


class Files:
    """Each file is read on its own, so that none is cast to the types of another.

    Text files have no types. Their labels are text in all files and both columns, or in none.
    """

    def __init__(self, patterns: Any, names: Arguments) -> None:
        listed = patterns if isinstance(patterns, (list, tuple)) else [patterns]
        paths = (path for pattern in listed for path in _matches(os.fspath(pattern)))
        # Patterns may overlap, or reach one file by two names.
        self._paths = list({os.path.realpath(path): path for path in paths}.values())
        self._names = names
        self._have_types = [file_format(path)[0] == "parquet" for path in self._paths]

    @cached_property
    def _connection(self) -> Any:
        # One for all steps, since opening another takes as long as reading a small file.
        return connect()

    def close(self) -> None:
        if "_connection" in vars(self):
            self._connection.close()

    @cached_property
    def _layouts(self) -> list[Layout]:
        layouts = []
        for path in self._paths:
            with reading(path):
                layouts.append(Layout.of(self._connection, path, self._names))
        return layouts

    def _label_fields(self) -> list[tuple[Layout, Field]]:
        return [(own, f) for own in self._layouts for f in own.fields if f.holds_classes]

    @cached_property
    def holds_text_labels(self) -> bool:
        columns = [(layout, field) for layout, field in self._label_fields() if field.is_text]
        seen = self._sample(columns)
        if not spelling.has_words(seen):
            # Now, since a column that is text only for its gaps would fail in more puzzling ways.
            self._check_cells(seen, columns)
        elif not spelling.has_numbers(seen):
            self._check_numbers_occur(columns)
        return bool(seen)

    def _sample(self, columns: list[tuple[Layout, Field]]) -> set[str]:
        seen: set[str] = set()
        for layout, field in columns:
            with reading(layout.path):
                seen |= layout.sample(self._connection, field)
            if spelling.has_words(seen):
                break
        return seen

    def _check_numbers_occur(self, text_columns: list[tuple[Layout, Field]]) -> None:
        """Of the labels 1, 2 and "other", a column may hold only numbers. Names match no ids."""
        columns = [(layout, field) for layout, field in self._label_fields() if not field.is_text]
        numbers = self._sample(columns)
        if not numbers:
            return
        for layout, field in text_columns:
            with reading(layout.path):
                if layout.find(self._connection, field, {*numbers, *map(json.dumps, numbers)}):
                    return
        first, second = (f"{f.name!r} of {own.path}" for own, f in (text_columns[0], columns[0]))
        raise ValueError(
            f"text labels and numbers cannot be mixed: column {first} holds text, but none of "
            f"the values of column {second}, such as {min(numbers):.40}"
        )

    def pieces(self, rows: float, limit: float) -> Iterator[Piece]:
        text_labels = not all(self._have_types) and self.holds_text_labels
        allow_threads(self._connection, limit)
        for layout in self._layouts:
            with reading(layout.path):
                check_complete(layout.path)
                relation = layout.relation(self._connection, text_labels=text_labels)
                places = {field.name: place for place, field in enumerate(layout.fields)}
                first_row = 0
                for piece in joined_pieces(_core.ArrowBatches(relation), places, rows):
                    yield piece._replace(origin=(layout.path, first_row))
                    first_row += piece.rows

    def rows(self) -> int | None:
        """The number of rows, if it is known without reading them."""
        if not all(self._have_types):
            return None
        total = 0
        for path in self._paths:
            with reading(path):
                total += len(open_file(self._connection, path))
        return total

    def settle(self, summary: Summary) -> None:
        """Judges the labels and groups of text files once all are known, at no cost per row."""
        if all(self._have_types) or not summary.rows:
            return
        if self.holds_text_labels:
            columns = self._label_fields()
            self._check_cells(summary.classes, columns)
            were_numbers = any(not f.is_text or f.found == "json" for _, f in columns)
            spelling.check_one_spelling(summary.classes, were_numbers=were_numbers)
            if self._names.y_pred is not None and summary.weight != 0:
                cells = summary.counts._cells()
                spelling.check_one_header(cells, self._names.y_true, self._names.y_pred)
        groups = summary.groups.names.tolist()
        if groups and isinstance(groups[0], str):
            columns = [(own, f) for own in self._layouts for f in own.fields if "groups" in f.roles]
            self._check_cells(groups, columns)
            if not any(self._have_types) and (numbers := spelling.integers(groups)):
                summary.rename_groups(numbers)

    def _check_cells(self, texts: Collection[str], columns: list[tuple[Layout, Field]]) -> None:
        """Refuses, by their first row, those of `texts` that are no labels."""
        gaps, nested = spelling.gaps(texts), spelling.nested(texts)
        for layout, field in columns:
            suspects = {"csv": gaps, "json": gaps | nested}.get(layout.kind)
            if not suspects:
                continue
            with reading(layout.path):
                found = layout.find(self._connection, field, suspects)
            if found:
                row, text = found
                cause = (
                    "that marks a missing value: drop or fill such rows, or rename a real label"
                    if text in gaps
                    else "it must hold one number or text per row"
                )
                raise ValueError(
                    f"column {field.name!r} has {text:.40} at row {row} of {layout.path}; {cause}"
                )


def _matches(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    if os.path.isdir(pattern):
        example = os.path.join(pattern, "*.parquet")
        raise IsADirectoryError(f"{pattern} is a folder; name its files, as in {example!r}")
    if os.path.isfile(pattern):
        return [pattern]
    paths = sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))
    if not paths:
        raise FileNotFoundError(f"no local file matches {pattern}")
    return paths
