"""A model's shape put into a scene: its pixels, area and centre, in a few microseconds."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import kernel
from distrec.core.shapes import Shape
from distrec.results.regions import Region, packed

FRAME_SLACK_PX = 0.5  # an outline that leaves the frame by less than this loses no pixel's centre

_packed_rings: WeakKeyDictionary[Shape, tuple[Floats, Ints]] = WeakKeyDictionary()


class Placement(NamedTuple):
    """Where a whole object lies."""

    region: Region  # its pixels within the frame
    area: float  # square pixels, with what lies outside the frame
    x: float  # centroid of that area
    y: float
    cut_by_frame: bool


def place(shape: Shape, pose: Floats, width: int, height: int) -> Placement:
    """Map a shape by a (3, 3) pose into a frame."""
    if shape not in _packed_rings:
        _packed_rings[shape] = packed(shape.rings)
    points, ring_offsets = _packed_rings[shape]
    placed = np.empty_like(points)
    area, x, y, overhang = _map_rings(
        points, ring_offsets, np.array(pose, np.float64, order="C"), width, height, placed
    )
    if not math.isfinite(x + y):
        raise ValueError(f"the pose {pose.tolist()} leaves the shape no area")
    return Placement(Region.inside(placed, ring_offsets, width, height), area, x, y, overhang > FRAME_SLACK_PX)


@kernel
def _map_rings(
    points: Floats, ring_offsets: Ints, pose: Floats, width: int, height: int, placed: Floats
) -> tuple[float, float, float, float]:
    """Fill `placed`; return the area, the centroid, and how far the rings reach out of the frame."""
    overhang = twice_area = moment_x = moment_y = 0.0
    for k in range(len(points)):
        u, v = points[k, 0], points[k, 1]
        depth = pose[2, 0] * u + pose[2, 1] * v + pose[2, 2]
        x, y = (
            (pose[0, 0] * u + pose[0, 1] * v + pose[0, 2]) / depth,
            (pose[1, 0] * u + pose[1, 1] * v + pose[1, 2]) / depth,
        )
        placed[k, 0], placed[k, 1] = x, y
        overhang = max(overhang, max(max(-x, x - width), max(-y, y - height)))
    for ring in range(len(ring_offsets) - 1):
        a = ring_offsets[ring + 1] - 1
        for b in range(ring_offsets[ring], ring_offsets[ring + 1]):
            cross = placed[a, 0] * placed[b, 1] - placed[b, 0] * placed[a, 1]
            twice_area += cross
            moment_x += cross * (placed[a, 0] + placed[b, 0])
            moment_y += cross * (placed[a, 1] + placed[b, 1])
            a = b
    return abs(twice_area) / 2, moment_x / (3 * twice_area), moment_y / (3 * twice_area), overhang
