"""Parquet, CSV, TSV and JSON Lines files as batches. DuckDB does all sniffing and parsing.

Paths and names reach it as arguments, and queries pick columns by position.
"""

from __future__ import annotations

import glob
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastclf import _core
from fastclf._errors import require
from fastclf._evaluate.batches import Arguments, Piece, joined_pieces

_FORMATS = {
    ".parquet": "parquet",
    ".parq": "parquet",
    ".pq": "parquet",
    ".csv": "csv",
    ".tsv": "csv",
    ".tab": "csv",
    ".txt": "csv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".json": "json",
}
_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
_INTEGERS = {
    f"{u}{size}" for u in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}
_WIDE_NUMBERS = {"hugeint", "uhugeint", "bignum", "decimal"}
_READABLE = {*_INTEGERS, "float", "double", "boolean", "varchar", "enum"}
#: Each of DuckDB's threads holds buffers of about this size, which also count as our memory.
_BYTES_PER_THREAD = 128 * 10**6
_HEADER_ADVICE = "; if that is not the header, look for a title above it or an unclosed quote"
_LABELS = {"y_true", "y_pred", "groups"}
_MOST_DECIMAL_DIGITS = 38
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


class Files:
    """Each file is read on its own, so that none is cast to the types of another."""

    def __init__(self, patterns: Any) -> None:
        listed = patterns if isinstance(patterns, (list, tuple)) else [patterns]
        self.paths = [path for pattern in listed for path in _matches(os.fspath(pattern))]

    @property
    def are_text(self) -> bool:
        """Whether no file says which type its columns have."""
        return all(_format(path)[0] != "parquet" for path in self.paths)

    def pieces(self, names: Arguments, rows: float, limit: float) -> Iterator[Piece]:
        with _connect(limit) as connection:
            for path in self.paths:
                with _reading(path):
                    _check_complete(path)
                    wanted, relation = _columns(connection, path, names)
                    places = {name: place for place, name in enumerate(wanted)}
                    first_row = 0
                    for piece in joined_pieces(_core.ArrowBatches(relation), places, rows):
                        yield piece._replace(origin=(path, first_row))
                        first_row += piece.rows

    def holds_text_labels(self, names: Arguments) -> bool:
        with _connect() as connection, _reading(self.paths[0]):
            return _columns(connection, self.paths[0], names)[1].types[0].id in ("varchar", "enum")

    def rows(self) -> int | None:
        """The number of rows, if it is known without reading them."""
        if any(_format(path)[0] != "parquet" for path in self.paths):
            return None
        total = 0
        with _connect() as connection:
            for path in self.paths:
                with _reading(path):
                    total += len(_open(connection, path))
        return total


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


def _format(path: str) -> tuple[str, str]:
    """The format and the compression, going by the file's name."""
    stem, ending = os.path.splitext(path.lower())
    compression = _COMPRESSIONS.get(ending)
    kind = _FORMATS.get(os.path.splitext(stem)[1] if compression else ending)
    if kind is None:
        raise ValueError(
            f"{path} has no known format; names must end in {', '.join(_FORMATS)}, "
            f"then {' or '.join(_COMPRESSIONS)} if the text is compressed"
        )
    return kind, compression or "none"


def _connect(limit: float = _BYTES_PER_THREAD) -> Any:
    connection = require("duckdb", "files").connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": max(1, min(_core.threads(), int(limit / _BYTES_PER_THREAD))),
        }
    )
    connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    return connection


@contextmanager
def _reading(path: str) -> Iterator[None]:
    """DuckDB's errors without their advice, which is about options that we do not offer."""
    try:
        yield
    except (require("duckdb", "files").Error, OSError, UnicodeDecodeError) as error:
        facts = re.split(
            r"\n\s*(?:Possible|Column \S+ is being|LINE \d|The search space|file ?=)|Try ",
            str(error),
        )[0]
        lines = (
            line.strip() for line in facts.splitlines() if not line.startswith("Original Line")
        )
        cause = re.sub(r"^[\w ]+ Error: ", "", "; ".join(filter(None, lines)))
        if re.search(r"convert string .[-+]?[\d.]*\d,\d", cause):
            cause += "; numbers must have a decimal point, not a decimal comma or separators"
        elif "to 'DOUBLE'" in cause:
            cause += "; this column must hold numbers, not text"
        elif "dialect" in cause or "RFC 4180" in cause:
            cause += "; look for mixed line endings, an unclosed quote or uneven lines"
        raise ValueError(f"cannot read {path}: {cause}") from error


