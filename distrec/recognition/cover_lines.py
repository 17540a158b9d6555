"""What an unknown object with straight sides, such as a card, a box or a sheet, hides of a printed instance.

Print is full of edges and colours, so only a long straight edge that crosses the outline at the end of a missing
stretch, and goes on outside, is taken for another object's.
"""

import math

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import bare_kernel, kernel
from distrec.recognition.cover_stretches import SHOWN
from distrec.recognition.depth_outlines import SAMPLE_UNITS, Outlines, contains

LEAST_SAMPLES = 8  # in a stretch; shorter gaps in a printed object's outline are common
END_DOUBT = 7  # steps of half a sample to either side of a stretch's end, over which the crossing is sought
DIRECTIONS = 60
LEAST_ANGLE = math.radians(22)  # from the outline; a flatter edge is more likely the instance's own, misplaced
PROBE_UNITS = 1.5  # from a line to the colours of its two sides; chance is read three times as far out
NOISE_LEVELS = 4.0  # grey levels added to chance
CHANCE_RATIO = 1.3  # a step over chance that speaks neither for nor against an edge
MOST_AGAINST = 0.7
GIVE_UP = 2.5  # a line is followed until its evidence has fallen this far below its best
OUTSIDE_STEPS = 8
RIM_UNITS = 2.0
LEAST_OUTSIDE, LEAST_INSIDE = 3.0, 7.0  # evidence, of at most 1 a step


def straight_covers(pixels: Pixels, outlines: Outlines, states: Ints, stretches: Ints) -> list[Floats]:
    """Return a ring for each of these missing stretches that straight edges end, wherever its ends are in sight."""
    rings = []
    for shape, ring, start, length in stretches[stretches[:, 3] >= LEAST_SAMPLES].tolist():
        span = slice(*outlines.first_sample[ring : ring + 2])
        samples, corners = outlines.samples[span], []
        missing = np.arange(start, start + length) % len(samples)
        for end, onward in ((start + length, 1), (start - 1, -1)):
            if states[span][end % len(samples)] != SHOWN:
                continue
            strength, *line = _crossing_edge(pixels, outlines, shape, samples, end)
            if strength < LEAST_INSIDE:
                break
            corners += [line[:2], line[2:]][::onward]
        else:
            if corners:
                rim = samples[missing, :2] + RIM_UNITS * outlines.unit[shape] * samples[missing, 2:]
                rings.append(np.concatenate([rim, corners]))
    return rings


@kernel
def _crossing_edge(
    pixels: Pixels, outlines: Outlines, shape: int, samples: Floats, end: int
) -> tuple[float, float, float, float, float]:
    """Return the best straight edge across a ring near a sample: its evidence inside, and x, y of its two ends there."""
    unit = outlines.unit[shape]
    best, best_total = (0.0, 0.0, 0.0, 0.0, 0.0), 0.0
    for shift in range(-END_DOUBT, END_DOUBT + 1):
        a, b = (end + shift // 2) % len(samples), (end + (shift + 1) // 2) % len(samples)
        x, y = (samples[a, 0] + samples[b, 0]) / 2, (samples[a, 1] + samples[b, 1]) / 2
        for direction in range(DIRECTIONS):
            angle = LEAST_ANGLE + (math.pi - 2 * LEAST_ANGLE) * direction / (DIRECTIONS - 1)
            cos, sin = unit * math.cos(angle), unit * math.sin(angle)
            dx, dy = -cos * samples[a, 3] - sin * samples[a, 2], cos * samples[a, 2] - sin * samples[a, 3]
            outside, _ = _follow(pixels, x, y, -dx, -dy, np.int64(OUTSIDE_STEPS))
            if outside >= LEAST_OUTSIDE:
                steps = np.int64(2)
                while contains(outlines, shape, x + SAMPLE_UNITS * steps * dx, y + SAMPLE_UNITS * steps * dy):
                    steps += 1
                inside, reach = _follow(pixels, x, y, dx, dy, steps)
                if inside + outside > best_total:
                    best, best_total = (inside, x, y, x + reach * dx, y + reach * dy), inside + outside
    return best


@bare_kernel
def _follow(pixels: Pixels, x: float, y: float, dx: float, dy: float, steps: int) -> tuple[float, float]:
    """Sum the evidence for an edge along a ray (dx, dy is one unit); return its peak, and the units travelled to it."""
    height, width, channels = pixels.shape
    total = best = reach = 0.0
    across_x, across_y, margin = PROBE_UNITS * dy, -PROBE_UNITS * dx, 3 * PROBE_UNITS * (abs(dx) + abs(dy))
    for step in range(1, steps + 1):
        u, v = x + SAMPLE_UNITS * step * dx, y + SAMPLE_UNITS * step * dy
        if total < best - GIVE_UP or not (margin < u < width - margin and margin < v < height - margin):
            break
        middle = sides = 0
        for c in range(channels):
            left = np.int64(pixels[np.uint32(v - across_y), np.uint32(u - across_x), c])
            right = np.int64(pixels[np.uint32(v + across_y), np.uint32(u + across_x), c])
            middle += abs(left - right)
            sides += abs(left - pixels[np.uint32(v - 3 * across_y), np.uint32(u - 3 * across_x), c])
            sides += abs(right - pixels[np.uint32(v + 3 * across_y), np.uint32(u + 3 * across_x), c])
        total += min(max(middle / (sides / 2 + channels * NOISE_LEVELS) - CHANCE_RATIO, -MOST_AGAINST), 1.0)
        if total > best:
            best, reach = total, SAMPLE_UNITS * step
    return best, reach
