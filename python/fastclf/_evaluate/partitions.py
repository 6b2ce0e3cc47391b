"""Dask collections as aligned partitions, and sums over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._accumulator import united
from fastclf._classes import ALL
from fastclf._errors import require
from fastclf._evaluate.batches import Arguments, relocate, rows_of
from fastclf._inputs import as_labels, check_same_rows
from fastclf._lazy import is_dask, is_dask_array
from fastclf._types import Data, Label

#: The most inputs of a task that merges, and the most outputs of one that splits.
FAN = 16


class _BadPartitionError(Exception):
    """Carries a partition's position, and its error. Only the client can tell the row."""


class _MisalignedError(Exception):
    """The arguments are cut into partitions at different rows."""


def task(function: Callable[..., Any], *arguments: Any, outputs: int | None = None) -> Any:
    return require("dask", "dask").delayed(function, nout=outputs)(*arguments)


def constant(value: Any) -> Any:
    """A value that Dask passes on as it is, instead of searching it for tasks."""
    return require("dask", "dask").delayed(_Box(value), traverse=False).value


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


def merged(merge: Callable[[list[Any]], Any], items: Sequence[Any]) -> Any:
    """The items merged in a tree that keeps their order."""
    while len(items) > FAN:
        items = [task(merge, list(items[at : at + FAN])) for at in range(0, len(items), FAN)]
    return task(merge, list(items))


def _blocks(values: Data) -> list[Any]:
    if is_dask_array(values):
        return list(
            values.rechunk(dict.fromkeys(range(1, values.ndim), -1))
            .to_delayed(optimize_graph=False)
            .flat
        )
    # Columns optimised apart could each get a shuffle of their own, and so another order of rows.
    return list(values.to_delayed(optimize_graph=False))


def _known_lengths(values: Data) -> tuple[int, ...] | None:
    if not is_dask(values):
        return (len(values),)
    known = is_dask_array(values) and not np.isnan(values.shape[0])
    return tuple(values.chunks[0]) if known else None


def _lengths(blocks: Sequence[Any]) -> tuple[int, ...]:
    return tuple(require("dask", "dask").compute(*(task(len, block) for block in blocks)))


def _zipped(given: dict[str, Data]) -> list[dict[str, Any]]:
    columns = [_blocks(values) for values in given.values()]
    return [dict(zip(given, blocks, strict=True)) for blocks in zip(*columns, strict=True)]


def _realigned(given: dict[str, Data]) -> list[dict[str, Any]]:
    """Cut wherever any argument is cut, so that each piece lies within one of its partitions."""
    blocks = {name: _blocks(values) for name, values in given.items() if is_dask(values)}
    starts = {
        name: np.cumsum([0, *(_known_lengths(values) or _lengths(blocks[name]))])
        for name, values in given.items()
    }
    for name, own in starts.items():
        ours, theirs = (np.broadcast_to(0, ends[-1]) for ends in (starts["y_true"], own))
        check_same_rows(ours, theirs, ("y_true", name))

    def piece(name: str, start: int, stop: int) -> Any:
        if name not in blocks:
            return constant(rows_of(given[name], start, stop))
        at = int(starts[name].searchsorted(start, "right")) - 1
        first = int(starts[name][at])
        return task(rows_of, blocks[name][at], start - first, stop - first)

    cuts = np.unique(np.concatenate(list(starts.values()))).tolist()
    return [{name: piece(name, *span) for name in given} for span in pairwise(cuts)]


def _apply(
    work: Callable[[Arguments | None], Any], names: Arguments | None, position: int, content: Any
) -> Any:
    sizes = {len(content)} if names else set(map(len, content.values()))
    if len(sizes) > 1:
        raise _MisalignedError
    try:
        if sizes == {0}:
            return work(None)
        return work(names.picked(content) if names else Arguments(**content))
    except ValueError as error:
        raise _BadPartitionError(position, error) from None


def _classes_of(batch: Arguments | None) -> list[Label]:
    return [] if batch is None else _core.classes(as_labels(batch.y_true, "y_true"), "y_true", ALL)


def _all_classes(lists: list[list[Label]]) -> list[Label]:
    return reduce(united, lists, [])


class Partitions:
    """Partitions of a frame with `names`, or else of each argument."""

    def __init__(self, source: Any, contents: list[Any], names: Arguments | None = None) -> None:
        self._source, self._contents, self._names = source, contents, names

    @classmethod
    def of(cls, arguments: Arguments) -> Partitions:
        given = arguments.given()
        counts = {
            v.numblocks[0] if is_dask_array(v) else v.npartitions if is_dask(v) else 0
            for v in given.values()
        }
        alike = len(counts) == 1 and len({*map(_known_lengths, given.values())} - {None}) < 2
        return cls(given, _zipped(given) if alike else _realigned(given))

    @classmethod
    def of_frame(cls, frame: Any, names: Arguments) -> Partitions:
        return cls(frame, frame[names.wanted(list(frame.columns))].to_delayed(), names)

    def compute(
        self, work: Callable[[Arguments | None], Any], finish: Callable[[list[Any]], Any]
    ) -> Any:
        """Runs `work` on each partition, or on None for an empty one. `finish` joins the tasks."""
        shared_work, names = constant(work), constant(self._names)
        tasks = [
            task(_apply, shared_work, names, *numbered) for numbered in enumerate(self._contents)
        ]
        try:
            return require("dask", "dask").compute(finish(tasks))[0]
        except _MisalignedError:
            self._contents = _realigned(self._source)
            return self.compute(work, finish)
        except _BadPartitionError as failure:
            position, error = failure.args
        earlier = [c if self._names else c["y_true"] for c in self._contents[:position]]
        relocate(error, self._names, sum(_lengths(earlier)))
        raise error

    def total(self, work: Callable[[Arguments | None], Any], merge: Callable[..., Any]) -> Any:
        return self.compute(work, lambda tasks: merged(merge, tasks))

    def classes(self) -> list[Label]:
        """Those of the true labels, from a pass over that column alone."""
        if self._names:
            labels = Partitions.of_frame(self._source, Arguments(self._names.y_true))
        elif is_dask(self._source["y_true"]):
            labels = Partitions.of(Arguments(self._source["y_true"]))
        else:
            return _classes_of(Arguments(self._source["y_true"]))
        classes: list[Label] = labels.total(_classes_of, _all_classes)
        return classes
