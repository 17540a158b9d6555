"""The sweep: lay a reference's coarse edges on the gradient field at every place, angle and size (after Steger).

No edge of the scene is thresholded or linked, so it finds what is faint, small, shiny or broken. As in LINE-2D, the
field is first turned into one plane of small whole numbers for each orientation; a template's score along a row is then
a sum of bytes, 64 places at a time.
"""

import math
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np
from numpy import uint8

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.core.simd import BYTE_LANES, add, average, greater_bits, load, splat, store, trailing_zeros, where_greater
from distrec.features.gradient import FIELD_STEPS
from distrec.features.levels import HEIGHT, START, WIDTH, Levels, level_showing, zoom_of
from distrec.library.edge_templates import NORMAL_X, NORMAL_Y, SIZES_PX, EdgeTemplates, X, Y

SWEPT_SIZE_PX = 15.0  # per unit
SIZE_STEP = 0.16  # between the logarithms of the sizes that are swept
ANGLE_STEP_PX = 1.8  # by which the farthest point moves from one angle to the next
ORIENTATIONS = 8
GROUP = 16  # points whose responses fit in one byte together
POINTS = 4 * GROUP
NEUTRAL = 6  # the response where there is no edge; responses run from 0 to 15
RESPONSE_STEPS = 14.0  # per unit of the field
STRIP_ROWS = 96  # swept at a time, so that the planes stay in the cache
MIN_SCORE = 0.1
PEAKS_PER_AREA = 2.0  # kept for each area of the object's size
MIN_PEAKS = 12  # of a strip
SMALL_PENALTY, SMALL_PX = 0.07, 32.0  # of merit for each halving of the size below this; chance agrees more there

# A stage of the cascade keeps so many at least, and all that reach RIVALRY of the merit at RIVAL_RANK.
KEPT_PEAKS = 160
RIVALRY, RIVAL_RANK = 0.72, 8
# So the peaks found so far set a floor. An angle is given up where its first 16, or 32, points miss that by this much
# at all 64 places of a vector.
FIRST_SLACK, HALF_SLACK = 0.04, 0.03

_BYTE_STEPS = GROUP * RESPONSE_STEPS  # per unit of score

_DOUBLED = np.exp(2j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS) * 1024 * RESPONSE_STEPS / FIELD_STEPS
_COSINES, _SINES = np.rint(_DOUBLED.real).astype(np.int16), np.rint(_DOUBLED.imag).astype(np.int16)


class Peaks(NamedTuple):
    """N local maxima of the score. Each is a similarity from the reference's frame to the scene."""

    score: Floats  # (N,) float64 mean response of the template's points
    centre: Array  # (N,) complex128
    similarity: Array  # (N,) complex128 scene pixels per unit, and the angle


def swept_sizes(smallest: float, largest: float) -> Floats:
    """The sizes, in scene pixels per unit, that stand for a range."""
    count = max(math.ceil(math.log(largest / smallest) / SIZE_STEP), 1) if largest >= smallest else 0
    return smallest * (largest / smallest) ** ((np.arange(count) + 0.5) / max(count, 1))


def sweep(
    levels: Levels, templates: EdgeTemplates, sizes: Floats, middle: float, reach: float, generosity: int = 1
) -> Peaks:
    """The promising peaks, best first, over the angles within `reach` radians of `middle`.

    The `sizes` ascend from at least 1, so that their penalties fit in a byte. `generosity` multiplies their number.
    """
    penalties, last = size_penalty(sizes) / 2, len(levels.layout) - 1
    on_level = [min(max(level_showing(size, SWEPT_SIZE_PX), levels.first), last) for size in sizes.tolist()]
    found, tally = [np.zeros((0, _COLUMNS))], np.zeros(256, np.int64)
    for level in sorted(set(on_level), reverse=True):  # the small levels raise the floor for the large ones
        own = slice(bisect_left(on_level, level), bisect_right(on_level, level))
        size_px = math.fsum(sizes[own].tolist()) / (own.stop - own.start) * zoom_of(level)
        template = min(max(round(2 * math.log2(size_px / SIZES_PX[0])), 0), len(templates.counts) - 1)
        if count := templates.counts[template]:
            angles = min(math.ceil(2 * reach * templates.radius * size_px / ANGLE_STEP_PX), 255) or 1
            _, width, height = levels.layout[level].tolist()
            per_strip = generosity * max(int(PEAKS_PER_AREA * width * min(height, STRIP_ROWS) / size_px**2), MIN_PEAKS)
            plan = _Plan(level, zoom_of(level), angles, middle, reach, per_strip, generosity * KEPT_PEAKS)
            points = templates.points[template, :, : min(count, POINTS)].copy()
            found.append(_sweep_level(levels, plan, points, sizes[own], penalties[own], tally))
    table = np.concatenate(found[::-1])
    table = table[promising(table[:, _MERIT], generosity * KEPT_PEAKS)]
    return Peaks(table[:, _SCORE], *table.view(complex)[:, 1:].T)


def size_penalty(sizes: Floats) -> Floats:
    """What is taken off the agreement of an instance of each size."""
    return SMALL_PENALTY * np.log2(np.maximum(SMALL_PX / sizes, 1))


