"""The command line of `python -m fastclf.bench`."""

from __future__ import annotations

import argparse
import platform
from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

import fastclf
from fastclf._errors import require
from fastclf.bench.cases import CASES, SIZES, SMALLEST, Case
from fastclf.bench.timing import print_table


def size(text: str) -> int:
    """A number of rows, written as 1000000, 1_000_000 or 1e6."""
    number = float(text)
    if not (number.is_integer() and number >= SMALLEST):
        raise argparse.ArgumentTypeError(f"must be a whole number, at least {SMALLEST}")
    return int(number)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m fastclf.bench",
        description="Time each drop-in function beside scikit-learn's on this machine, and check "
        "that the answers agree. The exit status is 1 if any differ.",
    )
    parser.add_argument(
        "patterns",
        nargs="*",
        metavar="PATTERN",
        help="run only cases whose name contains this, such as roc_auc or 'f1*binary'",
    )
    parser.add_argument(
        "--rows",
        type=size,
        action="append",
        metavar="N",
        help="rows, or cells of a matrix; may be repeated (default: "
        f"{' and '.join(map(str, SIZES))})",
    )
    parser.add_argument("--list", action="store_true", help="print the names and time nothing")
    return parser


def _matches(case: Case, pattern: str) -> bool:
    return fnmatchcase(case.name, f"*{pattern}*")


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_intermixed_args(arguments)
    patterns = options.patterns or ["*"]
    for pattern in patterns:
        if not any(_matches(case, pattern) for case in CASES):
            parser.error(f"no case matches {pattern!r}; --list shows their names")
    cases = [case for case in CASES if any(_matches(case, pattern) for pattern in patterns)]
    if options.list:
        print(*(case.name for case in cases), sep="\n")
        return 0
    try:
        sklearn = require("sklearn", "bench")
    except ModuleNotFoundError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(
        f"fastclf {fastclf.__version__} (threads: {fastclf.get_num_threads()}), "
        f"scikit-learn {sklearn.__version__}, NumPy {np.__version__}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}\n"
        "Each time is the best of repeated calls. For a matrix, rows means cells."
    )
    all_agree = True
    for rows in options.rows or SIZES:
        print()
        all_agree &= print_table(cases, rows)
    return 0 if all_agree else 1
