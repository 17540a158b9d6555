"""What the colours on the two sides of a contour say of a plain object, whatever its model's colour.

The object's own colour is the usual one inside the edges that were found, and the background's the usual one outside.
A missing edge is then harmless under a third colour, which is an occluder's, and a contradiction under either of those.
"""

import math

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Record
from distrec.core.kernels import inline_kernel

FLANK_PX = 1.8  # of the patch, from the contour to where each side's colour is read
ROUNDS = 4  # of reweighting
MIN_TOLERANCE, CONTRAST_TOLERANCE = 5.0, 0.2  # grey levels, and fraction of the step across the edges found
INNER, OUTER, FOUND, SIDE_COLUMNS = 0, 3, 6, 7  # a row of `sides`: two colours, and how clearly an edge was found

SIDE_MEASURES = np.dtype(
    [  # fractions of the contour
        ("own_edge", float32),  # an edge with the object's colour inside, and another outside
        ("foreign_edge", float32),  # an edge with another colour inside
        ("own_without_edge", float32),  # no edge, though the object's colour is inside
        ("own_outside", float32),  # the object's colour goes on outside
        ("background_inside", float32),  # no edge, and the background's colour inside
        ("edge_step", float32),  # log of the mean difference across the edges found, in grey levels
    ]
)


@inline_kernel
def read_sides(crop: Array, to_patch: Floats, point: complex, normal: complex, side: Floats) -> None:
    """Fill the colours of a row of `sides`, for a point and its outward normal in units."""
    zoom = math.hypot(to_patch[0, 0], to_patch[1, 0])
    for first, sign in ((INNER, -1.0), (OUTER, 1.0)):
        at = point + normal * (sign * FLANK_PX / zoom)
        x = to_patch[0, 0] * at.real + to_patch[0, 1] * at.imag + to_patch[0, 2]
        y = to_patch[1, 0] * at.real + to_patch[1, 1] * at.imag + to_patch[1, 2]
        row, column = min(max(int(y), 0), crop.shape[0] - 1), min(max(int(x), 0), crop.shape[1] - 1)
        for channel in range(3):
            side[first + channel] = crop[row, column, channel]


@inline_kernel
def sum_sides(sides: Floats, out: Record) -> None:
    """Fill one row of SIDE_MEASURES from the (K, SIDE_COLUMNS) points of a contour."""
    steps, total = 0.0, 1e-3
    for side in sides:
        steps += side[FOUND] * math.sqrt(_squares(side, INNER, (side[OUTER], side[OUTER + 1], side[OUTER + 2])))
        total += side[FOUND]
    tolerance = float32(MIN_TOLERANCE + CONTRAST_TOLERANCE * steps / total)
    own, background = _usual(sides, INNER, tolerance), _usual(sides, OUTER, tolerance)
    out.edge_step = math.log(steps / total + 1)
    each = float32(1 / (len(sides) + 1))
    for side in sides:
        found, inside, outside = side[FOUND], _like(side, INNER, own, tolerance), _like(side, OUTER, own, tolerance)
        out.own_edge += each * found * inside * (1 - outside)
        out.foreign_edge += each * found * (1 - inside)
        out.own_without_edge += each * (1 - found) * inside
        out.own_outside += each * inside * outside
        out.background_inside += each * (1 - found) * (1 - inside) * _like(side, INNER, background, tolerance)


@inline_kernel
def _squares(side: Floats, first: int, colour: tuple[float32, float32, float32]) -> float32:
    red, green, blue = side[first] - colour[0], side[first + 1] - colour[1], side[first + 2] - colour[2]
    return (red * red + green * green + blue * blue) * float32(1 / 3)


@inline_kernel
def _like(side: Floats, first: int, colour: tuple[float32, float32, float32], tolerance: float32) -> float32:
    ratio = _squares(side, first, colour) / (tolerance * tolerance)
    return float32(1) / (float32(1) + ratio * ratio)


@inline_kernel
def _usual(sides: Floats, first: int, tolerance: float32) -> tuple[float32, float32, float32]:
    """The mode of one side's colours, by means that are reweighted ever more narrowly."""
    colour = (float32(0), float32(0), float32(0))
    for round_ in range(ROUNDS):
        reach = tolerance * float32(ROUNDS - round_ if round_ else 1e4)
        red, green, blue, total = float32(0), float32(0), float32(0), float32(1e-9)
        for side in sides:
            weight = side[FOUND] * _like(side, first, colour, reach)
            red += weight * side[first]
            green += weight * side[first + 1]
            blue += weight * side[first + 2]
            total += weight
        colour = (red / total, green / total, blue / total)
    return colour
