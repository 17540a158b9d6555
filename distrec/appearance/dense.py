"""The dense check: lay a template's cells on the scene, see how well each agrees, and align them."""

from typing import NamedTuple

import numpy as np

from distrec.appearance.index import AppearanceIndex
from distrec.appearance.ladder import Pyramid
from distrec.appearance.templates import (
    CELL_AREA,
    CELL_PX,
    GAIN,
    INSIDE,
    PRINT,
    SHARE,
    SLOPE_X,
    SLOPE_Y,
    TEMPLATE_SIZES_PX,
    WORTH,
    XX,
    XY,
    YY,
    U,
    V,
)
from distrec.appearance.warps import (
    BEND_SIGMA,
    FACE_X,
    FACE_Y,
    FIRM_XX,
    FIRM_XY,
    FIRM_YY,
    PAIR_SIZE,
    SCENE_X,
    SCENE_Y,
    allowed,
    linear_part,
    refit,
    warped,
)
from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import kernel, subkernel

NOISE = 0.7  # grey levels; keeps a blank patch from correlating with anything
DAMPING = 0.02  # 1 / px^2; holds a cell still along a direction that it does not pin
CHANCE_CORRELATION = 0.5  # unrelated cells often reach this
TOLERANCE_PX = 1.5  # a cell that wants to move this far from the others counts a quarter
FIRMNESS = 12.0  # about the number of independent samples in a cell

# Further columns of a table of pairs that come from cells. CORRELATION is at the warp, and BEST_CORRELATION after
# the cell's own small shift. SEEN_CONTRAST is in grey levels, and negative for a cell outside the scene.
CORRELATION, BEST_CORRELATION, SEEN_CONTRAST = range(PAIR_SIZE, PAIR_SIZE + 3)


class Comparison(NamedTuple):
    """N templates compared with a scene."""

    pairs: Floats  # (M, PAIR_SIZE + 3) a row for each cell
    starts: Ints  # (N + 1,) where each template's rows start
    agreement: Floats  # (N,) cells' worth of print that agrees


def align(
    index: AppearanceIndex,
    pyramid: Pyramid,
    faces: Ints,
    warps: Floats,
    template: int,
    steps: int,
    bend_sigma: float = BEND_SIGMA,
) -> Comparison:
    """Compare each face's `template` with the scene and move its warp, in place, `steps` times."""
    slots = faces * len(TEMPLATE_SIZES_PX) + template
    firsts = index.faces.cell_starts[slots]
    starts = np.zeros(len(faces) + 1, np.int64)
    np.cumsum(index.faces.cell_starts[slots + 1] - firsts, out=starts[1:])
    pairs, agreement, misfit = np.empty((starts[-1], PAIR_SIZE + 3)), np.empty(len(faces)), np.empty(len(faces))
    size_px = TEMPLATE_SIZES_PX[template]
    for _ in range(steps):
        _compare(*pyramid, index.cells.planes, index.cells.facts, firsts, starts, warps, size_px, pairs, agreement)
        refit(warps, pairs, starts, TOLERANCE_PX / size_px, bend_sigma, misfit)
    return Comparison(pairs, starts, agreement)


def sizes_if_allowed(index: AppearanceIndex, faces: Ints, warps: Floats) -> Floats:
    """Each warp's size in pixels per face unit; 0 where the search rules it out."""
    sizes = np.empty(len(faces))
    allowed(warps, faces, index.size_limits, index.faces.contour, index.angle_window, sizes)
    return sizes


@subkernel
def level_for(warp: Floats, size_px: float, first_zoom: float, levels: int) -> tuple[int, float]:
    """The row of a pyramid's layout that shows a face at about `size_px` per unit, and its zoom."""
    turn_x, turn_y, _, _ = linear_part(warp)
    steps = np.log2((turn_x * turn_x + turn_y * turn_y) * (first_zoom / size_px) ** 2) + 0.5
    level = int(min(steps, levels - 1)) if steps > 0 else 0
    return level, first_zoom * np.exp2(-0.5 * level)


@subkernel
def brightness(grey: Array, start: int, width: int, x: float, y: float) -> float:
    """Interpolate a level between pixel centres, which lie at whole x and y. All are float32."""
    left, top = np.floor(x), np.floor(y)
    at = np.uint64(start + np.int32(top) * width + np.int32(left))
    below, one = at + np.uint64(width), np.uint64(1)
    a, b, c, d = (
        np.float32(grey[at]),
        np.float32(grey[at + one]),
        np.float32(grey[below]),
        np.float32(grey[below + one]),
    )
    upper = a + (x - left) * (b - a)
    return upper + (y - top) * (c + (x - left) * (d - c) - upper)


