"""Dask collections as aligned partitions, and sums over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from operator import getitem
from typing import Any
from uuid import uuid4

import numpy as np

from fastclf import _core
from fastclf._accumulator import united
from fastclf._classes import ALL
from fastclf._errors import require
from fastclf._evaluate.batches import Arguments, rows_of
from fastclf._evaluate.locations import relocate
from fastclf._inputs import as_labels, check_same_rows
from fastclf._lazy import is_dask, is_dask_array
from fastclf._types import Data, Label

_spec = require("dask.task_spec", "dask")
_Delayed = require("dask.delayed", "dask").Delayed
_Graph = require("dask.highlevelgraph", "dask").HighLevelGraph

#: The most inputs of a task that merges, and the most outputs of one that splits.
FAN = 16


class _BadPartitionError(Exception):
    """Carries a partition's position, and its error. Only the client can tell the row."""


class _MisalignedError(Exception):
    """The arguments are cut into partitions at different rows."""


class Step:
    """A task with those it needs. `dask.delayed` would copy the graph so far for every task."""

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Steps and partitions among the arguments, or in lists there, become their results."""
        self.needs: list[Any] = []
        self.key = f"{function.__name__.strip('_')}-{uuid4().hex}"
        self.task = _spec.Task(self.key, function, *map(self._referred, arguments))

    def _referred(self, argument: Any) -> Any:
        if type(argument) is list:
            return _spec.List(*map(self._referred, argument))
        if isinstance(argument, (Step, _Delayed)):
            self.needs.append(argument)
            return _spec.TaskRef(argument.key)
        return argument

    def compute(self) -> Any:
        tasks: dict[str, Any] = {}
        inputs: dict[Any, Any] = {}
        waiting: list[Any] = [self]
        while waiting:
            step = waiting.pop()
            if not isinstance(step, Step):
                inputs[step.key] = step
            elif step.key not in tasks:
                tasks[step.key] = step.task
                waiting += step.needs
        graph = _Graph.from_collections(self.key, tasks, list(inputs.values()))
        return _Delayed(self.key, graph).compute()


def together(*results: Any) -> tuple[Any, ...]:
    return results


def merged(merge: Callable[[list[Any]], Any], items: Sequence[Any]) -> Any:
    """The items merged in a tree that keeps their order."""
    while len(items) > FAN:
        items = [Step(merge, list(items[at : at + FAN])) for at in range(0, len(items), FAN)]
    return Step(merge, list(items))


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
    # No piece is cut from a chunk declared empty, so nothing else would check that it is.
    return tuple(values.chunks[0]) if known and 0 not in values.chunks[0] else None


def _lengths(blocks: Sequence[Any]) -> tuple[int, ...]:
    return tuple(Step(together, *(Step(len, block) for block in blocks)).compute())


def _zipped(given: dict[str, Data]) -> list[list[Any]]:
    return list(map(list, zip(*map(_blocks, given.values()), strict=True)))


def _cut(block: Data, name: str, length: int, start: int, stop: int) -> Data:
    if len(block) != length:
        raise ValueError(
            f"{name} has a partition of {len(block)} rows where {length} were expected; its "
            "declared chunks are wrong, or its rows change each time it is computed"
        )
    return rows_of(block, start, stop)


def _realigned(given: dict[str, Data]) -> list[list[Any]]:
    """Cut wherever any argument is cut, so that each piece lies within one of its partitions."""
    blocks = {name: _blocks(values) for name, values in given.items() if is_dask(values)}
    starts = {
        name: np.cumsum([0, *(_known_lengths(values) or _lengths(blocks[name]))])
        for name, values in given.items()
    }
    for name, own in starts.items():
        ours, theirs = (np.broadcast_to(0, ends[-1]) for ends in (starts["y_true"], own))
        check_same_rows(ours, theirs, ("y_true", name))
    if not starts["y_true"][-1]:
        raise ValueError("y_true has no rows")

    def piece(name: str, start: int, stop: int) -> Any:
        if name not in blocks:
            return Step(getitem, (rows_of(given[name], start, stop),), 0)
        at = int(starts[name].searchsorted(start, "right")) - 1
        first, end = starts[name][at : at + 2].tolist()
        return Step(_cut, blocks[name][at], name, end - first, start - first, stop - first)

    cuts = np.unique(np.concatenate(list(starts.values()))).tolist()
    return [[piece(name, *span) for name in given] for span in pairwise(cuts)]


def _scan(
    work: Callable[[Arguments | None], Any],
    names: Arguments | tuple[str, ...],
    position: int,
    parts: list[Any],
) -> Any:
    """`parts` is a frame with columns of these `names`, or one part per named argument."""
    sizes = set(map(len, parts))
    if len(sizes) > 1:
        raise _MisalignedError
    try:
        if sizes == {0}:
            return work(None)
        if isinstance(names, Arguments):
            return work(names.picked(parts[0]))
        return work(Arguments(**dict(zip(names, parts, strict=True))))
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
        self._is_realigned = False

    @classmethod
    def of(cls, arguments: Arguments) -> Partitions:
        given = arguments.without_streams().given()
        counts = {
            v.numblocks[0] if is_dask_array(v) else v.npartitions if is_dask(v) else 0
            for v in given.values()
        }
        alike = len(counts) == 1 and len({*map(_known_lengths, given.values())} - {None}) < 2
        return cls(given, _zipped(given) if alike else _realigned(given))

    @classmethod
    def of_frame(cls, frame: Any, names: Arguments) -> Partitions:
        blocks = frame[names.wanted(list(frame.columns))].to_delayed()
        return cls(frame, [[block] for block in blocks], names)

    def compute(
        self, work: Callable[[Arguments | None], Any], finish: Callable[[list[Any]], Any]
    ) -> Any:
        """Runs `work` on each partition, or on None for an empty one. `finish` joins the tasks."""
        names = self._names or tuple(self._source)
        scans = [Step(_scan, work, names, *numbered) for numbered in enumerate(self._contents)]
        try:
            return finish(scans).compute()
        except _MisalignedError:
            if self._is_realigned:
                raise ValueError(f"{', '.join(names)} differ in their numbers of rows") from None
            self._is_realigned = True
            self._contents = _realigned(self._source)
            return self.compute(work, finish)
        except _BadPartitionError as failure:
            position, error = failure.args
        earlier = [parts[0] for parts in self._contents[:position]]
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
