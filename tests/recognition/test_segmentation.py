"""What unknown objects hide: the sampler by itself on made-up verdicts, and then behind the network."""

from itertools import product

import numpy as np
import pytest
from scipy import ndimage

import distrec
from distrec.core.shapes import Shape
from distrec.recognition import segmentation
from distrec.recognition.segmentation import EDGE_LEVELS, OWN, SMOOTHNESS, Sites, sample_owners
from distrec.synth import shapes
from distrec.synth.prints import artwork
from distrec.synth.scenes import render
from tests.recognition.stage import BLUE, GREEN, HEIGHT, RED, WIDTH, box, disc, iou, layered, mask, paint

PLATE, STRANGER = box(40, 48, 200, 192), disc(195, 120, 55)
PART = Shape((np.array([[10, 30], [95, 20], [75, 70], [110, 100], [60, 130], [45, 85], [15, 105]], float),))


def print_of(seed):
    return artwork(np.random.default_rng(seed), WIDTH, HEIGHT)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", range(3))
def test_samples_follow_the_exact_posterior(seed):
    rng, owners = np.random.default_rng(seed), np.pad(np.full((2, 3), OWN, np.uint8), 1).ravel()
    colours, free = rng.normal(100, EDGE_LEVELS, (len(owners), 3)).astype(np.float32), np.flatnonzero(owners)
    sites, leanings = Sites(0.0, 0.0, 1.0, 5, owners, np.zeros(len(owners), np.float32), colours), rng.normal(0, 1, 6)
    states = np.array(list(product((False, True), repeat=len(free))))
    log_chances = states @ leanings
    for i, j in np.argwhere(np.isin(free - free[:, None], (1, sites.columns))):
        edge = np.mean((colours[free[i]] - colours[free[j]]) ** 2) / EDGE_LEVELS**2
        log_chances -= SMOOTHNESS / (1 + edge) * (states[:, i] != states[:, j])
    seen = np.zeros(len(states))
    for noise in rng.logistic(size=(10_000, 2 * len(free))).astype(np.float32):
        sample_owners(sites, free, leanings, np.ones(2), noise)
        seen[(owners[free] == OWN) @ 2 ** np.arange(len(free))[::-1]] += 1
    assert seen / seen.sum() == pytest.approx(np.exp(log_chances) / np.exp(log_chances).sum(), abs=0.02)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "strangers",
    [[STRANGER], [disc(200, 120, 70, hole=35)], [disc(40, 48, 50), disc(200, 192, 50)]],
    ids=["one", "with a hole", "two"],
)
def test_unknown_objects_are_cut_from_a_plain_part(strangers):
    shown = mask(PLATE) & ~np.any([mask(shape) for shape in strangers], axis=0)
    (plate,) = layered(paint((PLATE, RED), *((shape, GREEN) for shape in strangers)), [PLATE], [shown])
    assert iou(plate.visible_mask(), shown) > 0.97
    assert plate.visible == pytest.approx(shown.sum() / PLATE.area, abs=0.02)
    assert plate.occluded_by == ()
    assert np.array_equal(plate.whole_mask(), mask(PLATE))


def test_sampling_moves_the_contour_from_where_the_network_puts_it_onto_the_edge(monkeypatch):
    pixels, shown, misplaced = paint((PLATE, RED), (STRANGER, GREEN)), mask(PLATE) & ~mask(STRANGER), disc(195, 128, 50)
    (sampled,) = layered(pixels, [PLATE], [~mask(misplaced)], textured=True)  # so that no one colour settles it
    monkeypatch.setattr(segmentation, "TEMPERATURES", np.zeros(0))
    (start,) = layered(pixels, [PLATE], [~mask(misplaced)], textured=True)
    assert iou(sampled.visible_mask(), shown) > 0.98 > 0.95 > iou(start.visible_mask(), shown)


