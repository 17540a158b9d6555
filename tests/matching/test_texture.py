"""Each kernel of the texture proposer against a plain twin, or against a property that it must have."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from distrec.core.poses import apply, similarity
from distrec.features.extraction import extract
from distrec.features.jets import JET_SIZE
from distrec.features.pyramid import pyramid_of
from distrec.geometry.correspondences import INFO_XX, INFO_YY, SCENE_X, SCENE_Y
from distrec.geometry.warps import homographies
from distrec.inputs.models.pictures import model_from_picture
from distrec.library.cells import CELL_PX, INSIDE, TEXTURE, WEIGHT, U, V
from distrec.matching.texture import votes as columns
from distrec.matching.texture.alignment import CHANCE_CORRELATION, align
from distrec.matching.texture.edges import contour_edges
from distrec.matching.texture.hough import fit_groups, group_votes
from distrec.matching.texture.index import TextureIndex
from distrec.matching.texture.proposals import propose
from distrec.matching.texture.screen import screen
from distrec.matching.texture.vocabulary import build_vocabulary
from tests.cards import card, pose_at, scene_of
from tests.warps import as_warps, outline_errors, reference_of, warps_at

pytestmark = pytest.mark.kernels

POSE = pose_at(240, 200, 25, 0.47)  # the finest template then falls on the scene's own pixels
FIRST, FINEST = np.array([0]), np.array([2])


@pytest.fixture(scope="module")
def reference():
    return reference_of(model_from_picture("card", card(0)), scale=(0.4, 1.2))


@pytest.fixture(scope="module")
def index(reference):
    return TextureIndex.build({0: reference})


@pytest.mark.parametrize("words", [0, 100, 3000])
def test_the_vocabulary_finds_a_disturbed_jet_again(words):
    rng = np.random.default_rng(0)
    jets = (rng.standard_normal((words, 12)) @ rng.normal(0, 9, (12, JET_SIZE))).clip(-120, 120).astype(np.int8)
    vocabulary, order = build_vocabulary(jets)
    found, distances = vocabulary.nearest(jets + rng.integers(-4, 5, jets.shape, np.int8))
    assert sorted(order) == list(range(words))
    assert (order[found[:, 0]] == np.arange(words)).sum() >= 0.98 * words
    assert (np.diff(distances) >= 0).all()


def test_votes_for_one_pose_form_one_group():
    rng = np.random.default_rng(0)
    poses = [similarity(rng.uniform(0, 360), rng.uniform(40, 200), 500.0 * n, rng.uniform(0, 900)) for n in range(12)]
    votes = np.zeros((len(poses), 6, columns.TEXTURED + 1))
    votes[..., [columns.WEIGHT, columns.PIXEL, INFO_XX, INFO_YY]] = 0.5, 1, 1e4, 1e4
    for some, pose in zip(votes, poses, strict=True):
        on_model = rng.uniform(-0.5, 0.5, (6, 2))
        some[:, :4] = np.hstack([on_model, apply(pose, on_model)])
        some[:, [columns.SIMILARITY_X, columns.SIMILARITY_Y]] = pose[:2, 0]
    votes = np.concatenate(votes)
    members, starts = group_votes(votes)
    groups = np.split(members, starts[1:-1])
    assert sorted(sorted(group) for group in groups) == np.arange(len(votes)).reshape(-1, 6).tolist()
    for group, warp in zip(groups, fit_groups(votes[members], starts), strict=True):
        assert warp == pytest.approx(as_warps(poses[group[0] // 6])[0], abs=0.01)


def test_cells_are_sampled_and_correlated_as_plain_code_does(index, reference):
    pyramid, warps = pyramid_of(scene_of((card(0), POSE)), range(1, 2)), warps_at(reference, POSE)
    alignment = align(index, pyramid, FIRST, warps.copy(), FINEST, 1)
    offsets = (np.array(list(np.ndindex(CELL_PX, CELL_PX)))[:, ::-1] - (CELL_PX - 1) / 2) / alignment.size_px[0]
    planes, table = (column[alignment.firsts[0] :][: alignment.starts[1]] for column in index.cells)
    correlations = []
    for cell, centre in zip(planes, table[:, [U, V]], strict=True):
        x, y = apply(homographies(warps)[0], centre + offsets).T - 0.5
        seen, inside = map_coordinates(pyramid.grey.reshape(400, 480) * 1.0, [y, x], order=1), cell[INSIDE] > 0
        correlations.append(np.corrcoef(seen[inside], cell[TEXTURE, inside])[0, 1])
    agreement = (np.subtract(correlations, CHANCE_CORRELATION).clip(0) / (1 - CHANCE_CORRELATION)) ** 2
    assert alignment.agreement[0] == pytest.approx(table[:, WEIGHT] @ agreement, rel=0.03)
    misses = alignment.correspondences[:, [SCENE_X, SCENE_Y]] - apply(homographies(warps)[0], table[:, [U, V]])
    assert np.median(np.hypot(*misses.T)) < 0.2


def test_alignment_pulls_a_rough_pose_onto_the_print(index, reference):
    warps = warps_at(reference, pose_at(241, 199, 27, 0.48))
    align(index, pyramid_of(scene_of((card(0), POSE)), range(1, 4)), FIRST, warps, FINEST, 6)
    assert outline_errors(reference, warps, POSE) < 0.5


def test_edges_follow_the_true_contour_only(index, reference):
    pyramid = pyramid_of(scene_of((np.full_like(card(0), 30), POSE)), range(1, 3))
    warps = warps_at(reference, POSE, pose_at(240, 200, 25, 0.7), pose_at(-200, 0))
    edges = contour_edges(pyramid, index.textured.contours[[0] * 3], warps, np.full(3, 88.0))
    assert edges[0].mean() > 0.7 > 0.3 > edges[1].mean() > edges[2].max() == 0


def test_each_copy_is_proposed_at_its_pose_also_if_it_is_slanted_or_cut_by_the_frame(index, reference):
    poses = pose_at(150, 180, 25, 0.9, (0.25, 0)), pose_at(450, 250, -100, 0.8)
    pixels = scene_of(*((card(0), pose) for pose in poses))
    pyramid = pyramid_of(pixels, index.dense_levels(480, 400))
    found = propose(index, pyramid, screen(index, extract(pixels, index.parts(480, 400)), pyramid)[0])
    for pose in poses:
        assert outline_errors(reference, found.outlines, pose).min() < 2
