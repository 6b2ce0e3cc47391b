"""Opening one file. DuckDB does all sniffing and parsing; paths reach it as arguments."""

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
#: Each of DuckDB's threads holds buffers of about this size, which also count as our memory.
_BYTES_PER_THREAD = 128 * 10**6
_MOST_DECIMAL_DIGITS = 38


def file_format(path: str) -> tuple[str, str]:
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


def connect() -> Any:
    connection = require("duckdb", "files").connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": "",
            "threads": 1,
        }
    )
    connection.execute("SET enable_progress_bar = false; SET enable_external_file_cache = false")
    return connection


def allow_threads(connection: Any, limit: float) -> None:
    threads = max(1, min(_core.threads(), int(limit / _BYTES_PER_THREAD)))
    connection.execute(f"SET threads = {threads}")


@contextmanager
def reading(path: str) -> Iterator[None]:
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


def check_complete(path: str) -> None:
    """DuckDB notices a gzip stream that is cut short, but takes a zstd one for the whole file."""
    if file_format(path)[1] != "zstd":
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


def open_file(
    connection: Any, path: str, types: dict[str, str] | None = None, **options: Any
) -> Any:
    kind, compression = file_format(path)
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


def check_header(connection: Any, path: str, columns: list[str], true: str) -> None:
    """The sniffer skips, as if they were titles, all lines above the last change of width."""
    first_line = open_file(connection, path, skiprows=0, ignore_errors=True).columns
    if true in first_line and first_line != columns:
        raise ValueError(
            f"cannot read {path}: some lines have more or fewer fields than the header; look for "
            "a line cut short, a line of spaces, or decimal commas"
        )


def header(connection: Any, path: str, columns: list[str]) -> list[str]:
    """The names as written. DuckDB numbers those that repeat, in upper or lower case."""
    stems = [re.sub(r"(_\d+)+$", "", column).lower() for column in columns]
    if len(set(stems)) == len(stems):
        return columns
    cells = open_file(connection, path, header=False, all_varchar=True).limit(1).fetchall()[0]
    return [(cell or "").strip() or column for cell, column in zip(cells, columns, strict=True)]


def parquet_fields(connection: Any, path: str) -> tuple[list[str], set[int]]:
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


def is_tab_separated(relation: Any) -> bool:
    """The relation's query states the dialect that was sniffed."""
    return "delim := '\t'" in relation.sql_query()
