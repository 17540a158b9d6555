"""The warps that a search allows."""

import math

import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.core.poses import angle_scale_mirrored, similarity
from distrec.geometry.warps import similarities_of
from distrec.library.references import Reference

SIZE_SLACK, ANGLE_SLACK = 1.05, 0.04  # factor and radians by which a fit may miss the limits; it is then held to them
ROUNDING = 1e-9  # a pose is held this far inside a limit
MAX_STRETCH = 0.42  # (long - short) / (long + short) axis: a slant of 66 degrees
MAX_PERSPECTIVE = 0.5  # change of depth from the centre to the outline, as a fraction


def is_allowed(reference: Reference, radius: float, warps: Floats, roughness: float = 1.0) -> Bools:
    """Whether each warp is one that a camera gives, and within the limits by `roughness` times the slack."""
    _, similarities, stretches = similarities_of(warps)
    size, slack = abs(similarities) * np.sqrt(abs(1 - abs(stretches) ** 2)), SIZE_SLACK**roughness
    allowed = (size * slack >= reference.sizes[0]) & (size <= reference.sizes[1] * slack)
    allowed &= (abs(stretches) < MAX_STRETCH) & (np.hypot(warps[:, 6], warps[:, 7]) * radius < MAX_PERSPECTIVE)
    if reference.angle_window[1] < math.pi:
        allowed &= (
            abs(angles_from_middle(reference, similarities)) <= reference.angle_window[1] + ANGLE_SLACK * roughness
        )
    return allowed


def angles_from_middle(reference: Reference, similarities: Floats) -> Floats:
    """In radians from the middle of the allowed angles, taking the nearest that looks the same."""
    if reference.symmetry == 0:
        return np.zeros(len(similarities))
    period = 2 * math.pi / reference.symmetry
    return (np.angle(similarities) - reference.angle_window[0] + period / 2) % period - period / 2


def held_to_limits(reference: Reference, warp: Floats) -> Floats:
    """A (3, 3) warp, turned to the nearest angle that looks the same, and then brought within the search's limits."""
    angle, size, _ = angle_scale_mirrored(warp, np.zeros(2))
    middle, reach = reference.angle_window
    offset = float(angles_from_middle(reference, np.exp([-1j * math.radians(angle)]))[0])
    reach = max(reach - ROUNDING, 0) if reach < math.pi else reach
    smallest, largest = reference.sizes if reference.scale else (size, size)
    wanted = -math.degrees(middle + min(max(offset, -reach), reach))
    zoom = (
        1.0
        if smallest <= size <= largest
        else min(max(size, smallest * (1 + ROUNDING)), largest * (1 - ROUNDING)) / size
    )
    return warp @ similarity(wanted - angle, zoom)
