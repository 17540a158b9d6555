"""Crops, the hand-made measures and the network's inputs, against plain twins."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from distrec.core.poses import apply
from distrec.features.levels import build_levels
from distrec.geometry.warps import BENDS
from distrec.inputs.models.pictures import model_from_picture
from distrec.library.patches import CELL_PX
from distrec.library.references import MASK
from distrec.likelihood import network
from distrec.likelihood.candidates import MEASURES, WEIGHT, coarse_odds, compare
from distrec.likelihood.edge_measures import edge_measures
from distrec.likelihood.picture_measures import DARK, FLAT_GRADIENT, picture_measures
from distrec.matching.crops import crops_of
from distrec.matching.hypotheses import BY_SWEEP, Hypotheses
from distrec.matching.templates import templates_of
from tests.cards import card, pose_at, scene_of
from tests.drawing import draw, parts, placed, pose_of
from tests.warps import reference_of, warped, warps_at

pytestmark = pytest.mark.kernels

POSE = pose_at(240, 200, 25, 0.9)


@pytest.fixture(scope="module")
def reference():
    return reference_of(model_from_picture("card", card(0)))


@pytest.fixture(scope="module")
def patch(reference):
    return templates_of(reference).patches[1]


def crop_of(reference, patch, picture):
    return crops_of(build_levels(scene_of((picture, POSE)), 0, 6), patch, warps_at(reference, POSE))


def everywhere(patch, count=1):
    return np.ones((count, *patch.cell_weights.shape), np.float32)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("pose", [pose_at(60, 50, 25, 0.3, (0.2, -0.1)), pose_at(5, 95, -70, 0.4), pose_at(-900, 0)])
def test_a_crop_is_the_scene_sampled_bilinearly(reference, patch, pose, channels):
    pixels, warps = np.ascontiguousarray(card(1)[:100, :120, :channels]), warps_at(reference, pose)
    warps[0, BENDS:] = 0.1, -0.02, 0.03, 0.01
    rows, columns = np.indices(patch.planes.shape[:2]) + 0.5
    x, y = np.moveaxis(warped(warps[0], apply(patch.to_units, np.dstack([columns, rows]))), 2, 0)
    planes = np.broadcast_to(pixels, (100, 120, 3)).transpose(2, 0, 1).astype(float)
    expected = np.dstack([map_coordinates(plane, [y - 0.5, x - 0.5], order=1, mode="nearest") for plane in planes])
    (crop,) = crops_of(build_levels(pixels, 0, 0), patch, warps)
    np.testing.assert_allclose(crop[..., :3], expected, atol=1)
    np.testing.assert_array_equal(crop[..., 3], 255 * ((x >= 0) & (x < 120) & (y >= 0) & (y < 100)))


@pytest.mark.parametrize("scale", [0.5, 1.3])
def test_at_the_true_pose_each_patch_and_its_crop_line_up(reference, scale):
    pose = pose_at(240, 200, -50, scale)
    levels = build_levels(scene_of((card(0), pose)), 0, 8)
    for patch in templates_of(reference).patches:
        (crop,), inside = crops_of(levels, patch, warps_at(reference, pose)), patch.planes[..., MASK] == 255
        assert np.corrcoef(crop[inside, :3].ravel(), patch.planes[inside, :3].ravel())[0, 1] > 0.95


@pytest.mark.parametrize("seen", [0, 1])
def test_picture_measures_equal_their_formulas(reference, patch, seen):
    crops = crop_of(reference, patch, card(seen))
    crops[:, :, :20, 3] = 0
    visible = np.random.default_rng(0).random((1, *patch.cell_weights.shape), np.float32)
    weights = patch.planes[..., MASK] / 255 * (crops[0, ..., 3] > 0) * np.kron(visible[0], np.ones((CELL_PX, CELL_PX)))

    def mean(values):
        return (weights * values).sum(axis=(-2, -1)) / weights.sum()

    colours = np.array([patch.planes[..., :3], crops[0, ..., :3]], float)
    grey = colours.mean(axis=3)
    light, detail = mean(grey) + DARK, grey - mean(grey)[:, None, None]
    hues = colours @ [1 + 0.5j, -1 + 0.5j, -1j] / light[:, None, None]
    hue_gaps, variances = hues[0] - hues[1], mean(detail**2) + 1
    slopes = 2 * (np.gradient(grey, axis=2) + 1j * np.gradient(grey, axis=1))
    powers, products = abs(slopes) ** 2, slopes[0] * slopes[1].conj()
    excess = powers[1] - 3 * mean(powers[1]) / mean(powers[0]) * powers[0] - FLAT_GRADIENT**2
    expected = {
        "ncc_shown": mean(detail.prod(axis=0)) / np.sqrt(variances.prod()),
        "gradient_cosine_shown": mean(products.real) / np.sqrt(mean(powers).prod()),
        "orientation_cosine_shown": mean(abs(products) * np.cos(2 * np.angle(products))) / np.sqrt(mean(powers).prod()),
        "unexplained_shown": mean(excess.clip(0)) / mean(powers[1]),
        "hue_gap_shown": abs(mean(hue_gaps)),
        "brightness_gap_shown": np.log(light[1] / light[0]),
        "contrast_gap_shown": np.log(variances[1] / variances[0]) / 2,
        "raw_residual_shown": np.log1p(mean(abs(grey[0] - grey[1]))),
        "saturation_gap_shown": abs(mean(hues[1])) - abs(mean(hues[0])),
        "colour_residual_shown": np.sqrt(mean(abs(hue_gaps - mean(hue_gaps)) ** 2)),
    }
    (found,) = picture_measures(patch, crops, visible)
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_what_is_hidden_changes_no_mean_of_what_shows(reference, patch):
    crops, visible = crop_of(reference, patch, card(0)).repeat(2, axis=0), everywhere(patch, 2)
    crops[1, :, : 5 * CELL_PX, :3], visible[:, :, :6] = 0, 0
    whole, covered = picture_measures(patch, crops, visible)
    names = ["ncc_shown", "gradient_cosine_shown", "hue_gap_shown", "core_ncc_shown", "raw_residual_shown"]
    assert covered[names] == whole[names]
    assert covered["blocks_agreeing"] < whole["blocks_agreeing"]


def test_one_changed_mark_hardly_moves_the_means_and_shows_in_the_worst_block(reference, patch):
    crops = crop_of(reference, patch, card(0)).repeat(2, axis=0)
    crops[1, 17:23, 25:31, :3] = 255 - crops[1, 17:23, 25:31, :3]
    same, changed = picture_measures(patch, crops, everywhere(patch, 2))
    assert same["blocks_agreeing"] > 0.85 and abs(changed["blocks_agreeing"] - same["blocks_agreeing"]) < 0.05
    assert changed["worst_block_brightness_shown"] > same["worst_block_brightness_shown"] + 1


def test_a_colour_cast_moves_the_hue_and_hardly_the_balanced_hue(reference, patch):
    crops = crop_of(reference, patch, card(0)).repeat(2, axis=0)
    crops[1, ..., :3] = crops[1, ..., :3] * np.array([1, 0.8, 0.6])
    same, tinted = picture_measures(patch, crops, everywhere(patch, 2))
    assert tinted["hue_gap_shown"] > 0.25
    assert abs(tinted["balanced_hue_gap_shown"] - same["balanced_hue_gap_shown"]) < 0.1


def test_the_colours_beside_a_missing_edge_tell_an_occluder_from_a_lack_and_an_excess():
    gear, place = parts()["gear-13"], (100, 90, 0, 1.0)
    reference = reference_of(gear)
    templates, warps = templates_of(reference), warps_at(reference, pose_of(gear, *place))
    patch, whole = templates.patches[1], draw(placed(gear, *place), size=(200, 180), noise=0)

    def with_right_half(colour):
        pixels = whole.copy()
        pixels[:, 100:] = colour
        levels = build_levels(pixels, 0, 5)
        measured = edge_measures(
            levels, templates.edges, patch, warps, crops_of(levels, patch, warps), everywhere(patch)
        )
        assert measured.cells[0].sum(axis=(0, 1)) == pytest.approx([0.5, 0.5], abs=0.1)
        return [measured.sides[0][name] > 0.25 for name in ("own_edge", "background_inside", "own_outside")]

    background, own = whole[0, 0], whole[np.nonzero((whole != whole[0, 0]).any(axis=2))]
    own = np.median(own, axis=0)
    assert with_right_half((own + background) / 2) == [True, False, False]
    assert with_right_half(background) == [True, True, False]
    assert with_right_half(own) == [True, False, True]


def test_edge_measures_count_what_is_found_where_it_should_show_and_where_it_should_not():
    gear, place = parts()["gear-13"], (100, 90, 0, 1.0)
    reference = reference_of(gear)
    templates, warps = templates_of(reference), warps_at(reference, pose_of(gear, *place))
    patch, pixels = templates.patches[1], draw(placed(gear, *place), size=(200, 180), noise=0).copy()

    def measured(visible):
        levels = build_levels(pixels, 0, 5)
        return edge_measures(levels, templates.edges, patch, warps, crops_of(levels, patch, warps), visible).edges[0]

    whole = measured(everywhere(patch))
    assert (whole["found"] > 0.85).all() and (whole["error_px"] < 0.4).all()
    pixels[:, 100:] = 130
    rows, columns = np.indices(patch.cell_weights.shape) + 0.5
    left = warped(warps[0], apply(patch.from_cells, np.dstack([columns, rows])))[None, ..., 0] < 100
    rightly, wrongly = measured(left.astype(np.float32)), measured((~left).astype(np.float32))
    assert rightly["found"] == pytest.approx(whole["found"] / 2, abs=0.06)
    np.testing.assert_array_equal(rightly["found"], wrongly["found"])
    assert (rightly["contour_shown"] > 0.8).all() and (rightly["found_where_hidden"] < 0.2).all()
    assert (wrongly["contour_shown"] < 0.2).all() and (wrongly["found_where_hidden"] > 0.8).all()


@pytest.mark.parametrize("colourless", [False, True])
def test_the_networks_input_planes_equal_their_formula(colourless):
    rng = np.random.default_rng(0)
    pictures, masks = rng.integers(0, 256, (3, 8, 16, 4), np.uint8), rng.integers(0, 256, (1, 8, 16), np.uint8)
    pictures[1] = 255
    colours = pictures[..., :3].astype(float)
    changes = colours - colours.mean(axis=(1, 2), keepdims=True)
    changes /= changes.std(axis=(1, 2, 3), keepdims=True) + network.NOISE
    others = np.stack(np.broadcast_arrays(pictures[..., 3], masks), axis=3) / 128 - 1
    expected = np.concatenate([changes, (colours - 128) / 64 * (not colourless), others], axis=3)
    np.testing.assert_allclose(network.input_planes(pictures, masks, np.array([colourless])), expected, atol=1e-5)


def test_a_candidate_is_the_same_whichever_others_are_compared(reference):
    """More hypotheses than the network takes at once; the last is half outside the frame, and the one before wholly."""
    levels = build_levels(scene_of((card(0), POSE)), 0, 8)
    poses = [POSE, *(pose_at(240, 200, angle, 0.9) for angle in range(50, 360, 20)), pose_at(-900, 0), pose_at(0, 200)]
    hypotheses = Hypotheses.flat(warps_at(reference, *poses), BY_SWEEP)

    def compared(some):
        odds = coarse_odds(levels, reference, some.warps).clip(1)  # so that all get one patch, and keep their order
        return compare(levels, 0, reference, some, odds)

    together = compared(hypotheses)
    assert all(np.isfinite(together.measures[name]).all() for name in MEASURES)
    assert together.measures["in_frame"][[0, -2, -1]] == pytest.approx([1, 0, 0.5], abs=0.05)
    assert not together.take(np.array([len(poses) - 2])).cells[:, WEIGHT].any()
    for which in (np.array([0]), np.array([len(poses) - 1])):
        np.testing.assert_equal(tuple(compared(hypotheses.take(which))), tuple(together.take(which)))
