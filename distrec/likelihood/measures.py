"""Hand-made measures of a hypothesis, which the score weighs beside the network's verdicts.

Those named `shown` count each place by how surely the object shows there, so that hidden parts say nothing.
"""

import math
from typing import Any

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.levels import Levels
from distrec.library.edge_templates import MAX_POINTS, ON_CONTOUR, WEIGHT, EdgeTemplates, X, Y
from distrec.library.patches import CELL_PX, Patch
from distrec.library.references import MASK
from distrec.matching.final_fit import FINEST_PX
from distrec.matching.refine import IN_FRAME, OFFSET, PEAK, RESPONSE, SCRATCH_ROWS, read_edges, working_level

Record = Any  # one row of named measures

LOOSE_PX = 36.0  # per unit: edges are also read this coarsely, as few real objects fit to a fine pixel
TIGHT_PX = 1.4  # an edge this far from its point is not found
CLEAR_EDGE = 0.4  # the field's response from which an edge is found in full
PRIOR_POINTS = 2.0  # that are half found, so that a mean over few points stays near that
DARK = 30.0  # grey levels added to the brightness that colours are divided by, as dark ones are mostly noise
FLAT_GRADIENT = 3.0  # grey levels across two pixels, below which a patch is mostly noise

EDGE_MEASURES = np.dtype(
    [
        ("found", float32),  # fraction of all edges in the frame
        ("contour_shown", float32),  # fraction of the contour
        ("inner_shown", float32),  # fraction of the inner edges
        ("found_where_hidden", float32),  # fraction of the edges that should not show
        ("response_shown", float32),  # mean of the field along the edges
        ("error_px", float32),  # root mean square distance of the edges found, in pixels of their level
    ]
)
PICTURE_MEASURES = np.dtype(
    [
        ("ncc_shown", float32),  # of brightness
        ("gradient_cosine_shown", float32),  # of the gradients, with their polarity
        ("orientation_cosine_shown", float32),  # the same without
        ("unexplained_shown", float32),  # fraction of the scene's gradient that lies where the model has none
        ("hue_gap_shown", float32),  # between the mean colours
        ("brightness_gap_shown", float32),  # log ratio, as is the next
        ("contrast_gap_shown", float32),
        ("colour_residual_shown", float32),  # root mean square, of hue once the means agree
    ]
)


def edge_measures(
    levels: Levels, templates: EdgeTemplates, patch: Patch, warps: Floats, visible: Floats
) -> tuple[Array, Floats]:
    """(N, 2) EDGE_MEASURES at the loose and at the finest size, and (N,) scene pixels per pixel of the latter."""
    measures, pixels = np.zeros((len(warps), 2), EDGE_MEASURES), np.empty(len(warps))
    _measure_edges(levels, templates, np.linalg.inv(patch.from_cells), warps, visible, measures, pixels)
    return measures, pixels


@kernel
def _measure_edges(
    levels: Levels,
    templates: EdgeTemplates,
    to_cells: Floats,
    warps: Floats,
    visible: Floats,
    out: Array,
    pixels: Floats,
) -> None:
    scratch = np.empty((SCRATCH_ROWS, MAX_POINTS), float32)
    for n in range(len(warps)):
        for fine in range(2):
            level, zoom, template = working_level(levels, templates, warps[n], FINEST_PX if fine else LOOSE_PX)
            points, count = templates.points[template], templates.counts[template]
            read_edges(levels, level, zoom, points, count, warps[n], 2.0, scratch)
            _sum_edges(points, count, scratch, to_cells, visible[n], out[n, fine])
            pixels[n] = 1 / zoom


@inline_kernel
def _sum_edges(points: Floats, count: int, scratch: Floats, to_cells: Floats, visible: Floats, out: Record) -> None:
    total = contour = inner = hidden = PRIOR_POINTS
    found_total = found_contour = found_inner = found_hidden = PRIOR_POINTS / 2
    response = squares = 0.0
    for k in range(count):
        u, v = points[X, k], points[Y, k]
        column = min(max(int(to_cells[0, 0] * u + to_cells[0, 1] * v + to_cells[0, 2]), 0), visible.shape[1] - 1)
        row = min(max(int(to_cells[1, 0] * u + to_cells[1, 1] * v + to_cells[1, 2]), 0), visible.shape[0] - 1)
        weight = points[WEIGHT, k] * scratch[IN_FRAME, k]
        shown = weight * visible[row, column]
        found = min(scratch[PEAK, k] / CLEAR_EDGE, 1.0) * max(1 - (scratch[OFFSET, k] / TIGHT_PX) ** 2, 0.0)
        total += weight
        found_total += weight * found
        contour += shown * points[ON_CONTOUR, k]
        found_contour += shown * points[ON_CONTOUR, k] * found
        inner += shown * (1 - points[ON_CONTOUR, k])
        found_inner += shown * (1 - points[ON_CONTOUR, k]) * found
        hidden += weight - shown
        found_hidden += (weight - shown) * found
        response += shown * scratch[RESPONSE, k]
        squares += shown * found * scratch[OFFSET, k] ** 2
    out.found = found_total / total
    out.contour_shown = found_contour / contour
    out.inner_shown = found_inner / inner
    out.found_where_hidden = found_hidden / hidden
    out.response_shown = response / (contour + inner)
    out.error_px = math.sqrt(squares / (found_contour + found_inner))


