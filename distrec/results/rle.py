"""COCO's run-length code for masks. For an array, use ``encode(Region.from_mask(mask))``."""

from typing import Any

import numpy as np

from distrec.core.arrays import Ints
from distrec.results.regions import Region

# A count is written in groups of five bits, lowest first, one character each.
GROUP_BITS = 5
MORE_FOLLOWS = 0x20
NEGATIVE = 0x10  # in a count's last group
FIRST_CHARACTER = ord("0")
_SHIFTS = GROUP_BITS * np.arange(8)  # 40 bits: more pixels than any picture has


def encode(region: Region) -> dict[str, Any]:
    """Return ``{"size": [height, width], "counts": text}``, as pycocotools writes it."""
    counts = np.diff(np.concatenate([[0], _joined_across_columns(region.runs), [region.width * region.height]]))
    counts = counts if counts[-1] else counts[:-1]
    counts[3:] -= counts[1:-2].copy()  # each is stored as its change since the column before
    shifted = counts[:, None] >> _SHIFTS
    more = (shifted >= NEGATIVE) | (shifted < -NEGATIVE)
    written = np.ones_like(more)
    written[:, 1:] = more[:, :-1]
    characters = (shifted[written] % MORE_FOLLOWS + MORE_FOLLOWS * more[written] + FIRST_CHARACTER).astype(np.uint8)
    return {"size": [region.height, region.width], "counts": characters.tobytes().decode()}


def decode(code: dict[str, Any]) -> Region:
    """Read a code whose counts are text or a list. Raises ValueError if they do not add up to its size."""
    height, width = map(int, code["size"])
    counts = _parse(code["counts"]) if isinstance(code["counts"], str) else np.array(code["counts"], np.int64)
    if counts.sum() != width * height or (counts < 0).any():
        raise ValueError(f"its run lengths do not add up to {width} x {height} pixels")
    bounds = counts.cumsum()[: len(counts) // 2 * 2]
    column_starts = np.arange(1, width) * height
    crossed = column_starts[np.searchsorted(bounds, column_starts) % 2 == 1]
    runs = np.sort(np.concatenate([bounds, crossed, crossed])).reshape(-1, 2)
    return Region(runs[runs[:, 0] < runs[:, 1]].ravel(), int(counts[1::2].sum()), width, height)


def _joined_across_columns(runs: Ints) -> Ints:
    touching = np.flatnonzero(runs[1:] == runs[:-1])
    return np.delete(runs, [touching, touching + 1]) if len(touching) else runs


def _parse(text: str) -> Ints:
    groups = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - FIRST_CHARACTER
    ends = np.flatnonzero(groups & MORE_FOLLOWS == 0)
    lengths = np.diff(ends, prepend=-1)
    starts = ends + 1 - lengths
    shifts = GROUP_BITS * (np.arange(len(groups)) - np.repeat(starts, lengths))
    counts = np.add.reduceat((groups % MORE_FOLLOWS) << shifts, starts)
    counts -= (groups[ends] & NEGATIVE != 0) << (GROUP_BITS * lengths)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts
