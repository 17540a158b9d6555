"""What the colours on either side of an outline say about it, above all where it has no edge."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import bare_kernel, inline_kernel, kernel
from distrec.matching.contour.support import Support
from distrec.recognition.ownership import MISSING, OWNED

SHADING = {  # as in `evidence.MEASURES`
    "even_inside": 1,  # how much of the contrast along the owned outline is left by the changes of colour inside it
    "even_outside": 0,
    "bare": -1,  # share with no edge that runs over what looks like the ground
    "merged": 0,  # share with no edge that runs through the object's own colour
    "faint": 1,  # share with no traced edge but a faint step in just that place
    "filled": 1,  # share of the area that has the object's own colour
    "hollow": -1,  # share of the area that looks like the ground
    "unbroken": -1,  # share with no edge that is reached from an owned stretch without passing onto anything else
    "open": -1,  # share with no edge that has just the colour of a plain ground on both sides
}
EVEN_INSIDE, EVEN_OUTSIDE, BARE, MERGED, FAINT, FILLED, HOLLOW, UNBROKEN, OPEN, COLUMNS = range(len(SHADING) + 1)

SIDE_PX = 2.5  # from the outline to where a side's colour is read, in the level's pixels
GROUND_SIDES = 1.8  # of that, to where the ground is read: clear of the edge's blur
PROFILE_STEP = 1.2  # of that, between the four colours read across a gap
GROUND_SAMPLES = 16
ALIKE, SAME = 0.2, 0.08  # of the contrast: colours this near may be, and are, the same surface
BREAK = 0.3  # of the contrast: a step this large along the inside of the outline may be an occluder's edge
FAINT_POINTS = 4  # averaged along the outline, to lift a step out of the noise
FAINT_STEP = 2.5  # grey levels, beyond twice the change beside the outline


class Look(NamedTuple):
    """The colours along one instance's owned outline."""

    own: Floats  # (3,) mean inside
    ground: Floats  # (n, 3) outside
    mean_ground: Floats  # (3,)
    contrast: float  # mean distance between the two sides


@kernel
def measure_shading(
    pixels: Pixels, levels: Ints, support: Support, fate: Array, hidden: Floats, chosen: Ints, cores: Array
) -> tuple[Floats, Floats]:
    """Return the (N, len(SHADING)) measures and (N, 3) own colours of N chosen instances, given points inside each."""
    rows, colours, profile = np.zeros((len(chosen), COLUMNS)), np.zeros((len(chosen), 3)), np.zeros((4, 3))
    for rank in range(len(chosen)):
        start, end = support.offsets[chosen[rank]], support.offsets[chosen[rank] + 1]
        side, row = SIDE_PX * (1 << levels[chosen[rank]]), rows[rank]
        sides, count, contrast = np.zeros((2, end - start, 3)), 0, 0.0  # at every second owned point
        for k in range(start, end, 2):
            if fate[k] == OWNED:
                _add_colour(pixels, _beside(support, k, -side), 1.0, sides[0, count])
                _add_colour(pixels, _beside(support, k, GROUND_SIDES * side), 1.0, sides[1, count])
                contrast += _distance(sides[0, count], sides[1, count])
                count += 1
        look = Look(colours[rank], sides[1, :count], np.zeros(3), 1 + contrast / max(count, 1))
        row[EVEN_INSIDE] = look.contrast / (look.contrast + 2 * _scatter(sides[0, :count], look.own))
        row[EVEN_OUTSIDE] = look.contrast / (look.contrast + 2 * _scatter(look.ground, look.mean_ground))
        _read_gaps(pixels, support, fate, hidden, start, end, side, look, profile, row)
        row[UNBROKEN] = _unbroken(pixels, support, fate, hidden, start, end, side, look, profile)
        for spot in cores[rank]:
            if 0 <= spot.real < pixels.shape[1] and 0 <= spot.imag < pixels.shape[0]:
                profile[0, 0] = profile[0, 1] = profile[0, 2] = 0
                _add_colour(pixels, spot, 1.0, profile[0])
                is_own = _distance(profile[0], look.own) < 2 * ALIKE * look.contrast
                row[FILLED] += is_own / cores.shape[1]
                row[HOLLOW] += (not is_own and _is_ground(profile[0], look)) / cores.shape[1]
    return rows, colours


