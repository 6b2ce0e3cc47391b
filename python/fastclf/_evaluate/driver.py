"""An evaluation from start to end: find the source, read it once, rank, and report."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import chain
from typing import Any

from fastclf import _core
from fastclf._accumulator import united
from fastclf._classes import ALL, describe
from fastclf._errors import invalid_parameter
from fastclf._evaluate import batches
from fastclf._evaluate.batches import Arguments, Piece, with_shape
from fastclf._evaluate.files import Files
from fastclf._evaluate.locations import located
from fastclf._evaluate.memory import DEFAULT_LIMIT, bytes_in
from fastclf._evaluate.metrics import report_of
from fastclf._evaluate.plan import Plan
from fastclf._evaluate.report import Report
from fastclf._evaluate.spill import Ranker
from fastclf._evaluate.summary import Summary
from fastclf._inputs import as_labels, as_scores
from fastclf._lazy import is_dask, is_dask_frame
from fastclf._types import Data, Label

#: Told the stage, "reading" or "ranking", and the rows that one more step of it dealt with.
Progress = Callable[[str, float], None]

#: Batches of this size stay in the cache from one kernel to the next.
_MOST_BATCH_ROWS = 1 << 18
_FEWEST_BATCH_ROWS = 1 << 10
#: A batch may take a sixteenth of the limit, at about sixteen bytes per value.
_LIMIT_PER_VALUE = 256


def run(
    arguments: Arguments,
    plan: Plan,
    data: Data,
    memory_limit: Any,
    progress: Progress = lambda stage, rows: None,
) -> Report:
    limit = math.inf if memory_limit is None else bytes_in(memory_limit)
    names = None if data is None else arguments.as_names()
    if names is None and isinstance(arguments.y_true, str):
        raise ValueError(f"y_true={arguments.y_true!r} looks like a column name; pass data as well")
    if names is None:
        titles = batches.titles_of(arguments.y_score)
        arguments = arguments.without_streams()
        if arguments.y_score is not None:
            arguments = arguments._replace(y_score=with_shape(arguments.y_score, "y_score"))
        width = 0 if arguments.y_score is None else batches.width_of(arguments.y_score)
    else:
        width, titles = _named_scores(names, data, plan)
    plan = plan._replace(width=width)
    if is_dask(data) or any(map(is_dask, arguments)):
        return _on_cluster(arguments, names, plan, data, titles)
    if names is not None and _is_path(data):
        data = Files(data, names)
    in_memory = names is None or batches.is_frame(data)
    if not in_memory and memory_limit is None:
        limit = DEFAULT_LIMIT
    rows = limit / _LIMIT_PER_VALUE / (width + len(arguments.given()))
    rows = rows if limit == math.inf else min(max(rows, _FEWEST_BATCH_ROWS), _MOST_BATCH_ROWS)
    with ExitStack() as cleanup:
        if isinstance(data, Files):
            cleanup.callback(data.close)
        read = _reader(arguments, names, data, rows, limit)
        pieces: Iterable[Piece] = read()
        if width > 2 and plan.columns is None:
            if in_memory or isinstance(data, Files):
                classes = _classes(read(), names, width)
            else:
                classes, pieces = _classes_of_stream(iter(pieces), names, width, limit)
            plan = _with_columns(plan, classes, titles)
        summary, ranker = Summary(plan), Ranker(limit, cleanup)
        for piece in pieces:
            if piece.rows:
                with located(names, summary.rows, piece.origin):
                    ranker.add(summary.add(piece.batch(names)))
                progress("reading", piece.rows)
        if isinstance(data, Files):
            data.settle(summary)
        request = summary.request()
        ranked = ranker.finish(request, lambda share: progress("ranking", share * summary.rows))
    return report_of(summary, ranked)


def _on_cluster(
    arguments: Arguments, names: Arguments | None, plan: Plan, data: Data, titles: list[Any]
) -> Report:
    from fastclf._evaluate.cluster import summarize
    from fastclf._evaluate.partitions import Partitions

    if names is not None and not is_dask_frame(data):
        raise invalid_parameter("data", "a frame with named columns", data)
    partitions = Partitions.of(arguments) if names is None else Partitions.of_frame(data, names)
    if plan.width > 2 and plan.columns is None:
        plan = _with_columns(plan, partitions.classes(), titles)
    return report_of(*summarize(partitions, plan, grouped=arguments.groups is not None))


def _named_scores(names: Arguments, data: Data, plan: Plan) -> tuple[int, list[Any]]:
    """The scores in a row, and any titles of theirs. One column of a frame may hold a matrix."""
    if names.y_score is None:
        return 0, []
    if isinstance(names.y_score, list):
        return len(names.y_score), names.y_score
    if not batches.is_frame(data):
        # Files and streams hold no matrices, and a Dask frame would have to be computed to tell.
        return len(plan.columns) if plan.columns and is_dask(data) else 1, []
    scores = batches.frame_columns(data, names)[names.y_score]
    top = scores
    # Decoding the whole column could exceed the limit, but not every container can be sliced.
    with suppress(TypeError):
        top = batches.rows_of(scores, 0, 1)
    with located(names):
        return batches.width_of(as_scores(top, "y_score")), batches.titles_of(scores)


def _is_path(data: Data) -> bool:
    paths = data if isinstance(data, (list, tuple)) else [data]
    return bool(paths) and all(isinstance(path, (str, os.PathLike)) for path in paths)


def _reader(
    arguments: Arguments, names: Arguments | None, data: Data, rows: float, limit: float
) -> Callable[[], Iterator[Piece]]:
    if names is None:
        return partial(batches.array_pieces, arguments, rows)
    if batches.is_frame(data):
        return partial(batches.frame_pieces, data, names, rows)
    if isinstance(data, Files):
        return partial(data.pieces, rows, limit)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        return partial(batches.stream_pieces, data, names, rows)
    raise invalid_parameter("data", "a data frame, an Arrow stream, or a path or glob", data)


def _classes(pieces: Iterable[Piece], names: Arguments | None, enough: int) -> list[Label]:
    """The true classes, read no further than it takes to find `enough` of them."""
    classes: list[Label] = []
    first_row = 0
    for piece in filter(lambda piece: piece.rows, pieces):
        true = piece.content.y_true if names is None else piece.content[names.y_true]
        with located(names, first_row, piece.origin):
            classes = united(classes, _core.classes(as_labels(true, "y_true"), "y_true", ALL))
        if len(classes) >= enough:
            break
        first_row += piece.rows
    return classes


def _classes_of_stream(
    pieces: Iterator[Piece], names: Arguments | None, width: int, limit: float
) -> tuple[list[Label], Iterable[Piece]]:
    """A stream can be read only once, so the batches looked at are kept and given back."""
    seen: list[Piece] = []

    def kept() -> Iterator[Piece]:
        rows = 0
        for piece in pieces:
            seen.append(piece)
            yield piece
            rows += piece.rows
            if 16 * rows * width > limit:
                raise ValueError(
                    f"not all {width} classes occur in the first {rows:,} rows of the stream; "
                    "pass labels, the class of each column of scores"
                )

    classes = _classes(kept(), names, width)
    return classes, chain((seen.pop(0) for _ in range(len(seen))), pieces)


def _with_columns(plan: Plan, classes: list[Label], titles: list[Any]) -> Plan:
    if len(classes) != plan.width:
        raise ValueError(
            f"the true labels have the classes {describe(classes)}, but there are {plan.width} "
            "columns of scores; labels can list the class of each column"
        )
    named = [
        [
            label
            for label in classes
            if re.search(rf"(^|[\W_]|(?<=[a-z])(?=\d)){re.escape(str(label))}\W?$", title, re.I)
        ]
        for title in (str(title).removesuffix(".0") for title in titles)
    ]
    names_all = all(named) and len(set(chain(*named))) == len(classes)
    if names_all and any(label not in found for label, found in zip(classes, named, strict=False)):
        raise ValueError(
            f"the score columns {describe(titles)} seem to be named for the classes "
            f"{describe(classes)} in another order; list them in that order, or pass labels"
        )
    return plan._replace(columns=classes)
