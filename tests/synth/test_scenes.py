from dataclasses import replace

import cv2
import numpy as np
import pytest

from distrec.core.poses import angle_scale_mirrored, apply
from distrec.geometry.raster import coverage
from distrec.inputs.models.pictures import model_from_picture
from distrec.synth import shapes
from distrec.synth.designs import DESIGNS
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from distrec.synth.surfaces import is_silhouette
from distrec.synth.truth import is_symmetric

ONE_CLEAN = replace(STYLES["clean"], objects=(1, 1))


@pytest.fixture(scope="module")
def pieces():
    return shapes.models("jigsaw", 3)


@pytest.mark.parametrize("name", STYLES)
def test_every_style_is_repeatable_and_holds_what_it_promises(pieces, name):
    style = replace(STYLES[name], size=(200, 150))
    (pixels, truth), (again, _) = (render(pieces, np.random.default_rng(1), style) for _ in range(2))
    np.testing.assert_array_equal(pixels, again)
    assert (pixels.shape, pixels.dtype) == ((150, 200, 3), np.uint8)
    assert style.objects[0] <= len(truth) <= style.objects[1]


@pytest.mark.parametrize(("seed", "slant"), [(0, None), (1, None), (2, (40, 60))])
def test_the_centroid_of_the_pixels_is_the_true_one(pieces, seed, slant):
    pixels, (instance,) = render(pieces, np.random.default_rng(seed), replace(ONE_CLEAN, finish="backlit", slant=slant))
    ink = float(pixels[0, 0, 0]) - pixels[..., 0]
    y, x = np.indices(ink.shape) + 0.5
    np.testing.assert_allclose([(ink * x).sum(), (ink * y).sum()] / ink.sum(), instance.shape.centroid, atol=0.01)
    assert ink.sum() / ink.max() == pytest.approx(instance.shape.area, rel=1e-3)


@pytest.mark.parametrize("scale", [0.6, 1.5])
def test_print_lands_where_the_pose_puts_it(scale):
    picture = np.pad(np.full((80, 100, 4), 255, np.uint8), ((5, 5), (5, 5), (0, 0)))
    picture[20:50, 30:70, :2] = 0
    style = replace(ONE_CLEAN, scale=(scale, scale), mirror=True)
    pixels, (instance,) = render([model_from_picture("card", picture)], np.random.default_rng(2), style)
    face = cv2.erode(instance.visible_mask().astype(np.uint8), np.ones((5, 5)))
    ink = (pixels[..., 2].astype(float) - pixels[..., 0]) * face
    y, x = np.indices(ink.shape) + 0.5
    centre = np.array([(ink * x).sum(), (ink * y).sum()]) / ink.sum()
    np.testing.assert_allclose(centre, apply(instance.pose, np.array([50.0, 35.0])), atol=0.05)


def test_what_shows_of_an_instance_is_its_whole_less_all_that_lies_higher(pieces):
    _, truth = render(pieces, np.random.default_rng(0), replace(STYLES["heap"], objects=(30, 30)))
    wholes = [coverage(instance.shape.rings, 640, 480) > 0.5 for instance in truth]
    for index, instance in enumerate(truth):
        shown = wholes[index] & ~np.any([np.zeros_like(wholes[0]), *wholes[index + 1 :]], axis=0)
        assert (shown != instance.visible_mask()).sum() <= 2
        assert instance.visible == pytest.approx(shown.sum() / instance.shape.area, abs=0.01)
        overlaps = [(wholes[index] & whole).sum() / instance.shape.area for whole in wholes]
        assert instance.occluded_by == tuple(i for i in range(index + 1, len(truth)) if overlaps[i] > 0.05)
    assert any(instance.ignore for instance in truth)


def test_merged_silhouettes_have_no_order(pieces):
    _, truth = render(pieces, np.random.default_rng(0), replace(STYLES["heap"], finish="backlit"))
    assert {(instance.layer, instance.occluded_by) for instance in truth} == {(None, ())}


def test_a_models_own_scale_and_mirroring_are_heeded(pieces):
    style = replace(ONE_CLEAN, objects=(12, 12), mirror=True)
    _, truth = render([replace(pieces[0], scale=(0.3, 0.4))], np.random.default_rng(0), style)
    _, scales, mirrored = zip(*(angle_scale_mirrored(instance.pose, np.zeros(2)) for instance in truth), strict=True)
    assert 0.3 <= min(scales) <= max(scales) <= 0.4
    assert set(mirrored) == {True, False}


def test_only_the_parts_that_a_turn_leaves_unchanged_are_symmetric():
    symmetric = {model.name for model in shapes.models("parts") if is_symmetric(model.views[0])}
    assert symmetric == {"washer", "nut", "gear-13", "gear-16", "plate-4-holes"}


@pytest.mark.parametrize("family", shapes.RANDOM_FAMILIES)
def test_models_depend_on_the_seed_and_not_on_the_count(family):
    first, longer, other = (list(shapes.pictures(family, *call).values()) for call in ((1, 0), (2, 0), (1, 1)))
    assert np.array_equal(first[0], longer[0])
    assert not np.array_equal(first[0], other[0])
    assert not np.array_equal(*longer)


def test_a_slant_shortens_one_direction_by_its_cosine_and_keeps_the_scale(pieces):
    style = replace(ONE_CLEAN, slant=(60, 60), scale=(1, 1))
    _, (instance,) = render(pieces[:1], np.random.default_rng(0), style)
    near = apply(instance.pose, pieces[0].views[0].shape.centroid + np.array([[0, 0], [0.01, 0], [0, 0.01]]))
    np.testing.assert_allclose(np.linalg.svd((near[1:] - near[0]) / 0.01)[1], [2**0.5, 0.5**0.5], atol=1e-3)


def test_a_drawing_has_right_angles_unless_a_model_has_its_own(pieces):
    models = [pieces[0], replace(pieces[1], angle=(20, 30), mirror=True)]
    _, truth = render(models, np.random.default_rng(0), replace(STYLES["drawing"], size=(300, 200), objects=(24, 24)))
    first, second = ([angle_scale_mirrored(i.pose, np.zeros(2)) for i in truth if i.model == m.name] for m in models)
    assert {(round(angle) % 360, mirrored) for angle, _, mirrored in first} == {(90 * k, False) for k in range(4)}
    assert all(20 <= angle <= 30 for angle, _, _ in second) and any(mirrored for _, _, mirrored in second)


@pytest.mark.parametrize("family", DESIGNS)
def test_designed_families_are_repeatable_and_no_two_models_are_equal(family):
    first, again = ([one.tobytes() for one in shapes.pictures(family, 4, 0, 2).values()] for _ in range(2))
    assert first == again and len(set(first)) == 4


def test_look_alikes_share_more_than_strangers_do():
    sizes = [picture.shape for picture in shapes.pictures("playing-cards", 6, 0, 3).values()]
    assert sizes[0] == sizes[1] == sizes[2] != sizes[3] == sizes[4] == sizes[5]


def test_sparse_print_is_kept_and_counts_for_symmetry():
    picture = np.pad(np.full((100, 160, 4), 255, np.uint8), ((5, 5), (5, 5), (0, 0)))
    picture[20:32, 20:32, :3] = 0
    for marks, symmetric in ((picture, False), (np.minimum(picture, picture[::-1, ::-1]), True)):
        (view,) = model_from_picture("card", marks).views
        assert (is_silhouette(view), is_symmetric(view)) == (False, symmetric)
