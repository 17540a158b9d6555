import numpy as np
import pytest
from scipy import ndimage

import distrec
from distrec.core.shapes import Shape
from distrec.recognition.depth_prints import Print
from distrec.synth import shapes
from distrec.synth.prints import artwork
from distrec.synth.scenes import render
from tests.recognition.stage import BLUE, GREEN, HEIGHT, RED, WIDTH, box, disc, iou, layered, mask, paint

PLATE, STRANGER = box(40, 48, 200, 192), disc(195, 120, 55)
PATCH_PX = 16


def print_of(seed):
    return artwork(np.random.default_rng(seed), WIDTH, HEIGHT)


def seen_on_plate(wrong, fidelity=0.9):
    """What the appearance cue says of `PLATE` if its print disagrees in this mask."""
    place = np.argwhere(np.ones((10, 9)))
    from_grid = np.array([[PATCH_PX, 0, 40], [0, PATCH_PX, 48], [0, 0, 1]], float)
    share = wrong[48:192, 40:200].reshape(9, PATCH_PX, 10, PATCH_PX).mean(axis=(1, 3))
    return {0: Print(0.8 - 1.6 * share[place[:, 1], place[:, 0]], place, from_grid, fidelity)}


@pytest.mark.parametrize(
    "strangers",
    [[STRANGER], [disc(200, 120, 70, hole=35)], [disc(40, 48, 50), disc(200, 192, 50)]],
    ids=["one", "with a hole", "two"],
)
def test_unknown_objects_are_cut_from_a_plain_part(strangers):
    (plate,) = layered(paint((PLATE, RED), *((shape, GREEN) for shape in strangers)), [PLATE])
    shown = mask(PLATE) & ~np.any([mask(shape) for shape in strangers], axis=0)
    assert iou(plate.visible_mask(), shown) > 0.97
    assert plate.visible == pytest.approx(shown.sum() / PLATE.area, abs=0.02)
    assert plate.occluded_by == ()
    assert np.array_equal(plate.whole_mask(), mask(PLATE))


@pytest.mark.parametrize("known", [True, False])
def test_a_bar_cuts_a_part_into_two_pieces(known):
    bar = box(105, 10, 140, 230)
    plate = layered(paint((PLATE, RED), (bar, BLUE)), [PLATE, bar] if known else [PLATE])[0]
    assert ndimage.label(plate.visible_mask())[1] == 2
    assert iou(plate.visible_mask(), mask(PLATE) & ~mask(bar)) > 0.97


def test_a_part_with_a_hole_or_in_pieces_loses_only_what_is_covered():
    for part in (disc(130, 120, 90, hole=35), Shape((*box(20, 40, 110, 200).rings, *box(130, 40, 200, 200).rings))):
        (found,) = layered(paint((part, RED), (STRANGER, GREEN)), [part])
        assert iou(found.visible_mask(), mask(part) & ~mask(STRANGER)) > 0.96


def test_an_unknown_object_underneath_hides_nothing():
    (plate,) = layered(paint((STRANGER, GREEN), (PLATE, RED)), [PLATE])
    assert plate.visible == 1


def test_a_sticker_or_a_second_colour_is_no_cover():
    for mark in (disc(120, 120, 40), box(150, 48, 200, 192)):
        (plate,) = layered(paint((PLATE, RED), (mark, GREEN)), [PLATE])
        assert plate.visible == 1


def test_an_instance_under_the_threshold_hides_as_an_unknown_object_does():
    found = layered(paint((PLATE, RED), (STRANGER, GREEN)), [PLATE, STRANGER], doubtful=1)
    for detections, occluded_by in ((found, ()), (found.at(0.2), (1,))):
        assert detections[0].occluded_by == occluded_by
        assert iou(detections[0].visible_mask(), mask(PLATE) & ~mask(STRANGER)) > 0.97


def test_an_unknown_object_is_cut_from_print():
    pixels = paint((PLATE, print_of(0)), (STRANGER, print_of(1)))
    (card,) = layered(pixels, [PLATE], seen_on_plate(mask(STRANGER)))
    assert iou(card.visible_mask(), mask(PLATE) & ~mask(STRANGER)) > 0.93


def test_print_that_agrees_only_loosely_tells_of_no_cover():
    pixels = paint((PLATE, print_of(0)), (STRANGER, print_of(1)))
    (card,) = layered(pixels, [PLATE], seen_on_plate(mask(STRANGER), fidelity=0.5))
    assert card.visible == 1


def test_print_decides_the_order_where_no_edge_shows():
    pixels, placed = paint((STRANGER, print_of(0)), (PLATE, print_of(0))), [PLATE, STRANGER]
    plate, stranger = layered(pixels, placed, seen_on_plate(np.zeros((HEIGHT, WIDTH))))
    assert (plate.occluded_by, stranger.occluded_by) == ((), (0,))


def test_changed_print_within_an_unbroken_outline_is_no_cover():
    redesigned = box(120, 48, 200, 130)
    (card,) = layered(paint((PLATE, print_of(0)), (redesigned, BLUE)), [PLATE], seen_on_plate(mask(redesigned)))
    assert card.visible == 1


def test_masks_of_a_generated_heap_allow_for_unknown_objects():
    models, with_covers, without = shapes.models("jigsaw"), [], []
    for seed in range(4):
        pixels, truth = render(models, np.random.default_rng(seed), "unknown")
        shown = [instance for instance in truth if not instance.ignore]
        for true, found in zip(shown, layered(pixels, [instance.shape for instance in shown]), strict=True):
            with_covers.append(iou(found.visible_mask(), true.visible_mask()))
            without.append(iou(found.whole_mask(), true.visible_mask()))
    assert np.mean(with_covers) > max(0.95, np.mean(without) + 0.04)


def test_recognition_orders_instances_of_either_cue_and_cuts_out_strangers():
    part = Shape((np.array([[10, 30], [95, 20], [75, 70], [110, 100], [60, 130], [45, 85], [15, 105]], float),))
    library = distrec.Library.from_pictures({"card": print_of(0)[48:192, 40:200], "part": 255 * np.uint8(mask(part))})
    pixels = paint((PLATE, print_of(0)), (part, GREEN), (STRANGER, BLUE))
    found = {instance.model: instance for instance in distrec.recognize(pixels, library, scale=(0.8, 1.25))}
    assert (found["card"].occluded_by, found["part"].occluded_by) == ((found["part"].index,), ())
    assert iou(found["card"].visible_mask(), mask(PLATE) & ~mask(part) & ~mask(STRANGER)) > 0.9
