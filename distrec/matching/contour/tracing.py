"""A model's outline as the edge detector would see it."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Ints
from distrec.core.shapes import Shape

EDGE_BLUR_PX = 1.4  # lens, gradient filter and curve smoothing together; they round corners and shrink curves alike
MIN_RING_PX = 10  # the edge detector does not trace a shorter ring
MAX_THINNESS = 20.0  # diameters per thickness, above which an object needs finer pixels than its diameter suggests
MIN_SIZE_SHARE = 1 / 3  # of the diameter: a wire is still not sought at full resolution in a huge picture

_TAPS = np.exp(-0.5 * (np.arange(-4, 5) / EDGE_BLUR_PX) ** 2)
_TAPS /= _TAPS.sum()


class Contours(NamedTuple):
    """Closed curves around the origin, laid out like a scene's."""

    points: Array  # (P,) complex64, one pixel apart
    tangents: Array  # (P,) complex64 unit, with the object on the right as seen
    sizes: Ints  # (C,) int32 minus the number of points of each ring


def effective_size(shape: Shape) -> float:
    """The size that decides at what resolution a shape is sought: its diameter, or less if it is thin."""
    perimeter = sum(float(np.abs(np.diff(_closed(ring))).sum()) for ring in shape.rings)
    return max(min(shape.diameter, MAX_THINNESS * 2 * shape.area / perimeter), MIN_SIZE_SHARE * shape.diameter)


def trace(shape: Shape, diameter_px: float, mirrored: bool = False) -> Contours:
    """Draw a shape at the given diameter around its centroid, flipped left to right if `mirrored`."""
    centre, zoom = complex(*shape.centroid), diameter_px / shape.diameter
    rings: list[Array] = []
    for ring in shape.rings:
        even = _evenly((_closed(ring) - centre) * zoom)
        if len(even) >= MIN_RING_PX or not rings:
            smooth = np.convolve(even.take(np.arange(-4, len(even) + 5), mode="wrap"), _TAPS, "valid")
            rings.append(_evenly(-smooth[::-1].conj() if mirrored else smooth))
    tangents = np.concatenate([np.roll(ring, -1) - np.roll(ring, 1) for ring in rings])
    return Contours(
        np.concatenate(rings).astype(np.complex64),
        (tangents / (np.abs(tangents) + 1e-9)).astype(np.complex64),
        np.array([-len(ring) for ring in rings], np.int32),
    )


def _closed(ring: Array) -> Array:
    points = ring[:, 0] + 1j * ring[:, 1]
    return np.append(points, points[0])


def _evenly(closed: Array) -> Array:
    """Resample a ring, given with its first point repeated, to an even number of points about a pixel apart."""
    arc = np.concatenate([[0], np.cumsum(np.abs(np.diff(closed)))])
    count = 2 * max(round(arc[-1] / 2), 2)
    return np.interp(np.arange(count) * (arc[-1] / count), arc, closed)