@pytest.mark.parametrize("known", [True, False])
def test_a_bar_cuts_a_part_into_two_pieces(known):
    bar = box(105, 10, 140, 230)
    plate = layered(paint((PLATE, RED), (bar, BLUE)), [PLATE, bar] if known else [PLATE], [~mask(bar), mask(bar)])[0]
    assert ndimage.label(plate.visible_mask())[1] == 2
    assert iou(plate.visible_mask(), mask(PLATE) & ~mask(bar)) > 0.96


@pytest.mark.kernels
@pytest.mark.parametrize(
    "part",
    [
        disc(130, 120, 90, hole=35),
        Shape((*box(20, 40, 110, 200).rings, *box(130, 40, 200, 200).rings)),
        disc(270, 170, 95),
    ],
    ids=["with a hole", "in pieces", "cut by the frame"],
)
def test_a_part_of_any_shape_loses_only_what_is_covered(part):
    (found,) = layered(paint((part, RED), (STRANGER, GREEN)), [part], [~mask(STRANGER)])
    assert iou(found.visible_mask(), mask(part) & ~mask(STRANGER)) > 0.96


def test_an_instance_under_the_threshold_hides_as_an_unknown_object_does():
    pixels = paint((PLATE, RED), (STRANGER, GREEN))
    found = layered(pixels, [PLATE, STRANGER], [~mask(STRANGER), mask(STRANGER)], doubtful=1)
    for detections, occluded_by in ((found, ()), (found.at(0.2), (1,))):
        assert detections[0].occluded_by == occluded_by
        assert iou(detections[0].visible_mask(), mask(PLATE) & ~mask(STRANGER)) > 0.97


def test_an_unknown_object_is_cut_from_print():
    (card,) = layered(paint((PLATE, print_of(0)), (STRANGER, print_of(1))), [PLATE], [~mask(STRANGER)], textured=True)
    assert iou(card.visible_mask(), mask(PLATE) & ~mask(STRANGER)) > 0.93


def test_masks_of_a_generated_heap_allow_for_unknown_objects():
    models, with_covers, without = shapes.models("jigsaw"), [], []
    for seed in range(4):
        pixels, truth = render(models, np.random.default_rng(seed), "unknown")
        for found in distrec.recognize(pixels, distrec.Library(models), scale=(0.7, 1.4)):
            true = max(truth, key=lambda one, found=found: iou(one.visible_mask(), found.visible_mask()))
            with_covers.append(iou(found.visible_mask(), true.visible_mask()))
            without.append(iou(found.whole_mask(), true.visible_mask()))
    assert len(with_covers) >= 10
    assert np.mean(with_covers) > max(0.93, np.mean(without) + 0.01)


@pytest.fixture(scope="module")
def library():
    return distrec.Library.from_pictures({"card": print_of(0)[48:192, 40:200], "part": 255 * np.uint8(mask(PART))})


@pytest.mark.parametrize(
    "layers",
    [
        [(disc(100, 100, 40), GREEN), (PART, RED)],
        [(PART, RED), (disc(48, 55, 13), GREEN)],
        [(STRANGER, GREEN), (PLATE, print_of(0))],
    ],
    ids=["under a part", "a sticker", "under a card"],
)
def test_what_lies_underneath_or_is_stuck_on_hides_nothing(library, layers):
    (found,) = distrec.recognize(paint(*layers), library, scale=(0.8, 1.25))
    assert found.visible == 1


def test_recognition_orders_instances_of_either_cue_and_cuts_out_strangers(library):
    pixels = paint((PLATE, print_of(0)), (PART, GREEN), (STRANGER, BLUE))
    found = {instance.model: instance for instance in distrec.recognize(pixels, library, scale=(0.8, 1.25))}
    assert (found["card"].occluded_by, found["part"].occluded_by) == ((found["part"].index,), ())
    assert iou(found["card"].visible_mask(), mask(PLATE) & ~mask(PART) & ~mask(STRANGER)) > 0.9
