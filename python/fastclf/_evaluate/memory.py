"""How much memory an evaluation may take."""

from __future__ import annotations

import math
import re
from numbers import Real
from typing import Any

from fastclf._errors import invalid_parameter

#: For files and streams. Safe on any machine, and filling more fresh memory saves little time.
DEFAULT_LIMIT = 256 * 10**6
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
