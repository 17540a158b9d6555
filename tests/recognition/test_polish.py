"""The last step of the fit."""

import numpy as np
import pytest

from distrec.core.poses import similarity
from distrec.geometry.warps import homographies
from distrec.recognition.polish import polished
from tests.drawing import draw, parts, placed, pose_of
from tests.recognition.grids import candidates_on
from tests.warps import as_warps, outline_errors, reference_of, warps_at

pytestmark = pytest.mark.kernels

PLACE = (100.3, 90.6, 25, 0.9)
NUDGED = (100.55, 90.4, 25.15, 0.902)


def error_after_polish(pixels, start=NUDGED, true=PLACE, shown=(1, 1), distortion=None):
    """The bracket's error over that at the start; `shown` is for the left and the right half of the scene."""
    bracket = parts()["bracket"]
    reference = reference_of(bracket)
    before = homographies(warps_at(reference, pose_of(bracket, *start)))
    before = before if distortion is None else before @ distortion
    found = candidates_on([(np.ones((2, 2)), np.tile(shown, (2, 1)), similarity(0, 100))])
    after = polished(pixels, [reference], found._replace(outlines=as_warps(*before)), before)
    errors = outline_errors(reference, as_warps(*after, *before), pose_of(bracket, *true))
    return errors[0] / errors[1]


def scene(place=PLACE, **options):
    return draw(placed(parts()["bracket"], *place), size=(200, 180), **{"blur": 0.5} | options)


@pytest.mark.parametrize("colours", [(40,), ((200, 60, 50),)], ids=["grey", "colour"])
def test_a_pose_that_is_a_little_off_is_brought_onto_sharp_edges(colours):
    assert error_after_polish(scene(colours=colours)) < 0.25


def test_only_the_contour_that_shows_is_read():
    pixels = np.hstack([scene()[:, :100], scene((100.9, 90.2, 25, 0.9))[:, 100:]])
    assert error_after_polish(pixels, shown=(1, 0)) < 0.4
    assert error_after_polish(pixels, shown=(0, 0)) == 1


def test_an_instance_that_the_frame_cuts_is_polished_by_the_rest():
    true, start = (20.3, 170.6, 25, 0.9), (20.55, 170.4, 25.15, 0.902)
    assert error_after_polish(scene(true), start, true) < 0.5


def test_blurred_edges_and_warps_that_are_no_similarity_are_left_alone():
    assert error_after_polish(scene(blur=2.5)) == 1
    assert error_after_polish(scene(), distortion=np.diag([1.002, 0.998, 1])) == 1
