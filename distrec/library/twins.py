"""Models that have the same outline. One of them is sought; size, colour or print then says which it is."""

from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.core.models import View
from distrec.core.poses import angle_scale_mirrored
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.matching.contour.symmetry import TRACE_PX, overlay_pose
from distrec.matching.contour.tracing import trace

RADIUS_QUANTILES = np.linspace(0, 1, 9)
HARMONICS, HARMONIC_WEIGHT = np.arange(1, 7)[:, None], 3.0  # they are means, and so vary less than a quantile
NEAR_SKETCH = 0.025  # in diameters: outlines whose sketches differ by more are not compared
COMPARED = 8  # nearest outlines that each is compared with, which keeps the work linear
NEARLY = 3.0  # times the tolerance of equal outlines
UPRIGHT_DEG = 2.0  # under a limited angle, outlines that need more of a turn than this are sought apart
RIM_SHARE = 0.04  # of the diameter: the band inside an outline that gives its colour


class Twin(NamedTuple):
    """How an entry relates to the one that is sought in its place, which may be itself."""

    leader: int
    to_leader: Floats  # (3, 3) its picture to the leader's
    resembles: int  # the first entry with nearly the same outline: they are sought apart, but easily confused


def find_twins(shapes: Mapping[int, Shape], search: Search) -> dict[int, Twin]:
    """Give each entry the first entry with the same outline as its leader."""
    from scipy.spatial import KDTree  # a slow import, which a run with a stored index does without

    entries = list(shapes)
    if not entries:
        return {}
    sketches = np.array([_sketch(shape) for shape in shapes.values()])
    near = KDTree(sketches).query(sketches, COMPARED + 1, p=np.inf, distance_upper_bound=NEAR_SKETCH * TRACE_PX)[1]
    twins: dict[int, Twin] = {}
    for rank, entry in enumerate(entries):
        twin = Twin(entry, np.eye(3), entry)
        for leader in sorted({twins[entries[other]].leader for other in near[rank] if other < rank}):
            if _pose_onto(shapes[entry], shapes[leader], search, NEARLY) is not None:
                twin = twin._replace(resembles=min(twin.resembles, twins[leader].resembles))
                if (pose := _pose_onto(shapes[entry], shapes[leader], search, 1.0)) is not None:
                    twin = twin._replace(leader=leader, to_leader=pose)
                    break
        twins[entry] = twin
    return twins


def _sketch(shape: Shape) -> Floats:
    """A few lengths that no turn or flip changes: quantiles of the radius, and its harmonics around the centroid."""
    points = trace(shape, TRACE_PX).points
    harmonics = abs((abs(points) * np.exp(1j * HARMONICS * np.angle(points))).mean(axis=1))
    return np.append(np.quantile(abs(points), RADIUS_QUANTILES), HARMONIC_WEIGHT * harmonics)


def _pose_onto(shape: Shape, other: Shape, search: Search, slack: float) -> Floats | None:
    pose = overlay_pose(shape, other, slack=slack)
    if pose is None and search.mirror:
        pose = overlay_pose(shape, other, mirrored=True, slack=slack)
    return pose if pose is not None and (search.angle is None or _is_upright(pose)) else None


def rim_colour(view: View) -> Floats:
    """(3,) mean RGB just inside the outline, where a scene shows that the object is not hidden."""
    depth = cv2.distanceTransform(np.pad(view.mask, 1).astype(np.uint8), cv2.DIST_L1, 3)[1:-1, 1:-1]
    rim = (depth >= min(2, depth.max())) & (depth <= max(RIM_SHARE * view.shape.diameter * view.zoom, 3))
    return np.broadcast_to(view.pixels[rim].mean(axis=0), 3)


def colour_gap(one: Floats, other: Floats) -> Floats:
    """How unlike (..., 3) RGB colours are. Brightness counts less than hue, as light changes it more."""
    ratio = np.log((one + 16) / (other + 16))
    return np.hypot(3 * ratio.std(axis=-1), 0.5 * ratio.mean(axis=-1))


def _is_upright(pose: Floats) -> bool:
    angle, _, mirrored = angle_scale_mirrored(pose, np.zeros(2))
    return abs(angle) < UPRIGHT_DEG and not mirrored
