"""The fixed ladder of sizes at which scenes are looked at: level 0 enlarges by sqrt(2); two levels make an octave."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Ints, Pixels, offsets_of

PART_PREFIX = "appearance-"
NATIVE_LEVEL = 1  # the scene as it is
SMALLEST_SIDE_PX = 8  # a level narrower than one cell of the dense check shows nothing


def zoom_of(level: int) -> float:
    """Size of a level over the size of the scene."""
    return float(2 ** ((NATIVE_LEVEL - level) / 2))


def level_of(zoom: float) -> int:
    """The level nearest to a zoom."""
    return max(0, round(NATIVE_LEVEL - 2 * math.log2(zoom)))


def grey_of(pixels: Pixels) -> Array:
    """(H, W) uint8 brightness."""
    return pixels[..., 0] if pixels.shape[2] == 1 else cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def grey_levels(pixels: Pixels, levels: Iterable[int]) -> Iterator[Array]:
    """Yield the (H, W) uint8 picture of each level. It is the same whichever other levels are asked for."""
    made = {NATIVE_LEVEL: grey_of(pixels)}

    def make(level: int) -> Array:
        if level not in made:
            if level < NATIVE_LEVEL:
                made[level] = _resized(made[NATIVE_LEVEL], zoom_of(level))
            elif level % 2:
                made[level] = _resized(make(level - 2), 0.5)
            else:
                made[level] = _resized(make(level - 1), math.sqrt(0.5))
        return made[level]

    return map(make, levels)


def _resized(grey: Array, zoom: float) -> Array:
    if min(grey.shape) * zoom < SMALLEST_SIDE_PX:
        return np.zeros((1, 1), np.uint8)
    return cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)


def softened(grey: Array, out: Array | None = None) -> Array:
    """Blur by 0.7 px, as both sides of the dense check are, so that sampling between pixels is faithful."""
    return cv2.GaussianBlur(grey, (3, 3), 0, dst=out, borderType=cv2.BORDER_REPLICATE)


class Pyramid(NamedTuple):
    """L consecutive softened levels, end to end in one array so that a kernel can choose among them."""

    grey: Array  # (P,) uint8
    layout: Ints  # (L, 3) int64 first pixel, width, height
    zoom: float  # of the first level


def pyramid_of(pixels: Pixels, levels: range) -> Pyramid:
    """Build the given levels."""
    greys = list(grey_levels(pixels, levels))
    starts = offsets_of([grey.size for grey in greys])
    flat = np.empty(starts[-1], np.uint8)
    for grey, start in zip(greys, starts, strict=False):
        softened(grey, flat[start : start + grey.size].reshape(grey.shape))
    layout = np.array([(start, grey.shape[1], grey.shape[0]) for grey, start in zip(greys, starts, strict=False)])
    return Pyramid(flat, layout, zoom_of(levels[0]))