def _check_complete(path: str) -> None:
    """DuckDB notices a gzip stream that is cut short, but takes a zstd one for the whole file."""
    if _format(path)[1] != "zstd":
        return
    zstd = require("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "files")
    try:
        with zstd.open(path) as stream:
            stream.seek(0, os.SEEK_END)
    except (EOFError, zstd.ZstdError) as error:
        raise OSError(str(error)) from error


def _literal(path: str) -> str:
    """DuckDB takes any path for a glob or a URL."""
    return glob.escape(os.path.abspath(path))


def _open(connection: Any, path: str, types: dict[str, str] | None = None, **options: Any) -> Any:
    kind, compression = _format(path)
    literal = _literal(path)
    # With Hive partitioning, a folder such as `label=1` would be taken for a column.
    if kind == "parquet":
        return connection.read_parquet(literal, hive_partitioning=False)
    options |= {"compression": compression, "hive_partitioning": False}
    if types:
        options["columns" if kind == "json" else "dtype"] = types
    if kind == "json":
        return connection.read_json(literal, **options)
    # Left to the sniffer, "#N/A" would start a comment and an apostrophe a quote, losing rows.
    options.setdefault("header", True)
    return connection.read_csv(literal, comment="", quotechar='"', escapechar='"', **options)


def _check_header(connection: Any, path: str, columns: list[str], true: str) -> None:
    """The sniffer skips, as if they were titles, all lines above the last change of width."""
    first_line = _open(connection, path, skiprows=0, ignore_errors=True).columns
    if true in first_line and first_line != columns:
        raise ValueError(
            f"cannot read {path}: some lines have more or fewer fields than the header; look for "
            "a line cut short, a line of spaces, or decimal commas"
        )


def _columns(connection: Any, path: str, names: Arguments) -> tuple[list[Any], Any]:
    """The wanted names, and a relation of those columns in that order."""
    if not os.path.getsize(path):
        raise ValueError(f"cannot read {path}: the file is empty")
    relation = _open(connection, path)
    kind = _format(path)[0]
    is_table = kind == "csv"
    if is_table:
        _check_header(connection, path, relation.columns, names.y_true)
    written, wide_decimals = relation.columns, set[int]()
    if kind == "parquet":
        written, wide_decimals = _parquet_fields(connection, path)
    elif is_table:
        written = _header(connection, path, relation.columns)
    try:
        wanted = names.wanted(written, path)
    except ValueError as error:
        is_lost = is_table and not set(names.columns().values()) & set(written)
        raise ValueError(f"{error}{_HEADER_ADVICE * is_lost}") from None
    forms, types = {}, {}
    for name in wanted:
        at = written.index(name)
        own, found = relation.columns[at], relation.types[at]
        roles = [argument for argument, column in names.columns().items() if column == name]
        if kind == "parquet":
            form = _EXACT if at in wide_decimals else _typed_form(found)
        else:
            types[own] = _text_type(connection, path, own, found.id, set(roles))
            form = _text_form(found.id, types[own], set(roles))
        forms[own] = form, roles[0]
    if types:
        relation = _open(connection, path, types)
    picks = (
        f"{form.format(f'#{relation.columns.index(own) + 1}', argument)} AS c{place}"
        for place, (own, (form, argument)) in enumerate(forms.items())
    )
    return wanted, relation.project(", ".join(picks))


def _header(connection: Any, path: str, columns: list[str]) -> list[str]:
    """The names as written. DuckDB numbers those that repeat, in upper or lower case."""
    stems = [re.sub(r"(_\d+)+$", "", column).lower() for column in columns]
    if len(set(stems)) == len(stems):
        return columns
    cells = _open(connection, path, header=False, all_varchar=True).limit(1).fetchall()[0]
    return [(cell or "").strip() or column for cell, column in zip(cells, columns, strict=True)]


def _parquet_fields(connection: Any, path: str) -> tuple[list[str], set[int]]:
    """The names as written, and the places of decimals so wide that DuckDB gives them as floats."""
    query = "SELECT name, num_children, precision FROM parquet_schema(?)"
    _, *fields = connection.execute(query, [_literal(path)]).fetchall()
    names: list[str] = []
    wide, nested = set(), 0
    for name, children, digits in fields:
        if nested:
            nested -= 1
        else:
            if (digits or 0) > _MOST_DECIMAL_DIGITS:
                wide.add(len(names))
            names.append(name)
        nested += children or 0
    return names, wide


def _typed_form(found: Any) -> str:
    if found.id != "decimal":
        return "{0}" if found.id in _READABLE else "{0}::VARCHAR"
    return _EXACT.replace("{0}", "{0}::DOUBLE") if dict(found.children)["scale"] else _WHOLE


def _text_type(connection: Any, path: str, name: str, found: str, roles: set[str]) -> str:
    """Types are sniffed from the first rows. An integer one would round a 0.7 further down."""
    if roles == {"groups"}:
        return "VARCHAR"
    is_label = roles <= _LABELS
    if found == "boolean":
        # The sniffer also takes "yes" and "f" for booleans, which would pick the positive class.
        as_text = _open(connection, path, {name: "VARCHAR"})
        ((first,),) = as_text.project(f"#{as_text.columns.index(name) + 1}").limit(1).fetchall()
        if str(first).strip().lower() in ("true", "false"):
            return "BOOLEAN"
    is_number = found in {*_INTEGERS, *_WIDE_NUMBERS, "double"}
    return "VARCHAR" if is_label and not is_number else "DOUBLE"


def _text_form(found: str, read_as: str, roles: set[str]) -> str:
    if read_as == "VARCHAR":
        return "nullif(trim({0}), '')"
    is_whole = roles & _LABELS or found in _INTEGERS | _WIDE_NUMBERS
    return _EXACT if read_as == "DOUBLE" and is_whole else "{0}"
