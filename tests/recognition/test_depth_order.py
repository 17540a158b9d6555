from dataclasses import replace

import numpy as np
import pytest

from distrec.core.poses import similarity
from distrec.core.shapes import Shape
from distrec.recognition.depth import layer
from distrec.synth import shapes
from distrec.synth.prints import artwork
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from tests.recognition.stage import BLACK, BLUE, GREEN, RED, box, disc, iou, layered, mask, paint, verdicts_on

PLATE, COIN = box(40, 50, 190, 190), disc(200, 120, 55)


def order(pixels, placed, shown=None, textured=False):
    """By the edges alone, unless the network is told where each shape is `shown`."""
    above, _, _ = layer(pixels, placed, verdicts_on(placed, shown), np.full(len(placed), textured), len(placed))
    return set(map(tuple, above.tolist()))


@pytest.mark.parametrize("channels", [slice(0, 3), slice(0, 1)], ids=["colour", "grey"])
def test_the_order_comes_from_the_image_and_not_from_the_list(channels):
    assert order(paint((PLATE, RED), (COIN, GREEN))[..., channels], [PLATE, COIN]) == {(1, 0)}
    assert order(paint((COIN, GREEN), (PLATE, RED))[..., channels], [PLATE, COIN]) == {(0, 1)}


@pytest.mark.parametrize("zoom", [1, 5])
def test_a_pose_that_is_a_little_off_gives_the_same_order_at_any_size(zoom):
    nudged = [shape.placed(similarity(0, zoom, 0.8 * zoom, -0.6 * zoom)) for shape in (PLATE, COIN)]
    assert order(paint((PLATE, RED), (COIN, GREEN), zoom=zoom), nudged) == {(1, 0)}


def test_a_part_too_thin_to_hold_the_others_edge_is_ordered_either_way():
    wire = box(100, 117, 300, 123)
    assert order(paint((wire, GREEN), (PLATE, RED)), [PLATE, wire]) == {(0, 1)}
    assert order(paint((PLATE, RED), (wire, GREEN)), [PLATE, wire]) == {(1, 0)}


def test_the_networks_verdicts_decide_where_no_edge_shows():
    printed = artwork(np.random.default_rng(0), 320, 240)
    pixels, everywhere = paint((COIN, printed), (PLATE, printed)), np.ones((240, 320), bool)
    assert order(pixels, [PLATE, COIN], [everywhere, ~mask(PLATE)], textured=True) == {(0, 1)}
    assert order(pixels, [PLATE, COIN], [~mask(COIN), everywhere], textured=True) == {(1, 0)}


def test_neighbours_that_only_touch_have_no_order():
    beside = box(190, 70, 280, 170)
    assert order(paint((PLATE, RED), (beside, GREEN)), [PLATE, beside]) == set()


def test_a_part_wholly_on_another_lies_on_it_and_one_in_its_hole_does_not():
    washer, on, within = disc(160, 120, 110, hole=40), disc(235, 120, 22), disc(160, 120, 30)
    assert order(paint((washer, RED), (on, GREEN), (within, BLUE)), [washer, on, within]) == {(1, 0)}


def test_a_lower_part_shows_through_a_hole():
    washer = disc(115, 120, 55, hole=28)
    plate, _ = layered(paint((PLATE, RED), (washer, GREEN)), [PLATE, washer])
    assert plate.visible_mask()[120, 115]
    assert iou(plate.visible_mask(), mask(PLATE) & ~mask(washer)) > 0.99


def test_a_model_in_separate_pieces_is_ordered_by_whichever_piece_overlaps():
    pair = Shape((*box(220, 20, 310, 110).rings, *box(160, 150, 230, 220).rings))
    assert order(paint((PLATE, RED), (pair, GREEN)), [PLATE, pair]) == {(1, 0)}
    assert order(paint((pair, GREEN), (PLATE, RED)), [PLATE, pair]) == {(0, 1)}


def test_an_overlap_that_is_partly_outside_the_frame_is_judged_by_the_rest():
    cut, upper = box(-60, -40, 120, 100), disc(110, 10, 60)
    assert order(paint((cut, RED), (upper, GREEN)), [cut, upper]) == {(1, 0)}


def test_every_pair_of_a_deep_stack_is_ordered():
    fan = [box(20 + 14 * n, 20 + 8 * n, 150 + 14 * n, 140 + 8 * n) for n in range(12)]
    colours = [(40 + 18 * n, 60 + 110 * (n % 2), 200 - 60 * (n % 3)) for n in range(12)]
    found = order(paint(*zip(fan, colours, strict=True)), fan)
    assert {(n + 1, n) for n in range(11)} <= found
    assert all(upper > lower for upper, lower in found)


def test_a_verdict_holds_whichever_other_instances_are_given():
    pixels, truth = render(shapes.models("jigsaw", 4), np.random.default_rng(0), "heap")
    placed = [instance.shape for instance in truth]
    among_even = {(upper // 2, lower // 2) for upper, lower in order(pixels, placed) if upper % 2 == lower % 2 == 0}
    assert among_even
    assert order(pixels, placed[::2]) == among_even


def test_merged_silhouettes_get_no_order_and_keep_their_whole_masks():
    for instance in layered(paint((PLATE, BLACK), (COIN, BLACK)), [PLATE, COIN]):
        assert (instance.occluded_by, instance.visible) == ((), 1)


def test_ground_that_shows_beside_a_misplaced_silhouette_gives_no_order():
    ring, too_wide = disc(200, 120, 70, hole=45), disc(200, 120, 70, hole=39)
    plate = box(40, 50, 156, 190)
    assert order(paint((plate, BLACK), (ring, BLACK)), [plate, too_wide]) == set()


@pytest.mark.parametrize("family", ["jigsaw", "parts"])
def test_no_order_is_claimed_in_backlit_heaps(family):
    models, style = shapes.models(family), replace(STYLES["backlit"], objects=(12, 12))
    for seed in range(3):
        pixels, truth = render(models, np.random.default_rng(seed), style)
        assert order(pixels, [instance.shape for instance in truth]) == set()


@pytest.mark.parametrize(("family", "objects"), [("jigsaw", 16), ("parts", 16), ("cards", 7)])
def test_generated_piles_are_ordered_as_they_were_laid(family, objects):
    models, claims, wanted = shapes.models(family), [], []
    for seed in range(3):
        pixels, truth = render(models, np.random.default_rng(seed), replace(STYLES["heap"], objects=(objects, objects)))
        shown = [n for n, instance in enumerate(truth) if not instance.ignore]
        found = {(shown[upper], shown[lower]) for upper, lower in order(pixels, [truth[n].shape for n in shown])}
        claims += [upper > lower for upper, lower in found]
        wanted += [(upper, lower) in found for lower in shown for upper in truth[lower].occluded_by if upper in shown]
    assert len(wanted) >= 10
    assert np.mean(claims) >= 0.9
    assert np.mean(wanted) >= 0.9


@pytest.mark.parametrize(
    "placed",
    [
        [],
        [box(5, 5, 6, 6)],
        [box(-900, -900, -800, -800)],
        [box(-1e6, -1e6, 1e6, 1e6)],
        [box(0, 9, 300, 9.01)],
        [COIN] * 2,
    ],
    ids=["none", "speck", "outside", "huge", "hair", "twice"],
)
@pytest.mark.parametrize("size", [1, 320])
def test_odd_shapes_and_frames_give_no_order(placed, size):
    assert order(paint((COIN, GREEN))[:size, :size], placed) == set()
