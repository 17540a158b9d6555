"""The warps that a search allows."""

import math

import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.geometry.warps import similarities_of
from distrec.library.references import Reference

SIZE_SLACK, ANGLE_SLACK = 1.05, 0.04  # factor and radians by which a fit may miss the limits; it is then held to them
MAX_STRETCH = 0.42  # (long - short) / (long + short) axis: a slant of 66 degrees
MAX_PERSPECTIVE = 0.5  # change of depth from the centre to the outline, as a fraction


def is_allowed(reference: Reference, radius: float, warps: Floats, roughness: float = 1.0) -> Bools:
    """Whether each warp is within the search's limits, with `roughness` times the slack, and one that a camera gives."""
    _, similarities, stretches = similarities_of(warps)
    size, slack = abs(similarities) * np.sqrt(abs(1 - abs(stretches) ** 2)), SIZE_SLACK**roughness
    allowed = (size * slack >= reference.sizes[0]) & (size <= reference.sizes[1] * slack)
    allowed &= (abs(stretches) < MAX_STRETCH) & (np.hypot(warps[:, 6], warps[:, 7]) * radius < MAX_PERSPECTIVE)
    if reference.angle_window[1] < math.pi:
        allowed &= abs(angles_from_middle(reference, similarities)) <= reference.angle_window[1] + ANGLE_SLACK * roughness
    return allowed


def angles_from_middle(reference: Reference, similarities: Floats) -> Floats:
    """In radians from the middle of the allowed angles, taking the nearest that looks the same."""
    if reference.symmetry == 0:
        return np.zeros(len(similarities))
    period = 2 * math.pi / reference.symmetry
    return (np.angle(similarities) - reference.angle_window[0] + period / 2) % period - period / 2