@bare_kernel
def _scatter(colours: Floats, mean: Floats) -> float:
    """Write the mean of (n, 3) colours to `mean`, and return their mean distance from it."""
    total = mean[0] = mean[1] = mean[2] = 0.0
    for sample in range(len(colours)):
        for channel in range(3):
            mean[channel] += colours[sample, channel] / len(colours)
    for sample in range(len(colours)):
        total += _distance(colours[sample], mean) / len(colours)
    return total


@bare_kernel
def _read_gaps(
    pixels: Pixels,
    support: Support,
    fate: Array,
    hidden: Floats,
    start: int,
    end: int,
    side: float,
    look: Look,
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
                spot = _beside(support, point, (place - 1.5) * side * PROFILE_STEP)
                _add_colour(pixels, spot, 1 / FAINT_POINTS, profile[place])
        beside = min(_distance(profile[0], profile[1]), _distance(profile[2], profile[3]))
        from_own = _distance(profile[0], look.own) / look.contrast
        if _distance(profile[1], profile[2]) > 2 * beside + FAINT_STEP and from_own < 2 * ALIKE:
            row[FAINT] += share
        elif from_own < ALIKE:
            row[MERGED] += share * (1 - hidden[k])
        elif _is_ground(profile[0], look):
            row[BARE] += share * (1 - hidden[k])
            off_ground = max(_distance(profile[0], look.mean_ground), _distance(profile[3], look.mean_ground))
            row[OPEN] += share * (off_ground < SAME * look.contrast)


@bare_kernel
def _unbroken(
    pixels: Pixels,
    support: Support,
    fate: Array,
    hidden: Floats,
    start: int,
    end: int,
    side: float,
    look: Look,
    recent: Floats,
) -> float:
    """Walk the inside of the outline in both directions, and on through each gap until the colour jumps."""
    total = 0.0
    for direction in range(-1, 2, 2):
        walked = 0
        for step in range(2 * (end - start)):  # twice round, for a gap that spans the outline's start
            k = start + (direction * step) % (end - start)
            if fate[k] == OWNED:
                walked = 1
            elif walked:
                here = recent[walked % len(recent)]
                here[0] = here[1] = here[2] = 0
                _add_colour(pixels, _beside(support, k, -side), 1.0, here)
                before = recent[max(walked - 2, 1) % len(recent)]
                walked = walked + 1 if _distance(here, before) < BREAK * look.contrast else 0
                total += (1 - hidden[k]) * (fate[k] == MISSING and step >= end - start)
    return total / (2 * (end - start))


@bare_kernel
def _is_ground(colour: Floats, look: Look) -> bool:
    nearest = np.inf
    for sample in range(0, len(look.ground), len(look.ground) // GROUND_SAMPLES + 1):
        nearest = min(nearest, _distance(colour, look.ground[sample]))
    return nearest < ALIKE * look.contrast


@inline_kernel
def _beside(support: Support, k: int, outwards: float) -> complex:
    return support.spot[k] + complex(support.heading[k].imag * outwards, -support.heading[k].real * outwards)


@inline_kernel
def _add_colour(pixels: Pixels, spot: complex, weight: float, colour: Floats) -> None:
    x, y = min(max(spot.real, 0), pixels.shape[1] - 1), min(max(spot.imag, 0), pixels.shape[0] - 1)
    for channel in range(3):
        colour[channel] += weight * pixels[int(y), int(x), min(channel, pixels.shape[2] - 1)]


@inline_kernel
def _distance(one: Floats, other: Floats) -> float:
    return math.sqrt(((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2) / 3)
