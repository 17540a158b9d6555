"""The outline cue's kernels, against plain twins and known geometry."""

from itertools import pairwise

import numpy as np
import pytest
from distrec.matching.contour.fit import from_matrices, to_matrices
from distrec.matching.contour.groups import RADIUS, group_poses
from distrec.matching.contour.support import TOLERANCE_PX, find_support
from distrec.matching.contour.symmetry import rotation_order
from scipy import ndimage

from distrec.core.shapes import Shape
from distrec.features import contours as features
from distrec.features.edges import Noise, find_edge_points, measure_noise
from distrec.features.sites import cut_segments
from distrec.matching.contour.edge_map import build_edge_map
from distrec.matching.contour.levels import working_sizes
from distrec.matching.contour.tree import look_up
from distrec.synth.sketch import polar
from tests.outline.drawing import draw, parts, parts_matcher, placed


def test_edge_points_are_maxima_of_a_plain_gradient():
    pixels = draw(placed(parts()["key"], 120, 90, 33), size=(240, 180))
    smooth = pixels[..., 0].astype(float)
    for axis in range(2):
        smooth = ndimage.convolve1d(smooth, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")
    down, across = np.gradient(smooth)
    size = np.hypot(down, across)
    edges = find_edge_points(pixels, Noise(1.0, 1.0), 0, len(pixels))
    y, x = edges.pixel.T
    sideways = abs(across[y, x]) > abs(down[y, x])
    assert len(y) > 300
    for step in (-1, 1):
        assert (size[y, x] + 1e-3 >= size[y + step * ~sideways, x + step * sideways]).all()
    assert abs((edges.tangent * (across - 1j * down)[y, x]).real / size[y, x]).max() < 1e-3


def test_noise_is_measured_in_proportion():
    levels = [measure_noise(draw(noise=sigma)).level for sigma in (3, 6)]
    assert levels[1] / levels[0] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("colours", [(40,), ((255, 215, 160),)])
def test_a_disc_gives_one_closed_curve_to_a_tenth_of_a_pixel(colours):
    pixels = draw(Shape((polar(60, 100.3, 90.6),)), size=(200, 180), colours=colours, noise=0.5)
    part = features.extract(pixels, ("outline-0",))["outline-0"]
    assert part["curve_sizes"].tolist() == [pytest.approx(-2 * np.pi * 60, abs=2)]
    assert np.abs(np.hypot(*(part["points"] - (100.3, 90.6)).T) - 60).mean() < 0.1


def test_invariants_do_not_change_under_a_similarity_or_reversal():
    def middle_segment(zoom, turn, step):
        arc = np.linspace(0, 1, round(100 * zoom), endpoint=False) + 0.005 / zoom
        points = (np.append(0, np.exp(1j * (turn + 3 * arc**2 + np.sin(7 * arc))).cumsum()) + 50j)[::step]
        sizes, lengths = np.array([len(points)], np.int32), np.array([100.0 * zoom])
        return cut_segments(points.astype(np.complex64), sizes, lengths, 0.5, at_corners=False)

    plain = middle_segment(1, 0, 1)
    for zoom, turn, step in [(2, 1.0, 1), (0.6, -2.0, 1), (1.5, 0.3, -1)]:
        other = middle_segment(zoom, turn, step)
        assert np.abs(other.invariants[0].astype(int) - plain.invariants[0]).max() <= 1
        ratio = complex(*other.frames[0, 2:]) / complex(*plain.frames[0, 2:])
        assert ratio == pytest.approx(zoom * np.exp(1j * turn), abs=0.02)


def test_look_up_returns_true_distances_and_mostly_the_nearest_label():
    templates, tree = parts_matcher(scale=None).indexes.outlines
    pixels = draw(placed(parts()["key"], 110, 90, 33), placed(parts()["hook"], 280, 190, -70))
    sites = build_edge_map(features.extract(pixels, ("outline-0",)), 400, 300)[1][0]
    found = look_up(tree, templates, sites, np.flatnonzero(sites.spans[:, 3] == 84).astype(np.int32), 0)
    labels = tree.invariants.transpose(0, 2, 1).reshape(len(tree.frames), -1).astype(int)
    nearest = []
    for site in np.unique(found.site):
        distances = ((labels - sites.invariants[site]) ** 2).sum(axis=1)
        assert set(found.distance[found.site == site]) <= set(distances)
        nearest.append(found.distance[found.site == site][0] <= distances.min() + 4)
    assert len(nearest) > 20
    assert np.mean(nearest) > 0.8


def test_support_is_a_near_edge_wherever_there_is_one():
    matcher = parts_matcher()
    scene, proposals = matcher.propose(draw(placed(parts()["spanner"], 200, 150, 20)))
    matches = max((some[0] for some in proposals), key=lambda one: one.share.max(initial=0))
    support = find_support(scene.edges, matcher.indexes.outlines.templates, matches.take([matches.share.argmax()]))
    distances = abs(support.spot[:, None] - scene.edges.points)
    found = np.flatnonzero(support.edge >= 0)
    assert len(found) > 0.95 * (distances.min(axis=1) < 0.7).sum() > 100
    assert distances[found, support.edge[found]].max() < TOLERANCE_PX + 1.5


@pytest.mark.parametrize("seed", range(5))
def test_groups_equal_those_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    kind, order = rng.integers(2, size=200), rng.permutation(200)[:150]
    centre, turn = rng.uniform(0, 80, (200, 2)) @ [1, 1j], 100 + rng.normal(0, 8, (200, 2)) @ [1, 1j]
    expected = np.full(200, -1)
    for one in order:
        gaps = (abs(centre - centre[one]) ** 2 + RADIUS**2 * abs(turn - turn[one]) ** 2) / abs(turn * turn[one])
        if expected[one] < 0:
            expected[(expected < 0) & (kind == kind[one]) & (gaps <= 0.01)] = one
    assert group_poses(kind, centre, turn, np.ones(200, np.int64), order, 0.01)[0].tolist() == expected.tolist()


def test_poses_survive_their_matrix_form():
    poses = np.random.default_rng(0).normal(size=(9, 5, 2)) @ [1, 1j] * [100, 50, 5, 0.1, 0]
    assert from_matrices(to_matrices(poses)) == pytest.approx(poses)


def test_levels_leave_no_size_out():
    served = [np.multiply(sizes, 2**level) for level, sizes in working_sizes(24, 9000).items()]
    assert (served[0][0], served[-1][1]) == (24, 9000)
    assert all(coarser[0] <= finer[1] for finer, coarser in pairwise(served))


@pytest.mark.parametrize(
    ("part", "order"),
    [("washer", 0), ("nut", 6), ("gear-13", 13), ("plate-4-holes", 2), ("plate-3-holes", 1), ("cam", 1)],
)
def test_rotation_order(part, order):
    assert rotation_order(parts()[part].views[0].shape) == order
