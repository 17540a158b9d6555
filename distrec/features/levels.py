"""A scene's pyramid in colour, with the gradient field of each level. Two levels make an octave."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Ints, Pixels, offsets_of
from distrec.core.kernels import inline_kernel
from distrec.features.gradient import gradient_field

MIN_SIDE_PX = 8  # no level is made that is thinner
START, WIDTH, HEIGHT = range(3)


class Levels(NamedTuple):
    """Consecutive levels, end to end in flat arrays so that a kernel can choose among them."""

    colours: Array  # (P * channels,) uint8
    field: Array  # (P,) int16: the two bytes of `gradient.gradient_field`, the real part lowest
    layout: Ints  # (last + 1, 3) int64 first pixel, width and height of each level; zeros before `first`
    first: int  # the finest level; level 0 is the scene itself
    channels: int


def zoom_of(level: int) -> float:
    """Size of a level over the size of the scene."""
    return float(2 ** (-level / 2))


def level_showing(size: float, size_on_level: float) -> int:
    """The level on which something of `size` scene pixels is nearest to `size_on_level`; at least 0."""
    return max(round(2 * math.log2(size / size_on_level)), 0)


@inline_kernel
def nearest_level(levels: Levels, zoom: float) -> tuple[int, float]:
    """The level of the pyramid that is nearest to a zoom, and its own zoom."""
    level = min(max(int(0.5 - 2 * math.log2(zoom)), levels.first), len(levels.layout) - 1)
    return level, 2 ** (-0.5 * level)


def build_levels(pixels: Pixels, first: int, last: int) -> Levels:
    """Build levels `first` to `last`, or as many as the scene's size allows."""
    last = max(min(last, math.floor(2 * math.log2(min(pixels.shape[:2]) / MIN_SIDE_PX))), 0)
    first = min(first, last)
    pictures = {0: pixels}
    for level in range(1, last + 1):
        if level % 2 == 0:
            pictures[level] = _reduced(pictures[level - 2], 0.5)
        elif level >= first:
            pictures[level] = _reduced(pictures[level - 1], math.sqrt(0.5))
    kept = [pictures[level] for level in range(first, last + 1)]
    starts = offsets_of([picture.shape[0] * picture.shape[1] for picture in kept])
    layout = np.zeros((last + 1, 3), np.int64)
    field = np.empty((starts[-1], 2), np.int8)
    for row, picture, start in zip(layout[first:], kept, starts.tolist(), strict=False):
        height, width = picture.shape[:2]
        row[:] = start, width, height
        gradient_field(picture, field[start : start + width * height].reshape(height, width, 2))
    colours = np.concatenate([picture.ravel() for picture in kept])
    return Levels(colours, field.view(np.int16).ravel(), layout, first, pixels.shape[2])


def _reduced(picture: Pixels, zoom: float) -> Pixels:
    return np.atleast_3d(cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR))
