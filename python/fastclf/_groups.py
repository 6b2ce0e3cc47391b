"""`by_group`: a metric for each segment, user or day, in one pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastclf._arithmetic import plain, weighted_mean
from fastclf._group_codes import group_codes
from fastclf._inputs import as_weights
from fastclf._options import check_choice
from fastclf._stacks import Groups, Metric
from fastclf._types import Array, Data, Label, Value

_SHOWN_GROUPS = 20


class GroupValues(NamedTuple):
    """The result of `by_group`."""

    #: The groups, sorted.
    groups: Array
    #: The metric of each group, NaN where it is undefined; a row each if it has several values.
    values: Array
    #: The rows in each group, or their weight.
    support: Array

    def mean(self, weights: str = "support") -> Value:
        """The mean over the groups where the metric is defined.

        Each group counts by its `"support"`, which gives the usual per-user GAUC, or `"equal"`.
        """
        check_choice("weights", weights, ("support", "equal"))
        values = self.values.T
        return plain(
            weighted_mean(values, ~np.isnan(values) * (self.support if weights == "support" else 1))
        )

    def to_dict(self) -> dict[Label, Any]:
        """Each group with its value."""
        # `tolist` would turn nanosecond times into bare integers.
        names = list(self.groups) if self.groups.dtype.kind in "mM" else self.groups.tolist()
        return dict(zip(names, self.values.tolist(), strict=True))

    def __repr__(self) -> str:
        names, values, sizes = (column[:_SHOWN_GROUPS] for column in self)
        cells = (
            map(str, names),
            (np.array2string(value, precision=4, floatmode="fixed") for value in values),
            map("{:,}".format, sizes.round(4)),
        )
        rows = [("group", "value", "support"), *zip(*cells, strict=True)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{a:<{widths[0]}}  {b:>{widths[1]}}  {c:>{widths[2]}}" for a, b, c in rows]
        hidden = len(self.groups) - _SHOWN_GROUPS
        return "\n".join(lines + [f"... and {hidden:,} more"] * (hidden > 0))


def by_group(
    metric: Callable[..., Any], y_true: Data, *args: Any, groups: Data, **options: Any
) -> GroupValues:
    """A fastclf metric for each group of rows, from a few groups to millions.

    `metric` is followed by its own arguments and options. `groups` holds a value per row, of any
    type that sorts. A group where the metric is undefined gets NaN, unless `zero_division` says
    otherwise.

    Examples
    --------
    >>> from fastclf import recall_score
    >>> found = by_group(recall_score, [1, 1, 1, 0], [1, 0, 1, 0], groups=["fr", "fr", "de", "uk"])
    >>> found.to_dict()
    {'de': 1.0, 'fr': 0.5, 'uk': nan}
    """
    call = Metric.of(metric, options)
    call.check_stackable("by_group")
    names, codes = group_codes(groups, "groups")
    stack = Groups(codes, len(names))
    values = stack.evaluate(call, y_true, *args)
    weights = as_weights(call.weights, may_be_column=True)
    support = stack.total(None, weights)
    if weights is None:
        return GroupValues(names, values, support.astype(np.int64))
    values[support == 0] = np.nan
    return GroupValues(names, values, support)
