"""Which sites of an instance an unknown object owns: Gibbs sampling of P(S|E,F,H), equation (3) of Chen et al.

A site leans to the instance by the network's verdict on its cell, and by how like its colour is to what surely shows,
against what is surely hidden. Neighbours pay for different owners unless an edge runs between them, so the contour of a
visible mask follows the image's edges.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.likelihood.candidates import VISIBLE, WEIGHT, Candidates
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import colour_distance
from distrec.recognition.depth_outlines import Outlines, contains
from distrec.recognition.sites import mapped

# A site's owner. ELSEWHERE is outside the instance, under another instance, or off the frame.
ELSEWHERE, OWN, UNKNOWN = range(3)

SITE_UNITS = 1.5  # side of a site, in the units of `Outlines`
MAX_SITES = 128  # along a side, which bounds the cost of a long thin shape
BORDER_SITES = 2  # around the shape, so that every site of its own has all its neighbours
SURE = 0.12  # probability of showing under which a cell is surely hidden, and of being hidden under which it shows
MIN_HIDDEN = 0.015  # fraction of an instance that must be surely hidden; less is a glint or a misfit
MAX_VERDICT = 2.5  # nats that the network's verdict counts for at one site
DOUBTED = 0.6  # probability of showing under which cells are worth a closer look
OWN_COLOUR_ODDS, OTHER_COLOUR_ODDS = 10.0, 0.03  # factors on the odds of showing, for an object of one colour
RIM_SITES = 2
COLOURS = 24  # samples of each owner
COLOUR_WEIGHT, COLOUR_NOISE = 1.0, 5.0  # the latter in grey levels
SMOOTHNESS = 2.0  # nats between neighbours of one colour and different owners
EDGE_LEVELS = 8.0  # grey levels between neighbours at which that is halved
MIN_STEP, ON_EDGES = 7.0, 0.5  # grey levels across an occluder's contour, along this fraction of it; glare has less
CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
TEMPERATURES = np.geomspace(1.0, 0.05, 8)  # of the sweeps: simulated annealing
_NOISE = np.random.default_rng(0).logistic(size=4099).astype(float32)  # a prime number of draws, which are reused


class Sites(NamedTuple):
    """A grid of C square sites over one instance, row by row. Lengths are in scene pixels."""

    left: float
    top: float
    side: float
    columns: int
    owners: Array  # (C,) uint8
    visible: Floats  # (C,) float32 the network's probability that the instance shows
    colours: Floats  # (C, 3) float32


def unknown_occluders(
    pixels: Pixels, outlines: Outlines, colours: Colours, found: Candidates, above: Ints
) -> tuple[Ints, Floats]:
    """Return `cover_rings` and `cover_points` of `Findings`, given (P, 2) pairs upper, lower, sorted by the lower."""
    rings: list[tuple[int, int]] = []
    points: list[Floats] = [np.empty((0, 2))]
    uppers, first_upper = above[:, 0].copy(), np.searchsorted(above[:, 1], np.arange(len(found.grids) + 1))
    offsets = found.cell_offsets
    for n, from_cells in enumerate(found.from_cells):
        cells = found.cells[offsets[n] : offsets[n + 1]].reshape(*found.grids[n], -1)
        known = uppers[first_upper[n] : first_upper[n + 1]]
        if _unexplained(outlines, known, from_cells, cells) >= MIN_HIDDEN:
            sites = _sites_over(outlines, n)
            _read_sites(pixels, outlines, n, known, np.linalg.inv(from_cells), cells, sites)
            if colours.tolerance[n]:
                _heed_colour(sites, colours.usual[n], float(colours.tolerance[n]), float(colours.limit[n]))
            segment(sites, TEMPERATURES)
            for ring in _rings_of(sites):
                rings.append((n, len(ring)))
                points.append(ring)
    return np.array(rings, np.int32).reshape(-1, 2), np.concatenate(points, dtype=np.float32)


def segment(sites: Sites, temperatures: Floats) -> None:
    """Decide the owners of the sites that are not ELSEWHERE. The start is the network's verdict alone."""
    free = np.flatnonzero(sites.owners)
    visible = sites.visible[free]
    sites.owners[free] = np.where(visible > 0.5, OWN, UNKNOWN)
    shown, hidden = free[visible > 1 - SURE], free[visible < SURE]
    if len(shown) and len(hidden):
        samples = [some[np.linspace(0, len(some) - 1, COLOURS).astype(int)] for some in (shown, hidden)]
        leanings = _leanings(sites, free, np.ascontiguousarray(sites.colours[np.array(samples)].transpose(0, 2, 1)))
        sample_owners(sites, free, leanings, temperatures, _NOISE)


