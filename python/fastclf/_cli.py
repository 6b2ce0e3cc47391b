"""The `fastclf` command."""

from __future__ import annotations

import argparse
import io
import json
import math
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fastclf import __version__
from fastclf._errors import require
from fastclf._evaluate.batches import Arguments
from fastclf._evaluate.driver import Progress, run
from fastclf._evaluate.files import Files
from fastclf._evaluate.plan import Plan
from fastclf._types import Label

#: Messages name Python's arguments, which have these names here.
_OPTIONS = {
    "y_true": "--true",
    "y_pred": "--pred",
    "y_score": "--score",
    "sample_weight": "--weight",
    "pos_label": "--pos-label",
    "memory_limit": "--memory-limit",
    "pass labels": "pass --labels",
    "labels can": "--labels can",
    "labels lists": "--labels lists",
    "labels names": "--labels names",
}
_SECONDS_BEFORE_BAR = 0.5
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fastclf", description="Exact classifier metrics.")
    parser.add_argument("--version", action="version", version=f"fastclf {__version__}")
    report = parser.add_subparsers(dest="command", required=True).add_parser(
        "report",
        help="evaluate the predictions in some files",
        description="Exact metrics from files of any size.",
        epilog="example: fastclf report preds.parquet --true label --score p",
    )
    add = report.add_argument
    add("files", nargs="+", metavar="FILE", help="Parquet, CSV, TSV or JSON Lines, or a glob")
    add("--true", required=True, metavar="COL", help="the true labels")
    add(
        "--score",
        action="append",
        metavar="COL",
        help="the positive class's scores; or repeat it for each class, in sorted order",
    )
    add("--pred", metavar="COL", help="the predicted labels")
    add("--weight", metavar="COL", help="a weight for each row")
    add("--by", metavar="COL", help="also report each group of this column")
    add(
        "--pos-label",
        metavar="L",
        help="the positive class, unless labels are 0/1, -1/1 or true/false",
    )
    add("--labels", nargs="+", metavar="L", help="the class of each --score, in any order")
    add(
        "--threshold",
        type=float,
        metavar="T",
        help="predict positive where score >= T (default for probabilities: 0.5)",
    )
    add(
        "--memory-limit",
        metavar="SIZE",
        help="scores beyond this go through a temporary file (default: 256MB)",
    )
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--plot", metavar="FILE", help="save a figure, such as report.png")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command and returns its exit status."""
    options = _parser().parse_args(argv)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            output = _report(options)
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            _tell("warning", message)
        encoding = sys.stdout.encoding or "utf-8"
        print(output.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        # Python would complain again when it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ValueError, TypeError, OSError, ImportError, MemoryError) as error:
        _tell("error", str(error) or "out of memory; lower --memory-limit")
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0


def _tell(kind: str, message: str) -> None:
    # Quoted text and paths are the user's own, and stay as they are.
    pattern = rf"""'[^']*'|"[^"]*"|(?<![^ ])({"|".join(_OPTIONS)})(?![^ ,;=])"""
    message = re.sub(pattern, lambda match: _OPTIONS.get(match[0], match[0]), message)
    print(f"fastclf: {kind}: {message}", file=sys.stderr)


def _report(options: argparse.Namespace) -> str:
    names = Arguments(
        options.true, options.pred, options.score, options.weight, options.by
    ).as_names()
    files = Files(options.files, names)
    pos_label, labels = options.pos_label, options.labels
    if (pos_label is not None or labels) and not files.holds_text_labels:
        pos_label = None if pos_label is None else _number_label(pos_label)
        labels = labels and list(map(_number_label, labels))
    plan = Plan.of(names, pos_label, options.threshold, labels, 0.95)._replace(
        curves=bool(options.plot)
    )
    if options.plot:
        _check_plot(options.plot)
    with _progress(files) as progress:
        report = run(names, plan, files, options.memory_limit, progress)
    if options.plot:
        report.plot().savefig(options.plot, dpi=120)
    return json.dumps(_finite(report.to_dict()), indent=2) if options.json else str(report)


def _check_plot(path: str) -> None:
    """Before the work, so that a missing package, folder or format does not waste it."""
    require("matplotlib", "plot").use("agg")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise FileNotFoundError(f"the folder for {path} does not exist")
    if os.path.isdir(path):
        raise IsADirectoryError(f"--plot {path} is a folder; name a file, such as report.png")
    # An empty figure also shows whether the format's own tools, such as LaTeX, are there.
    figure = require("matplotlib.figure", "plot").Figure((1, 1))
    try:
        figure.savefig(io.BytesIO(), format=os.path.splitext(path)[1][1:] or None)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"cannot write --plot {path}: {error}") from None


def _number_label(text: str) -> Label:
    """A label typed for a column of numbers or booleans."""
    if text.lower() in ("false", "true"):
        return text.lower() == "true"
    if match := re.fullmatch(r"([-+]?\d+)(\.0*)?", text):
        return int(match[1])
    raise ValueError(f"the true labels are numbers or booleans, so {text!r} is not one of them")


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextmanager
def _progress(files: Files) -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield lambda stage, rows: None
        return
    bar = require("tqdm", "files").tqdm(
        desc="reading",
        total=files.rows(),
        unit=" rows",
        unit_scale=True,
        leave=False,
        delay=_SECONDS_BEFORE_BAR,
    )

    def advance(stage: str, rows: float) -> None:
        if stage != bar.desc:
            bar.desc, bar.delay = stage, 0
            bar.reset(bar.n)
        bar.update(int(rows))

    with bar:
        yield advance
