"""Accuracy on generated scenes with seeds and models that the score was not trained on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from distrec.recognition.matcher import Matcher
from distrec.synth import shapes
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from tests.drawing import find, matcher_of

SEED = 1234


@cache
def pieces():
    return shapes.models("jigsaw", 8, SEED)


def scenes(style, count):
    return [render(pieces(), np.random.default_rng([SEED, number]), style) for number in range(count)]


def is_same(found, true):
    return found.model == true.model and np.hypot(*(found.outline - true.shape.rings[0]).T).mean() < 3


@pytest.mark.parametrize("scale", [(0.7, 1.4), None])
@pytest.mark.parametrize(
    ("style", "least_f1"), [("plain", 0.97), ("backlit", 0.95), ("heap", 0.94), ("textured", 0.93)]
)
def test_f1(style, least_f1, scale):
    matcher, right, total = matcher_of(pieces(), scale), 0, 0
    for pixels, truth in scenes(style, 6):
        found = [one for one in find(matcher, pixels) if not any(t.ignore and is_same(one, t) for t in truth)]
        wanted = [true for true in truth if not true.ignore]
        right += sum(any(is_same(one, true) for one in found) for true in wanted)
        total += len(found) + len(wanted)
    assert 2 * right / total >= least_f1


def test_most_pieces_that_are_more_than_half_hidden_are_found_and_stage_2_is_proven_optimal():
    matcher, hidden = matcher_of(pieces(), (0.7, 1.4)), []
    for pixels, truth in scenes("heap", 12):
        found = find(matcher, pixels)
        hidden += [any(is_same(one, true) for one in found) for true in truth if not true.ignore and true.visible < 0.5]
        assert matcher.find(pixels).stage2[2] == 1
    assert len(hidden) >= 10
    assert np.mean(hidden) >= 0.7


def test_at_most_one_false_alarm_in_fifty_scenes_of_unknown_things():
    matcher = matcher_of(pieces(), (0.7, 1.4))
    style = replace(STYLES["negative"], size=(480, 360))
    assert sum(len(find(matcher, pixels)) for pixels, _ in scenes(style, 50)) <= 1


def test_a_stored_matcher_finds_the_same():
    matcher, ((pixels, _),) = matcher_of(pieces()), scenes("heap", 1)
    for one, other in zip(matcher.find(pixels), Matcher.from_arrays(matcher.to_arrays()).find(pixels), strict=True):
        np.testing.assert_array_equal(one, other)
