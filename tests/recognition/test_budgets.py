"""A scene's work is bounded, but never at the price of instances that are really there."""

import numpy as np

from distrec.recognition import stage1
from distrec.recognition.energy import Energy
from distrec.recognition.solver import solve
from distrec.results import table
from tests.drawing import draw, find, matcher_of, parts, parts_matcher, placed


def checkerboard(width, height, side=40):
    rows, columns = np.mgrid[:height, :width] // side
    return np.dstack([(25 + 200 * ((rows + columns) % 2)).astype(np.uint8)] * 3)


def test_a_checkerboard_is_cut_short_and_marked(monkeypatch):
    monkeypatch.setattr(stage1, "FIRST_BUDGET", 8)
    monkeypatch.setattr(stage1, "BUDGET_PER_PIXEL", 0)
    matcher, pixels = parts_matcher(), checkerboard(800, 600)
    assert max(len(found.reference) for found in matcher.propose(pixels)[1]) <= 16
    detections = find(matcher, pixels)
    assert detections.cut_short
    assert table.scene_row("a.png", "done", len(detections), cut_short=detections.cut_short)[-1] == "true"


def test_the_budget_grows_while_instances_are_found(monkeypatch):
    monkeypatch.setattr(stage1, "FIRST_BUDGET", 4)
    monkeypatch.setattr(stage1, "BUDGET_PER_PIXEL", 0)
    gear = next(model for name, model in parts().items() if "gear" in name)
    step = 1.1 * gear.views[0].shape.diameter
    gears = [placed(gear, step * (k % 6 + 0.6), step * (k // 6 + 0.6), 17.0 * k) for k in range(24)]
    detections = find(matcher_of([gear]), draw(*gears, size=(int(6.2 * step), int(4.2 * step))))
    assert (len(detections), detections.cut_short) == (24, False)


def test_a_component_past_the_budget_costs_one_descent():
    count = 5000
    chain = np.column_stack([np.arange(count - 1), np.arange(1, count)])
    gains = np.random.default_rng(0).uniform(1, 1.2, count)
    solution = solve(Energy.of(gains, chain, np.full(count - 1, -2.0)))
    assert not solution.optimal
    assert 0.9 * count < solution.searched <= count
    assert not solution.exists[chain].all(axis=1).any()
    assert solution.exists.sum() > 0.4 * count
