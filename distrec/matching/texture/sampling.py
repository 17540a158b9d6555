"""Read small turned and stretched patches out of a pyramid, between its pixels."""

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel
from distrec.geometry.warps import linear_part


def grid(columns: Array, rows: Array) -> Floats:
    """(2, K) float32 x and y of a patch's samples, row by row, from those along each axis."""
    return np.reshape(np.meshgrid(columns, rows), (2, -1)).astype(np.float32)


@inline_kernel
def level_for(warp: Floats, size_px: float, first_zoom: float, levels: int) -> tuple[int, float]:
    """The row of a pyramid's layout that shows a reference at about `size_px` per unit, and its zoom."""
    turn_x, turn_y, _, _ = linear_part(warp)
    steps = np.log2((turn_x * turn_x + turn_y * turn_y) * (first_zoom / size_px) ** 2) + 0.5
    level = int(min(steps, levels - 1)) if steps > 0 else 0
    return level, first_zoom * np.exp2(-0.5 * level)


@inline_kernel
def sample_patch(
    grey: Array, level: Ints, frame: tuple[float, ...], offsets: Floats, words: Array, patch: Floats
) -> bool:
    """Fill `patch[0]` by bilinear interpolation, or return False if the patch leaves the level.

    `level` is a row of the layout. `frame` is the centre x, y in that level, then x, y of a step along each of the
    patch's axes. `offsets` is a `grid` symmetric about 0. The uint32 `words` and `patch[1]` are scratch space.
    Only the middle loop, which fetches four pixels as one word, does not vectorise.
    """
    start, width, height = level[0], level[1], level[2]
    x, y, right_x, right_y, down_x, down_y = frame
    x, y = x - 0.5, y - 0.5  # from pixel corners to centres
    reach_x = abs(offsets[0, 0] * right_x) + abs(offsets[1, 0] * down_x) + 0.01
    reach_y = abs(offsets[0, 0] * right_y) + abs(offsets[1, 0] * down_y) + 0.01
    if not (reach_x < x < width - 1 - reach_x and reach_y < y < height - 1 - reach_y):
        return False
    left, top = int(x), int(y)  # float32 is exact enough only near the patch
    for i in range(len(words)):
        at_x = np.float32(x - left) + offsets[0, i] * np.float32(right_x) + offsets[1, i] * np.float32(down_x)
        at_y = np.float32(y - top) + offsets[0, i] * np.float32(right_y) + offsets[1, i] * np.float32(down_y)
        column, row = np.floor(at_x), np.floor(at_y)
        patch[0, i], patch[1, i] = at_x - column, at_y - row
        words[i] = (top + np.int32(row)) * width + left + np.int32(column)
    a, b, c, d = grey[start:], grey[start + 1 :], grey[start + width :], grey[start + width + 1 :]
    for i in range(len(words)):
        at = words[i]
        words[i] = a[at] | b[at] << 8 | (c[at] | d[at] << 8) << 16
    for i in range(len(words)):
        word = words[i]
        upper, upper_next = np.float32(np.int32(word & 255)), np.float32(np.int32(word >> 8 & 255))
        lower, lower_next = np.float32(np.int32(word >> 16 & 255)), np.float32(np.int32(word >> 24))
        upper += patch[0, i] * (upper_next - upper)
        lower += patch[0, i] * (lower_next - lower)
        patch[0, i] = upper + patch[1, i] * (lower - upper)
    return True
