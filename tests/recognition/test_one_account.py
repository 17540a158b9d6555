"""What one solution for the whole scene promises: one row for each object, rightly named, whatever else is sought."""

from itertools import combinations

import cv2
import numpy as np
import pytest

from distrec.core.models import Model
from distrec.core.settings import SCORE_FLOOR
from distrec.core.shapes import Shape
from distrec.features.extraction import extract
from distrec.matching.indexes import FEW_MODELS
from distrec.results.detections import Detections
from distrec.synth.sketch import box, cut_out, polar
from tests.cards import card, pose_at, scene_of
from tests.drawing import draw, find, matcher_of, models_of, names, parts, parts_matcher, placed, pose_of
from tests.hardware import BOLT_HEAD, NUT, WASHER, bolt, nut_on_edge, photograph, snapshot

PLACES = [(60, 60, 0), (165, 65, 20), (262, 60, 41), (90, 175, 100), (220, 170, -130)]


def places_of(detections):
    return sorted((one.model, round(one.x, -1), round(one.y, -1)) for one in detections)


def with_views(name, *pictures):
    return Model(name, tuple(models_of(view=picture)[0].views[0] for picture in pictures))


def assert_one_row_each(detections):
    for one, other in combinations(detections, 2):
        masks = one.whole_mask(), other.whole_mask()
        assert np.logical_and(*masks).sum() < 0.6 * np.logical_or(*masks).sum(), (one, other)


@pytest.mark.parametrize("scale", [(0.8, 1.25), None])
@pytest.mark.parametrize("second", [nut_on_edge(), NUT, card(0)], ids=["from the side", "the same", "printed"])
def test_a_second_view_never_loses_a_hit(second, scale):
    pixels, second = (
        photograph(*((NUT, *place) for place in PLACES)),
        second if second.shape[2] == 3 else snapshot(second, 35),
    )
    alone = find(matcher_of([with_views("nut", snapshot(NUT))], scale), pixels)
    both = find(matcher_of([with_views("nut", snapshot(NUT), second)], scale), pixels)
    assert len(alone) == len(both) == len(PLACES)
    assert all(min(np.hypot(one.x - x, one.y - y) for one in both) < 2 for x, y, _ in PLACES)


def test_a_solid_head_is_no_nut_and_with_its_view_it_is_a_bolt():
    pixels = photograph((BOLT_HEAD, 90, 120, 25), (NUT, 230, 120, 5))
    nut, both_ways = with_views("nut", snapshot(NUT)), with_views("bolt", snapshot(bolt(60)), snapshot(BOLT_HEAD))
    assert places_of(find(matcher_of([nut]), pixels)) == [("nut", 230, 120)]
    assert places_of(find(matcher_of([both_ways, nut]), pixels)) == [("bolt", 90, 120), ("nut", 230, 120)]


@pytest.mark.parametrize(("scale", "length"), [((0.9, 1.1), 52), (None, 48)])
def test_a_shorter_bolt_is_not_the_long_one(scale, length):
    """Without a range of scales, one of length 52 passes for the long bolt seen at a slant of about 45 degrees."""
    pixels = photograph((bolt(length), 80, 120, 70), (bolt(80), 220, 120, -30))
    (found,) = find(matcher_of(models_of(long=snapshot(bolt(80))), scale), pixels)
    assert found.x > 200


@pytest.mark.parametrize("scale", [(0.8, 1.25), None])
def test_an_object_has_one_row_at_any_threshold(scale):
    """Each can be read by its contour, by its print, in two views, at several turns, or as its look-alike."""
    coin = cut_out([polar(55)])
    coin[..., :3] = card(0)[: len(coin), : len(coin)]
    models = [with_views("coin", coin, np.rot90(coin).copy()), *models_of(disc=cut_out([polar(55)]))]
    models += [with_views("nut", snapshot(NUT), NUT), *models_of(washer=snapshot(WASHER), bolt=snapshot(bolt(60)))]
    pixels = photograph((NUT, 50, 50, 15), (WASHER, 130, 50, 0), (bolt(60), 85, 165, 60)).repeat(3, axis=2)
    window, share = pixels[60 : 60 + len(coin), 180 : 180 + len(coin)], coin[..., 3:] / 255
    window[...] = share * coin[..., :3] + (1 - share) * window
    found = find(matcher_of(models, scale), pixels)
    assert names(found) == ["bolt", "coin", "nut", "washer"]
    assert_one_row_each(found.at(SCORE_FLOOR))


