"""Refinement on the gradient field."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from distrec.core.poses import similarity
from distrec.core.shapes import Shape
from distrec.features.gradient import FIELD_STEPS, gradient_field
from distrec.features.levels import build_levels
from distrec.geometry.warps import AFFINE, BENDS, FREEDOMS, PROJECTIVE, SIMILARITY, similarities_of
from distrec.library.edge_templates import MAX_POINTS, NORMAL_X, NORMAL_Y, SIZES_PX, WEIGHT, X, Y
from distrec.matching.final_fit import final_fit
from distrec.matching.hypotheses import BY_SWEEP, Hypotheses
from distrec.matching.refine import Stage, refine
from distrec.matching.templates import templates_of
from tests.drawing import draw, parts
from tests.warps import as_warps, reference_of, warped

pytestmark = pytest.mark.kernels

SIZE_PX = SIZES_PX[6]
UPRIGHT = similarity(25, SIZE_PX, 100.3, 90.6)
NUDGED = similarity(26.5, 1.02 * SIZE_PX, 101.2, 89.9)
# What each number of freedoms can follow, as a homography and bends in units.
DISTORTIONS = {
    SIMILARITY: (np.eye(3), 0),
    AFFINE: (np.array([[1.04, 0.02, 0], [0.02, 0.96, 0], [0, 0, 1]]), 0),
    PROJECTIVE: (np.array([[1.02, 0, 0], [0, 0.98, 0], [0.06, -0.04, 1]]), 0),
    FREEDOMS: (np.eye(3), (0.05, 0, -0.04, 0.02)),
}


@pytest.fixture(scope="module")
def reference():
    return reference_of(parts()["plate-3-holes"])


def true_warp(freedoms):
    warp = as_warps(UPRIGHT @ DISTORTIONS[freedoms][0])[0]
    warp[BENDS:] = DISTORTIONS[freedoms][1]
    return warp


def rings_of(reference):
    """In units, with enough points to be bent."""
    rings = reference.shape.placed(reference.from_picture).rings
    return [np.linspace(ring, np.roll(ring, -1, axis=0), 16, endpoint=False, axis=1).reshape(-1, 2) for ring in rings]


def scene_at(reference, warp):
    return draw(Shape(tuple(warped(warp, ring) for ring in rings_of(reference))), size=(200, 180))


def error_px(reference, warp, true):
    points = np.concatenate(rings_of(reference))
    return np.hypot(*(warped(warp, points) - warped(true, points)).T).mean()


@pytest.mark.parametrize("freedoms", DISTORTIONS)
def test_agreement_is_the_mean_response_along_the_warped_edges(reference, freedoms):
    warp, edges = true_warp(freedoms), templates_of(reference).edges
    pixels, points = scene_at(reference, warp), edges.points[6].astype(float)
    places, tangents = points[[X, Y]].T, points[[NORMAL_Y, NORMAL_X]].T * (-1, 1)
    along = (warped(warp, places + 1e-6 * tangents) - warped(warp, places)) @ [1, 1j]
    field = map_coordinates(gradient_field(pixels) @ [1, 1j], warped(warp, places).T[::-1] - 0.5, order=1)
    expected = np.average((-field * np.exp(-2j * np.angle(along))).real / FIELD_STEPS, weights=points[WEIGHT])
    agreement = refine(build_levels(pixels, 0, 0), edges, warp[None], Stage(SIZE_PX, MAX_POINTS, 0, freedoms))
    assert agreement == pytest.approx([expected], abs=0.02)
    assert expected > 0.5


@pytest.mark.parametrize("freedoms", DISTORTIONS)
def test_a_rough_similarity_is_pulled_onto_the_edges_with_the_freedoms_that_it_is_given(reference, freedoms):
    true, warps = true_warp(freedoms), as_warps(NUDGED)
    levels = build_levels(scene_at(reference, true), 0, 4)
    for size_px in (SIZE_PX / 2, SIZE_PX):
        refine(levels, templates_of(reference).edges, warps, Stage(size_px, MAX_POINTS, 4, freedoms))
    assert error_px(reference, warps[0], true) < 0.2
    used = [abs(similarities_of(warps)[2][0]) > 1e-9, warps[0, 6:8].any(), warps[0, BENDS:].any()]
    assert used == [freedoms >= AFFINE, freedoms >= PROJECTIVE, freedoms == FREEDOMS]


@pytest.mark.parametrize("freedoms", [SIMILARITY, PROJECTIVE])
def test_the_final_fit_is_a_similarity_unless_more_freedom_earns_its_place(reference, freedoms):
    true = true_warp(freedoms)
    levels, rough = build_levels(scene_at(reference, true), 0, 4), Hypotheses.flat(as_warps(NUDGED), BY_SWEEP)
    (warp,) = final_fit(levels, reference, templates_of(reference), rough).warps
    assert warp[6:8].any() == (freedoms == PROJECTIVE)
    assert error_px(reference, warp, true) < 0.3


@pytest.mark.parametrize("size", [(1, 1), (200, 180)])
def test_warps_that_ran_away_are_read_safely_and_agree_with_nothing(reference, size):
    beyond_horizon = UPRIGHT @ np.array([[1, 0, 0], [0, 1, 0], [40, -30, 1]])
    far = [similarity(0, 60, *place) for place in ((-500, 50), (50, 4e5), (1e12, -1e12))]
    warps = as_warps(*far, similarity(0, 1e9), similarity(0, 0, 50, 50), beyond_horizon, np.full((3, 3), np.nan))
    levels, edges = build_levels(draw(size=size, noise=20), 0, 4), templates_of(reference).edges
    assert not (refine(levels, edges, warps, Stage(SIZE_PX, MAX_POINTS, 2, FREEDOMS)) > 0.3).any()