def _heed_colour(sites: Sites, usual: Floats, tolerance: float, limit: float) -> None:
    """On an object of one colour, that colour speaks for it and any other against, except in its blurred rim."""
    inner = np.flatnonzero(cv2.erode(sites.owners.reshape(-1, sites.columns), CROSS, iterations=RIM_SITES))
    distances = np.sqrt(((sites.colours[inner] - usual) ** 2).mean(axis=1))
    odds = np.where(distances < tolerance, OWN_COLOUR_ODDS, np.where(distances > limit, OTHER_COLOUR_ODDS, 1))
    visible = sites.visible[inner].clip(0.01, 0.99)
    sites.visible[inner] = visible * odds / (visible * odds + 1 - visible)


def _sites_over(outlines: Outlines, shape: int) -> Sites:
    left, top, right, bottom = outlines.boxes[shape].tolist()
    side = max(SITE_UNITS * float(outlines.unit[shape]), max(right - left, bottom - top) / MAX_SITES)
    rows, columns = (int(extent / side) + 1 + 2 * BORDER_SITES for extent in (bottom - top, right - left))
    count, margin = rows * columns, BORDER_SITES * side
    planes = np.zeros(count, np.uint8), np.zeros(count, float32), np.zeros((count, 3), float32)
    return Sites(left - margin, top - margin, side, columns, *planes)


def _rings_of(sites: Sites) -> list[Floats]:
    """Rings in the scene around the regions of UNKNOWN that hold enough surely hidden sites, and end on edges."""
    owners = sites.owners.reshape(-1, sites.columns)
    count, labels = cv2.connectedComponents((owners == UNKNOWN).view(np.uint8))
    regions = np.asarray(labels, np.int64)
    is_real = np.bincount(regions.ravel(), sites.visible < SURE, count) >= MIN_HIDDEN * np.count_nonzero(owners) / 2
    rows, columns = np.nonzero((owners == UNKNOWN) & (cv2.dilate((owners == OWN).view(np.uint8), CROSS) > 0))
    colours, steps = sites.colours.reshape(*owners.shape, 3), np.zeros(len(rows))
    for down, right in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        near, far = (rows + down, columns + right), (rows + 2 * down, columns + 2 * right)
        own = np.where((owners[far] == OWN)[:, None], colours[far], colours[near])
        steps = np.maximum(steps, abs(own - colours[rows, columns]).max(axis=1) * (owners[near] == OWN))
    is_real &= np.bincount(regions[rows, columns], (steps > MIN_STEP) - ON_EDGES, count) >= 0
    is_real[0] = False
    mask = is_real[regions].view(np.uint8)
    mask |= cv2.dilate(mask, np.ones((3, 3), np.uint8)) & (owners == ELSEWHERE)  # no sliver is left at the rim
    # Contours run through the centres of border sites; on a grid twice as fine that loses a quarter of a site.
    fine = cv2.resize(mask, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour[::-1, 0] + 0.5) * (sites.side / 2) + (sites.left, sites.top) for contour in contours]


@inline_kernel
def _is_under(outlines: Outlines, known: Ints, x: float, y: float) -> bool:
    under = False
    for upper in known:
        under = under or contains(outlines, upper, x, y)
    return under


@kernel
def _unexplained(outlines: Outlines, known: Ints, from_cells: Floats, cells: Floats) -> float:
    """The fraction of an instance that may be hidden, though no `known` instance lies there."""
    total, hidden = 1e-6, 0.0
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            total += cells[row, column, WEIGHT]
            if cells[row, column, VISIBLE] < DOUBTED:
                x, y = mapped(from_cells, column + 0.5, row + 0.5)
                hidden += cells[row, column, WEIGHT] * (not _is_under(outlines, known, x, y))
    return hidden / total


