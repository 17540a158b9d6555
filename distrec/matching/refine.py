"""Refinement: ICP between a reference's edges and the gradient field, for any proposal and any number of freedoms."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import float32, int32

from distrec.core.arrays import Array, Floats, Ints, Record
from distrec.core.kernels import inline_kernel, kernel
from distrec.core.simd import FLOAT_LANES, lane_sum, load, multiply_add, splat
from distrec.features.gradient import FIELD_STEPS
from distrec.features.levels import HEIGHT, START, WIDTH, Levels, nearest_level
from distrec.geometry.warps import BEND_SIGMA, FREEDOMS, linear_part, solve, start_from_prior, step_warp
from distrec.library.edge_templates import (
    MAX_POINTS,
    NORMAL_X,
    NORMAL_Y,
    SIZES_PX,
    WEIGHT,
    EdgeTemplates,
    X,
    Y,
    nearest_template,
)

REACH = 3  # pixels read to either side of a point, along the row or column nearest to its normal
INDEPENDENT_POINTS = 24.0  # neighbours err alike, so a template weighs this many against the warp's prior
SIGMA_PX = 0.5  # of an edge around the warped template
FULL_RESPONSE = 0.5  # of the field; a stronger edge pulls no harder

# The rows of the scratch space. At each point: the field's response at the warp; that of the edge that it is paired
# with, and how far that lies along the normal in pixels of the level; 1 inside the frame; then work space.
RESPONSE, PEAK, OFFSET, IN_FRAME, UNITS_PER_PX, _CELL, _STRIDE, _COS, _SIN, _SHIFT, _PITCH, _PROFILE = range(12)
_JACOBIAN = _PROFILE + 2 * REACH + 1
SCRATCH_ROWS = _JACOBIAN + FREEDOMS + 1


class Stage(NamedTuple):
    """One stage of a cascade."""

    size_px: float  # per unit, at which the edges are compared, if scene and picture are that fine
    points: int  # a multiple of FLOAT_LANES
    steps: int
    freedoms: int
    reach_px: float = 2.5  # an edge further off does not pull


def refine(levels: Levels, templates: EdgeTemplates, warps: Floats, *stages: Stage) -> Floats:
    """Improve (N, WARP_SIZE) warps in place. Returns each one's agreement: the mean response along its edges."""
    agreement = np.empty(len(warps))
    _refine(levels, templates, warps, _as_records(stages), agreement)
    return agreement


@cache
def _as_records(stages: tuple[Stage, ...]) -> Array:
    return np.array(list(stages), list(Stage.__annotations__.items()))


