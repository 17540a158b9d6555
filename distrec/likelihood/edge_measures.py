"""Hand-made measures of a hypothesis's edges, which the score weighs beside the network's verdicts.

Those named `shown` count each place by how surely the object shows there, so that hidden parts say nothing.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Record
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.levels import Levels
from distrec.library.edge_templates import MAX_POINTS, NORMAL_X, NORMAL_Y, ON_CONTOUR, WEIGHT, EdgeTemplates, X, Y
from distrec.library.patches import Patch
from distrec.likelihood.side_measures import FOUND, SIDE_COLUMNS, SIDE_MEASURES, read_sides, sum_sides
from distrec.matching.final_fit import FINEST_PX
from distrec.matching.refine import IN_FRAME, OFFSET, PEAK, RESPONSE, SCRATCH_ROWS, read_edges, working_level

LOOSE_PX = 36.0  # per unit: edges are also read this coarsely, as few real objects fit to a fine pixel
TIGHT_PX = 1.4  # an edge this far from its point is not found
CLEAR_EDGE = 0.4  # the field's response from which an edge is found in full
PRIOR_POINTS = 2.0  # that are half found, so that a mean over few points stays near that
EXACT_PX = 0.5
ASIDE_PX = 4.5  # by which a warp is moved to read what chance gives

EDGE_MEASURES = np.dtype(
    [
        ("found", float32),  # fraction of all edges in the frame
        ("contour_shown", float32),  # fraction of the contour
        ("inner_shown", float32),  # fraction of the inner edges
        ("found_where_hidden", float32),  # fraction of the edges that should not show
        ("response_shown", float32),  # mean of the field along the edges
        ("error_px", float32),  # root mean square distance of the edges found, in pixels of their level
        ("exact", float32),  # fraction of all edges that is found within EXACT_PX
        ("exact_shown", float32),
        ("isotropy", float32),  # of the directions of the edges found: 0 if all are parallel
        ("chance", float32),  # fraction of the edges that is found when the warp is moved aside
    ]
)


class Measured(NamedTuple):
    """Of N hypotheses."""

    edges: Array  # (N, 2) EDGE_MEASURES at the loose and at the finest size
    sides: Array  # (N,) SIDE_MEASURES
    pixel: Floats  # (N,) scene pixels per pixel of the finest size
    cells: Floats  # (N, h, w, 2) float32 fractions of its finest edges that are found, and missing, in each cell


def edge_measures(
    levels: Levels, templates: EdgeTemplates, patch: Patch, warps: Floats, crops: Array, visible: Floats
) -> Measured:
    """`visible` holds the (N, h, w) probabilities that the crops' cells show the object."""
    count, cells = len(warps), np.zeros((*visible.shape, 2), float32)
    measured = Measured(np.zeros((count, 2), EDGE_MEASURES), np.zeros(count, SIDE_MEASURES), np.empty(count), cells)
    _measure_edges(levels, templates, patch.to_cells, patch.from_units, warps, crops, visible, measured)
    return measured


@kernel
def _measure_edges(
    levels: Levels,
    templates: EdgeTemplates,
    to_cells: Floats,
    to_patch: Floats,
    warps: Floats,
    crops: Array,
    visible: Floats,
    out: Measured,
) -> None:
    scratch, aside = np.empty((SCRATCH_ROWS, MAX_POINTS), float32), np.empty(warps.shape[1])
    sides = np.empty((MAX_POINTS, SIDE_COLUMNS), float32)
    for n in range(len(warps)):
        for fine in range(2):
            level, zoom, template = working_level(levels, templates, warps[n], FINEST_PX if fine else LOOSE_PX)
            points, count = templates.points[template], templates.counts[template]
            read_edges(levels, level, zoom, points, count, warps[n], 2.0, scratch)
            _sum_edges(points, count, scratch, to_cells, visible[n], out.edges[n, fine])
            if fine:
                out.pixel[n] = 1 / zoom
                _sum_cells(points, count, scratch, to_cells, out.cells[n])
                sum_sides(sides[: _list_sides(points, count, scratch, crops[n], to_patch, sides)], out.sides[n])
            for k in range(len(aside)):
                aside[k] = warps[n, k]
            aside[2] += 0.8 * ASIDE_PX / zoom
            aside[5] += 0.6 * ASIDE_PX / zoom
            read_edges(levels, level, zoom, points, count, aside, 2.0, scratch)
            for k in range(count):
                out.edges[n, fine].chance += _found(scratch, k) / (count + PRIOR_POINTS)


