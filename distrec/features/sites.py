"""Curve segments and their similarity invariants (Li and Hornegger, section 3.1).

The paper describes a segment by its arc over its chord, and by the radius and angle of n evenly spaced points. The
directions of the n pieces between such points, less their mean, fix the same shape up to a similarity, and stay well
defined on straight, S-shaped and closed segments. The invariants are the first cosine coefficients of those.
"""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.features.curves import Curves

SITE_LENGTHS_PX = (144, 84, 48, 28)  # long ones tell models apart, short ones fit between occlusions
SITE_STEP = 0.25  # of a site's length, from one to the next along a smooth stretch
CORNER_TURN = 0.5  # radians within a site's middle third for a curvature extremum to be a corner
PIECES = 12
INVARIANTS = 8
INVARIANT_STEPS = 64.0  # int8 steps per radian
MIN_BEND = 9.0  # norm of the invariants, in steps; a straighter segment fixes no pose

_ORDERS = np.arange(1, INVARIANTS + 1)[:, None]
# Higher orders move points less, so they weigh less. Reversing a segment negates the odd orders.
BASIS = INVARIANT_STEPS * np.cos(np.pi * _ORDERS * (np.arange(PIECES) + 0.5) / PIECES) * 2**0.5 / PIECES / _ORDERS**0.35


class Segments(NamedTuple):
    """N curve segments: a scene's sites, or a model's labels."""

    invariants: Array  # (N, INVARIANTS) int8, read in the direction that makes the first one positive
    frames: Floats  # (N, 4) float32 x, y of the centroid, and of a vector of the segment's length and mean direction
    spans: Ints  # (N, 4) int32 the curve points at its start, middle and end, and its length


def find_sites(curves: Curves) -> Segments:
    """Place sites of each length on the corners of the curves and along their smooth stretches, longest first."""
    return cut_segments(curves.points, curves.sizes, np.array(SITE_LENGTHS_PX, np.float64), SITE_STEP, at_corners=True)


def cut_segments(points: Array, sizes: Ints, lengths: Floats, step: float, at_corners: bool) -> Segments:
    """Describe the bent segments of each of `lengths`, `step` of that length apart, on curves laid out as `Curves`."""
    spacing = np.maximum(lengths * step, 1)[:, None]
    room = int(((np.abs(sizes) / spacing + 2) * (np.abs(sizes) >= lengths[:, None])).sum()) * (1 + at_corners)
    found = Segments(
        np.empty((room, INVARIANTS), np.int8), np.empty((room, 4), np.float32), np.empty((room, 4), np.int32)
    )
    count = _cut_curves(points, sizes, lengths, step, at_corners, found)
    order = np.argsort(-found.spans[:count, 3], kind="stable")
    return Segments(*(column.take(order, axis=0) for column in found))


@kernel
def _cut_curves(points: Array, sizes: Ints, lengths: Floats, step: float, at_corners: bool, found: Segments) -> int:
    longest = 0
    for size in sizes:
        longest = max(longest, abs(size))
    sums, pieces = np.zeros((2 * longest + 2, 3)), np.zeros(PIECES)
    first = count = 0
    for signed_size in sizes:
        size, closed = abs(signed_size), signed_size < 0
        if size >= lengths[-1]:
            _accumulate(points[first : first + size], closed, sums)
        for length in lengths:
            last = size - 1.0 if closed else size - 1.0 - length
            if size < length or last < 0:
                continue
            gaps = math.ceil(last / max(length * step, 1.0))
            spacing = last / max(gaps, 1)
            for k in range(gaps + (not closed)):
                start = k * spacing
                if at_corners and 0 < k < gaps:
                    start = _nearest_corner(sums, start, spacing, length)
                if _describe(sums, start, length, pieces, found, count):
                    for place in range(3):
                        found.spans[count, place] = first + int(start + place * length / 2) % size
                    found.spans[count, 3] = length
                    count += 1
        first += size
    return count


@inline_kernel
def _accumulate(points: Array, closed: bool, sums: Floats) -> None:
    """Running sums of x, y and unwrapped direction over the unit steps of a curve; twice round a closed one."""
    direction, previous = 0.0, 1 + 0j
    for k in range(2 * len(points) if closed else len(points) - 1):
        here, following = points[k % len(points)], points[(k + 1) % len(points)]
        heading = following - here + 0j
        turn = heading * previous.conjugate()
        direction += math.atan2(turn.imag, turn.real)
        previous = heading
        sums[k + 1, 0] = sums[k, 0] + (here.real + following.real) / 2
        sums[k + 1, 1] = sums[k, 1] + (here.imag + following.imag) / 2
        sums[k + 1, 2] = sums[k, 2] + direction


@inline_kernel
def _sum_at(sums: Floats, column: int, arc: float) -> float:
    k = int(arc)
    return sums[k, column] + (arc - k) * (sums[k + 1, column] - sums[k, column])


@inline_kernel
def _nearest_corner(sums: Floats, start: float, spacing: float, length: float) -> float:
    """Shift a site by under half the spacing so that it is centred on a curvature extremum, if there is one."""
    half = int(length / 6)
    low, high = int(start + (length - spacing) / 2), int(start + (length + spacing) / 2)
    best, sharpest = low, 0.0
    for middle in range(low, high + 1):
        turn = abs(sums[middle + half, 2] - 2 * sums[middle, 2] + sums[middle - half, 2]) / half
        if turn > sharpest:
            best, sharpest = middle, turn
    return best - length / 2 if low < best < high and sharpest > CORNER_TURN else start


@inline_kernel
def _describe(sums: Floats, start: float, length: float, pieces: Floats, found: Segments, row: int) -> bool:
    """Write a segment's invariants and frame to `row`; false if it is too straight."""
    piece, direction = length / PIECES, int64(2)
    before = _sum_at(sums, direction, start)
    heading = (_sum_at(sums, direction, start + length) - before) / length
    for k in range(PIECES):
        after = _sum_at(sums, direction, start + (k + 1) * piece)
        pieces[k], before = (after - before) / piece - heading, after
    bend, sign = 0.0, 1.0
    for order in range(INVARIANTS):
        value = 0.0
        for k in range(PIECES):
            value += BASIS[order, k] * pieces[k]
        if order == 0 and value < 0:
            sign = -1.0
        found.invariants[row, order] = math.floor(min(max(value if order % 2 else sign * value, -127), 127) + 0.5)
        bend += value * value
    if bend < MIN_BEND**2:
        return False
    for axis in range(2):
        found.frames[row, axis] = (_sum_at(sums, axis, start + length) - _sum_at(sums, axis, start)) / length
    found.frames[row, 2], found.frames[row, 3] = sign * length * math.cos(heading), sign * length * math.sin(heading)
    return True
