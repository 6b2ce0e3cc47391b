"""The wanted columns of one file, and the types to read them as. Queries go by position."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any, NamedTuple

from fastclf._errors import require
from fastclf._evaluate.batches import Arguments
from fastclf._evaluate.file_formats import (
    check_header,
    file_format,
    header,
    is_tab_separated,
    open_file,
    parquet_fields,
)

_INTEGERS = {
    f"{u}{size}" for u in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}
_WIDE_NUMBERS = {"hugeint", "uhugeint", "bignum", "decimal"}
_READABLE = {*_INTEGERS, "float", "double", "boolean", "varchar", "enum"}
_NESTED = {"list", "array", "struct", "map", "union"}
_NESTED_ADVICE = {
    "json": '; write one flat object per row, as pandas does with orient="records"',
    "parquet": "; scores for several classes need a column each",
}
#: As many as DuckDB sniffs types from.
_SAMPLE_ROWS = 20_480
_HEADER_ADVICE = "; if that is not the header, look for a title above it or an unclosed quote"
_CLASSES = {"y_true", "y_pred"}
_LABELS = {*_CLASSES, "groups"}
# Forms of a column: {0} is its position, and {1} the argument that it is read for.
_WHOLE = (
    "CASE WHEN {0} IS NULL OR try_cast({0} AS BIGINT) IS NOT NULL THEN {0}::BIGINT "
    "ELSE error('{1} has whole numbers that do not fit in 64 bits') END"
)
_EXACT = (
    "CASE WHEN abs({0}) < 2**53 OR NOT isfinite({0}) OR {0} IS NULL THEN {0} "
    "ELSE error('in {1}, whole numbers beyond 2**53 would be rounded; "
    "store them in Parquet as integers') END"
)
# {1} is the look of a cell that took in rows, and {2} its column's number.
_NO_ROWS_INSIDE = (
    "CASE WHEN contains({0}, chr(10)) AND regexp_full_match({0}, '{1}') "
    "THEN error('a quote in field {2} closes on a later line, which hides the rows between; "
    "remove stray quotes, or if the cell is meant, save the file with commas') ELSE true END"
)


class Field(NamedTuple):
    """A wanted column."""

    name: Any
    #: DuckDB's name for it, which differs where names repeat.
    own: str
    #: DuckDB's type, or "json" for JSON values of several types.
    found: str
    #: The arguments that it is read for.
    roles: list[str]
    #: The expression that reads it, if the file declares its type.
    form: str | None = None

    @property
    def holds_classes(self) -> bool:
        return set(self.roles) <= _LABELS and not _CLASSES.isdisjoint(self.roles)

    @property
    def is_text(self) -> bool:
        return self.found not in {*_INTEGERS, *_WIDE_NUMBERS, "float", "double", "boolean"}

    def text_type(self, text_labels: bool) -> str:
        """Types are sniffed from the first rows. An integer one would round a 0.7 further down."""
        if self.roles == ["groups"] or (text_labels and self.holds_classes):
            return "VARCHAR"
        return "BOOLEAN" if self.found == "boolean" else "DOUBLE"

    def text_form(self, read_as: str) -> str:
        if read_as == "VARCHAR":
            return "nullif(trim({0}), '')"
        is_whole = _LABELS.intersection(self.roles) or self.found in _INTEGERS | _WIDE_NUMBERS
        return _EXACT if read_as == "DOUBLE" and is_whole else "{0}"


class Layout(NamedTuple):
    """What the top of a file shows."""

    path: str
    kind: str
    fields: list[Field]

    @classmethod
    def of(cls, connection: Any, path: str, names: Arguments) -> Layout:
        if not os.path.getsize(path):
            raise ValueError(f"cannot read {path}: the file is empty")
        relation, kind = open_file(connection, path), file_format(path)[0]
        written, wide_decimals = relation.columns, set[int]()
        if kind == "parquet":
            written, wide_decimals = parquet_fields(connection, path)
        elif kind == "csv":
            check_header(connection, path, relation.columns, names.y_true)
            written = header(connection, path, relation.columns)
        try:
            wanted = names.wanted(written, path)
        except ValueError as error:
            is_lost = kind == "csv" and not set(names.columns().values()) & set(written)
            raise ValueError(f"{error}{_HEADER_ADVICE * is_lost}") from None
        layout = cls(path, kind, [])
        for name in wanted:
            at = written.index(name)
            found = relation.types[at]
            if found.id in _NESTED:
                raise ValueError(
                    f"column {name!r} of {path} holds lists or records, but must hold one number "
                    f"or text per row{_NESTED_ADVICE[kind]}"
                )
            roles = [argument for argument, column in names.columns().items() if column == name]
            field = Field(name, relation.columns[at], found.id, roles)
            if kind == "parquet":
                field = field._replace(form=_EXACT if at in wide_decimals else _typed_form(found))
            elif str(found) == "JSON":
                field = field._replace(found="json")
            elif found.id == "boolean" and roles != ["groups"]:
                # The sniffer also takes "yes" and "f" for booleans, which would pick the positive.
                first = layout.sample(connection, field, 1)
                if not any(text.lower() in ("true", "false") for text in first):
                    field = field._replace(found="varchar")
            layout.fields.append(field)
        return layout

    def _cells(self, connection: Any, field: Field, read_as: str) -> Any:
        relation = open_file(connection, self.path, {field.own: read_as})
        return relation.project(f"trim({_place(relation, field)}::VARCHAR) AS cell")

    def sample(self, connection: Any, field: Field, rows: int = _SAMPLE_ROWS) -> set[str]:
        """The values at the top of a column, as text."""
        cells = self._cells(connection, field, "VARCHAR").limit(rows).distinct()
        return {cell for (cell,) in cells.fetchall() if cell}

    def find(self, connection: Any, field: Field, texts: Collection[str]) -> tuple[int, str] | None:
        """The first row with one of `texts`, and that text. JSON strings keep their quotes."""
        duckdb = require("duckdb", "files")
        cells = self._cells(connection, field, "JSON" if self.kind == "json" else "VARCHAR")
        matches = duckdb.ColumnExpression("cell").isin(*map(duckdb.ConstantExpression, texts))
        found = cells.project("row_number() OVER () - 1, cell").filter(matches).limit(1).fetchall()
        return found[0] if found else None

    def relation(self, connection: Any, *, text_labels: bool) -> Any:
        """The wanted columns, in order."""
        types = {f.own: f.text_type(text_labels) for f in self.fields if f.form is None}
        relation = open_file(connection, self.path, types)
        picks = []
        for place, field in enumerate(self.fields):
            form = field.form or field.text_form(types[field.own])
            picks.append(f"{form.format(_place(relation, field), field.roles[0])} AS c{place}")
        if self.kind == "csv" and is_tab_separated(relation):
            relation = _without_stray_quotes(relation, types)
        return relation.project(", ".join(picks))


def _place(relation: Any, field: Field) -> str:
    return f"#{relation.columns.index(field.own) + 1}"


def _typed_form(found: Any) -> str:
    if found.id != "decimal":
        return "{0}" if found.id in _READABLE else "{0}::VARCHAR"
    return _EXACT.replace("{0}", "{0}::DOUBLE") if dict(found.children)["scale"] else _WHOLE


def _without_stray_quotes(relation: Any, wanted: Collection[str]) -> Any:
    """Many writers of TSV never quote, so a quote in their text would open a cell of many lines.

    Such a cell starts with the rest of a row and ends with the start of another.
    """
    cells = [r"[^\t\n]+" if name in wanted else r"[^\t\n]*" for name in relation.columns]
    checks = []
    for at, found in enumerate(relation.types):
        if found.id == "varchar":
            rest, start = (r"\t".join(part) for part in (cells[at:], cells[: at + 1]))
            checks.append(
                _NO_ROWS_INSIDE.format(f"#{at + 1}", rf"(?s){rest}\n(.*\n)?{start}", at + 1)
            )
    return relation.filter(" AND ".join(checks)) if checks else relation
