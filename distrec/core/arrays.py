"""Names for the array types that pass between stages."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# These three differ only to the reader: tuples of columns are selected and joined as a whole, which mypy cannot follow.
Array = NDArray[Any]
Floats = NDArray[Any]
Record = Any  # one row of a structured array, whose fields kernels read as attributes
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

Pixels = NDArray[np.uint8]
"""An upright picture, C-contiguous: (H, W, 3) RGB, or (H, W, 1) if it is grey."""

Arrays = dict[str, Array]
"""Named numeric arrays, the form in which everything is stored. Only the first axis differs between scenes."""

Features = dict[str, Arrays]
"""A scene's features by part. A part is one cue at one pyramid level, such as ``outline-0``."""


def nest(prefix: str, arrays: Arrays) -> Arrays:
    """Put `prefix` and a dot before every name."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Arrays) -> Arrays:
    """Take back out what `nest` put under `prefix`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def offsets_of(counts: Any) -> Ints:
    """Where each of N consecutive runs of the given lengths starts, and where the last ends: (N + 1,) int64."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    offsets[1:] = counts
    return offsets.cumsum()


def runs_of(values: Array) -> Ints:
    """Where each of the N runs of equal values starts, and where the last ends: (N + 1,) int64."""
    is_start = np.ones(len(values) + 1, bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:-1])
    return is_start.nonzero()[0]
