"""Each object's own colour, as read just inside the stretches of its outline that show."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.kernels import kernel
from distrec.recognition.depth_edges import Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines

PLAIN_LEVELS, PLAIN_SHARE = 5.0, 0.12  # a plain object's colour varies by at most these grey levels plus this share
PLAIN_MAJORITY = 0.7  # of the outline that shows must have that colour
SPREADS, MIN_TOLERANCE = 2.0, 2.0  # own colours lie within so many mean deviations, plus these grey levels
STEADY_REACH = 2  # samples to either side that must show an edge too; chance edges are short
ROUNDS = 4  # of reweighting


class Colours(NamedTuple):
    """The colours of N objects. All float32, in grey levels."""

    usual: Floats  # (N, 3)
    tolerance: Floats  # (N,) a plain object's own colours lie this near; 0 for a textured or shiny one
    limit: Floats  # (N,) colours further off are another object's; infinite for a textured or shiny one
    contrast: Floats  # (N,) mean difference between the two sides of the outline


def find_colours(outlines: Outlines, edges: Edges, is_textured: Bools) -> Colours:
    """Find each object's usual colour by reweighted means, and whether it is plain; a textured one never is."""
    count = len(outlines.unit)
    colours = Colours(np.zeros((count, 3), np.float32), *np.zeros((3, count), np.float32))
    _find_colours(outlines.first_sample[outlines.first_ring], *edges, np.empty_like(edges.evidence), *colours)
    colours.tolerance[is_textured], colours.limit[is_textured] = 0, np.inf
    return colours


@kernel
def _find_colours(
    first_sample: Ints,
    evidence: Floats,
    inner: Floats,
    outer: Floats,
    weights: Floats,
    usual: Floats,
    tolerance: Floats,
    limit: Floats,
    contrast: Floats,
) -> None:
    for shape in range(len(usual)):
        first, end = first_sample[shape], first_sample[shape + 1]
        for k in range(first, end):
            weights[k] = max(evidence[k], 0)
            for j in range(max(k - STEADY_REACH, first), min(k + STEADY_REACH + 1, end)):
                weights[k] = weights[k] if evidence[j] > 0 else 0
        reach = math.inf
        for _ in range(ROUNDS):
            red = green = blue = 0.0
            total = 1e-9
            for k in range(first, end):
                weight = weights[k] / (1 + (2 * colour_distance(inner, k, usual, shape) / reach) ** 2)
                red, green, blue = red + weight * inner[k, 0], green + weight * inner[k, 1], blue + weight * inner[k, 2]
                total += weight
            usual[shape, 0], usual[shape, 1], usual[shape, 2] = red / total, green / total, blue / total
            reach = PLAIN_LEVELS + PLAIN_SHARE * (red + green + blue) / (3 * total)
        shown, alike, deviation, steps = 1e-9, 0.0, 0.0, 0.0
        for k in range(first, end):
            distance = colour_distance(inner, k, usual, shape)
            shown, steps = shown + weights[k], steps + weights[k] * colour_distance(inner, k, outer, k)
            if distance < reach:
                alike, deviation = alike + weights[k], deviation + weights[k] * distance
        plain = alike > PLAIN_MAJORITY * shown
        tolerance[shape] = min(SPREADS * deviation / alike + MIN_TOLERANCE, reach) if plain else 0
        limit[shape], contrast[shape] = reach if plain else math.inf, steps / shown
