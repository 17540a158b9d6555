"""What the colours on either side of an outline say about it, above all where it has no edge."""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import bare_kernel, inline_kernel, kernel
from distrec.outline.support import Support
from distrec.recognition.ownership import MISSING, OWNED

SHADING = {  # as in `evidence.MEASURES`
    "even_inside": 1,  # how much of the contrast along the owned outline is left by the changes of colour inside it
    "even_outside": 0,
    "bare": -1,  # share with no edge that runs over what looks like the ground
    "merged": 0,  # share with no edge that runs through the object's own colour
    "faint": 1,  # share with no traced edge but a faint step in just that place
}

SIDE_PX = 2.5  # from the outline to where a side's colour is read, in the level's pixels
GROUND_SAMPLES = 16
ALIKE = 0.2  # of the contrast: colours this near are the same surface
FAINT_POINTS = 4  # averaged along the outline, to lift a step out of the noise
FAINT_STEP = 2.5  # grey levels, beyond twice the change beside the outline


@kernel
def measure_shading(
    pixels: Pixels, levels: Ints, support: Support, fate: Array, hidden: Floats, chosen: Ints
) -> tuple[Floats, Floats]:
    """Return the (len(chosen), len(SHADING)) measures, and the (len(chosen), 3) colours inside the outlines."""
    rows, colours = np.zeros((len(chosen), 5)), np.zeros((len(chosen), 3))
    for rank in range(len(chosen)):
        instance, row = chosen[rank], rows[rank]
        start, end = support.offsets[instance], support.offsets[instance + 1]
        side = SIDE_PX * (1 << levels[instance])
        sides, count = np.zeros((end - start, 2, 3)), 0  # inside and outside, at every second owned point
        for k in range(start, end, 2):
            if fate[k] == OWNED:
                _add_colour(pixels, support, k, -side, sides[count, 0])
                _add_colour(pixels, support, k, side, sides[count, 1])
                count += 1
        means, contrast = np.zeros((2, 3)), 1.0
        for sample in range(count):
            contrast += _distance(sides[sample, 0], sides[sample, 1]) / count
            for k in range(6):
                means[k // 3, k % 3] += sides[sample, k // 3, k % 3] / count
        for channel in range(3):
            colours[rank, channel] = means[0, channel]
        for which in range(2):
            change = 0.0
            for sample in range(count):
                change += _distance(sides[sample, which], means[which]) / count
            row[which] = contrast / (contrast + 2 * change)
        _read_gaps(
            pixels, support, fate, hidden, start, end, side, sides[:count], means[0], contrast, np.zeros((4, 3)), row
        )
    return rows, colours


@bare_kernel
def _read_gaps(
    pixels: Pixels,
    support: Support,
    fate: Array,
    hidden: Floats,
    start: int,
    end: int,
    side: float,
    sides: Floats,
    own: Floats,
    contrast: float,
    profile: Floats,
    row: Floats,
) -> None:
    """Sort the stretches without an edge into faint, merged and bare, by the mean colours across them."""
    run, share = 0, FAINT_POINTS / (end - start)
    for k in range(start, end):
        run = run + 1 if fate[k] == MISSING else 0
        if run < FAINT_POINTS:
            continue
        run = 0
        for place in range(4):  # from well inside to well outside
            profile[place, 0] = profile[place, 1] = profile[place, 2] = 0
            for point in range(k + 1 - FAINT_POINTS, k + 1):
                _add_colour(pixels, support, point, (place - 1.5) * side * 1.2, profile[place])
            for channel in range(3):
                profile[place, channel] /= FAINT_POINTS
        beside = min(_distance(profile[0], profile[1]), _distance(profile[2], profile[3]))
        from_own, from_ground = _distance(profile[0], own), np.inf
        for sample in range(0, len(sides), len(sides) // GROUND_SAMPLES + 1):
            from_ground = min(from_ground, _distance(profile[0], sides[sample, 1]))
        if _distance(profile[1], profile[2]) > 2 * beside + FAINT_STEP and from_own < 2 * ALIKE * contrast:
            row[4] += share
        elif from_own < ALIKE * contrast:
            row[3] += share * (1 - hidden[k])
        elif from_ground < ALIKE * contrast:
            row[2] += share * (1 - hidden[k])


@inline_kernel
def _add_colour(pixels: Pixels, support: Support, k: int, outwards: float, colour: Floats) -> None:
    x = min(max(support.spot[k].real + support.heading[k].imag * outwards, 0), pixels.shape[1] - 1)
    y = min(max(support.spot[k].imag - support.heading[k].real * outwards, 0), pixels.shape[0] - 1)
    for channel in range(3):
        colour[channel] += pixels[int(y), int(x), min(channel, pixels.shape[2] - 1)]


@inline_kernel
def _distance(one: Floats, other: Floats) -> float:
    return math.sqrt(((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2) / 3)
