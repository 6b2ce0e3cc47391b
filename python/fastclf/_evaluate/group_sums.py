"""The counts and losses of each group, as batches bring new groups."""

from __future__ import annotations

import numpy as np

from fastclf._accumulator import check_same_kind
from fastclf._types import Array

#: The columns of `GroupSums.sums`. The first four are (true class is positive, predicted right).
OUTCOMES, ROWS, WEIGHT, LOG_LOSS = slice(0, 4), 4, 5, 6


class GroupSums:
    """Sums for each group. A group's code never changes, so codes follow the order of arrival."""

    def __init__(self) -> None:
        #: Sorted, with the code of each in `order`.
        self.names: Array = np.zeros(0, np.int64)
        self.order = np.zeros(0, np.uint32)
        self._sums = np.zeros((0, LOG_LOSS + 1))

    @property
    def sums(self) -> Array:
        """A row for each of `names`."""
        return self._sums.take(self.order, 0)

    def codes_of(self, other: GroupSums) -> Array:
        """Our code for each code of `other`, all of whose groups we have."""
        codes = np.empty_like(other.order)
        codes[other.order] = self.order[
            self.names.searchsorted(other.names.astype(self.names.dtype))
        ]
        return codes

    def add(self, names: Array, sums: Array) -> Array:
        """Returns the code of each of `names`, which are sorted and distinct."""
        known = len(self.names)
        check_same_kind(self.names[:1].tolist(), names[:1].tolist())
        if names.dtype != self.names.dtype:
            # NumPy would compare signed with unsigned integers as floats.
            dtype = np.dtype(object) if known else names.dtype
            self.names, names = self.names.astype(dtype), names.astype(dtype)
        places = self.names.searchsorted(names)
        new = self.names.take(places, mode="clip") != names if known else np.ones(len(names), bool)
        if new.any():
            self.names = np.insert(self.names, places[new], names[new])
            self.order = np.insert(self.order, places[new], np.arange(known, len(self.names)))
            places += new.cumsum() - new
        if len(self.names) > len(self._sums):
            self._sums = np.pad(self._sums, [(0, len(self.names) - known + known // 4), (0, 0)])
        codes: Array = self.order[places]
        self._sums[codes] = self._sums.take(codes, 0) + sums
        return codes
