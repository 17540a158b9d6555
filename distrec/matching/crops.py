"""What the scene shows where a warp puts a patch, brought into that patch's frame."""

import math

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.levels import HEIGHT, START, WIDTH, Levels, nearest_level
from distrec.geometry.warps import linear_part, warped
from distrec.library.patches import Patch

OVERSAMPLING = 1.15  # a level this much finer than the patch makes up for the blur of interpolation


def crops_of(levels: Levels, patch: Patch, warps: Floats) -> Array:
    """Return (N, H, W, 4) uint8: red, green, blue, and 255 inside the frame. Beyond it the border repeats."""
    crops = np.empty((len(warps), *patch.planes.shape[:2], 4), np.uint8)
    _sample(levels, patch.to_units, patch.size_px, warps, crops)
    return crops


@kernel
def _sample(levels: Levels, to_units: Floats, size_px: float, warps: Floats, crops: Array) -> None:
    """In passes over all pixels, of which only the reading is not vectorised."""
    rows, columns = crops.shape[1:3]
    count, channels = rows * columns, levels.channels
    units, fractions = np.empty((2, count), float32), np.empty((2, count), float32)
    starts, corners = np.empty(count, np.uint32), np.empty((4, count), np.uint32)
    for k in range(count):
        x, y = k % columns + 0.5, k // columns + 0.5
        units[0, k] = to_units[0, 0] * x + to_units[0, 1] * y + to_units[0, 2]
        units[1, k] = to_units[1, 0] * x + to_units[1, 1] * y + to_units[1, 2]
    words = crops.reshape(len(crops), 4 * count).view(np.uint32)
    for n in range(len(warps)):
        x, y, _, _ = linear_part(warps[n])
        level, zoom = nearest_level(levels, OVERSAMPLING * size_px / math.sqrt(x * x + y * y))
        width, height = levels.layout[level, WIDTH], levels.layout[level, HEIGHT]
        _locate(warps[n], zoom, width, height, units, starts, fractions, words[n])
        upper = levels.colours[levels.layout[level, START] * channels :]
        _read_pairs(upper, channels, starts, corners[0], corners[1])
        _read_pairs(upper[width * channels :], channels, starts, corners[2], corners[3])
        _blend(corners, fractions, words[n])


@inline_kernel
def _locate(
    warp: Floats, zoom: float, width: int, height: int, units: Floats, starts: Ints, fractions: Floats, out: Ints
) -> None:
    """Each pixel's top-left neighbour in the level and its place between the four; `out` gets its fourth byte."""
    for k in range(len(starts)):
        x, y = warped(warp, float(units[0, k]), float(units[1, k]))
        x, y = x * zoom, y * zoom
        out[k] = np.uint32(255 << 24) if (x >= 0) & (x < width) & (y >= 0) & (y < height) else np.uint32(0)
        x, y = x - 0.5 if x > 0.5 else 0.0, y - 0.5 if y > 0.5 else 0.0
        x, y = x if x < width - 1.001 else width - 1.001, y if y < height - 1.001 else height - 1.001
        column, row = np.floor(x), np.floor(y)
        starts[k] = np.int32(row * width + column)
        fractions[0, k], fractions[1, k] = x - column, y - row


@inline_kernel
def _read_pairs(colours: Array, channels: int, starts: Ints, left: Ints, right: Ints) -> None:
    """Two neighbours of a row, each as red, green and blue in one word."""
    if channels == 1:
        for k in range(len(starts)):
            left[k], right[k] = colours[starts[k]] * 0x010101, colours[starts[k] + np.uint32(1)] * 0x010101
    else:
        for k in range(len(starts)):
            pair = colours[np.uint64(3) * starts[k] :]
            left[k] = np.int64(pair[0]) | np.int64(pair[1]) << 8 | np.int64(pair[2]) << 16
            right[k] = np.int64(pair[3]) | np.int64(pair[4]) << 8 | np.int64(pair[5]) << 16


@inline_kernel
def _blend(corners: Ints, fractions: Floats, out: Ints) -> None:
    for shift in (0, 8, 16):
        for k in range(len(out)):
            a, b = float32(np.int32(corners[0, k] >> shift & 255)), float32(np.int32(corners[1, k] >> shift & 255))
            c, d = float32(np.int32(corners[2, k] >> shift & 255)), float32(np.int32(corners[3, k] >> shift & 255))
            top, bottom = a + fractions[0, k] * (b - a), c + fractions[0, k] * (d - c)
            out[k] |= np.uint32(np.int32(top + fractions[1, k] * (bottom - top) + float32(0.5)) << shift)
