"""Placed shapes as the depth step reads them: evenly spaced samples of each outline, and a quick inside test."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints, offsets_of
from distrec.core.kernels import inline_kernel, kernel
from distrec.core.shapes import Shape

UNIT_SIDE_PX = 120.0  # up to the area of this square a unit is one pixel; larger objects are fitted less exactly
SAMPLE_UNITS = 3.0  # spacing of the samples
MAX_UNITS = 6000.0  # in a perimeter, which bounds the cost of a long thin shape


class Outlines(NamedTuple):
    """N shapes with R rings and K samples in all. Lengths are in scene pixels."""

    unit: Floats  # (N,) float64 the length in which each shape's tolerances are stated
    first_ring: Ints  # (N + 1,) int64
    first_sample: Ints  # (R + 1,) int64
    samples: Floats  # (K, 4) float64 x, y and the outward normal
    boxes: Floats  # (N, 4) float64 left, top, right, bottom
    first_row: Ints  # (N + 1,) int64 into `first_crossing`: a shape is cut into rows one unit high
    first_crossing: Ints  # (rows + 1,) int64 into `crossings`
    crossings: Floats  # float64 the x at which the outline crosses the middle of each row, in no order


def outlines_of(shapes: Sequence[Shape]) -> Outlines:
    """Sample one or more shapes with finite points, and cut them into rows."""
    rings = [ring for shape in shapes for ring in shape.rings]
    points = np.ascontiguousarray(np.concatenate(rings), np.float64)
    first_point, first_ring = offsets_of([len(ring) for ring in rings]), offsets_of([len(s.rings) for s in shapes])
    unit, boxes, lengths = np.empty(len(shapes)), np.empty((len(shapes), 4)), np.zeros(len(rings))
    sample_counts, first_row = np.empty(len(rings), np.int64), np.zeros(len(shapes) + 1, np.int64)
    _measure(points, first_point, first_ring, unit, boxes, lengths, sample_counts, first_row)

    first_sample = offsets_of(sample_counts)
    samples = np.zeros((first_sample[-1], 4))
    _sample(points, first_point, lengths, first_sample, samples)

    # A counting sort by row: the first pass counts, the second fills each row from its end.
    slots = np.zeros(first_row[-1] + 1, np.int64)
    _cross_rows(points, first_point, first_ring, unit, boxes, first_row, slots, np.empty(0))
    slots = slots.cumsum()
    crossings = np.empty(slots[-1])
    _cross_rows(points, first_point, first_ring, unit, boxes, first_row, slots, crossings)
    return Outlines(unit, first_ring, first_sample, samples, boxes, first_row, slots, crossings)


@inline_kernel
def contains(outlines: Outlines, shape: int, x: float, y: float) -> bool:
    """Whether a point is in a shape, to half a unit."""
    unit, _, _, _, boxes, first_row, first_crossing, crossings = outlines
    inside = False
    if boxes[shape, 0] < x < boxes[shape, 2] and boxes[shape, 1] < y < boxes[shape, 3]:
        row = first_row[shape] + int((y - boxes[shape, 1]) / unit[shape])
        for k in range(first_crossing[row], first_crossing[row + 1]):
            inside ^= crossings[k] < x
    return inside


@kernel
def _measure(
    points: Floats,
    first_point: Ints,
    first_ring: Ints,
    unit: Floats,
    boxes: Floats,
    lengths: Floats,
    sample_counts: Ints,
    first_row: Ints,
) -> None:
    for shape in range(len(unit)):
        left, top, right, bottom, area, perimeter = math.inf, math.inf, -math.inf, -math.inf, 0.0, 0.0
        for ring in range(first_ring[shape], first_ring[shape + 1]):
            a = first_point[ring + 1] - 1
            for b in range(first_point[ring], first_point[ring + 1]):
                x, y, dx, dy = points[b, 0], points[b, 1], points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                area += (x - dx / 2) * dy
                lengths[ring] += math.sqrt(dx * dx + dy * dy)
                a = b
            perimeter += lengths[ring]
        unit[shape] = max(1.0, max(math.sqrt(abs(area)) / UNIT_SIDE_PX, perimeter / MAX_UNITS))
        boxes[shape, 0], boxes[shape, 1], boxes[shape, 2], boxes[shape, 3] = left, top, right, bottom
        first_row[shape + 1] = first_row[shape] + int((bottom - top) / unit[shape]) + 2
        for ring in range(first_ring[shape], first_ring[shape + 1]):
            sample_counts[ring] = int(lengths[ring] / (SAMPLE_UNITS * unit[shape]))


@kernel
def _sample(points: Floats, first_point: Ints, lengths: Floats, first_sample: Ints, samples: Floats) -> None:
    for ring in range(len(lengths)):
        first, end = first_sample[ring], first_sample[ring + 1]
        spacing = lengths[ring] / (end - first)
        k, ahead, a = first, spacing / 2, first_point[ring + 1] - 1
        for b in range(first_point[ring], first_point[ring + 1]):
            dx, dy = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1]
            length = math.sqrt(dx * dx + dy * dy)
            while ahead < length and k < end:
                samples[k, 0], samples[k, 1] = points[a, 0] + dx * ahead / length, points[a, 1] + dy * ahead / length
                samples[k, 2], samples[k, 3] = dy / length, -dx / length
                k, ahead = k + 1, ahead + spacing
            ahead, a = ahead - length, b


@kernel
def _cross_rows(
    points: Floats,
    first_point: Ints,
    first_ring: Ints,
    unit: Floats,
    boxes: Floats,
    first_row: Ints,
    slots: Ints,
    crossings: Floats,
) -> None:
    """Count each row's crossings into `slots` if `crossings` is empty; else store them, counting `slots` down."""
    for shape in range(len(unit)):
        top, size = boxes[shape, 1], unit[shape]
        for ring in range(first_ring[shape], first_ring[shape + 1]):
            a = first_point[ring + 1] - 1
            start = (points[a, 1] - top) / size + 0.5
            for b in range(first_point[ring], first_point[ring + 1]):
                end = (points[b, 1] - top) / size + 0.5
                for row in range(int(min(start, end)), int(max(start, end))):
                    slot = first_row[shape] + row
                    if len(crossings):
                        slots[slot] -= 1
                        along = (row + 1 - start) / (end - start)
                        crossings[slots[slot]] = points[a, 0] + along * (points[b, 0] - points[a, 0])
                    else:
                        slots[slot] += 1
                a, start = b, end
