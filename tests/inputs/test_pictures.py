import cv2
import numpy as np
import pytest

from distrec.core.errors import DistrecError
from distrec.core.shapes import signed_area
from distrec.inputs.models.pictures import model_from_picture
from tests.inputs import parts
from tests.inputs.parts import assert_outline

RINGS = {part.__name__: parts.placed(part()) for part in (parts.bracket, parts.washer, parts.flower)}
COVERS = {name: parts.coverage(rings) for name, rings in RINGS.items()}
each_part = pytest.mark.parametrize("name", RINGS)


def view_of(picture):
    return model_from_picture("part", picture).views[0]


@each_part
@pytest.mark.parametrize("draw", [parts.cut_out, lambda cover: cover, lambda cover: 1 - cover])
def test_cut_outs_and_masks_of_either_polarity_are_traced_to_a_fraction_of_a_pixel(name, draw):
    view = view_of(draw(COVERS[name]))
    assert_outline(view, RINGS[name], 0.6)  # the corners, which a pixel cannot show
    assert np.abs(parts.errors(view.shape, RINGS[name])).mean() < 0.04
    assert [signed_area(ring) > 0 for ring in view.shape.rings] == [True, False][: len(RINGS[name])]
    assert np.mean(view.mask != (COVERS[name] > 0.5)) < 0.001


@each_part
def test_the_staircase_of_a_black_and_white_mask_is_smoothed_away(name):
    view = view_of(COVERS[name] > 0.5)
    assert_outline(view, RINGS[name], 1.0)
    assert np.abs(parts.errors(view.shape, RINGS[name])).mean() < 0.15


def test_colours_under_zero_alpha_change_nothing():
    clean = parts.cut_out(COVERS["bracket"])
    dirty = clean.copy()
    dirty[..., :3] = np.where(clean[..., 3:], clean[..., :3], parts.printed(200, 200))
    one, other = view_of(clean), view_of(dirty)
    np.testing.assert_array_equal(one.pixels, other.pixels)
    np.testing.assert_array_equal(np.concatenate(one.shape.rings), np.concatenate(other.shape.rings))


@each_part
@pytest.mark.parametrize(
    "conditions",
    [
        pytest.param({}, id="plain"),
        pytest.param({"part": (220, 215, 200), "backdrop": (35, 35, 40)}, id="light on dark"),
        pytest.param({"part": (190, 60, 60), "backdrop": (70, 130, 80)}, id="equally bright"),
        pytest.param({"shadow": 0.45}, id="soft shadow"),
        pytest.param({"shadow": 0.35, "softness": 0.7}, id="hard shadow"),
        pytest.param({"fading": 0.45}, id="uneven light"),
        pytest.param({"specks": 25}, id="specks"),
        pytest.param({"noise": 8, "blur": 1.2}, id="noise and blur"),
        pytest.param({"shadow": 0.3, "fading": 0.3, "specks": 10, "noise": 4}, id="all at once"),
    ],
)
def test_a_photographed_part_is_cut_out(name, conditions):
    view = view_of(parts.photograph(COVERS[name], **conditions))
    assert_outline(view, RINGS[name], 1.5)
    assert np.abs(parts.errors(view.shape, RINGS[name])).mean() < 0.25


@each_part
@pytest.mark.parametrize("draw", [parts.photograph, parts.cut_out, lambda cover: cover, lambda cover: 1 - cover])
def test_a_crop_may_touch_the_part_on_all_sides(name, draw):
    left, top, width, height = cv2.boundingRect((COVERS[name] > 0.5).astype(np.uint8))
    view = view_of(draw(COVERS[name])[top : top + height, left : left + width])
    assert_outline(view, [ring - (left, top) for ring in RINGS[name]], 1.5)


@each_part
@pytest.mark.parametrize("draw", [parts.photograph, parts.cut_out, lambda cover: cover])
def test_slivers_of_neighbours_are_left_out(name, draw):
    neighbours = parts.coverage([parts.circle(-35, 70, 55), parts.circle(215, 215, 60)])
    assert_outline(view_of(draw(COVERS[name] + neighbours)), RINGS[name], 1.5)


def test_a_part_that_is_small_in_a_large_photograph_keeps_its_place_and_detail():
    picture = parts.photograph(np.pad(COVERS["bracket"], ((500, 200), (900, 400))), noise=1)
    assert_outline(view_of(picture), [ring + np.array([900, 500]) for ring in RINGS["bracket"]], 1.0)


def test_a_large_mask_is_traced_in_its_own_pixels_though_its_view_is_reduced():
    rings = parts.placed(parts.bracket(), centre=(850, 800), scale=11)
    picture = np.zeros((1600, 1700), np.uint8)
    cv2.fillPoly(picture, [np.round(ring - 0.5).astype(np.int32) for ring in rings], 255)
    view = view_of(picture)
    assert_outline(view, rings, 2.0)
    assert view.zoom < 0.5
    assert view.mask.sum() / view.zoom**2 == pytest.approx(view.shape.area, rel=0.01)


@pytest.mark.parametrize("size", [(150, 200), (450, 600)])
def test_a_cover_is_the_whole_picture(size):
    view = view_of(parts.printed(*size))
    assert view.full_frame
    assert view.shape.area == size[0] * size[1]


def test_a_cover_with_a_transparent_margin_is_its_rectangle():
    view = view_of(np.pad(np.dstack([parts.printed(), np.full((200, 150), 255, np.uint8)]), ((9, 5), (7, 3), (0, 0))))
    assert view.full_frame
    np.testing.assert_allclose(view.shape.rings[0], [[7, 9], [157, 9], [157, 209], [7, 209]], atol=0.01)


def test_a_soft_shadow_that_is_nearly_as_dark_as_a_grey_part_is_left_out():
    view = view_of(parts.photograph(COVERS["flower"], (130, 128, 122), shadow=0.35))
    assert_outline(view, RINGS["flower"], 1.5)


def test_print_in_other_colours_than_the_backdrop_makes_no_holes():
    colours = parts.printed(200, 200) // 2
    assert_outline(view_of(parts.photograph(COVERS["flower"], colours)), RINGS["flower"], 1.5)


@pytest.mark.parametrize(
    "picture",
    [
        np.zeros((50, 50), np.uint8),
        np.full((1, 1, 3), 255, np.uint8),
        np.dstack([parts.printed(), np.zeros((200, 150), np.uint8)]),
        parts.photograph(np.zeros((100, 100)), fading=0.2),
        np.pad(np.ones((3, 3)), 20),
    ],
    ids=["black", "one pixel", "transparent", "an empty table", "a speck"],
)
def test_a_blank_picture_is_refused_by_name(picture):
    with pytest.raises(DistrecError, match="model 'part': the picture is blank"):
        view_of(picture)