def test_parts_among_their_look_alikes_have_one_row_at_any_threshold():
    chosen = {"gear-13": (80, 80, 10), "plate-4-holes": (280, 80, 170), "nut": (90, 220, 5), "bracket": (280, 210, 0)}
    found = find(parts_matcher(), draw(*(placed(parts()[name], *pose) for name, pose in chosen.items())))
    assert names(found) == sorted(chosen)
    assert_one_row_each(found.at(SCORE_FLOOR))


@pytest.mark.parametrize("kind", ["plain", "printed"])
def test_no_row_lies_outside_the_scale_or_the_angle_at_any_threshold(kind):
    model = parts()["key"] if kind == "plain" else models_of(card=card(0))[0]
    matcher, rows = matcher_of([model], scale=(0.9, 1.1), angle=(10, 40)), []
    for angle, scale in [(25, 1), (25, 0.885), (25, 0.8), (25, 1.12), (25, 1.2), (8.5, 1), (41.5, 1.11), (47, 1)]:
        pose = pose_of(model, 200, 170, angle, scale)
        pixels = draw(model.views[0].shape.placed(pose)) if kind == "plain" else scene_of((card(0), pose))
        rows += find(matcher, pixels, SCORE_FLOOR)
    assert rows
    assert [
        (one.angle_deg, one.scale) for one in rows if not (10 <= one.angle_deg <= 40 and 0.9 <= one.scale <= 1.1)
    ] == []


def numbered(number):
    picture = card(0)
    picture[8:40, 8:78] = 235
    return cv2.putText(picture, f"{number:03}", (12, 33), cv2.FONT_HERSHEY_SIMPLEX, 0.9, (20, 20, 20), 2, cv2.LINE_AA)


def test_cards_that_differ_by_a_number_are_all_found_and_rightly_named():
    matcher = matcher_of(models_of(**{f"{number:03}": numbered(number) for number in range(7, 250, 11)}))
    shown = [(7, 100, 130, 0), (73, 290, 130, 8), (117, 480, 130, 180), (139, 130, 360, 90), (183, 420, 370, -65)]
    pixels = scene_of(*((numbered(number), pose_at(*place)) for number, *place in shown), size=(580, 490))
    assert places_of(find(matcher, pixels)) == [(f"{number:03}", x, y) for number, x, y, _ in shown]


def test_a_hidden_difference_gives_one_doubtful_row_that_names_the_runner_up():
    holes = [polar(8, 18, 18), polar(8, 18, 62), polar(8, 112, 18)]
    two, three = plates = models_of(
        **{name: cut_out([box(0, 0, 130, 80)], holes[:n]) for name, n in (("two", 2), ("three", 3))}
    )
    matcher, lid = matcher_of(plates), Shape((polar(34, 255, 118),))
    for plate in (two, three):
        bare, hidden = (matcher.find(draw(placed(plate, 200, 150), *cover)) for cover in ([], [lid]))
        (sure,), (doubtful,) = Detections(bare, matcher.catalogue), Detections(hidden, matcher.catalogue, 0.1)
        assert sure.model == plate.name and sure.score > 0.8 > doubtful.score
        assert hidden.runners_up[:1].tolist() == [[0, 1 - hidden.entry[0]]]
        assert_one_row_each(Detections(hidden, matcher.catalogue, SCORE_FLOOR))


@pytest.mark.parametrize("scale", [(0.8, 1.25), None])
def test_a_model_that_is_not_in_the_scene_changes_nothing(scale):
    kinds = (NUT, WASHER, NUT, bolt(60), bolt(60))
    pixels = photograph(*((kind, *place) for kind, place in zip(kinds, PLACES, strict=True)))
    present = models_of(bolt=snapshot(bolt(60)), nut=snapshot(NUT), washer=snapshot(WASHER))
    absent = [*models_of(card=card(0), edge=snapshot(nut_on_edge())), parts()["gear-13"], parts()["key"]]
    before, after = (
        sorted(find(matcher_of(models, scale), pixels), key=lambda one: one.x) for models in (present, absent + present)
    )
    assert [one.model for one in before] == [one.model for one in after] == ["nut", "bolt", "washer", "bolt", "nut"]
    for one, other in zip(before, after, strict=True):
        assert (other.x, other.y) == pytest.approx((one.x, one.y), abs=1.5)  # the vocabulary is shared
        assert other.score == pytest.approx(one.score, abs=0.05)


