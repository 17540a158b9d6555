"""The depth step's kernels against plain twins."""

import cv2
import numpy as np
import pytest
from skimage.measure import points_in_poly

from distrec.core.poses import similarity
from distrec.recognition import depth_edges
from distrec.recognition.depth_colours import find_colours
from distrec.recognition.depth_edges import read_edges
from distrec.recognition.depth_outlines import SAMPLE_UNITS, outlines_of
from distrec.synth import shapes
from tests.drawing import read_only
from tests.recognition.stage import GREEN, RED, box, disc, paint

pytestmark = pytest.mark.kernels


def inside(shape, points):
    return np.sum([points_in_poly(points, ring) for ring in shape.rings], axis=0) % 2 == 1


@pytest.fixture(scope="module")
def placed():
    rng = np.random.default_rng(0)
    return [
        model.views[0].shape.placed(similarity(rng.uniform(-180, 180), rng.uniform(0.7, 2), 160, 120, n % 2 == 0))
        for n, model in enumerate(shapes.models("parts", 6))
    ]


def test_samples_are_evenly_spaced_on_the_outline_with_normals_that_point_out(placed):
    outlines = outlines_of(placed)
    for number, shape in enumerate(placed):
        for ring_number, ring in enumerate(shape.rings, outlines.first_ring[number]):
            samples = outlines.samples[slice(*outlines.first_sample[ring_number : ring_number + 2])]
            closed = np.vstack([ring[-1:], ring])
            along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
            count = int(along[-1] / (SAMPLE_UNITS * outlines.unit[number]))
            places = (np.arange(count) + 0.5) * along[-1] / count
            np.testing.assert_allclose(samples[:, :2].T, [np.interp(places, along, xy) for xy in closed.T], atol=1e-6)
            assert inside(shape, samples[:, :2] - 1e-4 * samples[:, 2:]).all()
            assert not inside(shape, samples[:, :2] + 1e-4 * samples[:, 2:]).any()


def test_the_evidence_for_edges_equals_its_formula():
    pixels = read_only(paint((box(-20, 50, 190, 190), RED), (disc(200, 120, 55), GREEN)))
    outlines = outlines_of([box(-20.3, 50.3, 190.3, 190.3)])
    points, normals, reach = outlines.samples[:, :2], outlines.samples[:, 2:], depth_edges.REACH
    across = points[:, None] + outlines.unit[0] * np.arange(-reach, reach + 1)[:, None] * normals[:, None]
    x, y = across.clip(0, (319, 239)).astype(int).transpose(2, 0, 1)
    profiles = np.mean([np.roll(pixels[y, x], shift, axis=0) for shift in (-1, 0, 1)], axis=0)

    def step(offset):
        sides = profiles[:, reach + offset + np.array([[-2, -1], [1, 2]])].mean(axis=2)
        return np.sqrt(np.mean((sides[:, 1] - sides[:, 0]) ** 2, axis=1))

    best = np.max([step(offset) for offset in range(-depth_edges.SLACK, depth_edges.SLACK + 1)], axis=0)
    weights = [1 - depth_edges.OUTER_WEIGHT, depth_edges.OUTER_WEIGHT]
    outside = step(depth_edges.ASIDE)
    within = np.minimum(step(-depth_edges.ASIDE), depth_edges.MAX_INSIDE * (outside + depth_edges.NOISE_LEVELS))
    chance = np.dot(weights, [within, outside]) + depth_edges.NOISE_LEVELS
    expected = (np.log(best / chance + 1e-9) - depth_edges.CHANCE_SALIENCE).clip(
        -depth_edges.MAX_AGAINST, depth_edges.MAX_FOR
    )
    edges = read_edges(pixels, outlines)
    np.testing.assert_allclose(edges.evidence, expected * (points[:, 0] >= 0), atol=1e-3)
    assert np.isclose(edges.inner[:, None], profiles[:, : reach - depth_edges.FLANK + 1]).all(axis=2).any(axis=1).all()
    np.testing.assert_allclose(edges.outer, profiles[:, reach + depth_edges.FLANK], atol=1e-3)


def test_an_objects_colour_is_read_where_it_shows_and_two_colours_are_not_plain():
    plain, halved = box(20, 30, 130, 200), box(210, 30, 300, 200)
    pixels = paint((plain, RED), (disc(130, 120, 60), GREEN), (halved, RED), (box(210, 115, 300, 200), GREEN))
    outlines = outlines_of([plain, halved])
    colours = find_colours(outlines, read_edges(read_only(pixels), outlines), np.zeros(len(outlines.unit), bool))
    np.testing.assert_allclose(colours.usual[0], RED, atol=2)
    assert colours.tolerance[0] > 0 == colours.tolerance[1]


def test_an_objects_colour_is_read_past_a_blurred_edge():
    plain = box(60, 60, 170, 170)
    pixels, outlines = cv2.GaussianBlur(paint((plain, RED)), (0, 0), 2.5), outlines_of([plain])
    colours = find_colours(outlines, read_edges(read_only(pixels), outlines), np.zeros(len(outlines.unit), bool))
    np.testing.assert_allclose(colours.usual[0], RED, atol=6)
