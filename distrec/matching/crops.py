"""What the scene shows where a warp puts a patch, brought into that patch's frame."""

import math

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import kernel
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
    channels, columns = levels.channels, crops.shape[2]
    starts, fractions = np.empty(columns, np.uint64), np.empty((2, columns), float32)
    for n in range(len(warps)):
        x, y, _, _ = linear_part(warps[n])
        level, zoom = nearest_level(levels, OVERSAMPLING * size_px / math.sqrt(x * x + y * y))
        width, height = levels.layout[level, WIDTH], levels.layout[level, HEIGHT]
        upper = levels.colours[levels.layout[level, START] * channels :]
        lower, step = upper[width * channels :], np.uint64(channels)
        for row in range(crops.shape[1]):
            out = crops[n, row]
            for column in range(columns):
                u = to_units[0, 0] * (column + 0.5) + to_units[0, 1] * (row + 0.5) + to_units[0, 2]
                v = to_units[1, 0] * (column + 0.5) + to_units[1, 1] * (row + 0.5) + to_units[1, 2]
                x, y = warped(warps[n], u, v)
                x, y = x * zoom, y * zoom
                out[column, 3] = 255 * ((x >= 0) & (x < width) & (y >= 0) & (y < height))
                x = min(x - 0.5, width - 1.001) if x > 0.5 else 0.0
                y = min(y - 0.5, height - 1.001) if y > 0.5 else 0.0
                starts[column] = (int(y) * width + int(x)) * channels
                fractions[0, column], fractions[1, column] = x - int(x), y - int(y)
            for column in range(columns):
                right, down = fractions[0, column], fractions[1, column]
                for channel in range(3):
                    at = starts[column] + np.uint64(channel * (channels // 3))
                    top = float32(upper[at]) + right * (float32(upper[at + step]) - float32(upper[at]))
                    bottom = float32(lower[at]) + right * (float32(lower[at + step]) - float32(lower[at]))
                    out[column, channel] = np.int32(top + down * (bottom - top) + float32(0.5))