@pytest.mark.parametrize("tilt_deg", [5, 20, 30, 40])
def test_plain_parts_on_a_tilted_table_are_found(tilt_deg):
    laid = [("gear-13", -100, -85, 0), ("circlip", 60, -70, 40), ("circlip", 125, -50, 200), ("bracket", -20, 85, -15)]
    cos, sin = np.cos(np.radians(tilt_deg)), np.sin(np.radians(tilt_deg))
    camera = np.array([[1, 0, 220], [0, 1, 170], [0, 0, 1]]) @ np.array([[1, 0, 0], [0, cos, 0], [0, -sin / 900, 1]])
    shapes = [placed(parts()[name], *place).placed(camera) for name, *place in laid]
    matcher = matcher_of([parts()[name] for name in ("bracket", "circlip", "gear-13")], scale=(0.7, 1.4))
    found = find(matcher, draw(*shapes, size=(440, 340), colours=(30,)))
    assert names(found) == sorted(name for name, *_ in laid)
    for shape in shapes:
        assert min(np.hypot(*(shape.centroid - (one.x, one.y))) for one in found) < 3


@pytest.mark.parametrize("name", ["bracket", "nut", "wedge"])
@pytest.mark.parametrize("diameter", [14, 20])
def test_a_crop_of_a_tiny_part_is_found_in_its_own_picture_without_a_scale(name, diameter):
    model, places = parts()[name], [(40, 40), (120, 50), (70, 100)]
    scale = diameter / model.views[0].shape.diameter
    pixels = draw(*(placed(model, x, y, 15, scale) for x, y in places), size=(160, 140), blur=0.5, colours=(40,))
    reach = diameter // 2 + 4
    found = find(matcher_of(models_of(crop=pixels[40 - reach : 40 + reach, 40 - reach : 40 + reach]), None), pixels)
    assert places_of(found) == sorted(("crop", *place) for place in places)
    assert [one.scale for one in found] == pytest.approx([1] * 3, abs=0.08)


def test_printed_discs_are_found_by_default_as_surely_as_by_their_outline():
    """Coins: no two have the same face in the same light."""
    rng = np.random.default_rng(0)

    def coin():
        picture = cut_out([polar(27)])
        picture[..., :3] = 110 + 60 * cv2.GaussianBlur(rng.standard_normal(picture.shape[:2]), (0, 0), 1.5)[..., None]
        return picture

    (model,), pixels = models_of(coin=snapshot(coin())), photograph(*((coin(), *place) for place in PLACES))
    assert len(find(matcher_of([model]), pixels)) == len(find(matcher_of([model], cues="outline"), pixels)) == 5


def test_a_family_of_twins_too_large_to_sweep_or_to_vote_is_found_and_rightly_named():
    matcher = matcher_of(models_of(**{f"{number:03}": numbered(number) for number in range(FEW_MODELS + 2)}))
    shown = [(7, 100, 130, 0), (38, 290, 130, 8)]
    pixels = scene_of(*((numbered(number), pose_at(*place)) for number, *place in shown), size=(400, 260))
    assert len(matcher.indexes.swept) < 5
    assert places_of(find(matcher, pixels)) == [(f"{number:03}", x, y) for number, x, y, _ in shown]


def test_a_drawing_is_swept_unless_the_contour_index_finds_the_scene_clear():
    key = parts()["key"]
    matcher = matcher_of([key])

    def is_swept(pixels):
        screened = matcher.screen(extract(pixels, matcher.parts(*pixels.shape[1::-1])), pixels)[1]
        return screened[0][0].swept

    assert not is_swept(draw(placed(key, 200, 150, 20)))
    assert is_swept(draw(placed(parts()["gear-13"], 200, 150)))
