"""Lucas-Kanade alignment: lay a template's cells on the scene, correlate each (NCC), and move the warp."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.pyramid import Pyramid
from distrec.geometry.correspondences import (
    COLUMNS,
    INFO_XX,
    INFO_XY,
    INFO_YY,
    MODEL_X,
    MODEL_Y,
    SCENE_X,
    SCENE_Y,
    refit,
)
from distrec.geometry.warps import BEND_SIGMA, frame_at
from distrec.library.cells import (
    CELL_AREA,
    CELL_PX,
    FILL,
    GAIN,
    INSIDE,
    SLOPE_X,
    SLOPE_Y,
    TEMPLATE_SIZES_PX,
    TEXTURE,
    WEIGHT,
    XX,
    XY,
    YY,
    Cells,
    U,
    V,
)
from distrec.matching.texture.index import TextureIndex
from distrec.matching.texture.sampling import grid, level_for, sample_patch

NOISE = 0.7  # grey levels; keeps a blank patch from correlating with anything
DAMPING = 0.02  # 1 / px^2; holds a cell still along a direction that it does not pin
MIN_CORRELATION = 0.1  # below it a cell's slopes say nothing of where it belongs
CHANCE_CORRELATION = 0.5  # unrelated cells often reach this
BEST_CASE = 1.05  # bounds a cell's information as its squared correlation nears 1
TOLERANCE_PX = 1.5  # a cell that wants to move this far from the others counts a quarter
SETTLED_PX = 0.12  # a template that a step moves less than this is aligned
INDEPENDENT_SAMPLES = 12.0  # about this many in a cell

_CELL_GRID = grid(*2 * [np.arange(CELL_PX) - (CELL_PX - 1) / 2])


class Alignment(NamedTuple):
    """N templates compared with a scene."""

    size_px: Floats  # (N,) the resolution of each
    firsts: Ints  # (N,) where each starts among the index's cells
    starts: Ints  # (N + 1,) and among the correspondences
    correspondences: Floats  # (M, COLUMNS) a row for each cell
    agreement: Floats  # (N,) how many cells agree, each by its weight


def align(index: TextureIndex, pyramid: Pyramid, owners: Ints, warps: Floats, templates: Ints, steps: int) -> Alignment:
    """Compare a template of each reference with the scene and move its warp, in place, up to `steps` times."""
    slots = owners * len(TEMPLATE_SIZES_PX) + templates
    firsts, size_px = index.textured.cell_starts[slots], TEMPLATE_SIZES_PX[templates]
    starts = np.zeros(len(owners) + 1, np.int64)
    (index.textured.cell_starts[slots + 1] - firsts).cumsum(out=starts[1:])
    alignment = Alignment(size_px, firsts, starts, np.empty((starts[-1], COLUMNS)), np.empty(len(owners)))
    moving, tolerances = np.arange(len(owners)), TOLERANCE_PX / size_px
    for _ in range(steps):
        _compare(pyramid, index.cells, warps, moving, alignment)
        moved, _ = refit(warps, alignment.correspondences, starts, tolerances, BEND_SIGMA, moving)
        moving = (moved * size_px > SETTLED_PX).nonzero()[0]
        if not len(moving):
            break
    return alignment


@inline_kernel
def beyond_chance(correlation: float) -> float:
    """How well a cell agrees, 0 to 1."""
    return (max(correlation - CHANCE_CORRELATION, 0.0) / (1 - CHANCE_CORRELATION)) ** 2


@kernel
def _compare(pyramid: Pyramid, cells: Cells, warps: Floats, chosen: Ints, alignment: Alignment) -> None:
    """Correlate the cells of the `chosen` templates with the scene, and find from their slopes where each belongs."""
    grey, layout, first_zoom = pyramid
    planes, table = cells
    size_px, firsts, starts, correspondences, agreement = alignment
    words, patch = np.empty(CELL_AREA, np.uint32), np.empty((2, CELL_AREA), np.float32)
    for n in chosen:
        level, zoom = level_for(warps[n], size_px[n], first_zoom, len(layout))
        agreement[n] = 0.0
        for k in range(starts[n], starts[n + 1]):
            cell, row = firsts[n] + k - starts[n], correspondences[k]
            u, v = np.float64(table[cell, U]), np.float64(table[cell, V])
            frame = frame_at(warps[n], u, v, 1 / size_px[n], 0.0, zoom)
            row[MODEL_X], row[MODEL_Y], row[SCENE_X], row[SCENE_Y] = u, v, frame[0] / zoom, frame[1] / zoom
            row[INFO_XX] = row[INFO_XY] = row[INFO_YY] = 0.0
            if not sample_patch(grey, layout[level], frame, _CELL_GRID, words, patch):
                continue
            correlation, pull_x, pull_y = _correlate(patch[0], planes[cell], table[cell])
            if correlation <= MIN_CORRELATION:
                continue
            # One step of Lucas and Kanade.
            xx, xy, yy = table[cell, XX] + DAMPING, table[cell, XY], table[cell, YY] + DAMPING
            inverse = 1 / (xx * yy - xy * xy)
            shift_x, shift_y = (xy * pull_y - yy * pull_x) * inverse, (xy * pull_x - xx * pull_y) * inverse
            best = min(np.sqrt(correlation * correlation - shift_x * pull_x - shift_y * pull_y), 1.0)
            best = min(best, 2 * correlation)  # a longer shift is beyond what slopes can tell
            row[SCENE_X] += (shift_x * frame[2] + shift_y * frame[4]) / (best * zoom)
            row[SCENE_Y] += (shift_x * frame[3] + shift_y * frame[5]) / (best * zoom)
            gain = (
                INDEPENDENT_SAMPLES
                * table[cell, FILL]
                * beyond_chance(best)
                / (BEST_CASE - best * best)
                * size_px[n] ** 2
            )
            row[INFO_XX], row[INFO_XY], row[INFO_YY] = gain * table[cell, XX], gain * xy, gain * table[cell, YY]
            agreement[n] += table[cell, WEIGHT] * beyond_chance((correlation + best) / 2)


@inline_kernel
def _correlate(patch: Floats, planes: Array, table: Floats) -> tuple[float, float, float]:
    """A patch's normalised products with a cell's texture and two slopes."""
    area, total = table[FILL] * np.float32(CELL_AREA), np.float32(0)
    for i in range(len(patch)):
        total += patch[i] * np.float32(planes[INSIDE, i])
    squares = with_texture = with_x = with_y = np.float32(0)
    for i in range(len(patch)):
        value = (patch[i] - total / area) * np.float32(planes[INSIDE, i])
        squares += value * value
        with_texture += value * np.float32(planes[TEXTURE, i])
        with_x += value * np.float32(planes[SLOPE_X, i])
        with_y += value * np.float32(planes[SLOPE_Y, i])
    gain = table[GAIN] / np.sqrt(squares + area * NOISE**2)
    return with_texture * gain, with_x * gain, with_y * gain