@kernel
def _read_sites(
    pixels: Pixels, outlines: Outlines, shape: int, known: Ints, to_cells: Floats, cells: Floats, sites: Sites
) -> None:
    """Give OWN, a colour and the network's verdict to each site in the shape that no `known` instance hides."""
    height, width, channels = pixels.shape
    quarter = sites.side / 4
    for at in range(len(sites.owners)):
        x = sites.left + (at % sites.columns + 0.5) * sites.side
        y = sites.top + (at // sites.columns + 0.5) * sites.side
        in_frame = quarter <= x < width - quarter and quarter <= y < height - quarter
        if not in_frame or not contains(outlines, shape, x, y) or _is_under(outlines, known, x, y):
            continue
        sites.owners[at] = OWN
        column, row = mapped(to_cells, x, y)
        sites.visible[at] = _interpolated(cells, column - 0.5, row - 0.5)
        left, right, top, bottom = int(x - quarter), int(x + quarter), int(y - quarter), int(y + quarter)
        for channel in range(3):
            c = min(channel, channels - 1)
            upper = float32(pixels[top, left, c]) + float32(pixels[top, right, c])
            sites.colours[at, channel] = (upper + pixels[bottom, left, c] + pixels[bottom, right, c]) / 4


@inline_kernel
def _interpolated(cells: Floats, x: float, y: float) -> float:
    """VISIBLE between four cells. One that holds no object has no verdict."""
    x, y = min(max(x, 0.0), cells.shape[1] - 1.001), min(max(y, 0.0), cells.shape[0] - 1.001)
    total, visible = 1e-6, 1e-6
    for row in range(int(y), int(y) + 2):
        for column in range(int(x), int(x) + 2):
            weight = (1 - abs(x - column)) * (1 - abs(y - row)) * cells[row, column, WEIGHT]
            total += weight
            visible += weight * cells[row, column, VISIBLE]
    return visible / total


@kernel
def _leanings(sites: Sites, free: Ints, samples: Floats) -> Floats:
    """Each free site's log odds of OWN, taken alone. `samples` are (2, 3, COLOURS) of what shows and what is hidden."""
    leanings, nearness = np.empty(len(free)), np.empty(2)
    for k in range(len(free)):
        red, green, blue = sites.colours[free[k], 0], sites.colours[free[k], 1], sites.colours[free[k], 2]
        for owner in range(2):
            total = float32(0)
            for i in range(COLOURS):
                a, b, c = samples[owner, 0, i] - red, samples[owner, 1, i] - green, samples[owner, 2, i] - blue
                squares = a * a + b * b + c * c + float32(3 * COLOUR_NOISE**2)
                total += float32(1) / (squares * squares)  # a density with heavy tails
            nearness[owner] = total
        visible = sites.visible[free[k]]
        verdict = min(max(math.log((visible + 1e-4) / (1.0001 - visible)), -MAX_VERDICT), MAX_VERDICT)
        leanings[k] = verdict + COLOUR_WEIGHT * math.log(nearness[0] / nearness[1])
    return leanings


@kernel
def sample_owners(sites: Sites, free: Ints, leanings: Floats, temperatures: Floats, noise: Floats) -> None:
    """Sweep over the `free` sites once at each temperature, back and forth. `noise` has the logistic distribution."""
    steps, bonds = (-1, 1, -sites.columns, sites.columns), np.empty((len(free), 4))
    for k in range(len(free)):
        for side, step in enumerate(steps):
            edge = colour_distance(sites.colours, int64(free[k]), sites.colours, int64(free[k] + step)) / EDGE_LEVELS
            bonds[k, side] = SMOOTHNESS / (1 + edge * edge) * (sites.owners[free[k] + step] != ELSEWHERE)
    drawn = 0
    for sweep in range(len(temperatures)):
        for turn in range(len(free)):
            k = len(free) - 1 - turn if sweep % 2 else turn
            log_odds = leanings[k]
            for side, step in enumerate(steps):
                log_odds += bonds[k, side] if sites.owners[free[k] + step] == OWN else -bonds[k, side]
            drawn = drawn + 1 if drawn + 1 < len(noise) else 0
            sites.owners[free[k]] = OWN if log_odds > temperatures[sweep] * noise[drawn] else UNKNOWN
