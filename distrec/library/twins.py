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
from distrec.outline.contours import trace
from distrec.outline.symmetry import TRACE_PX, overlay_pose

RADIUS_QUANTILES = np.linspace(0, 1, 9)
NEAR_RADII = 0.02  # in diameters: outlines whose quantiles of radius differ by more are not compared
COMPARED = 8  # nearest outlines that each is compared with, which keeps the work linear
UPRIGHT_DEG = 2.0  # under a limited angle, outlines that need more of a turn than this are sought apart
RIM_SHARE = 0.04  # of the diameter: the band inside an outline that gives its colour


class Twin(NamedTuple):
    """How an entry relates to the one that is sought in its place, which may be itself."""

    leader: int
    to_leader: Floats  # (3, 3) its picture to the leader's


def find_twins(shapes: Mapping[int, Shape], search: Search) -> dict[int, Twin]:
    """Give each entry the first entry with the same outline as its leader."""
    from scipy.spatial import KDTree  # a slow import, which a run with a stored index does without

    entries = list(shapes)
    if not entries:
        return {}
    radii = np.array([np.quantile(abs(trace(shape, TRACE_PX).points), RADIUS_QUANTILES) for shape in shapes.values()])
    near = KDTree(radii).query(radii, COMPARED + 1, p=np.inf, distance_upper_bound=NEAR_RADII * TRACE_PX)[1]
    twins: dict[int, Twin] = {}
    for rank, entry in enumerate(entries):
        twins[entry] = Twin(entry, np.eye(3))
        for leader in sorted({twins[entries[other]].leader for other in near[rank] if other < rank}):
            pose = overlay_pose(shapes[entry], shapes[leader])
            if pose is None and search.mirror:
                pose = overlay_pose(shapes[entry], shapes[leader], mirrored=True)
            if pose is not None and (search.angle is None or _is_upright(pose)):
                twins[entry] = Twin(leader, pose)
                break
    return twins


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
