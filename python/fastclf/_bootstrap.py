"""Bootstrap replicates of a metric, drawn over its statistic."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastclf import _core
from fastclf._containers import as_array, as_column, is_sparse
from fastclf._errors import invalid_parameter
from fastclf._group_codes import group_codes
from fastclf._inputs import as_target, check_same_rows
from fastclf._options import check_integer
from fastclf._stacks import Metric, Replicates
from fastclf._types import Array, Column, Data

MOST_RESAMPLES = 10_000_000
#: A binomial draw for a set of identical rows costs about as much as drawing this many singly.
_ROWS_PER_BINOMIAL = 16
_SAMPLED_ROWS = 1 << 14


def replicate(
    metric: Metric,
    y_true: Data,
    models: Sequence[Data],
    *,
    n_resamples: int,
    clusters: Data,
    random_state: Any,
) -> list[Array]:
    """The metric of each model on the same resamples of the rows, or of whole clusters."""
    check_integer("n_resamples", n_resamples, 2, MOST_RESAMPLES)
    seeds, target = _seeds(random_state, n_resamples), as_target(y_true, "y_true")
    units, copies = None, None
    if clusters is not None:
        names, codes = group_codes(clusters, "clusters")
        check_same_rows(target, codes, ("y_true", "clusters"))
        if len(names) < 2:
            raise ValueError("clusters has a single value; resampling needs at least two")
        units = codes, len(names)
    if metric.name is None:
        return _by_copying_rows(metric, target, models, Replicates(seeds, target.shape[0], units))
    if units is None and metric.weights is None and target.ndim == 1:
        distinct = _distinct_rows([target, *(as_target(model, "y_pred") for model in models)])
        if distinct:
            (target, *models), copies = distinct
    stack = Replicates(seeds, target.shape[0], units, copies)
    return [stack.evaluate(metric, target, model) for model in models]


def _seeds(random_state: Any, count: int) -> Array:
    if isinstance(random_state, np.random.RandomState):
        source: Any = random_state
    else:
        try:
            source = np.random.default_rng(random_state)
        except (TypeError, ValueError) as error:
            expected = "None, an integer of at least 0, or a NumPy generator"
            raise invalid_parameter("random_state", expected, random_state) from error
    return np.frombuffer(source.bytes(32 * count), np.uint8).reshape(count, 32)


def _distinct_rows(columns: list[Column]) -> tuple[list[Array], Array] | None:
    """The distinct rows and the copies of each, if they are few enough to be worth it."""
    rows = len(columns[0])
    if any(column.ndim != 1 for column in columns) or not all(map(_may_repeat, columns)):
        return None
    values, codes = zip(*map(_factorized, columns), strict=True)
    shape = list(map(len, values))
    if math.prod(shape) >= 2**62:
        return None
    leading = codes[0] if len(codes) == 2 else codes[0].astype(np.int64) * shape[1] + codes[1]
    classes, first, last, copies = _core.count_cells(leading, codes[-1], None)
    if len(copies) * _ROWS_PER_BINOMIAL > rows:
        return None
    keys = np.array(classes)
    places = [*np.unravel_index(keys[first], shape[:-1]), keys[last]]
    distinct = [found[place] for found, place in zip(values, places, strict=True)]
    return distinct, copies.view(np.uint64)


def _may_repeat(column: Column) -> bool:
    if column.dtype.kind in "bOU" or column.dtype.itemsize == 1:
        return True
    array = as_array(column, "y_pred")
    if array.dtype.kind != "f":
        return True
    sample = array[:: max(1, len(array) // _SAMPLED_ROWS)]
    return len(np.unique(sample)) < 0.75 * len(sample)


def _factorized(column: Column) -> tuple[Array, Array]:
    """The distinct values, in the column's own type, and each row's position among them."""
    if column.dtype.kind in "fV":
        array = as_array(column, "y_pred")
        array = array.astype(array.dtype.newbyteorder("="), copy=False)
        bits, codes = _core.factorize(array.view(f"i{array.itemsize}"), "y_pred")
        return np.asarray(bits).astype(f"i{array.itemsize}").view(array.dtype), codes
    values, codes = _core.factorize(column, "y_pred")
    return np.array(values, object if column.dtype.kind in "OU" else column.dtype), codes


def _by_copying_rows(
    metric: Metric, target: Any, models: Sequence[Data], stack: Replicates
) -> list[Array]:
    """For a function that is not ours: one call per replicate."""

    def by_row(data: Data, name: str) -> Any:
        array = data.tocsr() if is_sparse(data) else as_array(as_column(data, name), name)
        check_same_rows(target, array, ("y_true", name))
        return array

    true, predictions = by_row(target, "y_true"), [by_row(model, "y_pred") for model in models]
    weights = None if metric.weights is None else by_row(metric.weights, "sample_weight")
    everyone, found = np.arange(true.shape[0]), []
    for times in stack.one_by_one(everyone, len(everyone), None):
        rows = np.repeat(everyone, times.astype(np.intp))
        if weights is not None:
            metric = metric._replace(options={**metric.options, "sample_weight": weights[rows]})
        found.append([metric(true[rows], prediction[rows]) for prediction in predictions])
    return list(np.array(found, float).swapaxes(0, 1))
