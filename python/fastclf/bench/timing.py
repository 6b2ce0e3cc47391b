"""Timing both libraries on the same data, and comparing their answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from time import perf_counter
from typing import Any

import numpy as np

from fastclf.bench.cases import LIBRARIES, Case, Pair

#: A call is repeated until this many seconds have passed, so a slower one runs only once.
_BUDGET = 0.15
#: Sums of millions of terms differ in their last digits with the order of addition.
_TOLERANCE = 1e-9


def agree(ours: Any, theirs: Any) -> bool:
    """Whether two results have the same structure and, but for rounding, the same values."""
    if isinstance(theirs, str):
        return bool(ours == theirs)
    if isinstance(theirs, tuple):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs))
    return np.shape(ours) == np.shape(theirs) and np.allclose(
        ours, theirs, rtol=_TOLERANCE, atol=1e-12, equal_nan=True
    )


def best_time(
    function: Callable[..., Any], data: Pair, budget: float = _BUDGET
) -> tuple[float, Any]:
    """The seconds that the fastest call took, and the result."""
    times: list[float] = []
    stop = perf_counter() + budget
    while True:
        start = perf_counter()
        result = function(*data)
        end = perf_counter()
        times.append(end - start)
        if end >= stop:
            return min(times), result


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s "
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.1f} us"


def print_table(cases: Sequence[Case], size: int) -> bool:
    """Print a line for each case as it finishes. Returns whether all answers agreed."""
    width = max(len(case.name) for case in cases)
    line = f"{{:{width}}} {{:>10}} {{:>13}} {{:>9}}  {{}}".format
    print(line(f"{size:,} rows", *LIBRARIES, "speed-up", "answers"))
    # Neighbouring cases share their data, and only one set is held at a time.
    made = lru_cache(maxsize=1)(lambda data: data(size))
    all_agree = True
    for case in cases:
        (ours, our_result), (theirs, their_result) = (
            best_time(case.bound(library), made(case.data)) for library in LIBRARIES
        )
        same = agree(our_result, their_result)
        all_agree &= same
        times = _duration(ours), _duration(theirs), f"{theirs / ours:,.1f}x"
        print(line(case.name, *times, "agree" if same else "DIFFER"), flush=True)
    return all_agree
