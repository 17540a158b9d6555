"""When two poses are one, and non-maximum suppression (NMS) among many.

A pose here is z = centre + similarity * p in complex numbers, and distances are in the model's own lengths.
"""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.geometry.planar import dot, norm, unit
from distrec.geometry.warps import similarities_of

RADIUS = 0.45  # root mean square distance of an outline from its centroid
SIZE_SLACK = 1.5  # a pose's partner may be this much larger, and so this much further off


@inline_kernel
def reduced(angle: float, symmetry: int) -> float:
    """The angle nearest to zero that gives a shape of this symmetry the same look."""
    if symmetry == 0:
        return 0.0
    period = 2 * math.pi / symmetry
    return angle - period * math.floor(angle / period + 0.5)


@inline_kernel
def pose_gap(centre: complex, similarity: complex, other_centre: complex, other: complex, symmetry: int) -> float:
    """Mean squared distance between where two poses put the outline."""
    size, other_size = norm(similarity), norm(other)
    if symmetry == 1:
        twist = dot(similarity - other, similarity - other)
    elif symmetry == 0:
        twist = (size - other_size) ** 2
    else:
        between = unit(similarity * other.conjugate())
        angle = reduced(math.atan2(between.imag, between.real), symmetry)
        twist = (size - other_size) ** 2 + size * other_size * angle**2
    return (dot(centre - other_centre, centre - other_centre) + RADIUS**2 * twist) / (size * other_size)


def leaders_of(centres: Array, similarities: Array, symmetry: int, max_distance: float) -> Ints:
    """For each of N poses, best first, the first one within `max_distance` that leads itself."""
    leaders = np.empty((2, len(centres)), np.int64)
    _gather(centres, similarities, symmetry, centres.real.argsort(), max_distance, leaders[0], leaders[1])
    return leaders[0]


def leading_warps(warps: Floats, symmetry: int, max_distance: float) -> Ints:
    """`leaders_of` the poses of (N, WARP_SIZE) warps."""
    return leaders_of(*similarities_of(warps)[:2], symmetry, max_distance)


@kernel
def _gather(
    centres: Array, similarities: Array, symmetry: int, by_x: Ints, max_distance: float, leaders: Ints, ranks: Ints
) -> None:
    for rank in range(len(by_x)):
        leaders[rank], ranks[by_x[rank]] = -1, rank
    for one in range(len(centres)):
        if leaders[one] >= 0:
            continue
        leaders[one] = one
        centre, similarity = centres[one], similarities[one]
        reach, first = SIZE_SLACK * max_distance * norm(similarity), ranks[one]
        while first > 0 and centre.real - centres[by_x[first - 1]].real < reach:
            first -= 1
        for other in by_x[first:]:
            if centres[other].real - centre.real > reach:
                break
            if leaders[other] < 0 and abs(centres[other].imag - centre.imag) < reach:
                gap = pose_gap(centre, similarity, centres[other], similarities[other], symmetry)
                leaders[other] = one if gap <= max_distance**2 else -1
