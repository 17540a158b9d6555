"""A scene on which the search does better than giving each edge to the best match."""

import numpy as np

from distrec.recognition import ownership
from distrec.recognition.branch_and_bound import Solution
from distrec.synth.sketch import box, cut_out, polar
from tests.outline.drawing import draw, find, matcher_of, models_of, names, placed


def greedy(conflicts, instances):
    """The instance with the best match takes all the edges that it claims, then the next best, and so on."""
    sums = np.zeros((instances, 3))
    np.add.at(sums, conflicts.instance, conflicts.terms)
    worth = sums[:, 0] + sums[:, 1] * sums[:, 2]
    claimants = np.split(conflicts.instance, conflicts.offsets[1:-1])
    return Solution(np.array([some[worth[some].argmax()] for some in claimants] + [-1])[conflicts.group], 0, False)


def test_two_parts_are_not_taken_for_the_larger_one_that_they_nearly_make(monkeypatch):
    def head(side):
        return [polar(32, 42 * side), box(-8, -55, 8, 0) + np.array([42 * side, 0])]

    whole, half = models_of(
        whole=cut_out([*head(-1), *head(1), box(-42, -12, 42, 12)]),
        half=cut_out(head(0)),
    )
    pixels = draw(placed(half, 158, 150), placed(half, 242, 150), colours=(40,))
    matcher = matcher_of([whole, half])
    assert names(find(matcher, pixels)) == ["half", "half"]
    monkeypatch.setattr(ownership, "search", greedy)
    assert "half" not in names(find(matcher, pixels))
