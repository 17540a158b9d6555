"""The depth step's kernels against plain twins."""

import cv2
import numpy as np
import pytest
from skimage.measure import points_in_poly

from distrec.core.poses import similarity
from distrec.core.shapes import signed_area
from distrec.recognition import depth_edges
from distrec.recognition.cover_grid import ELSEWHERE, FIRST_COVER, OWN, UNDECIDED, Grid, read_grid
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
    colours = find_colours(outlines, read_edges(read_only(pixels), outlines), printed=[])
    np.testing.assert_allclose(colours.usual[0], RED, atol=2)
    assert colours.tolerance[0] > 0 == colours.tolerance[1]


def test_an_objects_colour_is_read_past_a_blurred_edge():
    plain = box(60, 60, 170, 170)
    pixels, outlines = cv2.GaussianBlur(paint((plain, RED)), (0, 0), 2.5), outlines_of([plain])
    colours = find_colours(outlines, read_edges(read_only(pixels), outlines), printed=[])
    np.testing.assert_allclose(colours.usual[0], RED, atol=6)


def test_a_grid_holds_the_cells_in_a_shape_that_no_known_one_hides(placed):
    outlines, pixels = outlines_of(placed), read_only(np.full((240, 320, 1), 7, np.uint8))
    for number, shape in enumerate(placed):
        grid, upper = Grid.over(outlines, number, 2.0), (number + 1) % len(placed)
        read_grid(pixels, outlines, number, np.array([upper]), grid)
        row, column = np.divmod(np.arange(len(grid.labels)), grid.columns)
        centres = (np.column_stack([column, row]) + 0.5) * grid.cell + (grid.left, grid.top)
        in_frame = (abs(centres - (160, 120)) < np.subtract((160, 120), grid.cell)).all(axis=1)
        slack = max(outlines.unit) / 2 * np.linspace(-1, 1, 9)
        free = [
            np.array([inside(one, centres + np.array([0, shift])) for shift in slack]) == wanted
            for one, wanted in ((shape, True), (placed[upper], False))
        ]
        held = grid.labels != ELSEWHERE
        assert held[in_frame & free[0].all(axis=0) & free[1].all(axis=0)].all()
        assert not held[~(in_frame & free[0].any(axis=0) & free[1].any(axis=0))].any()
        assert (grid.paint[held] == 7).all()


@pytest.mark.parametrize("seed", range(5))
def test_each_cell_goes_to_the_seed_that_reaches_it_over_the_lowest_steps(seed):
    rng, side = np.random.default_rng(seed), 12
    labels = np.pad(np.full((side - 2, side - 2), UNDECIDED, np.int32), 1, constant_values=ELSEWHERE).ravel()
    cells, grey = np.flatnonzero(labels == UNDECIDED), rng.integers(0, 250, side * side)
    seeds = rng.choice(cells, 3, replace=False)
    labels[seeds] = OWN, FIRST_COVER, FIRST_COVER + 1
    grid = Grid(0.0, 0.0, 1.0, side, labels.copy(), np.float32(grey)[:, None].repeat(3, axis=1))
    grid.flood()

    highest = np.full((len(seeds), side * side), np.inf)  # step on the easiest way from each seed to each cell
    highest[np.arange(len(seeds)), seeds] = 0
    for _ in cells:
        for step in (-1, 1, -side, side):
            way = np.maximum(highest[:, cells + step], abs(grey[cells] - grey[cells + step]))
            highest[:, cells] = np.minimum(highest[:, cells], way)
    assert (highest[grid.labels[cells] - OWN, cells] == highest[:, cells].min(axis=0)).all()


def test_rings_go_around_the_covered_cells_and_their_holes():
    covered = np.zeros((30, 40), bool)
    covered[5:25, 5:30], covered[10:20, 10:20] = True, False
    grid = Grid(100.0, 50.0, 2.0, 40, np.full(covered.size, OWN, np.int32), np.zeros((covered.size, 3), np.float32))
    areas = sorted(signed_area(ring) for ring in grid.rings_around(covered.ravel()))
    np.testing.assert_allclose(areas, [-20 * 20, 50 * 40], rtol=0.11)
