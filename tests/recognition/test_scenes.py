"""Accuracy on generated scenes with seeds and models that the score was not trained on."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections
from distrec.synth import shapes
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES
from tests.drawing import matcher_of

SEED = 1234
SCALE = (0.7, 1.4)


@cache
def pieces():
    return shapes.models("jigsaw", 8, SEED)


@cache
def pieces_matcher(scale):
    return matcher_of(pieces(), scale)


@cache
def scene(style, number):
    return render(pieces(), np.random.default_rng([SEED, number]), style)


@cache
def searched(style, number, scale):
    """A scene's findings, its detections and its truth."""
    matcher, (pixels, truth) = pieces_matcher(scale), scene(style, number)
    findings = matcher.find(pixels)
    return findings, Detections(findings, matcher.catalogue), truth


def is_same(found, true):
    return found.model == true.model and np.hypot(*(found.outline - true.shape.rings[0]).T).mean() < 3


@pytest.mark.parametrize("scale", [SCALE, None])
@pytest.mark.parametrize(
    ("style", "least_f1"), [("plain", 0.97), ("backlit", 0.95), ("heap", 0.94), ("textured", 0.93)]
)
def test_f1(style, least_f1, scale):
    right = total = 0
    for number in range(6):
        _, detections, truth = searched(style, number, scale)
        found = [one for one in detections if not any(t.ignore and is_same(one, t) for t in truth)]
        wanted = [true for true in truth if not true.ignore]
        right += sum(any(is_same(one, true) for one in found) for true in wanted)
        total += len(found) + len(wanted)
    assert 2 * right / total >= least_f1


def test_most_pieces_that_are_more_than_half_hidden_are_found_and_stage_2_is_proven_optimal():
    hidden = []
    for number in range(12):
        findings, found, truth = searched("heap", number, SCALE)
        hidden += [any(is_same(one, true) for one in found) for true in truth if not true.ignore and true.visible < 0.5]
        assert findings.stage2[2] == 1
    assert len(hidden) >= 10
    assert np.mean(hidden) >= 0.7


def test_at_most_one_false_alarm_in_fifty_scenes_of_unknown_things():
    style = replace(STYLES["negative"], size=(480, 360))
    assert sum(len(searched(style, number, SCALE)[1]) for number in range(50)) <= 1


def test_a_stored_matcher_finds_the_same():
    stored = Matcher.from_arrays(pieces_matcher(SCALE).to_arrays())
    np.testing.assert_equal(tuple(stored.find(scene("heap", 0)[0])), tuple(searched("heap", 0, SCALE)[0]))
