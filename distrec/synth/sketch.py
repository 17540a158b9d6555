"""Rings of elementary figures, and the cut-out picture of their union less holes. Lengths are in pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from distrec.core.arrays import Floats
from distrec.core.shapes import signed_area
from distrec.geometry.raster import coverage

Picture = NDArray[np.uint8]
"""A cut-out: (H, W, 4) RGBA."""

MARGIN_PX = 6  # clear border around a cut-out
SILHOUETTE_GREY = 96  # shows on both a black and a white page
TURN = np.linspace(0, 2 * np.pi, 360, endpoint=False)  # chords stay within 0.01 px of a circle of radius 250 px


def polar(radii: Floats | float, x: float = 0.0, y: float = 0.0) -> Floats:
    """Return the ring with these radii at the angles `TURN` around (x, y); one radius gives a circle."""
    return np.column_stack([x + radii * np.cos(TURN), y + radii * np.sin(TURN)])


def regular(corners: int, radius: float, x: float = 0.0, y: float = 0.0) -> Floats:
    """Return a regular polygon with a corner on the right."""
    angles = np.arange(corners) * 2 * np.pi / corners
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def box(left: float, top: float, right: float, bottom: float) -> Floats:
    """Return an upright rectangle."""
    return np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)


def stroke(path: Floats, width: float) -> Floats:
    """Return the outline of a wire bent along a (K, 2) path."""
    tangents = np.gradient(path, axis=0)
    aside = tangents[:, ::-1] * [1, -1] * (width / 2 / np.hypot(*tangents.T))[:, None]
    return np.vstack([path + aside, (path - aside)[::-1]])


def rounded(polygon: Floats, rounds: int = 4) -> Floats:
    """Smooth a ring by cutting its corners, which approaches its quadratic B-spline."""
    for _ in range(rounds):
        following = np.roll(polygon, -1, axis=0)
        polygon = np.stack([3 * polygon + following, polygon + 3 * following], axis=1).reshape(-1, 2) / 4
    return polygon


def cut_out(solids: Sequence[Floats], holes: Sequence[Floats] = ()) -> Picture:
    """Draw the union of `solids` less `holes` as a flat grey cut-out. The rings may run either way."""
    points = np.concatenate(solids)
    corner = np.floor(points.min(axis=0)) - MARGIN_PX
    width, height = (np.ceil(points.max(axis=0)) + MARGIN_PX - corner).astype(int)

    def union(rings: Sequence[Floats]) -> Floats:
        shares = [coverage([(r if signed_area(r) > 0 else r[::-1]) - corner], width, height) for r in rings]
        return np.max([np.zeros((height, width)), *shares], axis=0)

    picture = np.full((height, width, 4), SILHOUETTE_GREY, np.uint8)
    picture[..., 3] = np.rint(255 * np.minimum(union(solids), 1 - union(holes)))
    return picture
