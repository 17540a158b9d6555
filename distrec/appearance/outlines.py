"""From aligned print to the pose of the whole outline."""

import numpy as np

from distrec.appearance.warps import FACE_X, FACE_Y, FIRM_XX, FIRM_YY, FLAT, SCENE_X, SCENE_Y, WARP_SIZE, refit
from distrec.core.arrays import Floats
from distrec.core.poses import apply

FLAT_MISFIT_PX = 0.15  # of the template; the cells of a flat object miss a homography by less
ROLLS = np.radians(np.arange(-80, 81, 4))  # the turns of a can about its axis that are tried
ROLL_FIT = 1.0


def flat_warp(warp: Floats, pairs: Floats, size_px: float) -> tuple[Floats, float]:
    """The warp without bends that best fits a template's cells, and its misfit in pixels of the template.

    The worse it fits, the more it keeps to a similarity: the misses of a bent object are far from independent,
    and a fit that believed them would throw the outline wide.
    """
    flat, starts, misfit = warp[None].copy(), np.array([0, len(pairs)]), np.empty(1)
    flat[:, 9:] = 0
    refit(flat, pairs, starts, 3 / size_px, FLAT, misfit)
    refit(flat, pairs, starts, 2 / size_px, FLAT, misfit)
    misfit_px = float(misfit[0] * size_px)
    doubted = pairs.copy()
    doubted[:, FIRM_XX : FIRM_YY + 1] /= 1 + (misfit_px / FLAT_MISFIT_PX) ** 4
    refit(flat, doubted, starts, max(4 * misfit_px, 2 * FLAT_MISFIT_PX) / size_px, FLAT, misfit)
    return flat[0], misfit_px


def rolled_warp(flat: Floats, pairs: Floats, contour: Floats) -> tuple[Floats, float, float] | None:
    """Where the outline lies if the object is an upright can or bottle, turned about its axis.

    Its print then slides sideways and its outline does not. Returns None if a flat object fits the cells better.
    """
    weights = pairs[:, FIRM_XX] + 1e-9
    weights /= weights.sum()
    homography, on_face = flat[:9].reshape(3, 3), pairs[:, FACE_X : FACE_Y + 1]
    centre = weights @ on_face
    here, below, *if_flat = apply(homography, np.vstack([centre, centre + (0, 0.01), on_face])) @ (1, 1j)
    turn = (below - here) / 0.01j  # size and turn, as the axis shows them
    across = ((pairs[:, SCENE_X] + 1j * pairs[:, SCENE_Y] - here) / turn).real
    left, right = contour[:, 0].min(), contour[:, 0].max()
    middle, radius = (left + right) / 2, (right - left) / 2
    longitude = np.arcsin(np.clip((on_face[:, 0] - middle) / radius, -1, 1))
    misses = across - radius * np.sin(longitude + ROLLS[:, None])
    axes = misses @ weights
    costs = abs(misses - axes[:, None]) @ weights
    flat_cost = abs(across - ((np.array(if_flat) - here) / turn).real) @ weights
    best = costs.argmin()
    origin = here + turn * (axes[best] - middle - 1j * centre[1])
    warp = np.zeros(WARP_SIZE)
    warp[:9] = turn.real, -turn.imag, origin.real, turn.imag, turn.real, origin.imag, 0, 0, 1
    return warp, costs[best] / flat_cost, np.degrees(ROLLS[best])
