"""Every kind of shape, through the whole matcher."""

import numpy as np
import pytest

from distrec.core.settings import Search
from distrec.library.describe import describe
from distrec.synth.sketch import box, cut_out, polar, regular
from tests.drawing import angle_gap, draw, find, matcher_of, models_of, names, parts, parts_matcher, placed

SYMMETRIES = {"washer": 0, "nut": 6, "gear-13": 13, "gear-16": 16, "plate-4-holes": 2}


@pytest.mark.parametrize("angle", [-140, 17, 95])
@pytest.mark.parametrize("name", parts())
def test_each_part_is_found_once_among_its_look_alikes_at_its_canonical_angle(name, angle):
    (found,) = find(parts_matcher(), draw(placed(parts()[name], 200.3, 150.6, angle, 1.1)))
    symmetry = SYMMETRIES.get(name, 1)
    assert (found.model, found.symmetry) == (name, symmetry)
    assert (found.x, found.y, 100 * found.scale) == pytest.approx((200.3, 150.6, 110), abs=0.6)
    assert angle_gap(found.angle_deg, angle, 360 / symmetry) < 0.5 if symmetry else found.angle_deg == pytest.approx(0)
    assert abs(found.angle_deg) <= 180 / max(symmetry, 1) + 0.01
    assert found.coverage > 0.9
    assert found.fit_error < 0.3


def test_pose_over_a_fine_sweep():
    key, matcher = parts()["key"], matcher_of([parts()["key"]])
    for step in range(60):
        x, y, angle, scale = 120 + step / 17, 120 + step / 23, step * 6.1, 0.82 + step * 0.007
        true = placed(key, x, y, angle, scale)
        (found,) = find(matcher, draw(true, size=(240, 240), noise=0))
        assert np.hypot(*(found.outline - true.rings[0]).T).mean() < 0.2
        assert angle_gap(found.angle_deg, angle) < 0.2


@pytest.mark.parametrize(("blur", "noise"), [(2.5, 1.5), (0.7, 15), (2, 6)])
def test_defocus_and_noise_change_nothing(blur, noise):
    chosen = {"cam": (80, 80, 10), "link": (270, 80, 170), "nut": (90, 220, 5), "key": (280, 220, -20)}
    pixels = draw(*(placed(parts()[name], *pose) for name, pose in chosen.items()), blur=blur, noise=noise)
    assert names(find(parts_matcher(), pixels)) == sorted(chosen)


@pytest.mark.parametrize("diameter", [26, 45, 130, 330, 900])
def test_without_a_scale_any_size_is_found(diameter):
    link = parts()["bracket"]
    scale, side = diameter / link.views[0].shape.diameter, max(int(1.3 * diameter), 200)
    (found,) = find(
        matcher_of([link], scale=None), draw(placed(link, side / 2, side / 2, 30, scale), size=(side, side))
    )
    assert found.scale == pytest.approx(scale, rel=0.04)


def test_a_part_outside_the_scale_range_is_not_reported():
    assert not find(matcher_of([parts()["key"]]), draw(placed(parts()["key"], 200, 150, scale=1.6)))


def test_a_plain_shape_is_not_found_inside_a_model_that_contains_it():
    disc, keyhole = models_of(disc=cut_out([polar(45)]), keyhole=cut_out([polar(45), box(0, -12, 100, 12)]))
    found = find(matcher_of([disc, keyhole]), draw(placed(keyhole, 120, 100, 40), placed(disc, 300, 200)))
    assert {one.model: round(one.x) for one in found} == {"keyhole": 120, "disc": 300}
    assert len(found) == 2


def test_two_parts_are_not_taken_for_the_larger_one_that_they_nearly_make():
    def head(side):
        return [polar(32, 42 * side), box(-8, -55, 8, 0) + np.array([42 * side, 0])]

    whole, half = models_of(whole=cut_out([*head(-1), *head(1), box(-42, -12, 42, 12)]), half=cut_out(head(0)))
    pixels = draw(placed(half, 158, 150), placed(half, 242, 150), colours=(40,))
    assert names(find(matcher_of([whole, half]), pixels)) == ["half", "half"]


