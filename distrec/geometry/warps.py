"""Warps from a reference's units to a scene, and the steps that fit them.

A warp is 13 numbers: a 3x3 homography by rows, and four bends that act before it,
``u += b0 u^2 + b1 v^2`` and ``v += b2 u^2 + b3 v^2``. They let the texture of a can or a creased note line up.
"""

import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import inline_kernel, kernel

WARP_SIZE = 13
BENDS = 9  # where they start
FREEDOMS = 12  # shift (2), size, turn, stretch (2), perspective (2), bends (4)
SIMILARITY, AFFINE, PROJECTIVE = 4, 6, 8  # the first so many of them
# Standard deviations of the prior, in units. They keep a fit to a small visible part near a similarity.
STRETCH_SIGMA = 0.1
PERSPECTIVE_SIGMA = 0.12
BEND_SIGMA = 0.06
ROLL_BEND = 6.0  # times as much for b0, by which the texture of an upright can slides sideways
OPEN_SIGMA = 0.2  # the similarity has no prior; this only damps a step that the correspondences leave open
FLAT = 1e-5  # the bend's standard deviation for a fit without bends


def homographies(warps: Floats) -> Floats:
    """(N, 3, 3) from (N, WARP_SIZE)."""
    return warps[:, :BENDS].reshape(-1, 3, 3)


def similarity_warps(centres: Array, similarities: Array) -> Floats:
    """(N, WARP_SIZE) from the complex numbers of z = centre + similarity * p."""
    warps = np.zeros((len(centres), WARP_SIZE))
    warps[:, 0] = warps[:, 4] = similarities.real
    warps[:, 1], warps[:, 3] = -similarities.imag, similarities.imag
    warps[:, 2], warps[:, 5] = centres.real, centres.imag
    warps[:, 8] = 1
    return warps


def similarities_of(warps: Floats) -> tuple[Array, Array, Array]:
    """(N,) complex each: the centres, the similarities there, and the stretches that precede them."""
    parts = np.empty((3, len(warps)), complex)
    _take_apart(warps, parts)
    return parts[0], parts[1], parts[2]


def turned(warps: Floats, rotors: Array) -> Floats:
    """The N * R warps that first turn the model by each of R complex `rotors`. Bends are dropped."""
    result = np.zeros((len(warps) * len(rotors), WARP_SIZE))
    _turn(warps, rotors, result)
    return result


@kernel
def _turn(warps: Floats, rotors: Array, result: Floats) -> None:
    for n in range(len(result)):
        warp, rotor = warps[n // len(rotors)], rotors[n % len(rotors)]
        for row in range(0, BENDS, 3):
            columns = complex(warp[row], warp[row + 1]) * rotor.conjugate()
            result[n, row], result[n, row + 1], result[n, row + 2] = columns.real, columns.imag, warp[row + 2]


@kernel
def _take_apart(warps: Floats, parts: Array) -> None:
    for n in range(len(warps)):
        x, y, stretch_x, stretch_y = linear_part(warps[n])
        parts[0, n] = complex(warps[n, 2], warps[n, 5])
        parts[1, n] = complex(x, y)
        parts[2, n] = complex(stretch_x, stretch_y)


@inline_kernel
def warped(warp: Floats, u: float, v: float) -> tuple[float, float]:
    """Where a point of the reference lies in the scene."""
    u, v = u + warp[9] * u * u + warp[10] * v * v, v + warp[11] * u * u + warp[12] * v * v
    depth = max(warp[6] * u + warp[7] * v + warp[8], 1e-3)
    return (warp[0] * u + warp[1] * v + warp[2]) / depth, (warp[3] * u + warp[4] * v + warp[5]) / depth


@inline_kernel
def frame_at(warp: Floats, u: float, v: float, du: float, dv: float, zoom: float) -> tuple[float, ...]:
    """x, y of a point in the zoomed scene, then of the step (du, dv) from it, then of that step turned clockwise."""
    x, y = warped(warp, u, v)
    right_x, right_y = warped(warp, u + du, v + dv)
    down_x, down_y = warped(warp, u - dv, v + du)
    return x * zoom, y * zoom, (right_x - x) * zoom, (right_y - y) * zoom, (down_x - x) * zoom, (down_y - y) * zoom


@inline_kernel
def linear_part(warp: Floats) -> tuple[float, float, float, float]:
    """The derivative at the origin as a turn and size (x + iy), and the stretch that precedes them (x + iy)."""
    xu, xv = warp[0] - warp[2] * warp[6], warp[1] - warp[2] * warp[7]
    yu, yv = warp[3] - warp[5] * warp[6], warp[4] - warp[5] * warp[7]
    turn_x, turn_y, rest_x, rest_y = (xu + yv) / 2, (yu - xv) / 2, (xu - yv) / 2, (yu + xv) / 2
    square = turn_x * turn_x + turn_y * turn_y
    return turn_x, turn_y, (rest_x * turn_x + rest_y * turn_y) / square, (rest_y * turn_x - rest_x * turn_y) / square


@inline_kernel
def start_from_prior(warp: Floats, bend_sigma: float, system: Floats) -> None:
    _, _, stretch_x, stretch_y = linear_part(warp)
    now = (0.0, 0.0, 0.0, 0.0, stretch_x, stretch_y, warp[6], warp[7], warp[9], warp[10], warp[11], warp[12])
    for i in range(FREEDOMS):
        for j in range(FREEDOMS):
            system[i, j] = 0.0
        sigma = OPEN_SIGMA if i < 4 else STRETCH_SIGMA if i < 6 else PERSPECTIVE_SIGMA if i < 8 else bend_sigma
        sigma *= ROLL_BEND if i == 8 else 1.0
        system[i, i] = 1 / (sigma * sigma)
        system[i, FREEDOMS] = -now[i] * system[i, i]


@inline_kernel
def solve(system: Floats, freedoms: int) -> float:
    """Solve the normal equations for the first `freedoms`, into their last column; the others stay.

    Returns by how much the squares fall.
    """
    gain = 0.0
    for i in range(freedoms):
        inverse = 1 / system[i, i]
        gain += system[i, FREEDOMS] * system[i, FREEDOMS] * inverse
        for row in range(i + 1, freedoms):
            factor = system[i, row] * inverse
            system[row, FREEDOMS] -= factor * system[i, FREEDOMS]
            for j in range(row, freedoms):
                system[row, j] -= factor * system[i, j]
    for i in range(FREEDOMS - 1, -1, -1):
        for j in range(i + 1, freedoms):
            system[i, FREEDOMS] -= system[i, j] * system[j, FREEDOMS]
        system[i, FREEDOMS] = system[i, FREEDOMS] / system[i, i] if i < freedoms else 0.0
    return gain


@inline_kernel
def step_warp(warp: Floats, step: Floats) -> None:
    """Compose a warp with a small step in its freedoms."""
    depth = warp[6] * step[0] + warp[7] * step[1] + warp[8]
    for row in range(0, 9, 3):
        a, b, c = warp[row] / depth, warp[row + 1] / depth, warp[row + 2] / depth
        warp[row] = a * (1 + step[2] + step[4]) + b * (step[5] + step[3]) + c * step[6]
        warp[row + 1] = a * (step[5] - step[3]) + b * (1 + step[2] - step[4]) + c * step[7]
        warp[row + 2] = a * step[0] + b * step[1] + c
    for i in range(4):
        warp[BENDS + i] += step[8 + i]
