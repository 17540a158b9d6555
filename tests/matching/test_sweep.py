"""The sweep against a plain sum over a template's points, and the cascade that follows it."""

import numpy as np
import pytest
from scipy import ndimage

from distrec.features.gradient import FIELD_STEPS, gradient_field
from distrec.features.levels import build_levels
from distrec.library.edge_templates import NORMAL_X, NORMAL_Y, SIZES_PX, X, Y
from distrec.matching.cascade import best_turns, swept_places
from distrec.matching.sweep import (
    NEUTRAL,
    ORIENTATIONS,
    POINTS,
    RESPONSE_STEPS,
    SIZE_STEP,
    STRIP_ROWS,
    sweep,
    swept_sizes,
)
from distrec.matching.templates import templates_of
from tests.drawing import GROUND, draw, parts, placed, pose_of
from tests.warps import outline_errors, reference_of

pytestmark = pytest.mark.kernels

SIZE_PX = SIZES_PX[2]
# Beside the frame, on the seam of two strips, and on that of two vectors.
PLACES = [(14.5, 30.5, 20), (100.5, STRIP_ROWS + 0.5, -115), (64.5, 150.5, 70)]


@pytest.fixture(scope="module")
def bracket():
    return reference_of(parts()["bracket"])


@pytest.fixture(scope="module")
def pixels(bracket):
    return draw(*(placed(parts()["bracket"], *place, SIZE_PX / bracket.unit) for place in PLACES), size=(141, 200))


def swept(pixels, reference, middle=0.0, reach=np.pi):
    return sweep(build_levels(pixels, 0, 0), templates_of(reference).edges, np.array([SIZE_PX]), middle, reach)


def test_a_peaks_score_is_the_mean_response_of_the_templates_points(bracket, pixels):
    peaks, edges = swept(pixels, bracket), templates_of(bracket).edges
    points = edges.points[2][:, np.arange(POINTS) % edges.counts[2]].astype(float)
    field = gradient_field(pixels) @ [1, 1j] / FIELD_STEPS
    for axis, mode in enumerate(("nearest", "constant")):
        field = ndimage.convolve1d(field, np.array([1, 4, 1]) / 6, axis, mode=mode)
    field = np.pad(field, 40)
    assert len(peaks.score) > 10
    for score, centre, similarity in zip(*peaks, strict=True):
        spots = centre + similarity * (points[X] + 1j * points[Y]) + (40 + 40j)
        angles = np.angle(similarity * (points[NORMAL_X] + 1j * points[NORMAL_Y]))
        angles = np.rint(angles * ORIENTATIONS / np.pi) * np.pi / ORIENTATIONS
        responses = (field[spots.imag.astype(int), spots.real.astype(int)] * np.exp(-2j * angles)).real
        expected = np.rint(RESPONSE_STEPS * responses).clip(-NEUTRAL, 15 - NEUTRAL).mean() / RESPONSE_STEPS
        assert score == pytest.approx(expected, abs=0.02)


def test_the_best_peaks_are_the_instances(bracket, pixels):
    peaks = swept(pixels, bracket)
    best = np.argsort(-peaks.score)[: len(PLACES)]
    for x, y, angle in PLACES:
        (near,) = best[abs(peaks.centre[best] - complex(x, y)) < 1.5]
        assert abs(np.angle(peaks.similarity[near] * np.exp(1j * np.radians(angle)))) < 0.15


def test_the_rising_floor_loses_none_of_the_best_peaks_in_clutter(bracket):
    noise = np.random.default_rng(0).integers(0, 256, (200, 150, 3), np.uint8).repeat(3, axis=0).repeat(3, axis=1)
    arguments = build_levels(noise, 0, 3), templates_of(bracket).edges, swept_sizes(15, 40), 0.0, np.pi
    kept, plenty = sweep(*arguments), sweep(*arguments, generosity=1000)
    assert len(plenty.score) > 2 * len(kept.score)
    assert set(plenty.centre[:40]) <= set(kept.centre)


def test_only_the_angles_asked_for_are_swept(bracket, pixels):
    peaks = swept(pixels, bracket, middle=2.0, reach=0.3)
    assert (abs(np.angle(peaks.similarity) - 2.0) <= 0.3).all()
    assert peaks.centre[peaks.score.argmax()] == pytest.approx(complex(*PLACES[1][:2]), abs=1.5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (200, 2), (64, 64), (STRIP_ROWS + 1, 65)])
def test_a_blank_scene_has_no_peak_and_those_of_noise_lie_within_it(bracket, shape):
    assert not len(swept(np.full((*shape, 1), 90, np.uint8), bracket).score)
    centres = swept(np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8), bracket).centre
    assert ((centres.real > 0) & (centres.real < shape[1]) & (centres.imag > 0) & (centres.imag < shape[0])).all()


@pytest.mark.parametrize(("smallest", "largest"), [(20, 20), (20, 22), (11, 700)])
def test_every_size_of_a_range_is_within_half_a_step_of_one_that_is_swept(smallest, largest):
    gaps = np.log(np.geomspace(smallest, largest, 200)[:, None] / swept_sizes(smallest, largest))
    assert abs(gaps).min(axis=1).max() <= SIZE_STEP / 2 + 1e-9
    assert not len(swept_sizes(largest + 1, smallest))


@pytest.mark.parametrize("name", ["key", "plate-3-holes", "cam", "rod"])
def test_the_cascade_puts_a_faint_instance_first_and_finds_its_turn(name):
    reference, place = reference_of(parts()[name], scale=(0.4, 1.0)), (150.3, 110.6, 160, 0.6)
    pixels = draw(placed(parts()[name], *place), size=(300, 220), colours=(GROUND - 8,))
    levels, templates = build_levels(pixels, 0, 6), templates_of(reference)
    warps, _ = best_turns(levels, reference, templates, swept_places(levels, reference, templates)[:1])
    assert outline_errors(reference, warps, pose_of(parts()[name], *place)).min() < 1.5