def promising(merits: Floats, at_least: int) -> Ints:
    """Which to keep, best first."""
    order = (-merits).argsort(kind="stable")
    if len(order) <= at_least:
        return order
    return order[: max(at_least, int(np.count_nonzero(merits >= RIVALRY * merits[order[RIVAL_RANK]])))]


class _Plan(NamedTuple):
    """For one level."""

    level: int
    zoom: float
    angles: int
    middle: float
    reach: float
    per_strip: int  # peaks of each size
    at_least: int  # see `promising`


_MERIT, _SCORE, _X, _Y, _COS, _SIN, _COLUMNS = range(7)  # of a peak, in the scene's pixels


@kernel
def _sweep_level(levels: Levels, plan: _Plan, points: Floats, sizes: Floats, penalties: Floats, tally: Ints) -> Floats:
    """Return the peaks of a template on one level. `tally` counts those of all levels by their merit, as a byte."""
    width, height = levels.layout[plan.level, WIDTH], levels.layout[plan.level, HEIGHT]
    field = levels.field[levels.layout[plan.level, START] :][: width * height].view(np.int8).reshape(height, 2 * width)
    radius, normals = 0.0, np.empty(POINTS)
    for k in range(points.shape[1]):
        radius = max(radius, math.hypot(points[X, k], points[Y, k]))
        normals[k] = math.atan2(points[NORMAL_Y, k], points[NORMAL_X, k])
    pad = int(radius * sizes[-1] * plan.zoom) + 2
    rows, columns = min(height, STRIP_ROWS) + 2, -(-width // BYTE_LANES) * BYTE_LANES
    planes = np.empty((rows + 2 * pad, ORIENTATIONS, (columns + 2 * pad) | 8), uint8)
    offsets = np.empty((len(sizes), plan.angles, POINTS), np.uint32)
    for size in range(len(sizes)):
        for angle in range(plan.angles):
            size_px, turn = sizes[size] * plan.zoom, _angle(plan, angle)
            _place_points(points, normals, size_px, turn, pad, planes.shape[2], offsets[size, angle])
    scratch = np.empty((4, 2 * width + 4), np.int16)
    best, best_angle = np.zeros((rows, columns + 2), uint8), np.empty((rows, columns + 2), uint8)
    places, histogram = np.empty(rows * columns // 2, np.int64), np.empty(256, np.int64)
    peaks, count = np.empty((plan.per_strip * len(sizes) * (height // STRIP_ROWS + 1), _COLUMNS)), 0
    for top in range(0, height, STRIP_ROWS):
        used = min(height - top, STRIP_ROWS) + 2  # with a row above and below, for the peaks' neighbours
        for row in range(used + 2 * pad):
            _respond(field, top - 1 - pad + row, pad, scratch, planes[row])
        for size in range(len(sizes)):
            penalty = int(penalties[size] * _BYTE_STEPS + 0.5)
            floor = _floor(tally, plan.at_least) + penalty
            for column in range(0, columns, BYTE_LANES):  # downwards, so that the planes' rows are read again soon
                for row in range(used):
                    start = row * planes[0].size + column
                    _best_angles(planes, start, offsets[size], floor, best[row, column + 1 :], best_angle[row, column:])
            for row in range(used):
                best[row, width + 1] = 0
            for place in places[: _strongest_peaks(best[:used], width, plan.per_strip, histogram, places)]:
                row, column, peak = place // best.shape[1], place % best.shape[1], peaks[count]
                tally[best[row, column + 1] - penalty] += 1
                peak[_SCORE] = (best[row, column + 1] / GROUP - NEUTRAL) / RESPONSE_STEPS
                peak[_MERIT], turn = peak[_SCORE] - penalties[size], _angle(plan, int64(best_angle[row, column]))
                peak[_X], peak[_Y] = (column + 0.5) / plan.zoom, (top + row - 0.5) / plan.zoom
                peak[_COS], peak[_SIN] = sizes[size] * math.cos(turn), sizes[size] * math.sin(turn)
                count += 1
    return peaks[:count]


@inline_kernel
def _angle(plan: _Plan, number: int) -> float:
    return plan.middle + plan.reach * (2 * number + 1 - plan.angles) / plan.angles


@inline_kernel
def _floor(tally: Ints, at_least: int) -> int:
    """A merit, as a byte, that no peak which is `promising` can have or lie under."""
    count, rival = 0, 0
    for merit in range(255, 0, -1):
        count += tally[merit]
        rival = max(rival, merit * (count > RIVAL_RANK))
        if count >= at_least:
            return min(merit, int(GROUP * NEUTRAL + RIVALRY * (rival - GROUP * NEUTRAL))) - 2
    return 0


@inline_kernel
def _place_points(points: Floats, normals: Floats, size: float, turn: float, pad: int, stride: int, out: Ints) -> None:
    """Where each point's response lies in the planes, from the top-left corner of a place's surroundings."""
    cos, sin, count = size * math.cos(turn), size * math.sin(turn), points.shape[1]
    for k in range(count):
        x, y = cos * points[X, k] - sin * points[Y, k], sin * points[X, k] + cos * points[Y, k]
        orientation = math.floor((normals[k] + turn) * (ORIENTATIONS / math.pi) + 0.5) % ORIENTATIONS
        out[k] = (int(y + pad + 0.5) * ORIENTATIONS + orientation) * stride + int(x + pad + 0.5)
    for k in range(count, POINTS):
        out[k] = out[k - count]


@inline_kernel
def _respond(field: Array, y: int, pad: int, scratch: Array, out: Array) -> None:
    """Fill (ORIENTATIONS, columns) responses from one row of the field, blurred so that templates may miss a little."""
    height, width = field.shape[0], field.shape[1] // 2
    inside = 0 <= y < height
    for plane in out:
        for x in range(pad):
            plane[x] = NEUTRAL
        beyond = plane[pad + width * inside :]
        for x in range(len(beyond)):
            beyond[x] = NEUTRAL
    if not inside:
        return
    above, here, below = field[max(y - 1, 0)], field[y], field[min(y + 1, height - 1)]
    sums, inner, real, imaginary = scratch[0], scratch[0, 2:], scratch[1], scratch[2]
    sums[0] = sums[1] = sums[-2] = sums[-1] = 0
    for i in range(2 * width):
        inner[i] = above[i] + 4 * here[i] + below[i]
    for x in range(width):
        real[x] = np.int16((sums[2 * x] + 4 * sums[2 * x + 2] + sums[2 * x + 4]) * 7) >> 8
        imaginary[x] = np.int16((sums[2 * x + 1] + 4 * sums[2 * x + 3] + sums[2 * x + 5]) * 7) >> 8
    for orientation in range(ORIENTATIONS):
        plane, cosine, sine = out[orientation, pad:], _COSINES[orientation], _SINES[orientation]
        for x in range(width):
            response = np.int16(real[x] * cosine + imaginary[x] * sine + 1024 * NEUTRAL + 512) >> 10
            plane[x] = min(max(np.int16(response), np.int16(0)), np.int16(15))


@inline_kernel
def _group_sum(planes: Array, start: int, offsets: Ints, first: int) -> Array:
    total = load(planes, start + offsets[first])
    for k in range(1, GROUP):
        total = add(total, load(planes, start + offsets[first + k]))
    return total


@inline_kernel
def _best_angles(planes: Array, start: int, offsets: Ints, floor: int, best: Array, best_angle: Array) -> None:
    """For 64 places of a row, the best score above `floor`, as a group's mean sum, and the angle that gives it."""
    least = int(GROUP * NEUTRAL + MIN_SCORE * _BYTE_STEPS)
    first_floor = splat(uint8(max(floor - int(FIRST_SLACK * _BYTE_STEPS), least)))
    half_floor = splat(uint8(max(floor - int(HALF_SLACK * _BYTE_STEPS), least)))
    whole_floor = splat(uint8(max(floor, least)))
    most, winner = whole_floor, splat(uint8(0))
    for angle in range(len(offsets)):
        first = _group_sum(planes, start, offsets[angle], 0)
        if not greater_bits(first, first_floor):  # the first points are spread over the whole template
            continue
        half = average(first, _group_sum(planes, start, offsets[angle], GROUP))
        if not greater_bits(half, half_floor):
            continue
        third = _group_sum(planes, start, offsets[angle], 2 * GROUP)
        score = average(half, average(third, _group_sum(planes, start, offsets[angle], 3 * GROUP)))
        winner = where_greater(score, most, splat(uint8(angle)), winner)
        most = where_greater(score, most, score, most)
    store(best, 0, where_greater(most, whole_floor, most, splat(uint8(0))))
    store(best_angle, 0, winner)


@inline_kernel
def _strongest_peaks(best: Array, width: int, most: int, histogram: Ints, places: Ints) -> int:
    """NMS: put the flat places of the `most` highest local maxima first in `places`. Returns their number.

    The rows of `best` begin and end with a zero, and a place counts from after the first.
    """
    for score in range(256):
        histogram[score] = 0
    count, stride, zero = 0, best.shape[1], splat(uint8(0))
    for row in range(1, len(best) - 1):
        for first in range(row * stride, row * stride + width, BYTE_LANES):
            here = load(best, first + 1)
            for before in (-stride - 1, -stride, -stride + 1, -1):
                here = where_greater(here, load(best, first + 1 + before), here, zero)
                here = where_greater(load(best, first + 1 - before), here, zero, here)
            lanes = greater_bits(here, zero)
            while lanes:
                column = first - row * stride + trailing_zeros(lanes)
                lanes &= lanes - 1
                if column < width:
                    places[count] = row * stride + column
                    histogram[best[row, column + 1]] += 1
                    count += 1
    lowest, higher = 255, 0
    while lowest > 0 and higher + histogram[lowest] < most:
        higher += histogram[lowest]
        lowest -= 1
    ties, kept = most - higher, 0
    for place in places[:count]:
        score = best[place // best.shape[1], place % best.shape[1] + 1]
        ties -= score == lowest
        if score > lowest or (score == lowest and ties >= 0):
            places[kept] = place
            kept += 1
    return kept
