"""The sweep: lay a reference's coarse edges on the gradient field at every place, angle and size (after Steger).

No edge of the scene is thresholded or linked, so it finds what is faint, small, shiny or broken. As in LINE-2D, the
field is first turned into one plane of small whole numbers for each orientation; a template's score along a row is then
a sum of bytes, 64 places at a time.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uint8

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.core.simd import BYTE_LANES, add, any_greater, average, load, splat, store, where_greater
from distrec.features.gradient import FIELD_STEPS
from distrec.features.levels import HEIGHT, START, WIDTH, Levels, zoom_of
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
    """Sweep the given sizes, and the angles within `reach` radians of `middle`. `generosity` multiplies the peaks."""
    found = [Peaks(np.zeros(0), np.zeros(0, complex), np.zeros(0, complex))]
    on_level = np.clip(np.rint(2 * np.log2(sizes / SWEPT_SIZE_PX)), levels.first, len(levels.layout) - 1).astype(int)
    for level in np.unique(on_level).tolist():
        zoom, (_, width, height) = zoom_of(level), levels.layout[level].tolist()
        sizes_px = sizes[on_level == level] * zoom
        count = min(math.ceil(2 * reach * templates.radius * sizes_px.mean() / ANGLE_STEP_PX), 255) or 1
        rotors = np.exp(1j * (middle + reach * (2 * np.arange(count) + 1 - count) / count))
        template = min(int(abs(np.log(SIZES_PX / sizes_px.mean())).argmin()), len(templates.counts) - 1)
        if not templates.counts[template]:
            continue
        points = templates.points[template].take(np.arange(POINTS) % templates.counts[template], axis=1)
        per_strip = generosity * max(
            int(PEAKS_PER_AREA * width * min(height, STRIP_ROWS) / sizes_px.mean() ** 2), MIN_PEAKS
        )
        room = per_strip * len(sizes_px) * math.ceil(height / STRIP_ROWS)
        peaks = Peaks(np.empty(room), np.empty(room, complex), np.empty(room, complex))
        count = _sweep_level(levels, level, points, np.outer(sizes_px, rotors), per_strip, peaks)
        found.append(Peaks(peaks.score[:count], peaks.centre[:count] / zoom, peaks.similarity[:count] / zoom))
    return Peaks(*map(np.concatenate, zip(*found, strict=True)))


@kernel
def _sweep_level(levels: Levels, level: int, points: Floats, similarities: Array, per_strip: int, peaks: Peaks) -> int:
    """Sweep (sizes, angles) similarities of a template over one level. Returns the number of peaks, in its pixels."""
    width, height = levels.layout[level, WIDTH], levels.layout[level, HEIGHT]
    field = levels.field[levels.layout[level, START] :][: width * height].view(np.int8).reshape(height, 2 * width)
    radius = 0.0
    for k in range(POINTS):
        radius = max(radius, math.hypot(points[X, k], points[Y, k]))
    pad = int(radius * abs(similarities[-1, 0])) + 2
    rows, columns = min(height, STRIP_ROWS) + 2, -(-width // BYTE_LANES) * BYTE_LANES
    planes = np.empty((rows + 2 * pad, ORIENTATIONS, (columns + 2 * pad) | 8), uint8)
    offsets = np.empty((similarities.shape[0], similarities.shape[1], POINTS), np.uint32)
    for size in range(len(similarities)):
        for angle in range(similarities.shape[1]):
            _place_points(points, similarities[size, angle], pad, planes.shape[2], offsets[size, angle])
    scratch = np.empty((4, 2 * width + 4), np.int16)
    best, best_angle = np.empty((rows, columns), uint8), np.empty((rows, columns), uint8)
    places, histogram = np.empty(rows * columns // 2, np.int64), np.empty(256, np.int64)
    count = 0
    for top in range(0, height, STRIP_ROWS):
        used = min(height - top, STRIP_ROWS) + 2  # with a row above and below, for the peaks' neighbours
        for row in range(used + 2 * pad):
            _respond(field, top - 1 - pad + row, pad, scratch, planes[row])
        for size in range(len(similarities)):
            for row in range(used):
                for column in range(0, columns, BYTE_LANES):
                    _best_angles(
                        planes, row * planes[0].size + column, offsets[size], best[row], best_angle[row], column
                    )
            for place in places[: _strongest_peaks(best[:used], width, per_strip, histogram, places)]:
                row, column = place // columns, place % columns
                peaks.score[count] = (best[row, column] / GROUP - NEUTRAL) / RESPONSE_STEPS
                peaks.centre[count] = complex(column + 0.5, top + row - 0.5)
                peaks.similarity[count] = similarities[size, best_angle[row, column]]
                count += 1
    return count


@inline_kernel
def _place_points(points: Floats, similarity: complex, pad: int, stride: int, offsets: Ints) -> None:
    """Where each point's response lies in the planes, from the top-left corner of a place's surroundings."""
    for k in range(POINTS):
        place = similarity * complex(points[X, k], points[Y, k])
        normal = similarity * complex(points[NORMAL_X, k], points[NORMAL_Y, k])
        orientation = int(math.atan2(normal.imag, normal.real) * ORIENTATIONS / math.pi + ORIENTATIONS + 0.5)
        row, column = int(place.imag + pad + 0.5), int(place.real + pad + 0.5)
        offsets[k] = (row * ORIENTATIONS + orientation % ORIENTATIONS) * stride + column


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
def _best_angles(planes: Array, start: int, offsets: Ints, best: Array, best_angle: Array, column: int) -> None:
    """For 64 places of a row, the best score over the angles, as a group's mean sum, and the angle that gives it."""
    floor = splat(uint8(GROUP * (NEUTRAL + MIN_SCORE * RESPONSE_STEPS)))
    most, winner = floor, splat(uint8(0))
    for angle in range(len(offsets)):
        first = _group_sum(planes, start, offsets[angle], 0)
        if not any_greater(first, floor):  # the first points are spread over the whole template
            continue
        half = average(first, _group_sum(planes, start, offsets[angle], GROUP))
        if not any_greater(half, floor):
            continue
        third = _group_sum(planes, start, offsets[angle], 2 * GROUP)
        score = average(half, average(third, _group_sum(planes, start, offsets[angle], 3 * GROUP)))
        winner = where_greater(score, most, splat(uint8(angle)), winner)
        most = where_greater(score, most, score, most)
    store(best, column, where_greater(most, floor, most, splat(uint8(0))))
    store(best_angle, column, winner)


@inline_kernel
def _strongest_peaks(best: Array, width: int, most: int, histogram: Ints, places: Ints) -> int:
    """NMS: put the flat places of the `most` highest local maxima first in `places`. Returns their number."""
    for score in range(256):
        histogram[score] = 0
    count = 0
    for row in range(1, len(best) - 1):
        above, here, below = best[row - 1], best[row], best[row + 1]
        for x in range(width):
            score, left, right = here[x], max(x - 1, 0), min(x + 1, width - 1)
            if score == 0 or score < here[right] or (score <= here[left] and x > 0):
                continue
            if score > max(above[left], above[x], above[right]) and score >= max(below[left], below[x], below[right]):
                places[count] = row * best.shape[1] + x
                histogram[score] += 1
                count += 1
    lowest, higher = 255, 0
    while lowest > 0 and higher + histogram[lowest] < most:
        higher += histogram[lowest]
        lowest -= 1
    ties, kept = most - higher, 0
    for place in places[:count]:
        score = best[place // best.shape[1], place % best.shape[1]]
        ties -= score == lowest
        if score > lowest or (score == lowest and ties >= 0):
            places[kept] = place
            kept += 1
    return kept
