"""Objects that no model explains, where they lie on a plain background."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.settings import Region
from distrec.core.shapes import Shape
from distrec.recognition.blobs import Window, grown, joined, near

WINDOW_CELLS = 160  # across the scene
KNOTS = 24  # across the scene: the cells to which the background is fitted
DEGREE = 4  # of that polynomial, which follows uneven light and vignetting
FIT_TOLERANCES = (45, 24, 14, 10)  # grey levels within which a knot counts, round by round
PLAIN_LEVELS = 6  # a plain background is this near to its polynomial...
PLAIN_SHARE = 0.6  # ...at this share of the knots that no instance covers
MIN_FREE_SHARE = 0.15  # of all knots
OBJECT_LEVELS = 24  # from the background
SHADOW_REACH = 0.1  # of the instances' usual size
DARKEST_SHADOW = 0.4  # of the background's brightness
SHADOW_LEVELS = 14  # by which a shadow may differ from the dimmed background
MIN_CELLS = 12  # of a stranger
MAX_SHARE = 0.3  # of the scene: with more that is unexplained, the background is not known
MAX_CONTACT = 0.25  # of a stranger's outline may lie on the frame; more is the edge of a table or a dark corner
RIM_SHARE = 0.5  # of the scene: what spans a larger box is a tray's rim


class Strangers(NamedTuple):
    """The fields of `Findings` with these names."""

    plain_background: Ints
    stranger_rings: Ints
    stranger_points: Floats


def find_strangers(pixels: Pixels, shapes: Sequence[Shape], region: Region | None) -> Strangers:
    """Outline what differs from the background and is none of the `shapes`, nor their shadow."""
    left, top, width, height = region or (0, 0, pixels.shape[1], pixels.shape[0])
    rings = None
    if min(pixels.shape[1] - left, pixels.shape[0] - top, width, height) >= KNOTS:
        rings = _rings(Window.of(pixels, (left, top, left + width, top + height), WINDOW_CELLS), shapes)
    lengths = np.array([len(ring) for ring in rings or ()], np.int32)
    return Strangers(np.array([rings is not None], np.uint8), lengths, joined(rings or []))


def _rings(window: Window, shapes: Sequence[Shape]) -> list[Floats] | None:
    known = grown(window.mask_of(shapes))
    background = _background(window.colours, known)
    if background is None:
        return None
    gaps = cv2.absdiff(window.colours, background)
    unexplained = 1 - (known | near(gaps, np.zeros(background.shape[2]), OBJECT_LEVELS))
    if cv2.countNonZero(unexplained) > MAX_SHARE * unexplained.size:
        return None
    if shapes:
        usual_cells = np.sqrt(cv2.countNonZero(known) / len(shapes))
        beside = grown(known, 1 + round(SHADOW_REACH * usual_cells))
        _clear_shadows(unexplained, beside, window.colours, background)
    solid = cv2.morphologyEx(unexplained, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    pieces = grown(solid) & unexplained
    rows, columns = pieces.shape
    rings: list[Floats] = []
    contours, links = cv2.findContours(pieces, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for number, contour in enumerate(contours):
        x, y, across, down = cv2.boundingRect(contour)
        is_outer, spans_frame = links[0, number, 3] < 0, across == columns or down == rows
        if is_outer and not spans_frame and MIN_CELLS <= across * down < RIM_SHARE * pieces.size:
            piece = cv2.fillPoly(np.zeros((down, across), np.uint8), [contour], (1,), offset=(-x, -y))
            sides = (
                (piece[:, 0], x == 0),
                (piece[0], y == 0),
                (piece[:, -1], x + across == columns),
                (piece[-1], y + down == rows),
            )
            contact = sum(np.count_nonzero(side) for side, is_on_frame in sides if is_on_frame)
            if cv2.countNonZero(piece) >= MIN_CELLS and contact <= MAX_CONTACT * cv2.arcLength(contour, True):
                rings += [ring + window.cell_px * (x, y) for ring in window.rings_of(piece, with_holes=False)]
    return rings


def _background(colours: Pixels, known: Array) -> Pixels | None:
    """The scene as it would be if it were empty; None unless that is plain."""
    knots = cv2.resize(colours, (KNOTS, KNOTS), interpolation=cv2.INTER_NEAREST_EXACT)
    values = knots.reshape(KNOTS**2, -1).astype(np.float32)
    is_free = cv2.resize(known, (KNOTS, KNOTS), interpolation=cv2.INTER_NEAREST_EXACT).ravel() == 0
    free = np.count_nonzero(is_free)
    if free < MIN_FREE_SHARE * KNOTS**2:
        return None
    usual = np.sort(values[is_free], axis=0)[free // 2]
    values -= usual
    fitted, terms = np.zeros_like(values), _terms()
    ridge = 0.05 * np.eye(terms.shape[1], dtype=np.float32)  # keeps the fit level where no knot counts
    for tolerance in FIT_TOLERANCES:
        weighted = terms.T * (is_free & (np.abs(values - fitted).T.max(axis=0) < tolerance))
        fitted = terms @ np.linalg.solve(weighted @ terms + ridge, weighted @ values)
    if np.count_nonzero(is_free & (np.abs(values - fitted).mean(axis=1) < PLAIN_LEVELS)) < PLAIN_SHARE * free:
        return None
    coarse = np.rint(fitted + usual).clip(0, 255).astype(np.uint8).reshape(KNOTS, KNOTS, -1)
    return np.atleast_3d(cv2.resize(coarse, colours.shape[1::-1]))


@lru_cache(1)
def _terms() -> Floats:
    """(KNOTS ** 2, T) the polynomial's terms at each knot."""
    y, x = np.meshgrid(*2 * [np.linspace(-1, 1, KNOTS)], indexing="ij")
    powers = [(i, j) for i in range(DEGREE + 1) for j in range(DEGREE + 1 - i)]
    return np.column_stack([(x**i * y**j).ravel() for i, j in powers]).astype(np.float32)


def _clear_shadows(unexplained: Array, beside: Array, colours: Pixels, background: Pixels) -> None:
    """Take out the cells `beside` an instance that are the background, only darker."""
    cells = np.flatnonzero((unexplained & beside).view(np.bool_))
    seen, lit = (one.reshape(beside.size, -1).take(cells, axis=0).T.astype(np.float32) for one in (colours, background))
    dimming = seen.sum(axis=0) / (lit.sum(axis=0) + 1)
    is_shadow = (dimming > DARKEST_SHADOW) & (dimming < 1) & (np.abs(seen - dimming * lit).max(axis=0) < SHADOW_LEVELS)
    unexplained.flat[cells[is_shadow]] = 0