@kernel
def _refine(levels: Levels, templates: EdgeTemplates, warps: Floats, stages: Array, agreement: Floats) -> None:
    scratch = np.empty((SCRATCH_ROWS, MAX_POINTS), float32)
    system = np.empty((FREEDOMS, FREEDOMS + 1))
    for n in range(len(warps)):
        for number in range(len(stages)):
            stage = stages[number]
            level, zoom, template = working_level(levels, templates, warps[n], stage.size_px)
            points = templates.points[template]
            count = min(stage.points, -(-templates.counts[template] // FLOAT_LANES) * FLOAT_LANES)
            total = float32(1e-6)
            for k in range(count):
                total += points[WEIGHT, k]
            for step in range(stage.steps + (number == len(stages) - 1)):
                reach_px = stage.reach_px if step < stage.steps else 0.0
                read_edges(levels, level, zoom, points, count, warps[n], reach_px, scratch)
                if step < stage.steps:
                    start_from_prior(warps[n], BEND_SIGMA, system)
                    _add_equations(points, count, stage, float(INDEPENDENT_POINTS / total), scratch, system)
                    solve(system, stage.freedoms)
                    step_warp(warps[n], system[:, FREEDOMS])
                else:
                    agreed = float32(0)
                    for k in range(count):
                        agreed += points[WEIGHT, k] * scratch[RESPONSE, k]
                    agreement[n] = agreed / total


@inline_kernel
def working_level(levels: Levels, templates: EdgeTemplates, warp: Floats, size_px: float) -> tuple[int, float, int]:
    """The level that shows an instance nearest to `size_px` per unit, its zoom, and the template that suits it."""
    x, y, _, _ = linear_part(warp)
    size = math.sqrt(x * x + y * y)
    size = size if 1 < size < 1e7 else 1.0  # a fit that ran away must still read inside the arrays
    level, zoom = nearest_level(levels, min(size_px, SIZES_PX[len(templates.counts) - 1]) / size)
    return level, zoom, nearest_template(templates, size * zoom)


@inline_kernel
def read_edges(
    levels: Levels, level: int, zoom: float, points: Floats, count: int, warp: Floats, reach_px: float, scratch: Floats
) -> None:
    """Fill the first rows of `scratch` for the first `count` points of a template; with no reach, no peaks."""
    _project(levels.layout[level], zoom, points, count, warp, scratch)
    field = levels.field[levels.layout[level, START] :]
    last = int32(levels.layout[level, WIDTH] * levels.layout[level, HEIGHT] - 1)
    cells, strides = scratch[_CELL].view(int32), scratch[_STRIDE].view(int32)
    taps = REACH if reach_px else 1
    for tap in range(REACH - taps, REACH + taps + 1):
        words = scratch[_PROFILE + tap].view(int32)
        for k in range(count):
            words[k] = min(max(int32(cells[k] + int32(tap - REACH) * strides[k]), int32(0)), last)
        for k in range(count):
            words[k] = field[np.uint32(words[k])]
        for k in range(count):
            real, imaginary = float32(np.int8(words[k])), float32(words[k] >> 8)
            words[k] = float32(real * scratch[_COS, k] + imaginary * scratch[_SIN, k]).view(int32)
    for k in range(count):
        fraction, here = -scratch[_SHIFT, k] / scratch[_PITCH, k], scratch[_PROFILE + REACH, k]
        before, after = scratch[_PROFILE + REACH - 1, k], scratch[_PROFILE + REACH + 1, k]
        scratch[RESPONSE, k] = here + abs(fraction) * ((after if fraction > float32(0) else before) - here)
    if reach_px:
        _find_peaks(count, float32(reach_px), scratch)


@inline_kernel
def _project(layout: Ints, zoom: float, points: Floats, count: int, warp: Floats, scratch: Floats) -> None:
    """Warp the points and their normals, and note which pixels each is to read."""
    left, top = math.floor(warp[2] * zoom), math.floor(warp[5] * zoom)  # float32 is exact enough only near the centre
    left, top = (left, top) if abs(warp[2]) + abs(warp[5]) < 1e8 else (0, 0)
    g, h = float32(warp[6]), float32(warp[7])
    a, b = float32(warp[0] * zoom - left * warp[6]), float32(warp[1] * zoom - left * warp[7])
    d, e = float32(warp[3] * zoom - top * warp[6]), float32(warp[4] * zoom - top * warp[7])
    c, f = float32(warp[2] * zoom - left), float32(warp[5] * zoom - top)
    bend_0, bend_1, bend_2, bend_3 = float32(warp[9]), float32(warp[10]), float32(warp[11]), float32(warp[12])
    width, one, half = int32(layout[WIDTH]), float32(1), float32(0.5)
    min_x, max_x = float32(1 - left), float32(layout[WIDTH] - 1 - left)
    min_y, max_y = float32(1 - top), float32(layout[HEIGHT] - 1 - top)
    origin = int32(top * layout[WIDTH] + left)
    for k in range(count):
        u, v, along_u, along_v = points[X, k], points[Y, k], -points[NORMAL_Y, k], points[NORMAL_X, k]
        du = along_u + float32(2) * (bend_0 * u * along_u + bend_1 * v * along_v)
        dv = along_v + float32(2) * (bend_2 * u * along_u + bend_3 * v * along_v)
        u, v = u + bend_0 * u * u + bend_1 * v * v, v + bend_2 * u * u + bend_3 * v * v
        nearness = one / max(g * u + h * v + one, float32(0.05))
        x, y = (a * u + b * v + c) * nearness, (d * u + e * v + f) * nearness
        x_u, x_v, y_u, y_v = a - x * g, b - x * h, d - y * g, e - y * h
        normal_x, normal_y = y_u * du + y_v * dv, -(x_u * du + x_v * dv)
        length = np.sqrt(normal_x * normal_x + normal_y * normal_y) + float32(1e-9)
        normal_x, normal_y = normal_x / length, normal_y / length
        inside = (x > min_x) & (x < max_x) & (y > min_y) & (y < max_y)
        x, y = (x, y) if inside else (min_x, min_y)
        column, row = np.floor(x), np.floor(y)
        sideways = abs(normal_x) > abs(normal_y)
        gain = float32(1 / FIELD_STEPS) if inside else float32(0)
        scratch[IN_FRAME, k] = one if inside else float32(0)
        scratch[UNITS_PER_PX, k] = length / (nearness * abs(x_u * y_v - x_v * y_u) + float32(1e-9))
        scratch[_CELL, k] = int32(origin + int32(row) * width + int32(column)).view(float32)
        scratch[_STRIDE, k] = int32(int32(1) if sideways else width).view(float32)
        scratch[_COS, k] = (normal_x * normal_x - normal_y * normal_y) * gain
        scratch[_SIN, k] = float32(2) * normal_x * normal_y * gain
        scratch[_SHIFT, k] = (column + half - x) * normal_x + (row + half - y) * normal_y
        scratch[_PITCH, k] = normal_x if sideways else (normal_y if length > float32(1e-6) else one)


@inline_kernel
def _find_peaks(count: int, reach_px: float32, scratch: Floats) -> None:
    """Pair each point with the maximum of its profile that is strongest for its distance."""
    zero, one, half = float32(0), float32(1), float32(0.5)
    for k in range(count):
        shift, pitch = scratch[_SHIFT, k], scratch[_PITCH, k]
        most = peak = offset = zero
        for tap in range(1, 2 * REACH):
            before, here, after = (
                scratch[_PROFILE + tap - 1, k],
                scratch[_PROFILE + tap, k],
                scratch[_PROFILE + tap + 1, k],
            )
            summit = half * (after - before) / (here + here - before - after + float32(1e-6))
            distance = shift + pitch * (float32(tap - REACH) + summit)
            worth = here * max(one - distance * distance / (reach_px * reach_px), zero)
            is_better = (here > before) & (here >= after) & (worth > most)
            most, peak, offset = (worth, here, distance) if is_better else (most, peak, offset)
        scratch[PEAK, k], scratch[OFFSET, k] = peak, offset


@inline_kernel
def _add_equations(points: Floats, count: int, stage: Record, gain: float, scratch: Floats, system: Floats) -> None:
    """Add one point-to-line equation for each point, weighted by its edge's strength and by Tukey's biweight."""
    rows, narrowness = scratch[_JACOBIAN:], float32(1 / stage.reach_px**2)
    for k in range(count):
        u, v, offset, units = points[X, k], points[Y, k], scratch[OFFSET, k], scratch[UNITS_PER_PX, k]
        trust = points[WEIGHT, k] * min(scratch[PEAK, k] * float32(1 / FULL_RESPONSE), float32(1))
        root = np.sqrt(trust * float32(gain / SIGMA_PX**2)) * max(float32(1) - offset * offset * narrowness, float32(0))
        along_u, along_v = (
            points[NORMAL_X, k] * root / (units + float32(1e-9)),
            points[NORMAL_Y, k] * root / (units + float32(1e-9)),
        )
        outward = along_u * u + along_v * v
        scratch[_JACOBIAN, k], scratch[_JACOBIAN + 1, k] = along_u, along_v
        scratch[_JACOBIAN + 2, k], scratch[_JACOBIAN + 3, k] = outward, along_v * u - along_u * v
        scratch[_JACOBIAN + 4, k], scratch[_JACOBIAN + 5, k] = along_u * u - along_v * v, along_u * v + along_v * u
        scratch[_JACOBIAN + 6, k], scratch[_JACOBIAN + 7, k] = -outward * u, -outward * v
        scratch[_JACOBIAN + 8, k], scratch[_JACOBIAN + 9, k] = along_u * u * u, along_u * v * v
        scratch[_JACOBIAN + 10, k], scratch[_JACOBIAN + 11, k] = along_v * u * u, along_v * v * v
        scratch[_JACOBIAN + FREEDOMS, k] = offset * root
    for i in range(0, stage.freedoms, 2):  # their number is even, and six sums at once hide the latency of each
        for j in range(i, stage.freedoms, 2):
            a = b = c = d = e = f = splat(float32(0))
            for k in range(0, count, FLOAT_LANES):
                upper, lower, miss = load(rows[i], k), load(rows[i + 1], k), load(rows[FREEDOMS], k)
                left, right = load(rows[j], k), load(rows[j + 1], k)
                a, b = multiply_add(upper, left, a), multiply_add(upper, right, b)
                c, d = multiply_add(lower, left, c), multiply_add(lower, right, d)
                if i == j:
                    e, f = multiply_add(upper, miss, e), multiply_add(lower, miss, f)
            system[i, j] += lane_sum(a)
            system[i, j + 1] += lane_sum(b)
            system[i + 1, j] += lane_sum(c)
            system[i + 1, j + 1] += lane_sum(d)
            if i == j:
                system[i, FREEDOMS] += lane_sum(e)
                system[i + 1, FREEDOMS] += lane_sum(f)
