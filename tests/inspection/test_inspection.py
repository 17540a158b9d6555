"""Defects and strangers, given the true poses of drawn parts."""

import cv2
import numpy as np
import pytest

from distrec.core.findings import OUTLINE_CUE, CatalogueEntry
from distrec.core.models import View
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.geometry.raster import coverage
from distrec.library.references import Reference, picture_of
from distrec.recognition.defects import find_defects
from distrec.recognition.strangers import find_strangers
from distrec.results.detections import Detections
from distrec.results.drawing import ALARM
from tests.results.piles import at, circle, findings_of, rectangle

SIZE = 400, 300
PLATE = Shape((rectangle(0, 0, 90, 60), circle(20, 30, 10)[::-1]))
POSE = at(100.3, 120.6, 20)
GROUND, STEEL = (200, 205, 195), (70, 80, 110)
LABEL = rectangle(50, 10, 25, 15)


def scene(*layers, channels=3):
    """Paint (shape, colour) in turn on unevenly lit ground, with blur and noise."""
    canvas = np.full((*SIZE[::-1], 3), GROUND, np.float32)
    for shape, colour in layers:
        canvas += coverage(shape.rings, *SIZE)[..., None] * (np.float32(colour) - canvas)
    y, x = np.indices(SIZE[::-1])
    canvas *= (1 - ((x - 150) ** 2 + (y - 150) ** 2) / 4e5)[..., None]
    canvas = cv2.GaussianBlur(canvas, (0, 0), 0.7) + np.random.default_rng(0).normal(0, 3, canvas.shape)
    return canvas.clip(0, 255).astype(np.uint8)[..., :channels].copy()


def on_plate(ring, pose=POSE):
    return Shape((ring,)).placed(pose)


def inspect(pixels, poses=(POSE,), scores=None, labelled=False, mirrored=False, region=None):
    picture = np.full((60, 90, 3), STEEL, np.uint8)
    picture[10:25, 50:75] = GROUND if labelled else STEEL
    view = View(PLATE, picture, coverage(PLATE.rings, 90, 60) > 0.5, cut_out=True)
    references = [Reference.of(0, view, picture_of(view), mirrored, (1, 1), Search())] * len(poses)
    shapes, scores = [PLATE.placed(pose) for pose in poses], scores or [0.9] * len(poses)
    sure = sum(score >= 0.5 for score in scores)
    findings = findings_of([(0, *one) for one in zip(poses, scores, strict=True)], size=SIZE)._replace(
        **find_defects(pixels, references, poses, shapes, sure)._asdict(),
        **find_strangers(pixels, shapes[:sure], region)._asdict(),
    )
    return Detections(findings, (CatalogueEntry("plate", 0, PLATE, 1, OUTLINE_CUE, None),), pixels=pixels)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("ring", "colour", "missing_px", "extra_px"),
    [
        (circle(45, 30, 5), STEEL, 0, 0),
        (circle(60, 0, 8), GROUND, 100, 0),
        (circle(60, 35, 7), GROUND, 154, 0),
        (circle(20, 30, 11), STEEL, 0, 314),
        (rectangle(50, 55, 16, 13), STEEL, 0, 128),
    ],
    ids=["sound", "chip", "drilled", "filled hole", "burr"],
)
def test_a_defect_is_found_where_it_is_and_at_about_its_size(ring, colour, missing_px, extra_px, channels):
    (found,) = inspect(scene((PLATE.placed(POSE), STEEL), (on_plate(ring), colour), channels=channels))
    assert (found.missing * found.area, found.extra * found.area) == pytest.approx((missing_px, extra_px), rel=0.35)
    assert not ((found.missing_mask() | found.extra_mask()) & (coverage(on_plate(ring).rings, *SIZE) == 0)).any()


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_models_own_print_is_no_defect(mirrored):
    pose = at(200, 120, 20, mirrored=mirrored)
    pixels = scene((PLATE.placed(pose), STEEL), (on_plate(LABEL, pose), GROUND))
    assert inspect(pixels, [pose], labelled=True, mirrored=mirrored)[0].missing == 0
    assert inspect(pixels, [pose], mirrored=mirrored)[0].missing > 0.05


def test_a_neighbour_of_the_same_colour_is_not_extra_material():
    other = POSE @ at(70, 30, -30)
    pixels = scene((PLATE.placed(POSE), STEEL), (PLATE.placed(other), STEEL))
    both, one = inspect(pixels, [POSE, other]), inspect(pixels)
    assert [(found.missing, found.extra) for found in (*both, *one)] == 3 * [(0, 0)]
    assert (both.stranger_count, one.stranger_count) == (0, 1)


def test_without_contrast_or_a_plain_background_nothing_is_claimed():
    assert inspect(scene((PLATE.placed(POSE), (185, 190, 180))))[0].missing is None
    busy = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8).repeat(10, 0).repeat(10, 1)
    detections = inspect(busy)
    assert (detections[0].extra, detections.strangers) == (None, None)


def test_strangers_are_outlined_but_not_shadows_specks_or_the_trays_rim():
    rim = Shape((rectangle(10, 10, 380, 280), rectangle(18, 18, 364, 264)[::-1]))
    others = [
        (rim, STEEL),
        (Shape((circle(60, 240, 1.5),)), STEEL),
        (PLATE.placed(at(6, 6) @ POSE), np.multiply(GROUND, 0.6)),
    ]
    layers = [*others, (PLATE.placed(POSE), STEEL)]
    assert inspect(scene(*layers)).strangers == ()
    pixels = scene(*layers, (Shape((circle(300, 200, 20),)), (140, 140, 140)))
    (stranger,) = (detections := inspect(pixels)).strangers
    assert stranger.box == pytest.approx((280, 180, 40, 40), abs=4)
    assert (detections.draw()[175:225, 275:325] == ALARM).all(axis=2).any()
    assert inspect(pixels, region=(20, 20, 230, 250)).strangers == ()
    assert inspect(pixels, region=(250, 100, 900, 150)).strangers[0].box == pytest.approx(stranger.box, abs=4)
    assert inspect(pixels, region=(500, 0, 50, 50)).strangers is None


def test_an_instance_under_the_threshold_is_a_stranger():
    poses = [POSE, at(250, 180)]
    detections = inspect(scene(*((PLATE.placed(pose), STEEL) for pose in poses)), poses, [0.8, 0.3])
    assert [detections.at(score).stranger_count for score in (0.2, 0.5, 0.9)] == [0, 1, 2]


def test_an_empty_scene_has_no_strangers():
    assert inspect(scene(), poses=()).strangers == ()


def test_a_stranger_may_touch_the_frame_but_the_edge_of_a_belt_is_none():
    layers = (Shape((circle(22, 100, 25),)), STEEL), (Shape((rectangle(0, 20, 400, 8),)), STEEL)
    assert [one.box.x for one in inspect(scene(*layers), poses=()).strangers] == [0]
