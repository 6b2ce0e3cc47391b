"""How many threads the kernels may use."""

from __future__ import annotations

from fastclf import _core
from fastclf._options import check_integer


def set_num_threads(n: int | None) -> None:
    """Let each call use up to `n` threads. Results do not depend on it.

    None restores the default: `FASTCLF_NUM_THREADS`, else `OMP_NUM_THREADS`, else the cores
    available to the process.
    """
    if n is not None:
        check_integer("n", n, 1, _core.MAX_THREADS)
    _core.set_threads(n or 0)


def get_num_threads() -> int:
    """The most threads that a call will use."""
    return _core.threads()
