"""The arguments of an evaluation, and arrays, frames and Arrow streams as batches of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from fastclf import _core
from fastclf._containers import as_array, as_column, common_dtype, is_a
from fastclf._errors import invalid_parameter
from fastclf._inputs import (
    as_labels,
    as_numbers,
    as_scores,
    as_weights,
    check_same_rows,
    refuse_two_columns,
)
from fastclf._lazy import is_dask
from fastclf._types import Column, Data

#: Some rows of the wanted columns, by name.
Table = Mapping[Any, Data]


class Arguments(NamedTuple):
    """Data, or the names of the columns that hold it. Several names for scores are a list."""

    y_true: Data
    y_pred: Data = None
    y_score: Data = None
    sample_weight: Data = None
    groups: Data = None

    def given(self) -> dict[str, Data]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def each(self, change: Callable[[Data], Data]) -> Arguments:
        return Arguments(**{name: change(value) for name, value in self.given().items()})

    def without_streams(self) -> Arguments:
        return Arguments(**{name: _drained(value, name) for name, value in self.given().items()})

    def checked(self) -> Arguments:
        """The data as columns of one length."""
        batch = Arguments(
            as_labels(self.y_true, "y_true"),
            None if self.y_pred is None else as_labels(self.y_pred, "y_pred"),
            None if self.y_score is None else as_scores(self.y_score, "y_score"),
            as_weights(self.sample_weight, may_be_column=True),
            None if self.groups is None else as_labels(self.groups, "groups"),
        )
        for name, column in batch.given().items():
            check_same_rows(batch.y_true, column, ("y_true", name))
        if batch.y_score is not None:
            refuse_two_columns(batch.y_score, "y_score")
        return batch

    def as_names(self) -> Arguments:
        """The arguments that go with `data`."""
        names = self
        if isinstance(self.y_score, (list, tuple)) or is_a(self.y_score, "pandas", "Index"):
            listed = list(self.y_score)
            names = self._replace(y_score=listed[0] if len(listed) == 1 else listed or [None])
        for argument, name in names.columns().items():
            if not isinstance(name, (str, int)):
                raise invalid_parameter(argument.partition("[")[0], "a column name of data", name)
        return names

    def columns(self) -> dict[str, Any]:
        """The name of the column for each argument; several scores are `y_score[0]` and so on."""
        named = self.given()
        if isinstance(self.y_score, list):
            named |= {f"y_score[{at}]": name for at, name in enumerate(named.pop("y_score"))}
        return named

    def wanted(self, present: Sequence[Any], source: str = "data") -> list[Any]:
        """The distinct columns to read, each of which must be among those `present`."""
        names = list(dict.fromkeys(self.columns().values()))
        for name in names:
            if name not in present:
                listed = ", ".join(map(repr, present)) or "none"
                raise ValueError(f"{source} has no column {name!r}; its columns are {listed}")
            if present.count(name) > 1:
                raise ValueError(f"{source} has {present.count(name)} columns named {name!r}")
        return names

    def picked(self, table: Table) -> Arguments:
        def column(name: Any) -> Data:
            if not isinstance(name, list):
                return table[name]
            titles = (f"y_score[{at}]" for at in range(len(name)))
            arrays = [
                as_array(as_numbers(table[n], t), t) for n, t in zip(name, titles, strict=True)
            ]
            return np.array(arrays, common_dtype(arrays, "y_score")).T

        return self.each(column)


class Piece(NamedTuple):
    """One batch as its source gives it."""

    #: `Arguments`, or a `Table` if columns go by name.
    content: Any
    rows: int
    #: The file, and the row of that file where the batch starts.
    origin: tuple[str, int] | None = None

    def batch(self, names: Arguments | None) -> Arguments:
        arguments: Arguments = self.content if names is None else names.picked(self.content)
        return arguments.checked()


def width_of(scores: Data) -> int:
    """The columns of an array or frame. A lazy frame would have to be read to give its shape."""
    if hasattr(scores, "columns"):
        return len(scores.columns)
    return int(scores.shape[1]) if len(getattr(scores, "shape", ())) == 2 else 1


def titles_of(values: Data) -> list[Any]:
    """The names of the columns, if `values` is a frame or an Arrow stream of record batches."""
    # Asked of the type, since pandas gives a column or a row of that name as an attribute.
    if hasattr(type(values), "column_names"):
        return list(values.column_names)
    if is_a(values, "pyarrow", "RecordBatchReader"):
        return list(values.schema.names)
    return [] if is_a(values, "pandas", "Series") else list(getattr(values, "columns", ()))


def rows_of(values: Data, start: int, stop: int) -> Data:
    by_position: Any = getattr(values, "iloc", values)
    return by_position[start:stop]


def sliceable(values: Data, column: Column) -> Data:
    """Arrow and categorical columns are sliced by their owners, which copies nothing."""
    return column if isinstance(column, np.ndarray) else values


def _drained(values: Data, name: str) -> Data:
    """An Arrow stream as an array, since it cannot be sliced and may be readable only once."""
    can_slice = (
        is_dask(values)
        or is_frame(values)
        or is_a(values, "pandas", "Series")
        or is_a(values, "polars", "Series")
        or is_a(values, "pyarrow", "ChunkedArray")
    )
    if can_slice or not hasattr(values, "__arrow_c_stream__"):
        return values
    return as_array(as_column(values, name), name)


def with_shape(scores: Data, name: str) -> Data:
    """Nested lists and the like have no shape until they are decoded."""
    scores = _drained(scores, name)
    return scores if is_dask(scores) else sliceable(scores, as_scores(scores, name))


def _slices(table: Table, size: int, rows: float) -> Iterator[tuple[Table, int]]:
    if size <= rows:
        yield table, size
        return
    for start in range(0, size, int(rows)):
        stop = min(start + int(rows), size)
        yield {name: rows_of(values, start, stop) for name, values in table.items()}, stop - start


def array_pieces(arguments: Arguments, rows: float) -> Iterator[Piece]:
    batch = arguments.checked()
    size = len(batch.y_true)
    whole = batch if size <= rows else Arguments._make(map(sliceable, arguments, batch))
    return (Piece(Arguments(**part), n) for part, n in _slices(whole.given(), size, rows))


def is_frame(data: Data) -> bool:
    return (
        isinstance(data, Mapping)
        or is_a(data, "pandas", "DataFrame")
        or is_a(data, "polars", "DataFrame")
        or is_a(data, "pyarrow", "Table", "RecordBatch")
    )


def frame_columns(frame: Data, names: Arguments) -> Table:
    present = list(frame) if isinstance(frame, Mapping) else titles_of(frame)
    return {name: frame[name] for name in names.wanted(present)}


def frame_pieces(frame: Data, names: Arguments, rows: float) -> Iterator[Piece]:
    columns = frame_columns(frame, names)
    sizes = {name: len(column) for name, column in columns.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"the columns of data must have one length, but have {sizes}")
    return starmap(Piece, _slices(columns, sizes[names.y_true], rows))


def stream_pieces(source: Data, names: Arguments, rows: float) -> Iterator[Piece]:
    batches = _core.ArrowBatches(source)
    present = [name for name, _ in batches.fields]
    places = {name: present.index(name) for name in names.wanted(present)}
    return joined_pieces(batches, places, rows)


def joined_pieces(
    batches: Iterable[list[_core.Column | None]], places: dict[Any, int], rows: float
) -> Iterator[Piece]:
    """The columns at `places`. Batches of numbers are joined until they have half of `rows`."""
    waiting: list[dict[Any, _core.Column]] = []
    size = 0

    def joined() -> Piece:
        if len(waiting) == 1:
            return Piece(waiting[0], size)
        return Piece({name: _core.Column.join([t[name] for t in waiting]) for name in places}, size)

    for batch in batches:
        table = {name: _readable(batch[place], name) for name, place in places.items()}
        waiting.append(table)
        size += len(next(iter(table.values())))
        if 2 * size >= rows or not all(column.holds_numbers for column in table.values()):
            yield joined()
            waiting, size = [], 0
    if size:
        yield joined()


def _readable(column: _core.Column | None, name: Any) -> _core.Column:
    if column is None:
        raise ValueError(f"column {name!r} has an Arrow type that is not a number or text")
    return column
