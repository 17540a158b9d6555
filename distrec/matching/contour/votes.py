"""Count how many sites vote for about the same pose, so that the likeliest labels are fitted first."""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.features.sites import BASIS, PIECES
from distrec.geometry.nms import reduced
from distrec.geometry.planar import norm
from distrec.matching.contour.tree import Correspondences

VOTE_CELLS = 4  # hash cells per label looked up, so that votes seldom collide
PLACE_CELLS = 5.0  # per diameter
ANGLE_CELLS = 2.0  # per radian
VOTE_STEPS = 24  # per vote, in a cell of one byte
HALF_VOTE_DISTANCE = 25.0  # squared, between a site's and a label's invariants
DISTINCT_STEPS, ARC_DISTINCTNESS = 24.0, 0.15  # see `_distinctness`
FINER = 2.0  # cells of `cell_key` per voting cell: poses in one of those lead a coarse ICP to the same fit

_ARC = BASIS @ np.arange(PIECES) / (BASIS[0] @ np.arange(PIECES))  # an arc's invariants, over its first


@inline_kernel
def _coordinates(symmetry: int, centre: complex, similarity: complex) -> tuple[float, float, float, int]:
    """A pose in cells: x, y, angle, and the octave of size that sets the cells' width."""
    octave = int(math.log2(norm(similarity)) + 0.5)
    per_pixel = PLACE_CELLS / (1 << max(octave, 0))
    angle = reduced(math.atan2(similarity.imag, similarity.real), symmetry)
    return centre.real * per_pixel + 4096, centre.imag * per_pixel + 4096, angle * ANGLE_CELLS + 16.5, octave


@inline_kernel
def _hash(template: int, x: int, y: int, angle: int, size: int) -> int:
    return (template * 2654435761 + x * 73856093 + y * 19349663 + angle * 83492791 + size * 40503) * 2246822519 >> 20


@inline_kernel
def cell_key(template: int, symmetry: int, centre: complex, similarity: complex) -> int:
    """Hash a pose; nearly equal ones mostly share a key."""
    x, y, angle, _ = _coordinates(symmetry, centre, similarity)
    return _hash(template, int(FINER * x), int(FINER * y), int(FINER * angle), int(math.log2(norm(similarity)) * 5))


@inline_kernel
def _distinctness(invariants: Array) -> float:
    """How well a site fixes a pose. An arc of a circle fixes no angle."""
    unevenness = 0.0
    for order in range(1, len(invariants)):
        unevenness += abs(invariants[order] - _ARC[order] * invariants[0])
    return min(ARC_DISTINCTNESS + unevenness / DISTINCT_STEPS, 1.0)


@kernel
def count_votes(correspondences: Correspondences, invariants: Array, symmetry: Ints, votes: Array) -> Floats:
    """Add each correspondence to the eight cells around its pose, and return its priority: its own cell's votes."""
    mask = len(votes) - 1
    home, priority = np.empty(len(correspondences.site), np.int64), np.empty(len(correspondences.site), np.float32)
    for k in range(len(home)):
        template = int64(correspondences.template[k])
        x, y, angle, octave = _coordinates(
            symmetry[template], correspondences.centre[k] + 0j, correspondences.similarity[k] + 0j
        )
        home[k] = _hash(template, int(x), int(y), int(angle), octave) & mask
        priority[k] = _distinctness(invariants[correspondences.site[k]]) / (
            1 + correspondences.distance[k] / HALF_VOTE_DISTANCE
        )
        for corner in range(8):
            cell = _hash(
                template,
                int(x - 0.5) + (corner & 1),
                int(y - 0.5) + (corner >> 1 & 1),
                int(angle - 0.5) + (corner >> 2),
                octave,
            )
            votes[cell & mask] = min(votes[cell & mask] + int(priority[k] * VOTE_STEPS + 0.5), 255)
    for k in range(len(home)):
        priority[k] *= votes[home[k]] + 1
    return priority
