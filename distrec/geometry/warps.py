"""Warps from face units to a scene, and their robust fit to pairs of points.

A warp is 13 numbers: a 3x3 homography by rows, and four bends that act before it,
``u += b0 u^2 + b1 v^2`` and ``v += b2 u^2 + b3 v^2``. They let the print of a can or a creased note line up.
"""

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, kernel

WARP_SIZE = 13
BENDS = 9  # where they start
FREEDOMS = 12  # shift (2), size, turn, stretch (2), perspective (2), bends (4)
# Standard deviations of the prior, in face units. They keep a fit to a small visible part near a similarity.
STRETCH_SIGMA = 0.1
PERSPECTIVE_SIGMA = 0.12
BEND_SIGMA = 0.06
ROLL_BEND = 6.0  # times as much for b0, by which the print of an upright can slides sideways
OPEN_SIGMA = 0.2  # the similarity has no prior; this only damps a step that the pairs leave open
FLAT = 1e-5  # the bend's standard deviation for a fit without bends
MAX_STRETCH = 0.4  # (long - short) / (long + short) axis
MAX_PERSPECTIVE = 0.5  # change of depth from the centre to the outline, as a share
ANGLE_SLACK = 0.03  # radians: the error of a fitted angle

# Columns of a table of pairs: the point in face units, where it is seen in the scene, and the inverse of that
# sighting's covariance in face units.
FACE_X, FACE_Y, SCENE_X, SCENE_Y, FIRM_XX, FIRM_XY, FIRM_YY = range(7)
PAIR_SIZE = 7


def homographies(warps: Floats) -> Floats:
    """(N, 3, 3) from (N, WARP_SIZE)."""
    return warps[:, :BENDS].reshape(-1, 3, 3)


@inline_kernel
def warped(warp: Floats, u: float, v: float) -> tuple[float, float]:
    """Where a point of the face lies in the scene."""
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


def refit(
    warps: Floats, pairs: Floats, starts: Ints, tolerances: Floats, bend_sigma: float, chosen: Ints
) -> tuple[Floats, Floats]:
    """Improve the `chosen` of N warps, in place, by one reweighted Gauss-Newton step on the pairs of each.

    Those of warp n are rows `starts[n]` .. `starts[n + 1]`; one that misses by `tolerances[n]` counts a quarter.
    Returns how far the step moved each warp's pairs, and how far they missed before it: weighted root mean squares
    in face units, and 0 for the warps not chosen.
    """
    moved, misfits = np.zeros(len(warps)), np.zeros(len(warps))
    _refit(warps, pairs, starts, tolerances, bend_sigma, chosen, moved, misfits)
    return moved, misfits


@kernel
def _refit(
    warps: Floats,
    pairs: Floats,
    starts: Ints,
    tolerances: Floats,
    bend_sigma: float,
    chosen: Ints,
    moved: Floats,
    misfits: Floats,
) -> None:
    system = np.empty((FREEDOMS, FREEDOMS + 1))
    along = np.zeros((2, FREEDOMS + 1))  # how each freedom moves a point along u and v; last, the miss
    along[0, 0] = along[1, 1] = 1.0
    for n in chosen:
        warp, tolerance = warps[n], tolerances[n]
        _start_from_prior(warp, bend_sigma, system)
        squares, total = 0.0, 1e-12
        for pair in range(starts[n], starts[n + 1]):
            xx, xy, yy = pairs[pair, FIRM_XX], pairs[pair, FIRM_XY], pairs[pair, FIRM_YY]
            if xx + yy <= 0:
                continue
            u, v = pairs[pair, FACE_X], pairs[pair, FACE_Y]
            du, dv = miss(warp, u, v, pairs[pair, SCENE_X], pairs[pair, SCENE_Y])
            square = xx * du * du + 2 * xy * du * dv + yy * dv * dv
            weight = 1 / (1 + 2 * square / ((xx + yy) * tolerance * tolerance))
            weight *= weight
            squares, total = squares + weight * square, total + weight * (xx + yy) / 2
            along[0, 2] = along[0, 4] = along[1, 3] = along[1, 5] = u
            along[1, 2] = along[0, 5] = v
            along[0, 3] = along[1, 4] = -v
            along[0, 6], along[1, 7] = -u * u, -v * v
            along[0, 7] = along[1, 6] = -u * v
            along[0, 8] = along[1, 10] = u * u
            along[0, 9] = along[1, 11] = v * v
            along[0, FREEDOMS], along[1, FREEDOMS] = du, dv
            for i in range(FREEDOMS):
                a, b = weight * (xx * along[0, i] + xy * along[1, i]), weight * (xy * along[0, i] + yy * along[1, i])
                for j in range(FREEDOMS + 1):
                    system[i, j] += a * along[0, j] + b * along[1, j]
        moved[n], misfits[n] = np.sqrt(_solve(system) / total), np.sqrt(squares / total)
        _step(warp, system[:, FREEDOMS])


