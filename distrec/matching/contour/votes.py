"""Count how many sites vote for about the same pose, so that the likeliest labels are probed first."""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import bare_kernel, int64, kernel
from distrec.features.sites import BASIS, PIECES
from distrec.geometry.planar import norm
from distrec.matching.contour.limits import reduced
from distrec.matching.contour.tree import Pairings

VOTE_CELLS = 4  # hash cells per label looked up, so that votes seldom collide
PLACE_CELLS = 5.0  # per diameter
ANGLE_CELLS = 2.0  # per radian
VOTE_STEPS = 24  # per vote, in a cell of one byte
HALF_VOTE_DISTANCE = 25.0  # squared, between a site's and a label's invariants
FIRM_STEPS, ARC_FIRMNESS = 24.0, 0.15  # see `_firmness`
FINER = 2.0  # cells of `cell_key` per voting cell: poses in one of those lead a probe to the same fit

_ARC = BASIS @ np.arange(PIECES) / (BASIS[0] @ np.arange(PIECES))  # an arc's invariants, over its first


@bare_kernel
def _coordinates(symmetry: int, centre: complex, turn: complex) -> tuple[float, float, float, int]:
    """A pose in cells: x, y, angle, and the octave of size that sets the cells' width."""
    octave = int(math.log2(norm(turn)) + 0.5)
    per_pixel = PLACE_CELLS / (1 << max(octave, 0))
    angle = reduced(math.atan2(turn.imag, turn.real), symmetry)
    return centre.real * per_pixel + 4096, centre.imag * per_pixel + 4096, angle * ANGLE_CELLS + 16.5, octave


@bare_kernel
def _hash(template: int, x: int, y: int, angle: int, size: int) -> int:
    return (template * 2654435761 + x * 73856093 + y * 19349663 + angle * 83492791 + size * 40503) * 2246822519 >> 20


@bare_kernel
def cell_key(template: int, symmetry: int, centre: complex, turn: complex) -> int:
    """Hash a pose; nearly equal ones mostly share a key."""
    x, y, angle, _ = _coordinates(symmetry, centre, turn)
    return _hash(template, int(FINER * x), int(FINER * y), int(FINER * angle), int(math.log2(norm(turn)) * 5))


@bare_kernel
def _firmness(invariants: Array) -> float:
    """How well a site fixes a pose. An arc of a circle fixes no angle."""
    unevenness = 0.0
    for order in range(1, len(invariants)):
        unevenness += abs(invariants[order] - _ARC[order] * invariants[0])
    return min(ARC_FIRMNESS + unevenness / FIRM_STEPS, 1.0)


@kernel
def count_votes(pairings: Pairings, invariants: Array, symmetry: Ints, votes: Array) -> Floats:
    """Add each pairing to the eight cells around its pose, and return a priority for each: its own cell's votes."""
    mask = len(votes) - 1
    home, priority = np.empty(len(pairings.site), np.int64), np.empty(len(pairings.site), np.float32)
    for k in range(len(home)):
        template = int64(pairings.template[k])
        x, y, angle, octave = _coordinates(symmetry[template], pairings.centre[k] + 0j, pairings.turn[k] + 0j)
        home[k] = _hash(template, int(x), int(y), int(angle), octave) & mask
        priority[k] = _firmness(invariants[pairings.site[k]]) / (1 + pairings.distance[k] / HALF_VOTE_DISTANCE)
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
