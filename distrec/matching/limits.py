"""The warps that a search allows."""

import math

import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.core.kernels import kernel, plain
from distrec.core.poses import angle_scale_mirrored, similarity
from distrec.geometry.nms import reduced
from distrec.geometry.warps import linear_part
from distrec.library.references import Reference

SIZE_SLACK, ANGLE_SLACK = 1.05, 0.04  # factor and radians by which a fit may miss the limits; it is then held to them
ROUNDING = 1e-9  # a pose is held this far inside a limit
MAX_STRETCH = 0.42  # (long - short) / (long + short) axis: a slant of 66 degrees
MAX_PERSPECTIVE = 0.5  # change of depth from the centre to the outline, as a fraction


def is_allowed(reference: Reference, radius: float, warps: Floats, roughness: float = 1.0) -> Bools:
    """Whether each warp is one that a camera gives, and within the limits by `roughness` times the slack."""
    allowed, slack, (middle, reach) = np.empty(len(warps), bool), SIZE_SLACK**roughness, reference.angle_window
    sizes = reference.sizes[0] / slack, reference.sizes[1] * slack
    _allow(warps, sizes, float(middle), reach + ANGLE_SLACK * roughness, reference.symmetry, radius, allowed)
    return allowed


@kernel
def _allow(
    warps: Floats, sizes: tuple[float, float], middle: float, reach: float, symmetry: int, radius: float, out: Bools
) -> None:
    for n in range(len(warps)):
        x, y, stretch_x, stretch_y = linear_part(warps[n])
        stretch = math.sqrt(stretch_x * stretch_x + stretch_y * stretch_y)
        size = math.sqrt((x * x + y * y) * abs(1 - stretch * stretch))
        perspective = math.sqrt(warps[n, 6] * warps[n, 6] + warps[n, 7] * warps[n, 7]) * radius
        out[n] = (sizes[0] <= size) & (size <= sizes[1]) & (stretch < MAX_STRETCH) & (perspective < MAX_PERSPECTIVE)
        if out[n] and reach < math.pi:
            out[n] = abs(reduced(math.atan2(y, x) - middle, symmetry)) <= reach


def held_to_limits(reference: Reference, warp: Floats) -> Floats:
    """A (3, 3) warp, turned to the nearest angle that looks the same, and then brought within the search's limits."""
    angle, size, _ = angle_scale_mirrored(warp, np.zeros(2))
    middle, reach = reference.angle_window
    offset = plain(reduced)(-math.radians(angle) - middle, reference.symmetry)
    reach = max(reach - ROUNDING, 0) if reach < math.pi else reach
    smallest, largest = reference.sizes if reference.scale else (size, size)
    wanted = -math.degrees(middle + min(max(offset, -reach), reach))
    zoom = (
        1.0
        if smallest <= size <= largest
        else min(max(size, smallest * (1 + ROUNDING)), largest * (1 - ROUNDING)) / size
    )
    return warp @ similarity(wanted - angle, zoom)