@kernel
def _compare(
    grey: Array,
    layout: Ints,
    first_zoom: float,
    planes: Array,
    facts: Floats,
    firsts: Ints,
    starts: Ints,
    warps: Floats,
    size_px: float,
    pairs: Floats,
    agreement: Floats,
) -> None:
    """Correlate every cell with the scene, and estimate from its slopes where it would fit best (Lucas-Kanade)."""
    patch = np.empty(CELL_AREA, np.float32)
    half = (CELL_PX - 1) / 2
    for n in range(len(warps)):
        warp = warps[n]
        level, zoom = level_for(warp, size_px, first_zoom, len(layout))
        start, width, height = layout[level, 0], layout[level, 1], layout[level, 2]
        agreement[n] = 0.0
        for row in range(starts[n], starts[n + 1]):
            cell, pair = firsts[n] + row - starts[n], pairs[row]
            u, v = np.float64(facts[cell, U]), np.float64(facts[cell, V])
            x, y = warped(warp, u, v)
            for column in range(len(pair)):
                pair[column] = 0.0
            pair[FACE_X], pair[FACE_Y], pair[SCENE_X], pair[SCENE_Y], pair[SEEN_CONTRAST] = u, v, x, y, -1.0
            # One template pixel to the right and one down, in scene pixels.
            right_x, right_y = warped(warp, u + 1 / size_px, v)
            down_x, down_y = warped(warp, u, v + 1 / size_px)
            right_x, right_y, down_x, down_y = right_x - x, right_y - y, down_x - x, down_y - y
            centre_x, centre_y = x * zoom - 0.5, y * zoom - 0.5
            reach_x = half * zoom * (abs(right_x) + abs(down_x)) + 0.1
            reach_y = half * zoom * (abs(right_y) + abs(down_y)) + 0.1
            if not (reach_x < centre_x < width - 1 - reach_x and reach_y < centre_y < height - 1 - reach_y):
                continue
            for i in range(CELL_AREA):
                across, down = np.float32(i % CELL_PX) - np.float32(half), np.float32(i // CELL_PX) - np.float32(half)
                at_x = np.float32(centre_x) + across * np.float32(zoom * right_x) + down * np.float32(zoom * down_x)
                at_y = np.float32(centre_y) + across * np.float32(zoom * right_y) + down * np.float32(zoom * down_y)
                patch[i] = brightness(grey, start, width, at_x, at_y)
            contrast, correlation, pull_x, pull_y = _correlate(patch, planes[cell], facts[cell])
            xx, xy, yy = facts[cell, XX] + DAMPING, facts[cell, XY], facts[cell, YY] + DAMPING
            inverse = 1 / (xx * yy - xy * xy)
            shift_x, shift_y = (xy * pull_y - yy * pull_x) * inverse, (xy * pull_x - xx * pull_y) * inverse
            pair[CORRELATION], pair[SEEN_CONTRAST] = correlation, contrast
            if correlation <= 0.1:
                continue
            best = min(np.sqrt(correlation * correlation - shift_x * pull_x - shift_y * pull_y), 1.0)
            best = min(best, 2 * correlation)  # a longer shift is beyond what slopes can tell
            pair[BEST_CORRELATION] = best
            pair[SCENE_X] += (shift_x * right_x + shift_y * down_x) / best
            pair[SCENE_Y] += (shift_x * right_y + shift_y * down_y) / best
            excess = max(best - CHANCE_CORRELATION, 0.0) / (1 - CHANCE_CORRELATION)
            firmness = FIRMNESS * facts[cell, SHARE] * excess * excess / (1.05 - best * best) * size_px * size_px
            pair[FIRM_XX], pair[FIRM_XY], pair[FIRM_YY] = (
                firmness * facts[cell, XX],
                firmness * xy,
                firmness * facts[cell, YY],
            )
            excess = max((correlation + best) / 2 - CHANCE_CORRELATION, 0.0) / (1 - CHANCE_CORRELATION)
            agreement[n] += facts[cell, WORTH] * excess * excess


@subkernel
def _correlate(patch: Floats, planes: Array, facts: Floats) -> tuple[float, float, float, float]:
    """A patch's contrast, and its normalised products with a cell's print and two slopes."""
    area, total = facts[SHARE] * np.float32(CELL_AREA), np.float32(0)
    for i in range(CELL_AREA):
        total += patch[i] * np.float32(planes[INSIDE, i])
    squares = with_print = with_x = with_y = np.float32(0)
    for i in range(CELL_AREA):
        value = (patch[i] - total / area) * np.float32(planes[INSIDE, i])
        squares += value * value
        with_print += value * np.float32(planes[PRINT, i])
        with_x += value * np.float32(planes[SLOPE_X, i])
        with_y += value * np.float32(planes[SLOPE_Y, i])
    gain = facts[GAIN] / np.sqrt(squares + area * NOISE**2)
    return np.sqrt(squares / area), with_print * gain, with_x * gain, with_y * gain