def picture_measures(patch: Patch, crops: Array, visible: Floats) -> Array:
    """(N,) PICTURE_MEASURES of crops with their (N, h, w) probabilities of showing."""
    measures = np.zeros(len(crops), PICTURE_MEASURES)
    _measure_pictures(patch.planes, crops, visible, measures)
    return measures


@kernel
def _measure_pictures(planes: Array, crops: Array, visible: Floats, out: Array) -> None:
    rows, columns = planes.shape[:2]
    pictures = np.zeros((2, 5, rows * columns), float32)  # of the model and of a crop
    weights = np.empty(rows * columns, float32)
    for n in range(-1, len(crops)):
        _describe(planes if n < 0 else crops[n], pictures[int(n >= 0)])
        if n >= 0:
            for row in range(rows):
                for column in range(columns):
                    inside = (
                        float32(planes[row, column, MASK]) * float32(crops[n, row, column, 3]) * float32(1 / 255**2)
                    )
                    weights[row * columns + column] = inside * visible[n, row // CELL_PX, column // CELL_PX]
            _compare_colours(pictures[0], pictures[1], weights, out[n])
            _compare_gradients(pictures[0], pictures[1], weights, out[n])


GREY, RED_GREEN, YELLOW_BLUE, SLOPE_X, SLOPE_Y = range(5)


@inline_kernel
def _describe(picture: Array, out: Floats) -> None:
    rows, columns = picture.shape[:2]
    for row in range(rows):
        for column in range(columns):
            red, green, blue = (
                float32(picture[row, column, 0]),
                float32(picture[row, column, 1]),
                float32(picture[row, column, 2]),
            )
            out[GREY, row * columns + column] = (red + green + blue) * float32(1 / 3)
            out[RED_GREEN, row * columns + column] = red - green
            out[YELLOW_BLUE, row * columns + column] = (red + green) * float32(0.5) - blue
    above, left, right, below = out[GREY], out[GREY, columns - 1 :], out[GREY, columns + 1 :], out[GREY, 2 * columns :]
    slope_x, slope_y = out[SLOPE_X, columns:], out[SLOPE_Y, columns:]
    for k in range(len(below)):
        slope_x[k] = right[k] - left[k]
        slope_y[k] = below[k] - above[k]


@inline_kernel
def _compare_colours(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    total = float32(1e-3)
    own = other = own_rg = own_yb = other_rg = other_yb = float32(0)
    for k in range(len(weights)):
        total += weights[k]
        own += weights[k] * model[GREY, k]
        other += weights[k] * seen[GREY, k]
        own_rg += weights[k] * model[RED_GREEN, k]
        own_yb += weights[k] * model[YELLOW_BLUE, k]
        other_rg += weights[k] * seen[RED_GREEN, k]
        other_yb += weights[k] * seen[YELLOW_BLUE, k]
    own, other = own / total, other / total
    own_gain, other_gain = float32(1) / (own + float32(DARK)), float32(1) / (other + float32(DARK))
    gap_rg, gap_yb = (
        (own_rg * own_gain - other_rg * other_gain) / total,
        (own_yb * own_gain - other_yb * other_gain) / total,
    )
    own_squares = other_squares = total
    products = residual = float32(0)
    for k in range(len(weights)):
        a, b = model[GREY, k] - own, seen[GREY, k] - other
        own_squares += weights[k] * a * a
        other_squares += weights[k] * b * b
        products += weights[k] * a * b
        a = model[RED_GREEN, k] * own_gain - seen[RED_GREEN, k] * other_gain - gap_rg
        b = model[YELLOW_BLUE, k] * own_gain - seen[YELLOW_BLUE, k] * other_gain - gap_yb
        residual += weights[k] * (a * a + b * b)
    out.ncc_shown = products / math.sqrt(own_squares * other_squares)
    out.hue_gap_shown = math.hypot(gap_rg, gap_yb)
    out.brightness_gap_shown = math.log(own_gain / other_gain)
    out.contrast_gap_shown = 0.5 * math.log(other_squares / own_squares)
    out.colour_residual_shown = math.sqrt(residual / total)


@inline_kernel
def _compare_gradients(model: Floats, seen: Floats, weights: Floats, out: Record) -> None:
    own_squares = other_squares = float32(1)
    products = aligned = float32(0)
    for k in range(len(weights)):
        own = model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k]
        other = seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k]
        product = model[SLOPE_X, k] * seen[SLOPE_X, k] + model[SLOPE_Y, k] * seen[SLOPE_Y, k]
        own_squares += weights[k] * own
        other_squares += weights[k] * other
        products += weights[k] * product
        aligned += weights[k] * (
            float32(2) * product * product / (np.sqrt(own * other) + float32(1)) - np.sqrt(own * other)
        )
    gain, unexplained = float32(3) * other_squares / own_squares, float32(0)
    for k in range(len(weights)):
        own = model[SLOPE_X, k] * model[SLOPE_X, k] + model[SLOPE_Y, k] * model[SLOPE_Y, k]
        other = seen[SLOPE_X, k] * seen[SLOPE_X, k] + seen[SLOPE_Y, k] * seen[SLOPE_Y, k]
        unexplained += weights[k] * max(other - gain * own - float32(FLAT_GRADIENT**2), float32(0))
    out.gradient_cosine_shown = products / math.sqrt(own_squares * other_squares)
    out.orientation_cosine_shown = aligned / math.sqrt(own_squares * other_squares)
    out.unexplained_shown = unexplained / other_squares
