"""Ranking on a Dask cluster: partitions are sorted, exchanged by range of scores, and ranked.

There are as many ranges as partitions, so a range is as large as an average partition. It is all
one graph, which reads its input once and leaves spilling and retries to Dask.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise
from operator import getitem
from typing import Any

import numpy as np

from fastclf._evaluate.batches import Arguments
from fastclf._evaluate.partitions import FAN, Partitions, Step, merged, together
from fastclf._evaluate.plan import Plan
from fastclf._evaluate.ranking import Ranked, Request, rank
from fastclf._evaluate.runs import Run, cuts_for, parts_of, sorted_runs
from fastclf._evaluate.summary import Summary
from fastclf._rows import Rows
from fastclf._types import Array


class Held:
    """Runs for each column of scores. Dask looks into lists and tuples, but not into this."""

    def __init__(self, runs: list[list[Run]]) -> None:
        self.runs = runs

    @classmethod
    def of(cls, problems: list[Rows], width: int) -> Held:
        return cls([sorted_runs([rows]) for rows in problems] or [[] for _ in range(width)])

    def __sizeof__(self) -> int:
        # Dask decides by this when to spill.
        columns = (column for runs in self.runs for run in runs for column in run[1:5])
        return sum(column.nbytes for column in columns if column is not None)


def _pooled(parts: list[Held]) -> Held:
    by_problem = zip(*(part.runs for part in parts), strict=True)
    return Held([[run for runs in lists for run in runs] for lists in by_problem])


def _marks(held: Held) -> list[list[Array]]:
    return [[run.marks for run in runs] for runs in held.runs]


def _cuts(marks: list[list[list[Array]]], ranges: int) -> list[list[Any]]:
    samples = (
        [array for arrays in lists for array in arrays] for lists in zip(*marks, strict=True)
    )
    return [cuts_for(sample, ranges) if sample else [None] * (ranges + 1) for sample in samples]


def _between(held: Held, cuts: list[list[Any]], first: int, last: int) -> Held:
    """The rows of some ranges, copied so that the whole can be freed."""
    pieces = (
        [run.between(own[last], own[first]) for run in runs]
        for runs, own in zip(held.runs, cuts, strict=True)
    )
    return Held([[run.with_columns(np.copy) for run in runs if len(run.scores)] for runs in pieces])


def _split(held: Held, cuts: list[list[Any]], borders: list[int]) -> tuple[Held, ...]:
    return tuple(_between(held, cuts, *span) for span in pairwise(borders))


def _range_weights(held: Held, cuts: list[list[Any]]) -> Array:
    """By column of scores, range and class."""
    weights = np.zeros((len(cuts), len(cuts[0]) - 1, 2))
    for problem, runs in enumerate(held.runs):
        for run in runs:
            ends = np.array([0, *run.scores.searchsorted(cuts[problem][-2:0:-1]), len(run.scores)])
            sums = np.diff(ends).astype(float)
            if run.weights is not None:
                sums[sums > 0] = np.add.reduceat(run.weights, ends[:-1][sums > 0])
            weights[problem, ::-1, 1 - run.positive] += sums
    return weights


def _exchanged(holders: Sequence[Any], cuts: Any, first: int, last: int) -> list[Any]:
    """A holder for each range from `first` to `last`. Stages keep the tasks near n log n."""
    if last - first == 1:
        return [merged(_pooled, holders)]
    fan = min(FAN, last - first)
    borders = [first + (last - first) * at // fan for at in range(fan + 1)]
    splits = [Step(_split, holder, cuts, borders) for holder in holders]
    ranges = []
    for position, span in enumerate(pairwise(borders)):
        pieces = [Step(getitem, split, position) for split in splits]
        pooled = [Step(_pooled, list(pieces[at : at + fan])) for at in range(0, len(pieces), fan)]
        ranges += _exchanged(pooled, cuts, *span)
    return ranges


def _rank_range(held: Held, position: int, weights: Array, request: Request) -> list[Ranked | None]:
    return [
        rank(
            parts_of(runs),
            request,
            [*own[:position].sum(0), *own.sum(0)],
        )
        if runs
        else None
        for runs, own in zip(held.runs, weights, strict=True)
    ]


def _joined(ranges: list[list[Ranked | None]]) -> list[Ranked | None]:
    found = ([one for one in ranked if one is not None] for ranked in zip(*ranges, strict=True))
    return [reduce(Ranked.followed_by, ranked) if ranked else None for ranked in found]


def ranked(holders: Sequence[Any], request: Any) -> Any:
    """The task that ranks each column of scores, given a task for each partition's `Held`."""
    cuts = Step(_cuts, [Step(_marks, holder) for holder in holders], len(holders))
    weights = merged(sum, [Step(_range_weights, holder, cuts) for holder in holders])
    ranges = enumerate(_exchanged(holders, cuts, 0, len(holders)))
    return merged(_joined, [Step(_rank_range, held, at, weights, request) for at, held in ranges])


def _summarized(plan: Plan, batch: Arguments | None) -> tuple[Summary, Held]:
    summary = Summary(plan)
    problems = [] if batch is None else summary.add(batch.checked())
    return summary, Held.of(problems, plan.width)


def _total(summaries: list[Summary]) -> Summary:
    total = Summary(summaries[0].plan)
    for summary in summaries:
        total.absorb(summary)
    return total


def _regrouped(held: Held, own: Summary, total: Summary) -> Held:
    """With the groups numbered as they are over all partitions."""
    codes = total.groups.codes_of(own.groups)
    return Held([[run._replace(groups=codes[run.groups]) for run in runs] for runs in held.runs])


def summarize(partitions: Partitions, plan: Plan, *, grouped: bool) -> tuple[Summary, list[Ranked]]:
    def finish(scans: list[Any]) -> Step:
        summaries, holders = ([Step(getitem, scan, at) for scan in scans] for at in (0, 1))
        total = merged(_total, summaries)
        if grouped:
            holders = [
                Step(_regrouped, *own, total) for own in zip(holders, summaries, strict=True)
            ]
        return Step(
            together, total, ranked(holders, Step(Summary.request, total)) if plan.width else []
        )

    total, rankings = partitions.compute(partial(_summarized, plan), finish)
    total.check_counted()
    return total, rankings