@inline_kernel
def miss(warp: Floats, u: float, v: float, x: float, y: float) -> tuple[float, float]:
    """How far the scene point (x, y) lies from where the warp puts (u, v), in face units."""
    a, b, c = warp[0] - x * warp[6], warp[1] - x * warp[7], x * warp[8] - warp[2]
    d, e, f = warp[3] - y * warp[6], warp[4] - y * warp[7], y * warp[8] - warp[5]
    inverse = 1 / (a * e - b * d)
    return (
        (c * e - b * f) * inverse - (u + warp[9] * u * u + warp[10] * v * v),
        (a * f - c * d) * inverse - (v + warp[11] * u * u + warp[12] * v * v),
    )


@inline_kernel
def _start_from_prior(warp: Floats, bend_sigma: float, system: Floats) -> None:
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
def _solve(system: Floats) -> float:
    """Solve the normal equations by elimination, into their last column. Returns by how much the squares fall."""
    gain = 0.0
    for i in range(FREEDOMS):
        gain += system[i, FREEDOMS] * system[i, FREEDOMS] / system[i, i]
        for row in range(i + 1, FREEDOMS):
            factor = system[i, row] / system[i, i]
            for j in range(row, FREEDOMS + 1):
                system[row, j] -= factor * system[i, j]
    for i in range(FREEDOMS - 1, -1, -1):
        for j in range(i + 1, FREEDOMS):
            system[i, FREEDOMS] -= system[i, j] * system[j, FREEDOMS]
        system[i, FREEDOMS] /= system[i, i]
    return gain


@inline_kernel
def _step(warp: Floats, step: Floats) -> None:
    """Compose a warp with a small step in its freedoms."""
    depth = warp[6] * step[0] + warp[7] * step[1] + warp[8]
    for row in range(0, 9, 3):
        a, b, c = warp[row] / depth, warp[row + 1] / depth, warp[row + 2] / depth
        warp[row] = a * (1 + step[2] + step[4]) + b * (step[5] + step[3]) + c * step[6]
        warp[row + 1] = a * (step[5] - step[3]) + b * (1 + step[2] - step[4]) + c * step[7]
        warp[row + 2] = a * step[0] + b * step[1] + c
    for i in range(4):
        warp[BENDS + i] += step[8 + i]


@kernel
def allowed(warps: Floats, faces: Ints, size_limits: Floats, contours: Floats, window: Floats, verdict: Floats) -> None:
    """Set `verdict` to each warp's size in pixels per face unit, or to 0 if the search rules the warp out.

    So it does with one that no camera gives: stretched beyond a slant of 65 degrees, or running to the horizon.
    """
    for n in range(len(warps)):
        warp, face = warps[n], faces[n]
        turn_x, turn_y, stretch_x, stretch_y = linear_part(warp)
        size = np.sqrt(turn_x * turn_x + turn_y * turn_y)
        good = size_limits[face, 0] <= size <= size_limits[face, 1]
        good &= stretch_x * stretch_x + stretch_y * stretch_y < MAX_STRETCH**2
        good &= within(window, turn_x / size, turn_y / size, ANGLE_SLACK)
        for point in range(contours.shape[1]):
            good &= abs(warp[6] * contours[face, point, 0] + warp[7] * contours[face, point, 1]) < MAX_PERSPECTIVE
        verdict[n] = size if good else 0.0


@inline_kernel
def within(window: Floats, cos: float, sin: float, slack: float) -> bool:
    """Whether a direction lies in the window of angles (middle, reach), widened by `slack` radians."""
    reach = window[1] + slack
    return reach >= np.pi or cos * np.cos(window[0]) + sin * np.sin(window[0]) >= np.cos(reach)
