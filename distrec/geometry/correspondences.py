"""The robust fit of warps to point correspondences."""

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.geometry.warps import FREEDOMS, solve, start_from_prior, step_warp

# Columns of a table of correspondences: the point in units, where it is seen in the scene, and the information matrix
# of that sighting, in units.
MODEL_X, MODEL_Y, SCENE_X, SCENE_Y, INFO_XX, INFO_XY, INFO_YY = range(7)
COLUMNS = 7


def refit(
    warps: Floats, correspondences: Floats, starts: Ints, tolerances: Floats, bend_sigma: float, chosen: Ints
) -> tuple[Floats, Floats]:
    """Improve the `chosen` of N warps, in place, by one reweighted Gauss-Newton step on the correspondences of each.

    Those of warp n are rows `starts[n]` .. `starts[n + 1]`; one that misses by `tolerances[n]` counts a quarter.
    Returns how far the step moved each warp's correspondences, and how far they missed before it: weighted RMS
    in units, and 0 for the warps not chosen.
    """
    moved, misfits = np.zeros(len(warps)), np.zeros(len(warps))
    _refit(warps, correspondences, starts, tolerances, bend_sigma, chosen, moved, misfits)
    return moved, misfits


@kernel
def _refit(
    warps: Floats,
    correspondences: Floats,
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
        start_from_prior(warp, bend_sigma, system)
        squares, total = 0.0, 1e-12
        for row in range(starts[n], starts[n + 1]):
            xx, xy, yy = correspondences[row, INFO_XX], correspondences[row, INFO_XY], correspondences[row, INFO_YY]
            if xx + yy <= 0:
                continue
            u, v = correspondences[row, MODEL_X], correspondences[row, MODEL_Y]
            du, dv = miss(warp, u, v, correspondences[row, SCENE_X], correspondences[row, SCENE_Y])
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
        moved[n], misfits[n] = np.sqrt(solve(system, FREEDOMS) / total), np.sqrt(squares / total)
        step_warp(warp, system[:, FREEDOMS])


@inline_kernel
def miss(warp: Floats, u: float, v: float, x: float, y: float) -> tuple[float, float]:
    """How far the scene point (x, y) lies from where the warp puts (u, v), in units."""
    a, b, c = warp[0] - x * warp[6], warp[1] - x * warp[7], x * warp[8] - warp[2]
    d, e, f = warp[3] - y * warp[6], warp[4] - y * warp[7], y * warp[8] - warp[5]
    inverse = 1 / (a * e - b * d)
    return (
        (c * e - b * f) * inverse - (u + warp[9] * u * u + warp[10] * v * v),
        (a * f - c * d) * inverse - (v + warp[11] * u * u + warp[12] * v * v),
    )