def test_thin_parts_that_cross_are_both_found():
    pixels = draw(placed(parts()["rod"], 200, 150, 25), placed(parts()["hook"], 205, 145, 110), colours=(40,))
    assert names(find(parts_matcher(), pixels)) == ["hook", "rod"]


def test_a_part_cut_by_the_frame_is_found_and_flagged():
    found = find(parts_matcher(), draw(placed(parts()["gear-16"], 12, 150), placed(parts()["cam"], 250, 150)))
    assert {one.model: one.cut_by_frame for one in found} == {"gear-16": True, "cam": False}


def test_mirror_images_are_found_only_when_asked_for():
    hook = parts()["hook"]
    pixels = draw(placed(hook, 110, 90, 10), placed(hook, 280, 200, 60, mirrored=True))
    assert [one.mirrored for one in find(matcher_of([hook]), pixels)] == [False]
    both = sorted(find(matcher_of([hook], mirror=True), pixels), key=lambda one: one.x)
    assert [(one.mirrored, round(one.angle_deg)) for one in both] == [(False, 10), (True, 60)]


@pytest.mark.parametrize(("window", "expected"), [((-20, 20), [10]), ((150, -150), [-170]), ((40, 60), [])])
def test_a_restricted_angle(window, expected):
    key = parts()["key"]
    pixels = draw(placed(key, 110, 90, 10), placed(key, 280, 200, -170))
    assert [round(one.angle_deg) for one in find(matcher_of([key], angle=window), pixels)] == expected


def test_a_region_limits_the_search_and_keeps_the_scenes_coordinates():
    nut = parts()["nut"]
    (found,) = find(matcher_of([nut], region=(200, 100, 900, 900)), draw(placed(nut, 80, 80), placed(nut, 300, 200)))
    assert (found.x, found.y) == pytest.approx((300, 200), abs=0.2)


def test_twins_are_told_apart_by_colour_and_one_alone_matches_any_colour():
    red, blue = (200, 40, 40), (40, 60, 200)
    pictures = {name: cut_out([regular(5, 50)]) for name in ("red", "blue")}
    pictures["red"][..., :3], pictures["blue"][..., :3] = red, blue
    twins = models_of(**pictures)
    pixels = draw(placed(twins[0], 100, 100), placed(twins[0], 280, 180, 20), colours=(red, blue))
    assert {one.model: round(one.x) for one in find(matcher_of(twins), pixels)} == {"red": 100, "blue": 280}
    assert names(find(matcher_of(twins[:1]), pixels)) == ["red", "red"]


def test_models_that_differ_only_in_size_need_a_scale_and_the_user_is_told():
    small, large = twins = models_of(small=cut_out([regular(5, 35)]), large=cut_out([regular(5, 70)]))
    assert "differ only in size" in describe(twins, Search()).warnings[0]
    assert not describe(twins, Search(scale=(0.8, 1.25))).warnings
    found = find(matcher_of(twins), draw(placed(small, 80, 80), placed(large, 280, 180)))
    assert {one.model: round(one.x) for one in found} == {"small": 80, "large": 280}


def test_a_part_on_the_seam_of_two_bands_is_found_once(monkeypatch):
    monkeypatch.setattr("distrec.features.contours.BAND_PIXELS", 400 * 150)
    (found,) = find(parts_matcher(), draw(placed(parts()["cam"], 200, 150, 40)))
    assert (found.model, round(found.angle_deg)) == ("cam", 40)


@pytest.mark.parametrize("size", [(1, 1), (7, 300), (300, 9), (64, 64)])
def test_an_empty_scene_of_any_size_gives_nothing(size):
    assert not find(parts_matcher(scale=None), draw(size=size))
