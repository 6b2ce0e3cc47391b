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
_EXACT = (
    "CASE WHEN abs({0}) < 2**53 OR NOT isfinite({0}) OR {0} IS NULL THEN {0} "
    "ELSE error('whole numbers beyond 2**53 would be rounded; store them in Parquet') END"
)


class Files:
    """Each file is read on its own, so that none is cast to the types of another."""

    def __init__(self, patterns: Any) -> None:
        listed = patterns if isinstance(patterns, (list, tuple)) else [patterns]
        self.paths = [path for pattern in listed for path in _matches(os.fspath(pattern))]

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


def _open(connection: Any, path: str, types: dict[str, str] | None = None, **options: Any) -> Any:
    kind, compression = _format(path)
    # DuckDB takes any path for a glob or a URL, and a folder such as `label=1` for a column.
    literal = glob.escape(os.path.abspath(path))
    if kind == "parquet":
        return connection.read_parquet(literal, hive_partitioning=False)
    options |= {"compression": compression, "hive_partitioning": False}
    if types:
        options["columns" if kind == "json" else "dtype"] = types
    if kind == "json":
        return connection.read_json(literal, **options)
    # Left to the sniffer, "#N/A" would start a comment and an apostrophe a quote, losing rows.
    return connection.read_csv(
        literal, header=True, comment="", quotechar='"', escapechar='"', **options
    )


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
    is_table = _format(path)[0] == "csv"
    if is_table:
        _check_header(connection, path, relation.columns, names.y_true)
    try:
        wanted = names.wanted(relation.columns, path)
    except ValueError as error:
        is_lost = is_table and not set(names.columns().values()) & set(relation.columns)
        raise ValueError(f"{error}{_HEADER_ADVICE * is_lost}") from None
    found = {name: relation.types[relation.columns.index(name)].id for name in wanted}
    if _format(path)[0] == "parquet":
        forms = {name: _typed_form(found[name]) for name in wanted}
    else:
        types = {name: _text_type(connection, path, name, found[name], names) for name in wanted}
        relation = _open(connection, path, types)
        forms = {name: _text_form(found[name], types[name]) for name in wanted}
    picks = (
        f"{forms[name].format(f'#{relation.columns.index(name) + 1}')} AS c{place}"
        for place, name in enumerate(wanted)
    )
    return wanted, relation.project(", ".join(picks))


def _typed_form(found: str) -> str:
    return "{0}" if found in _READABLE else "{0}::DOUBLE" if found == "decimal" else "{0}::VARCHAR"


def _text_type(connection: Any, path: str, name: str, found: str, names: Arguments) -> str:
    """Types are sniffed from the first rows. An integer one would round a 0.7 further down."""
    roles = {argument for argument, column in names.columns().items() if column == name}
    if roles == {"groups"}:
        return "VARCHAR"
    is_label = roles <= {"y_true", "y_pred", "groups"}
    if found == "boolean":
        # The sniffer also takes "yes" and "f" for booleans, which would pick the positive class.
        as_text = _open(connection, path, {name: "VARCHAR"})
        ((first,),) = as_text.project(f"#{as_text.columns.index(name) + 1}").limit(1).fetchall()
        if str(first).strip().lower() in ("true", "false"):
            return "BOOLEAN"
    is_number = found in {*_INTEGERS, *_WIDE_NUMBERS, "double"}
    return "VARCHAR" if is_label and not is_number else "DOUBLE"


def _text_form(found: str, read_as: str) -> str:
    if read_as == "VARCHAR":
        return "nullif(trim({0}), '')"
    return _EXACT if read_as == "DOUBLE" and found in _INTEGERS | _WIDE_NUMBERS else "{0}"
