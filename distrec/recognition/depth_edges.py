"""Where each outline shows in the image: the edge consistency of Chen et al., sample by sample."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.recognition.depth_outlines import Outlines

REACH = 8  # units to either side of the outline over which colours are read
SLACK = 1  # units by which an edge may miss the outline
ASIDE = 6  # units from the outline at which a step shows what chance gives there
FLANK = 3  # units from the outline at which the colours of its two sides are taken
LEVEL_RISE = 1.5  # grey levels per unit; the inner colour is taken further in while a blurred edge rises faster
STEEPER = 1.5  # a rise this many times that before it belongs to another edge
OUTER_WEIGHT = 0.25  # of the step outside, in chance; small, as shadows and side walls lie there
MAX_INSIDE = 3.0  # times the step outside; more is the far edge of a thin part
NOISE_LEVELS = 1.0  # grey levels added to chance, for flat pictures
CHANCE_SALIENCE = 0.35  # log of a step over chance at which it speaks neither for nor against an edge
MAX_FOR, MAX_AGAINST = 1.0, 0.7  # one sample's say, so that a stretch counts by its length and not its contrast


class Edges(NamedTuple):
    """What the image shows at the K samples. All float32; colours have three channels."""

    evidence: Floats  # (K,) for an edge on the outline if positive, against one if negative
    inner: Floats  # (K, 3) colour just inside
    outer: Floats  # (K, 3) colour just outside


def read_edges(pixels: Pixels, outlines: Outlines) -> Edges:
    """Read the colours across every outline."""
    count = len(outlines.samples)
    edges = Edges(np.zeros(count, np.float32), np.empty((count, 3), np.float32), np.empty((count, 3), np.float32))
    profiles = np.empty((int(np.diff(outlines.first_sample).max()) + 1, 3 * (2 * REACH + 1)), np.float32)
    _weigh_steps(pixels, outlines.unit, outlines.first_ring, outlines.first_sample, outlines.samples, profiles, *edges)
    return edges


@inline_kernel
def colour_distance(first: Floats, i: int, second: Floats, j: int) -> float:
    """Root mean square difference, in grey levels, between a row of one (K, 3) array and a row of another."""
    red, green, blue = first[i, 0] - second[j, 0], first[i, 1] - second[j, 1], first[i, 2] - second[j, 2]
    return math.sqrt((red * red + green * green + blue * blue) / 3)


@kernel
def _weigh_steps(
    pixels: Pixels,
    unit: Floats,
    first_ring: Ints,
    first_sample: Ints,
    samples: Floats,
    profiles: Floats,
    evidence: Floats,
    inner: Floats,
    outer: Floats,
) -> None:
    height, width, channels = pixels.shape
    green, blue, mean = channels // 2, channels - 1, len(profiles) - 1
    for shape in range(len(unit)):
        for ring in range(first_ring[shape], first_ring[shape + 1]):
            first, count = first_sample[ring], first_sample[ring + 1] - first_sample[ring]
            for k in range(count):
                x, y = samples[first + k, 0], samples[first + k, 1]
                dx, dy = unit[shape] * samples[first + k, 2], unit[shape] * samples[first + k, 3]
                for i in range(2 * REACH + 1):
                    column = np.uint32(min(max(x + (i - REACH) * dx, 0.0), width - 1.0))
                    row = np.uint32(min(max(y + (i - REACH) * dy, 0.0), height - 1.0))
                    profiles[k, 3 * i] = pixels[row, column, 0]
                    profiles[k, 3 * i + 1] = pixels[row, column, green]
                    profiles[k, 3 * i + 2] = pixels[row, column, blue]
            for k in range(count):
                # Averaging along the outline keeps an edge that follows it, and weakens noise and crossing edges.
                before, after = k - 1 if k else count - 1, k + 1 if k + 1 < count else 0
                for i in range(profiles.shape[1]):
                    profiles[mean, i] = (profiles[before, i] + profiles[k, i] + profiles[after, i]) / np.float32(3)
                step = 0.0
                for offset in range(REACH - SLACK, REACH + SLACK + 1):
                    step = max(step, _step(profiles, mean, offset))
                outside = _step(profiles, mean, int64(REACH + ASIDE))
                inside = min(_step(profiles, mean, int64(REACH - ASIDE)), MAX_INSIDE * (outside + NOISE_LEVELS))
                salience = math.log(step / (inside + OUTER_WEIGHT * (outside - inside) + NOISE_LEVELS))
                if 0 <= samples[first + k, 0] < width and 0 <= samples[first + k, 1] < height:
                    evidence[first + k] = min(max(salience - CHANCE_SALIENCE, -MAX_AGAINST), MAX_FOR)
                level = _end_of_edge(profiles, mean)
                for channel in range(3):
                    inner[first + k, channel] = profiles[mean, 3 * level + channel]
                    outer[first + k, channel] = profiles[mean, 3 * (REACH + FLANK) + channel]


@inline_kernel
def _step(profiles: Floats, row: int, at: int) -> float:
    """Grey levels between the two colours before a place in a profile and the two after it."""
    squares = 0.0
    for i in range(3 * at, 3 * at + 3):
        change = profiles[row, i + 3] + profiles[row, i + 6] - profiles[row, i - 3] - profiles[row, i - 6]
        squares += change * change
    return math.sqrt(squares / 12)


@inline_kernel
def _end_of_edge(profiles: Floats, row: int) -> int:
    """The place in a profile, `FLANK` or more units inside, where the colour stops moving away from the outer one."""
    end, before, most_rise = REACH - FLANK, 0.0, math.inf
    for place in range(REACH - FLANK + 1, -1, -1):
        squares = 0.0
        for channel in range(3):
            change = profiles[row, 3 * place + channel] - profiles[row, 3 * (REACH + FLANK) + channel]
            squares += change * change
        distance = math.sqrt(squares / 3)
        if place < REACH - FLANK and not LEVEL_RISE < distance - before < most_rise:
            break
        end, before, most_rise = place, distance, STEEPER * (distance - before)
    return end
