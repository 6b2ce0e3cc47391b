"""The standard normal quantile function over arrays, by Wichura's algorithm AS 241."""

from __future__ import annotations

import numpy as np

# The formula makes some forty passes, so it takes as many values at a time as stay in cache.
_BLOCK = 16_384

# Three rational functions, as (numerator, denominator) coefficients from the highest power down.
_CENTRE = (
    (2509.0809287301227, 5226.495278852854),
    (33430.57558358813, 28729.085735721943),
    (67265.7709270087, 39307.89580009271),
    (45921.95393154987, 21213.794301586597),
    (13731.69376550946, 5394.196021424751),
    (1971.5909503065513, 687.1870074920579),
    (133.14166789178438, 42.31333070160091),
    (3.3871328727963665, 1.0),
)
_TAIL = (
    (0.0007745450142783414, 1.0507500716444169e-09),
    (0.022723844989269184, 0.0005475938084995345),
    (0.2417807251774506, 0.015198666563616457),
    (1.2704582524523684, 0.14810397642748008),
    (3.6478483247632045, 0.6897673349851),
    (5.769497221460691, 1.6763848301838038),
    (4.630337846156546, 2.053191626637759),
    (1.4234371107496835, 1.0),
)
_FAR_TAIL = (
    (2.0103343992922881e-07, 2.0442631033899397e-15),
    (2.7115555687434876e-05, 1.421511758316446e-07),
    (0.0012426609473880784, 1.8463183175100548e-05),
    (0.026532189526576124, 0.0007868691311456133),
    (0.29656057182850487, 0.014875361290850615),
    (1.7848265399172913, 0.1369298809227358),
    (5.463784911164114, 0.599832206555888),
    (6.657904643501103, 1.0),
)


def normal_quantile(probabilities: np.ndarray) -> np.ndarray:
    """The z with P(Z <= z) equal to each of `probabilities`, which lie strictly inside (0, 1).

    The relative error is about 1e-15.
    """
    quantiles = np.array(probabilities, np.float64)
    for start in range(0, len(quantiles), _BLOCK):
        block = quantiles[start : start + _BLOCK]
        block[:] = _block_quantiles(block)
    return quantiles


def _block_quantiles(probabilities: np.ndarray) -> np.ndarray:
    offset = probabilities - 0.5
    quantiles: np.ndarray = offset * _rational(_CENTRE, 0.180625 - offset * offset)

    in_tail = np.abs(offset) > 0.425
    tail = probabilities[in_tail]
    depth = np.sqrt(-np.log(np.minimum(tail, 1 - tail)))
    distance = _rational(_TAIL, depth - 1.6)
    far = depth > 5
    distance[far] = _rational(_FAR_TAIL, depth[far] - 5)
    quantiles[in_tail] = np.copysign(distance, tail - 0.5)
    return quantiles


def _rational(coefficients: tuple[tuple[float, float], ...], x: np.ndarray) -> np.ndarray:
    # Horner's rule in place: np.polyval would allocate two arrays per coefficient.
    numerator, denominator = (np.full_like(x, leading) for leading in coefficients[0])
    for above, below in coefficients[1:]:
        numerator *= x
        numerator += above
        denominator *= x
        denominator += below
    numerator /= denominator
    return numerator
