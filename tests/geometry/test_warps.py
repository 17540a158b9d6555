"""Warps, taken apart and fitted."""

import numpy as np
import pytest

from distrec.core.poses import similarity
from distrec.geometry.correspondences import COLUMNS, INFO_XX, INFO_YY, refit
from distrec.geometry.warps import BEND_SIGMA, BENDS, FLAT, similarities_of, similarity_warps, turned
from tests.warps import as_warps, warped

pytestmark = pytest.mark.kernels

POINTS = np.random.default_rng(0).uniform(-0.5, 0.5, (60, 2))
SLANTED = similarity(30, 100, 300, 200) @ np.array([[1.1, 0.05, 0], [0, 0.9, 0], [0.15, -0.1, 1]])


def test_a_similarity_survives_its_form_as_a_warp():
    centres, similarities = np.random.default_rng(0).normal(0, 100, (2, 9, 2)) @ [1, 1j]
    warps = similarity_warps(centres, similarities)
    np.testing.assert_allclose(warped(warps[0], POINTS) @ [1, 1j], centres[0] + similarities[0] * (POINTS @ [1, 1j]))
    np.testing.assert_allclose(similarities_of(warps), [centres, similarities, np.zeros(9)], atol=1e-12)


def test_near_its_centre_a_warp_is_its_stretch_and_then_its_similarity():
    warps, steps = as_warps(SLANTED), 1e-5 * POINTS @ [1, 1j]
    (centre,), (turn,), (stretch,) = similarities_of(warps)
    moved = warped(warps[0], 1e-5 * POINTS) @ [1, 1j] - centre
    np.testing.assert_allclose(moved, turn * (steps + stretch * steps.conj()), rtol=1e-4)


def test_a_turned_warp_turns_the_model_first():
    homographies, angles = [SLANTED, similarity(-70, 40, 5, 9)], np.array([0, 25, -140])
    expected = as_warps(*(one @ similarity(-angle, 1) for one in homographies for angle in angles))
    np.testing.assert_allclose(turned(as_warps(*homographies), np.exp(1j * np.radians(angles))), expected, atol=1e-9)


@pytest.mark.parametrize(("bends", "sigma"), [((0, 0, 0, 0), FLAT), ((0.2, -0.03, 0.04, 0.02), BEND_SIGMA)])
def test_a_fit_recovers_a_warp_in_spite_of_outliers_and_leaves_the_others_alone(bends, sigma):
    true = as_warps(SLANTED)[0]
    true[BENDS:] = bends
    table = np.zeros((len(POINTS), COLUMNS))
    table[:, :4], table[:, [INFO_XX, INFO_YY]] = np.hstack([POINTS, warped(true, POINTS)]), 1e5
    table[:12, 2:4] += np.random.default_rng(1).uniform(20, 60, (12, 2))
    start = as_warps(*2 * [similarity(25, 90, 305, 195)])
    warps, starts = start.copy(), np.array([0, 1, 2]) * len(table)
    for tolerance in (0.2, 0.1, 0.05, 0.02, 0.02):
        refit(warps, np.vstack([table, table]), starts, np.full(2, tolerance), sigma, np.array([1]))
    np.testing.assert_allclose(warped(warps[1], POINTS[12:]), table[12:, 2:4], atol=0.1)
    np.testing.assert_array_equal(warps[0], start[0])
