"""When two poses are one."""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import bare_kernel, kernel
from distrec.geometry.planar import dot, norm, unit
from distrec.matching.contour.limits import reduced

RADIUS = 0.4  # root mean square distance of an outline from its centroid, in diameters
SIZE_SLACK = 1.5  # a pose's partner may be this much larger, and so this much further off


@bare_kernel
def pose_gap(centre: complex, turn: complex, other_centre: complex, other_turn: complex, symmetry: int) -> float:
    """Mean squared distance between where two poses put the outline, in squared diameters."""
    size, other_size = norm(turn), norm(other_turn)
    if symmetry == 1:
        twist = dot(turn - other_turn, turn - other_turn)
    else:
        between = unit(turn * other_turn.conjugate())
        angle = reduced(math.atan2(between.imag, between.real), symmetry)
        twist = (size - other_size) ** 2 + size * other_size * angle**2
    return (dot(centre - other_centre, centre - other_centre) + RADIUS**2 * twist) / (size * other_size)


def group_poses(
    kind: Ints, centre: Array, turn: Array, symmetry: Ints, leaders: Ints, most_gap: float
) -> tuple[Ints, Floats]:
    """Let each of `leaders` in turn, unless it has joined a group, gather the free poses of its kind near it.

    Returns each of the N poses' leader (-1 for none) and its `pose_gap` from that.
    """
    by_x = centre.real.argsort()
    leader, gap = np.full(len(kind), -1), np.zeros(len(kind))
    _gather(kind, centre.copy(), turn.copy(), symmetry, by_x, by_x.argsort()[leaders], most_gap, leader, gap)
    return leader, gap


@kernel
def _gather(
    kind: Ints,
    centre: Array,
    turn: Array,
    symmetry: Ints,
    by_x: Ints,
    leaders_ranks: Ints,
    most_gap: float,
    leader: Ints,
    gap: Floats,
) -> None:
    for rank in leaders_ranks:
        one = by_x[rank]
        if leader[one] >= 0:
            continue
        reach, first = SIZE_SLACK * math.sqrt(most_gap) * norm(turn[one]), rank
        while first > 0 and centre[one].real - centre[by_x[first - 1]].real < reach:
            first -= 1
        for other in by_x[first:]:
            if centre[other].real - centre[one].real > reach:
                break
            if leader[other] < 0 and kind[other] == kind[one] and abs(centre[other].imag - centre[one].imag) < reach:
                apart = pose_gap(centre[one], turn[one], centre[other], turn[other], symmetry[one])
                if apart <= most_gap:
                    leader[other], gap[other] = one, apart
