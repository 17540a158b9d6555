"""From aligned texture to the pose of the whole outline, for objects that are not quite flat."""

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.poses import apply
from distrec.features.pyramid import Pyramid
from distrec.geometry.correspondences import INFO_XX, INFO_YY, MODEL_X, MODEL_Y, SCENE_X, SCENE_Y, refit
from distrec.geometry.warps import BENDS, FLAT, WARP_SIZE
from distrec.matching.texture.alignment import Alignment
from distrec.matching.texture.edges import contour_edges

# Lengths are in pixels of the template.
FIRST_TOLERANCE_PX = 2.5  # the bends of a creased note reach this far
FLAT_MISFIT_PX = 0.15  # the cells of a flat object miss a homography by less
TOLERATED_MISFITS = 4.0  # a cell that misses by this many times the usual is taken for an outlier
ROUND_MISFIT_PX = 0.25  # from here on the object may be a can
ROUND_EDGES = 0.45  # if no more than this fraction of its flat outline lies on edges,
ROUND_AGREEMENT = 6.0  # and this many cells can tell how far it is turned
ROLLS = np.radians([roll for roll in range(-72, 73, 4) if abs(roll) > 6])  # the turns about its axis that are tried
ROLL_SLACK = 1.25  # a near camera spaces the texture more or less widely than a far one, by up to this factor
ROLL_MISS_POWER = 0.25  # a roll with the texture twice as far off needs a fifth more edges
WORST_ROLL = 3.0  # a roll may leave the texture this many times as far off as a flat pose, which has more freedoms


def outline_warps(pyramid: Pyramid, contour: Floats, warps: Floats, alignment: Alignment) -> Floats:
    """The warps, without bends, that place the outline of one reference whose texture is aligned at `warps`."""
    outlines, misfits = _flat_warps(warps, alignment)
    bent = (misfits * alignment.size_px > ROUND_MISFIT_PX) & (alignment.agreement >= ROUND_AGREEMENT)
    for n in np.flatnonzero(bent).tolist():
        edges = contour_edges(pyramid, contour[None], warps[n : n + 1], alignment.size_px[n : n + 1])
        if edges.mean() < ROUND_EDGES:
            cells = alignment.correspondences[alignment.starts[n] : alignment.starts[n + 1]]
            outlines[n] = _rolled_outline(pyramid, outlines[n], edges.sum(), cells, contour, alignment.size_px[n])
    return outlines


def _flat_warps(warps: Floats, alignment: Alignment) -> tuple[Floats, Floats]:
    """The warps without bends that best fit each template's cells, and their misfits in units.

    The worse one fits, the more it keeps to a similarity: the misses of a bent object are far from independent,
    and a fit that believed them would throw the outline wide.
    """
    size_px, _, starts, correspondences, _ = alignment
    flats, every = warps.copy(), np.arange(len(warps))
    flats[:, BENDS:] = 0
    for _ in range(2):
        _, misfits = refit(flats, correspondences, starts, FIRST_TOLERANCE_PX / size_px, FLAT, every)
    excess = misfits * size_px / FLAT_MISFIT_PX
    doubted = correspondences.copy()
    doubted[:, INFO_XX : INFO_YY + 1] /= (1 + excess**4).repeat(starts[1:] - starts[:-1])[:, None]
    refit(flats, doubted, starts, TOLERATED_MISFITS * FLAT_MISFIT_PX * np.maximum(excess, 0.5) / size_px, FLAT, every)
    return flats, misfits


def _rolled_outline(
    pyramid: Pyramid, flat: Floats, flat_edges: float, correspondences: Floats, contour: Floats, size_px: float
) -> Floats:
    """The warp of the outline, if an upright can or bottle fits better; else `flat`.

    When a can turns about its axis, its texture slides sideways and its outline does not.
    """
    warps, misses = _rolled_warps(flat, correspondences, contour)
    warps, misses = warps[misses < WORST_ROLL], misses[misses < WORST_ROLL]
    if not len(warps):
        return flat
    edges = contour_edges(pyramid, contour[None].repeat(len(warps), axis=0), warps, np.full(len(warps), size_px))
    merits = edges.sum(axis=1) / misses**ROLL_MISS_POWER
    best = merits.argmax()
    return warps[best] if merits[best] > flat_edges else flat


def _rolled_warps(flat: Floats, correspondences: Floats, contour: Floats) -> tuple[Floats, Floats]:
    """For each of ROLLS the outline's warp, and how far off the texture then is, over how far it is under `flat`."""
    correspondences = correspondences[correspondences[:, INFO_XX] > 0]
    weights, on_model = (
        correspondences[:, INFO_XX] / correspondences[:, INFO_XX].sum(),
        correspondences[:, MODEL_X : MODEL_Y + 1],
    )
    centre, nudge = weights @ on_model, 0.01
    mapped = apply(flat[:BENDS].reshape(3, 3), np.vstack([centre, centre + np.array([0, nudge]), on_model])) @ (1, 1j)
    here, turn = mapped[0], (mapped[1] - mapped[0]) / (1j * nudge)  # size and turn, as the axis shows them
    across = ((correspondences[:, SCENE_X] + 1j * correspondences[:, SCENE_Y] - here) / turn).real
    left, right = contour[:, 0].min(), contour[:, 0].max()
    middle, radius = (left + right) / 2, (right - left) / 2
    sines = ((on_model[:, 0] - middle) / radius).clip(-1, 1)
    rolled = radius * (np.cos(ROLLS)[:, None] * sines + np.sin(ROLLS)[:, None] * np.sqrt(1 - sines**2))
    slides, offset = rolled @ weights, across @ weights
    rolled -= slides[:, None]
    gains = (rolled @ (weights * across) / (rolled**2 @ weights + 1e-9)).clip(1 / ROLL_SLACK, ROLL_SLACK)
    misses, axes = across - offset - gains[:, None] * rolled, offset - slides
    origins = here + turn * (axes - middle - 1j * centre[1])
    warps = np.zeros((len(ROLLS), WARP_SIZE))
    warps[:, :BENDS] = turn.real, -turn.imag, 0, turn.imag, turn.real, 0, 0, 0, 1
    warps[:, 2], warps[:, 5] = origins.real, origins.imag
    return warps, (abs(misses) @ weights) / (abs(across - ((mapped[2:] - here) / turn).real) @ weights)
