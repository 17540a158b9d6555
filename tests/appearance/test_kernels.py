"""Each kernel of the appearance cue against a plain twin, or against a property that it must have."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from distrec.matching.texture.dense import CORRELATION, NOISE, SEEN_CONTRAST, align
from distrec.matching.texture.evidence import AGAINST, OFF_COLOUR, PRINTED, SUPPORT
from distrec.matching.texture.groups import fit_groups, group_votes
from distrec.matching.texture.templates import CELL_PX, INSIDE, MIN_PRINT, PRINT, U, V, print_worth
from distrec.recognition.belief_overlaps import overlaps_of
from scipy.ndimage import gaussian_filter, map_coordinates, maximum_filter

from distrec.core.poses import apply, similarity
from distrec.core.settings import Search
from distrec.features import keypoints as points
from distrec.features.jets import JET_LENGTH, JET_SIZE, describe
from distrec.features.pyramid import grey_of, pyramid_of
from distrec.geometry.warps import BENDS, FIRM_XX, FIRM_YY, FLAT, PAIR_SIZE, SCENE_X, WARP_SIZE, homographies, refit
from distrec.inputs.models.pictures import model_from_picture
from distrec.matching.texture import AppearanceIndex, extract, screen, verify
from distrec.matching.texture.edges import contour_edges
from distrec.matching.texture.vocabulary import build_vocabulary
from distrec.matching.texture.votes import PIXEL, POINT, TURN_X, TURN_Y, WEIGHT, votes_for
from tests.appearance.cards import HEIGHT, WIDTH, card, corner_error, pose_at, scene_of

POSE = pose_at(240, 200, 25, 0.47)  # the finest template then falls on the scene's own pixels
FACE = np.array([0])


@pytest.fixture(scope="module")
def index():
    return AppearanceIndex.build({0: model_from_picture("card", card(0)).views[0]}, {0: (0.4, 1.2)}, Search())


def warps_of(homography):
    return np.concatenate([homography.ravel() / homography[2, 2], np.zeros(WARP_SIZE - BENDS)])[None]


def warps_at(index, pose):
    return warps_of(pose @ np.linalg.inv(index.faces.from_picture[0]))


def test_points_are_the_strongest_blob_of_each_block():
    margin, side = 12, 3 * points.BLOCK_PX
    smooth = gaussian_filter(np.random.default_rng(0).uniform(0, 255, (side + 2 * margin,) * 2), 1.5).astype(np.float32)
    yy, xx = (np.roll(smooth, 1, axis) + np.roll(smooth, -1, axis) - 2 * smooth for axis in (0, 1))
    response = xx * yy - np.gradient(np.gradient(smooth, axis=0), axis=1) ** 2 - points.EDGE_PENALTY * (xx + yy) ** 2
    peaks = np.where(response == maximum_filter(response, 3), response, 0)
    expected = []
    for top, left in margin + points.BLOCK_PX * np.array(list(np.ndindex(3, 3))):
        block = peaks[top : top + points.BLOCK_PX, left : left + points.BLOCK_PX]
        row, column = np.unravel_index(block.argmax(), block.shape)
        expected.append((left + column, top + row))
    assert points.find_points(smooth, margin, 1, 1)[:, :2] == pytest.approx(np.array(expected), abs=0.5)


def test_points_and_jets_turn_with_the_picture_and_ignore_its_light():
    grey = np.ascontiguousarray(grey_of(card(0))[: 8 * points.BLOCK_PX, : 8 * points.BLOCK_PX])
    upright, turned = describe(grey, 1, 1), describe(np.rot90(grey // 2 + 60).copy(), 1, 1)
    x, y, direction = upright["points"].T
    gaps = np.hypot(turned["points"][:, 0] - y[:, None], turned["points"][:, 1] - (len(grey) - x[:, None]))
    again, partner = gaps.min(axis=1) < 0.5, gaps.argmin(axis=1)
    assert again.mean() > 0.8
    assert np.median(np.sin(direction - turned["points"][partner, 2])[again]) > 0.99
    assert (
        np.median((upright["jets"] * turned["jets"][partner].astype(float)).sum(axis=1)[again]) > 0.95 * JET_LENGTH**2
    )


def test_a_part_is_the_same_whichever_others_are_extracted(index):
    pixels = scene_of((card(0), POSE))
    parts = index.parts(480, 400)
    together, alone = extract(pixels, parts)[parts[-1]], extract(pixels, parts[-1:])[parts[-1]]
    assert all(np.array_equal(together[name], alone[name]) for name in ("points", "jets"))


@pytest.mark.parametrize("words", [0, 100, 3000])
def test_the_vocabulary_finds_a_disturbed_jet_again(words):
    rng = np.random.default_rng(0)
    jets = (rng.standard_normal((words, 12)) @ rng.normal(0, 9, (12, JET_SIZE))).clip(-120, 120).astype(np.int8)
    vocabulary, order = build_vocabulary(jets)
    found, distances = vocabulary.nearest(jets + rng.integers(-4, 5, jets.shape, np.int8))
    assert sorted(order) == list(range(words))
    assert (order[found[:, 0]] == np.arange(words)).sum() >= 0.98 * words
    assert (np.diff(distances) >= 0).all()


def votes_at(homography, on_face):
    votes = np.zeros((len(on_face), POINT + 1))
    votes[:, :4] = np.hstack([on_face, apply(homography, on_face)])
    votes[:, [TURN_X, TURN_Y]] = homography[:2, 0]
    votes[:, [WEIGHT, PIXEL, FIRM_XX, FIRM_YY]] = 0.5, 1, 1e4, 1e4
    return votes


def test_votes_for_one_pose_form_one_group():
    rng = np.random.default_rng(0)
    poses = [similarity(rng.uniform(0, 360), rng.uniform(40, 200), 500.0 * n, rng.uniform(0, 900)) for n in range(12)]
    votes = np.vstack([votes_at(pose, rng.uniform(-0.5, 0.5, (6, 2))) for pose in poses])
    members, starts = group_votes(votes)
    groups = np.split(members, starts[1:-1])
    assert sorted(sorted(group) for group in groups) == np.arange(len(votes)).reshape(-1, 6).tolist()
    for group, warp in zip(groups, fit_groups(votes[members], starts), strict=True):
        assert warp == pytest.approx(warps_of(poses[group[0] // 6])[0], abs=0.01)
        assert len(votes_for(votes[votes[:, SCENE_X].argsort()], 0, warp, 200.0)) == 6


def test_a_fit_recovers_a_homography_in_spite_of_outliers():
    rng = np.random.default_rng(0)
    true = similarity(30, 100, 300, 200) @ np.array([[1.1, 0.05, 0], [0, 0.9, 0], [0.15, -0.1, 1]])
    pairs = np.ascontiguousarray(votes_at(true, rng.uniform(-0.5, 0.5, (60, 2)))[:, :PAIR_SIZE])
    pairs[:12, 2:4] += rng.uniform(20, 60, (12, 2))
    warps = warps_of(similarity(25, 90, 305, 195))
    for tolerance in (0.2, 0.1, 0.05, 0.02, 0.02):
        refit(warps, pairs, np.array([0, len(pairs)]), np.array([tolerance]), FLAT, FACE)
    assert apply(homographies(warps)[0], pairs[12:, :2]) == pytest.approx(pairs[12:, 2:4], abs=0.1)


def test_cells_are_sampled_and_correlated_as_plain_code_does(index):
    pyramid, warps = pyramid_of(scene_of((card(0), POSE)), range(1, 2)), warps_at(index, POSE)
    comparison = align(index, pyramid, FACE, warps.copy(), np.array([2]), 1)
    offsets = (np.array(list(np.ndindex(CELL_PX, CELL_PX)))[:, ::-1] - (CELL_PX - 1) / 2) / comparison.size_px[0]
    for cell, pair in enumerate(comparison.pairs, comparison.firsts[0]):
        x, y = apply(homographies(warps)[0], index.cells.facts[cell, [U, V]] + offsets).T - 0.5
        inside = index.cells.planes[cell, INSIDE] > 0
        seen = map_coordinates(pyramid.grey.reshape(400, 480).astype(float), [y, x], order=1)[inside]
        assert pair[SEEN_CONTRAST] == pytest.approx(seen.std(), abs=0.05)
        correlation = np.corrcoef(seen, index.cells.planes[cell, PRINT, inside])[0, 1]
        assert correlation * seen.std() / np.hypot(seen.std(), NOISE) - 0.02 < pair[CORRELATION] < 1.01


def test_alignment_pulls_a_rough_pose_onto_the_print(index):
    pyramid, warps = pyramid_of(scene_of((card(0), POSE)), range(1, 4)), warps_at(index, pose_at(241, 199, 27, 0.48))
    align(index, pyramid, FACE, warps, np.array([2]), 6)
    assert corner_error(homographies(warps)[0] @ index.faces.from_picture[0], POSE) < 0.5


def test_edges_follow_the_true_contour_only(index):
    pixels = scene_of((np.full_like(card(0), 30), POSE))
    warps = np.vstack([warps_at(index, pose) for pose in (POSE, pose_at(240, 200, 25, 0.7), pose_at(-200, 0))])
    edges = contour_edges(pyramid_of(pixels, range(1, 3)), index.faces.contour[[0] * 3], warps, np.full(3, 88.0))
    assert edges[0].mean() > 0.7 > 0.3 > edges[1].mean() > edges[2].max() == 0


def test_evidence_tells_print_from_colour(index):
    def shares(picture):
        pixels = scene_of((picture, POSE))
        sums = verify(index, screen(index, extract(pixels, index.parts(480, 400)), pixels)[0], 0, POSE).cells.sum(0)
        return sums / sums[PRINTED]

    patchy = cv2.cvtColor(card(0), cv2.COLOR_RGB2YCrCb)
    patchy[:110, :, 1:] = 60, 200
    same, recoloured, other = shares(card(0)), shares(cv2.cvtColor(patchy, cv2.COLOR_YCrCb2RGB)), shares(card(1))
    assert same[SUPPORT] > recoloured[SUPPORT] + 0.2 > other[SUPPORT] + 0.2
    assert recoloured[OFF_COLOUR] > same[OFF_COLOUR] + 0.2
    assert other[AGAINST] > recoloured[AGAINST] + 0.3


def test_a_plain_picture_has_no_print():
    view = model_from_picture("card", card(0)).views[0]
    shaded = np.tile(np.linspace(60, 200, WIDTH).astype(np.uint8)[:, None], (HEIGHT, 1, 3))
    plain, printed = print_worth(replace(view, pixels=shaded)), print_worth(view)
    assert plain < MIN_PRINT < printed


def test_overlaps_link_each_cell_to_those_under_its_centre():
    rng = np.random.default_rng(0)
    grid = np.array(list(np.ndindex(5, 4)), np.int32)
    poses = [similarity(rng.uniform(0, 360), rng.uniform(5, 15), *rng.uniform(0, 120, 2)) for _ in range(8)]
    hypotheses = [SimpleNamespace(place=grid[rng.random(len(grid)) < 0.8], from_grid=pose) for pose in poses]
    cells = [(one, place) for one in hypotheses for place in one.place]
    expected = {
        (n, m)
        for n, (one, place) in enumerate(cells)
        for m, (other, spot) in enumerate(cells)
        if one is not other and (apply(np.linalg.inv(other.from_grid) @ one.from_grid, place + 0.5) // 1 == spot).all()
    }
    _, cell, other = overlaps_of(hypotheses)
    assert set(zip(cell, other, strict=True)) == expected != set()
