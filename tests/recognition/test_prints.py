"""Printed cards, through the whole matcher."""

import numpy as np
import pytest

import distrec
from distrec.core.models import Model
from distrec.inputs.models.pictures import model_from_picture
from distrec.synth.prints import artwork
from tests.cards import HEIGHT, WIDTH, card, corner_error, pose_at, rolled, scene_of

SCALE = (0.4, 1.3)


@pytest.fixture(scope="module")
def library():
    return distrec.Library.from_pictures({f"card-{n}": card(n) for n in range(6)})


@pytest.mark.parametrize(
    "pose",
    [
        *(pose_at(240, 200, angle, 0.8) for angle in range(0, 360, 50)),
        *(pose_at(240, 200, 20, scale) for scale in (0.4, 0.55, 1.0, 1.3)),
        *(pose_at(240, 200, -35, 0.9, slant) for slant in ((0.3, 0), (0, -0.35), (-0.2, 0.25))),
    ],
)
def test_a_card_is_found_at_its_pose(library, pose):
    [found] = distrec.recognize(scene_of((card(2), pose)), library, scale=SCALE)
    assert (found.model, found.cues) == ("card-2", "appearance")
    assert corner_error(found.transform, pose) < 1.5


def test_a_full_frame_picture_is_a_model_as_it_is(library):
    assert all(model.views[0].full_frame for model in library.models)
    [found] = distrec.recognize(card(4), library, scale=SCALE)
    assert found.model == "card-4"
    assert corner_error(found.transform, np.eye(3)) < 1


def test_every_copy_in_a_pile_is_found_once(library):
    cards = [(1, 130, 130, 10), (1, 200, 190, 70), (3, 290, 240, -20), (1, 390, 110, 180), (5, 60, 360, 45)]
    scene = scene_of(*((card(n), pose_at(x, y, angle, 0.75)) for n, x, y, angle in cards))
    found = distrec.recognize(scene, library, scale=SCALE)
    assert sorted((one.model, round(one.x, -1), round(one.y, -1)) for one in found) == sorted(
        (f"card-{n}", x, y) for n, x, y, _ in cards
    )


def test_a_band_of_print_borrowed_from_another_model_is_no_second_object(library):
    picture = card(0)
    picture[:45] = card(1)[:45]
    found = distrec.recognize(scene_of((picture, pose_at(240, 200, 10))), library, scale=SCALE)
    assert [one.model for one in found] == ["card-0"]


def test_a_turned_can_keeps_its_outline(library):
    pose = pose_at(240, 200, 0, 1.2)
    [found] = distrec.recognize(scene_of((rolled(card(3), 0.45), pose)), library, scale=SCALE)
    assert found.model == "card-3"
    assert corner_error(found.transform, pose) < 0.1 * WIDTH  # its print has slid by a quarter of its width


def test_a_card_partly_under_something_unknown_is_found(library):
    scene = scene_of((card(0), pose_at(220, 200)), (card(50), pose_at(225, 300, 85)))
    assert [one.model for one in distrec.recognize(scene, library, scale=SCALE)] == ["card-0"]


def test_colour_and_light_may_differ(library):
    scene = scene_of((card(3), pose_at(240, 200, 30)))
    for changed in (scene.mean(axis=2), scene * [0.6, 0.5, 0.35], 255 * (scene / 255) ** 0.6):
        assert [one.model for one in distrec.recognize(changed.astype(np.uint8), library, scale=SCALE)] == ["card-3"]


def test_other_prints_raise_no_alarm(library):
    rng = np.random.default_rng(1)
    scenes = [artwork(rng, 480, 400), rng.integers(0, 256, (400, 480, 3), np.uint8), scene_of()]
    for first in range(100, 160, 4):
        poses = [pose_at(x, y, rng.uniform(0, 360), rng.uniform(0.5, 1)) for x in (130, 350) for y in (110, 290)]
        scenes.append(scene_of(*((card(first + n), pose) for n, pose in enumerate(poses))))
    assert [one.model for scene in scenes for one in distrec.recognize(scene, library, scale=SCALE)] == []


@pytest.mark.parametrize("shape", [(1, 1), (5, 300), (300, 5), (40, 40)])
def test_a_tiny_scene_is_empty(library, shape):
    scene = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert not len(distrec.recognize(scene, library, scale=SCALE))


@pytest.mark.parametrize(("scale", "size"), [(0.25, (480, 400)), (1.0, (480, 400)), (4.0, (1200, 1100))])
def test_no_scale_range_is_needed(library, scale, size):
    scene = scene_of((card(1), pose_at(size[0] / 2, size[1] / 2, 15, scale)), size=size)
    [found] = distrec.recognize(scene, library)
    assert (found.model, found.scale) == ("card-1", pytest.approx(scale, rel=0.02))


def test_the_search_limits_scale_angle_and_mirroring():
    library = distrec.Library.from_pictures({"card": card(0)})
    poses = pose_at(120, 110, 40, 0.7), pose_at(350, 110, -90, 0.7), pose_at(240, 300, 40, 0.7, mirrored=True)
    scene = scene_of(*((card(0), pose) for pose in poses))

    def places(**options):
        return sorted(round(one.x, -1) for one in distrec.recognize(scene, library, **{"scale": SCALE} | options))

    assert places() == [120, 350]
    assert places(angle=(20, 60)) == [120]
    assert places(mirror=True) == [120, 240, 350]
    assert places(scale=(1.1, 1.5)) == []


def test_each_view_finds_its_model():
    views = tuple(model_from_picture("box", card(n)).views[0] for n in range(3))
    scene = scene_of((card(2), pose_at(120, 200, 10, 0.8)), (card(0), pose_at(350, 200, -60, 0.8)))
    found = distrec.recognize(scene, distrec.Library([Model("box", views)]), scale=SCALE)
    assert sorted((one.model, one.view) for one in found) == [("box", 0), ("box", 2)]


def test_look_alikes_are_told_apart_by_a_little_print_or_by_colour():
    badged = card(0)
    badged[70:130, 50:110] = card(1)[70:130, 50:110]
    pictures = {"plain": card(0), "badged": badged, "recoloured": np.ascontiguousarray(card(0)[..., ::-1])}
    library = distrec.Library.from_pictures(pictures)
    for name, picture in pictures.items():
        found = distrec.recognize(scene_of((picture, pose_at(240, 200, 25, 0.9))), library, scale=SCALE)
        assert [one.model for one in found] == [name]


def test_two_cards_are_not_taken_for_the_poster_that_shows_most_of_both():
    poster = np.hstack([card(0), card(1)])
    poster[: HEIGHT // 4] = np.hstack([card(2), card(3)])[: HEIGHT // 4]
    library = distrec.Library.from_pictures({"left": card(0), "right": card(1), "poster": poster})
    scene = scene_of((card(0), pose_at(240 - WIDTH / 2, 200)), (card(1), pose_at(240 + WIDTH / 2, 200)))
    assert sorted(one.model for one in distrec.recognize(scene, library, scale=SCALE)) == ["left", "right"]
