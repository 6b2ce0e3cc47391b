"""How much memory an evaluation may take."""

from __future__ import annotations

import math
import os
import re
from contextlib import suppress
from numbers import Real
from pathlib import Path
from typing import Any

from fastclf._errors import invalid_parameter

#: More memory than this makes little difference to the time.
_LARGEST_DEFAULT = 4 * 10**9
#: Assumed where the system does not tell.
_MODEST_MEMORY = 4 * 10**9
_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)


def bytes_in(size: Any) -> int:
    """A number of bytes, or a size such as "1.5GB" or "512MiB"."""
    amount = 0.0
    if isinstance(size, str) and (match := _SIZE.fullmatch(size)):
        number, prefix, binary = match.groups()
        amount = float(number) * (1024 if binary else 1000) ** " kmgt".index(
            (prefix or " ").lower()
        )
    elif isinstance(size, Real) and not isinstance(size, bool):
        amount = float(size)
    if not 1 <= amount < math.inf:
        raise invalid_parameter("memory_limit", "a number of bytes or a size such as '500MB'", size)
    return int(amount)


def default_limit() -> int:
    """A quarter of the memory of the machine, or of the container or job that we run in."""
    try:
        sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    except (AttributeError, ValueError, OSError):
        sizes = [_MODEST_MEMORY]
    for path in _control_group_limits():
        with suppress(OSError, ValueError):
            sizes.append(int(path.read_text()))
    return min(min(sizes) // 4, _LARGEST_DEFAULT)


def _control_group_limits() -> list[Path]:
    paths = []
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controller else "memory.max"
            if controller in ("", "memory"):
                own = Path(group.lstrip("/"))
                paths += [Path("/sys/fs/cgroup", controller, g, name) for g in (own, *own.parents)]
    return paths