@inline_kernel
def _list_sides(points: Floats, count: int, scratch: Floats, crop: Array, to_patch: Floats, sides: Floats) -> int:
    listed = 0
    for k in range(count):
        if points[ON_CONTOUR, k] and scratch[IN_FRAME, k]:
            point, normal = complex(points[X, k], points[Y, k]), complex(points[NORMAL_X, k], points[NORMAL_Y, k])
            read_sides(crop, to_patch, point, normal, sides[listed])
            sides[listed, FOUND] = _found(scratch, k)
            listed += 1
    return listed


@inline_kernel
def _cell_of(to_cells: Floats, u: float, v: float, rows: int, columns: int) -> tuple[int, int]:
    row = min(max(int(to_cells[1, 0] * u + to_cells[1, 1] * v + to_cells[1, 2]), 0), rows - 1)
    return row, min(max(int(to_cells[0, 0] * u + to_cells[0, 1] * v + to_cells[0, 2]), 0), columns - 1)


@inline_kernel
def _sum_cells(points: Floats, count: int, scratch: Floats, to_cells: Floats, cells: Floats) -> None:
    for k in range(count):
        row, column = _cell_of(to_cells, points[X, k], points[Y, k], cells.shape[0], cells.shape[1])
        found = min(2 * _found(scratch, k), 1.0)  # a faint edge is no missing one
        cells[row, column, 0] += scratch[IN_FRAME, k] * found / count
        cells[row, column, 1] += scratch[IN_FRAME, k] * (1 - found) / count


@inline_kernel
def _found(scratch: Floats, k: int) -> float:
    """From 0 to 1: how clearly and how near a point's edge was read."""
    return min(scratch[PEAK, k] / CLEAR_EDGE, 1.0) * max(1 - (scratch[OFFSET, k] / TIGHT_PX) ** 2, 0.0)


@inline_kernel
def _sum_edges(points: Floats, count: int, scratch: Floats, to_cells: Floats, visible: Floats, out: Record) -> None:
    total = contour = inner = hidden = PRIOR_POINTS
    found_total = found_contour = found_inner = found_hidden = PRIOR_POINTS / 2
    response = squares = exact = exact_shown = 0.0
    direction = 0j
    for k in range(count):
        row, column = _cell_of(to_cells, points[X, k], points[Y, k], visible.shape[0], visible.shape[1])
        weight = points[WEIGHT, k] * scratch[IN_FRAME, k]
        shown = weight * visible[row, column]
        found = _found(scratch, k)
        total += weight
        found_total += weight * found
        contour += shown * points[ON_CONTOUR, k]
        found_contour += shown * points[ON_CONTOUR, k] * found
        inner += shown * (1 - points[ON_CONTOUR, k])
        found_inner += shown * (1 - points[ON_CONTOUR, k]) * found
        hidden += weight - shown
        found_hidden += (weight - shown) * found
        is_exact = found * (abs(scratch[OFFSET, k]) < EXACT_PX)
        exact += weight * is_exact
        exact_shown += shown * is_exact
        normal = complex(points[NORMAL_X, k], points[NORMAL_Y, k])
        direction += weight * found * normal * normal
        response += shown * scratch[RESPONSE, k]
        squares += shown * found * scratch[OFFSET, k] ** 2
    out.exact = exact / total
    out.exact_shown = exact_shown / (contour + inner)
    out.isotropy = 1 - abs(direction) / found_total
    out.found = found_total / total
    out.contour_shown = found_contour / contour
    out.inner_shown = found_inner / inner
    out.found_where_hidden = found_hidden / hidden
    out.response_shown = response / (contour + inner)
    out.error_px = math.sqrt(squares / (found_contour + found_inner))
