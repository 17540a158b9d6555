"""The dense check: lay a template's cells on the scene, see how well each agrees, and align them."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.pyramid import Pyramid
from distrec.geometry.warps import (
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
    frame_at,
    refit,
)
from distrec.matching.texture.index import AppearanceIndex
from distrec.matching.texture.sampling import grid, level_for, sample_patch
from distrec.matching.texture.templates import (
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

NOISE = 0.7  # grey levels; keeps a blank patch from correlating with anything
DAMPING = 0.02  # 1 / px^2; holds a cell still along a direction that it does not pin
MIN_CORRELATION = 0.1  # below it a cell's slopes say nothing of where it belongs
CHANCE_CORRELATION = 0.5  # unrelated cells often reach this
BEST_CASE = 1.05  # bounds a cell's firmness as its squared correlation nears 1
TOLERANCE_PX = 1.5  # a cell that wants to move this far from the others counts a quarter
SETTLED_PX = 0.12  # a template that a step moves less than this is aligned
FIRMNESS = 12.0  # about the number of independent samples in a cell

# Further columns of a table of pairs that come from cells. CORRELATION is the mean of that at the warp and that after
# the cell's own small shift. SEEN_CONTRAST is in grey levels, and negative for a cell outside the scene.
CORRELATION, SEEN_CONTRAST = range(PAIR_SIZE, PAIR_SIZE + 2)

_CELL_GRID = grid(*2 * [np.arange(CELL_PX) - (CELL_PX - 1) / 2])


class Comparison(NamedTuple):
    """N templates compared with a scene."""

    size_px: Floats  # (N,) the resolution of each
    firsts: Ints  # (N,) where each starts among the index's cells
    starts: Ints  # (N + 1,) and among the pairs
    pairs: Floats  # (M, PAIR_SIZE + 2) a row for each cell
    agreement: Floats  # (N,) cells' worth of print that agrees


def align(
    index: AppearanceIndex, pyramid: Pyramid, faces: Ints, warps: Floats, templates: Ints, steps: int
) -> Comparison:
    """Compare a template of each face with the scene and move its warp, in place, up to `steps` times."""
    slots = faces * len(TEMPLATE_SIZES_PX) + templates
    firsts, size_px = index.faces.cell_starts[slots], TEMPLATE_SIZES_PX[templates]
    starts = np.zeros(len(faces) + 1, np.int64)
    (index.faces.cell_starts[slots + 1] - firsts).cumsum(out=starts[1:])
    comparison = Comparison(size_px, firsts, starts, np.empty((starts[-1], PAIR_SIZE + 2)), np.empty(len(faces)))
    moving, tolerances = np.arange(len(faces)), TOLERANCE_PX / size_px
    for _ in range(steps):
        _compare(*pyramid, index.cells.planes, index.cells.facts, warps, moving, *comparison)
        moved, _ = refit(warps, comparison.pairs, starts, tolerances, BEND_SIGMA, moving)
        moving = (moved * size_px > SETTLED_PX).nonzero()[0]
        if not len(moving):
            break
    return comparison


def sizes_if_allowed(index: AppearanceIndex, faces: Ints, warps: Floats) -> Floats:
    """Each warp's size in pixels per face unit; 0 where the search rules it out."""
    sizes = np.empty(len(faces))
    allowed(warps, faces, index.size_limits, index.faces.contour, index.angle_window, sizes)
    return sizes


@inline_kernel
def beyond_chance(correlation: float) -> float:
    """How well a cell agrees, 0 to 1."""
    return (max(correlation - CHANCE_CORRELATION, 0.0) / (1 - CHANCE_CORRELATION)) ** 2


@kernel
def _compare(
    grey: Array,
    layout: Ints,
    first_zoom: float,
    planes: Array,
    facts: Floats,
    warps: Floats,
    chosen: Ints,
    size_px: Floats,
    firsts: Ints,
    starts: Ints,
    pairs: Floats,
    agreement: Floats,
) -> None:
    """Correlate the cells of the `chosen` templates with the scene, and find from their slopes where each belongs."""
    words, patch = np.empty(CELL_AREA, np.uint32), np.empty((2, CELL_AREA), np.float32)
    for n in chosen:
        level, zoom = level_for(warps[n], size_px[n], first_zoom, len(layout))
        agreement[n] = 0.0
        for row in range(starts[n], starts[n + 1]):
            cell, pair = firsts[n] + row - starts[n], pairs[row]
            u, v = np.float64(facts[cell, U]), np.float64(facts[cell, V])
            frame = frame_at(warps[n], u, v, 1 / size_px[n], 0.0, zoom)
            pair[FACE_X], pair[FACE_Y], pair[SCENE_X], pair[SCENE_Y] = u, v, frame[0] / zoom, frame[1] / zoom
            pair[FIRM_XX] = pair[FIRM_XY] = pair[FIRM_YY] = pair[CORRELATION] = 0.0
            pair[SEEN_CONTRAST] = -1.0
            if not sample_patch(grey, layout[level], frame, _CELL_GRID, words, patch):
                continue
            pair[SEEN_CONTRAST], correlation, pull_x, pull_y = _correlate(patch[0], planes[cell], facts[cell])
            if correlation <= MIN_CORRELATION:
                continue
            # One step of Lucas and Kanade.
            xx, xy, yy = facts[cell, XX] + DAMPING, facts[cell, XY], facts[cell, YY] + DAMPING
            inverse = 1 / (xx * yy - xy * xy)
            shift_x, shift_y = (xy * pull_y - yy * pull_x) * inverse, (xy * pull_x - xx * pull_y) * inverse
            best = min(np.sqrt(correlation * correlation - shift_x * pull_x - shift_y * pull_y), 1.0)
            best = min(best, 2 * correlation)  # a longer shift is beyond what slopes can tell
            pair[SCENE_X] += (shift_x * frame[2] + shift_y * frame[4]) / (best * zoom)
            pair[SCENE_Y] += (shift_x * frame[3] + shift_y * frame[5]) / (best * zoom)
            firm = FIRMNESS * facts[cell, SHARE] * beyond_chance(best) / (BEST_CASE - best * best) * size_px[n] ** 2
            pair[FIRM_XX], pair[FIRM_XY], pair[FIRM_YY] = firm * facts[cell, XX], firm * xy, firm * facts[cell, YY]
            pair[CORRELATION] = (correlation + best) / 2
            agreement[n] += facts[cell, WORTH] * beyond_chance(pair[CORRELATION])


@inline_kernel
def _correlate(patch: Floats, planes: Array, facts: Floats) -> tuple[float, float, float, float]:
    """A patch's contrast, and its normalised products with a cell's print and two slopes."""
    area, total = facts[SHARE] * np.float32(CELL_AREA), np.float32(0)
    for i in range(len(patch)):
        total += patch[i] * np.float32(planes[INSIDE, i])
    squares = with_print = with_x = with_y = np.float32(0)
    for i in range(len(patch)):
        value = (patch[i] - total / area) * np.float32(planes[INSIDE, i])
        squares += value * value
        with_print += value * np.float32(planes[PRINT, i])
        with_x += value * np.float32(planes[SLOPE_X, i])
        with_y += value * np.float32(planes[SLOPE_Y, i])
    gain = facts[GAIN] / np.sqrt(squares + area * NOISE**2)
    return np.sqrt(squares / area), with_print * gain, with_x * gain, with_y * gain
