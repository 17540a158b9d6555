"""The contour proposer: its tree, its screen and the poses that it gives."""

from itertools import pairwise

import numpy as np
import pytest

from distrec.core.params import default_params
from distrec.features import contours as features
from distrec.matching.contour.edge_map import build_edge_map
from distrec.matching.contour.levels import working_sizes
from distrec.matching.contour.proposals import propose
from distrec.matching.contour.screen import screen
from distrec.matching.contour.tree import look_up
from tests.drawing import draw, matcher_of, parts, parts_matcher, placed, pose_of
from tests.warps import outline_errors

pytestmark = pytest.mark.kernels


def test_look_up_returns_true_distances_and_mostly_the_nearest_label():
    templates, tree = parts_matcher(scale=None).indexes.contours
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


def test_each_instance_is_proposed_near_its_pose_also_if_it_is_partly_hidden_or_cut_by_the_frame():
    key, places = parts()["key"], [(110, 90, 33, 1.1), (270, 200, -70, 0.9), (380, 50, 10, 1.0)]
    indexes = matcher_of([key]).indexes
    pixels = draw(*(placed(key, *place) for place in places), placed(parts()["wedge"], 290, 265))
    edges, sites = build_edge_map(features.extract(pixels, indexes.parts(400, 300)), 400, 300)
    labels, _ = screen(indexes.contours.tree, indexes.contours.templates, edges, sites)
    assert (np.diff(labels.site) >= 0).all()
    warps = propose(indexes.references[0], labels, default_params()).warps
    for place in places:
        assert outline_errors(indexes.references[0], warps, pose_of(key, *place)).min() < 2


def test_levels_leave_no_size_out():
    served = [np.multiply(sizes, 2**level) for level, sizes in working_sizes(24, 9000).items()]
    assert (served[0][0], served[-1][1]) == (24, 9000)
    assert all(coarser[0] <= finer[1] for finer, coarser in pairwise(served))
