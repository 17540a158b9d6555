"""What each cell of an aligned template says for and against its object: print, colour, and edges on the contour."""

from typing import NamedTuple

import numpy as np

from distrec.appearance.dense import (
    BEST_CORRELATION,
    CHANCE_CORRELATION,
    CORRELATION,
    SEEN_CONTRAST,
    brightness,
    level_for,
)
from distrec.appearance.templates import BLUE, CELL_PX, CONTRAST, INSIDE, RED, SHARE, WORTH, Cells, U, V
from distrec.appearance.votes import PrintScene
from distrec.appearance.warps import warped
from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import kernel

DARK = 40.0  # grey levels added to the brightness that chroma is divided by, as dark colours are mostly noise
COLOUR_TOLERANCE = 0.14  # chroma error that halves a cell's support
SATURATIONS = (0.5, 2.0)  # a scene may show colours this much weaker or stronger
MOST_CAST = 0.35  # chroma that the light may add to a whole object
CONTRAST_RATIO = 2.5  # a cell this much stronger or fainter than the rest of the object suggests counts half
EDGE_STEP = 5.0  # grey levels across two pixels that count as half an edge
EDGE_REACH_PX = 2  # an edge may lie this far from the contour

# Red against green and yellow against blue, then brightness.
_OPPONENTS = np.array([[1, 0.5, 1 / 3], [-1, 0.5, 1 / 3], [0, -1, 1 / 3]])


class CellEvidence(NamedTuple):
    """(C,) values for the cells of one template; all are 0 for a cell outside the scene."""

    worth: Floats  # what a perfect match would give
    support: Floats  # the part of that which agrees in print and colour
    against: Floats  # the part which clearly disagrees in print
    off_colour: Floats  # 0 to 1
    edges: Floats  # contour points of this cell that lie on an edge
    area: Floats  # share of the cell that is object


def weigh_cells(
    scene: PrintScene, cells: Cells, edges: Floats, warp: Floats, size_px: float, pairs: Floats
) -> tuple[CellEvidence, dict]:
    """Judge the `pairs` that the dense check made of `cells`."""
    facts = cells.facts
    seen = pairs[:, SEEN_CONTRAST] >= 0
    worth, area = facts[:, WORTH] * seen, facts[:, SHARE] * seen
    correlation = (pairs[:, CORRELATION] + pairs[:, BEST_CORRELATION]) / 2
    agreement = (np.maximum(correlation - CHANCE_CORRELATION, 0) / (1 - CHANCE_CORRELATION)) ** 2
    trust = worth * agreement + 1e-9
    trust /= trust.sum()

    gain = np.log((np.abs(pairs[:, SEEN_CONTRAST]) + 1) / (facts[:, CONTRAST] + 1))
    agreement /= 1 + ((gain - trust @ gain) / np.log(CONTRAST_RATIO)) ** 4

    colours = np.zeros((len(facts), 3))
    _cell_colours(scene.pixels, cells.planes, facts, warp, size_px, colours)
    error, extra = _colour_error(facts[:, RED : BLUE + 1], colours, trust)
    off_colour = error / (error + COLOUR_TOLERANCE**2) * (scene.pixels.shape[2] == 3)
    against = worth * np.clip(1 - correlation / CHANCE_CORRELATION, 0, 1)
    extra |= dict(gain=trust @ gain, ncc=trust @ correlation, cerr=trust @ np.sqrt(error))
    return CellEvidence(
        worth, worth * agreement * (1 - off_colour), against, off_colour * area, edges * seen, area
    ), extra


def contour_edges(scene: PrintScene, cells: Cells, contour: Floats, warp: Floats, size_px: float) -> Floats:
    """P(E|S): how many of the contour points nearest to each cell lie on an edge."""
    edges = np.zeros(len(cells.facts))
    _contour_edges(*scene.pyramid, cells.facts, contour, warp, size_px, edges)
    return edges


def _colour_error(expected: Floats, seen: Floats, trust: Floats) -> tuple[Floats, dict]:
    """Squared chroma error of (C, 3) colours, after the cast and saturation that fit the trusted cells."""
    opponents = np.array([expected, seen]) @ _OPPONENTS
    model, scene = (opponents[..., 0] + 1j * opponents[..., 1]) / (np.array([expected, seen]).max(axis=2) + DARK)
    if not model.any():  # a grey picture says nothing of colour
        return np.zeros(len(model)), dict(cast=0, sat=1)
    model_mean, scene_mean = trust @ model, trust @ scene
    spread = (model - model_mean).conj() * trust
    saturation = ((spread @ scene).real + 1e-3) / ((spread @ model).real + 1e-3)
    raw = saturation
    saturation = min(max(saturation, SATURATIONS[0]), SATURATIONS[1])
    cast = scene_mean - saturation * model_mean
    extra = dict(cast=abs(cast), sat=raw)
    return abs(scene - saturation * model - cast) ** 2 / max(saturation, 1), extra


@kernel
def _cell_colours(pixels: Pixels, planes: Array, facts: Floats, warp: Floats, size_px: float, colours: Floats) -> None:
    """Average the scene's colour over every other pixel of every other row of each cell."""
    height, width, channels = pixels.shape
    for cell in range(len(facts)):
        u, v = facts[cell, U] - (CELL_PX - 1) / 2 / size_px, facts[cell, V] - (CELL_PX - 1) / 2 / size_px
        x, y = warped(warp, u, v)
        right_x, right_y = warped(warp, u + 1 / size_px, v)
        down_x, down_y = warped(warp, u, v + 1 / size_px)
        count = 1e-9
        for row in range(0, CELL_PX, 2):
            for column in range(row // 2 % 2, CELL_PX, 2):
                at_x = x + column * (right_x - x) + row * (down_x - x)
                at_y = y + column * (right_y - y) + row * (down_y - y)
                if planes[cell, INSIDE, row * CELL_PX + column] and 0 <= at_x < width and 0 <= at_y < height:
                    count += 1
                    for channel in range(3):
                        colours[cell, channel] += pixels[int(at_y), int(at_x), min(channel, channels - 1)]
        for channel in range(3):
            colours[cell, channel] /= count


@kernel
def _contour_edges(
    grey: Array,
    layout: Ints,
    first_zoom: float,
    facts: Floats,
    contour: Floats,
    warp: Floats,
    size_px: float,
    edges: Floats,
) -> None:
    """P(E|S): credit the cell nearest to each contour point with the edge that runs along the contour there, 0 to 1."""
    level, zoom = level_for(warp, size_px, first_zoom, len(layout))
    start, width, height = layout[level, 0], layout[level, 1], layout[level, 2]
    patch = np.empty((2 * EDGE_REACH_PX + 3, 3))
    for point in range(len(contour)):
        u, v, normal_u, normal_v = contour[point, 0], contour[point, 1], contour[point, 2], contour[point, 3]
        x, y = warped(warp, u, v)
        along_x, along_y = warped(warp, u - normal_v / size_px, v + normal_u / size_px)
        along_x, along_y, x, y = (along_x - x) * zoom, (along_y - y) * zoom, x * zoom - 0.5, y * zoom - 0.5
        reach = (EDGE_REACH_PX + 3) * (abs(along_x) + abs(along_y)) + 0.1
        if not (reach < x < width - 1 - reach and reach < y < height - 1 - reach):
            continue
        for row in range(len(patch)):
            for column in range(3):
                across, along = row - EDGE_REACH_PX - 1, 2 * (column - 1)
                at_x, at_y = x + across * along_y + along * along_x, y - across * along_x + along * along_y
                patch[row, column] = brightness(grey, start, width, np.float32(at_x), np.float32(at_y))
        best = 0.0
        for row in range(len(patch) - 2):
            a, b, c = (
                patch[row + 2, 0] - patch[row, 0],
                patch[row + 2, 1] - patch[row, 1],
                patch[row + 2, 2] - patch[row, 2],
            )
            step = ((a + b + c) / 3) ** 2
            best = max(best, step / (step + 4 * ((a - b) ** 2 + (b - c) ** 2 + (a - c) ** 2) + EDGE_STEP**2))
        nearest, least = 0, np.inf
        for cell in range(len(facts)):
            distance = (facts[cell, U] - u) ** 2 + (facts[cell, V] - v) ** 2
            if distance < least:
                nearest, least = cell, distance
        edges[nearest] += best * best
