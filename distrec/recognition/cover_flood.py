"""Rings around what objects that are no model hide of an instance.

Two floods spread over a grid on the instance: one from the stretches of outline that are hidden, one from those that
show. They meet on the strongest edge between them, which is taken for the unknown object's if it is a clear one.
"""

import cv2
import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import kernel
from distrec.recognition.cover_stretches import SHOWN
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import FLANK, Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines, contains

# Whose a cell is. ELSEWHERE is outside the instance, under a known one or off the frame; each cover has its own number.
UNDECIDED, ELSEWHERE, OWN, FIRST_COVER = 0, 1, 2, 3

END_REACH = 2  # samples to either side of a stretch's end, between which the change of colour is taken
LEAST_CHANGE = 6.0  # grey levels, outside the outline
OUTER_SHARE = 0.25  # least change outside the outline over that inside
OWN_SHARE = 0.8
CELL_UNITS = 2.0
MOST_CELLS = 160  # along a side, which bounds the cost of a long thin shape
BORDER_CELLS = 3  # around the shape, so that every cell read beside one of its own is on the grid
LEVELS = 256  # of the flood: one per grey level
LEAST_WALL = 6.0  # grey levels across an unknown object's edge
WALL_SHARPNESS = 0.6  # share of the change over seven cells that such an edge has in the middle three; glare has less
CLEAR_SHARE = 0.6  # of the line on which the floods meet must be such an edge


def flooded_covers(
    pixels: Pixels,
    outlines: Outlines,
    edges: Edges,
    colours: Colours,
    shape: int,
    known: Ints,
    states: Ints,
    stretches: Ints,
) -> list[Floats]:
    """Return the rings for one plain instance, given the known instances on it and its missing stretches."""
    left, top, right, bottom = outlines.boxes[shape].tolist()
    cell = max(CELL_UNITS * float(outlines.unit[shape]), max(right - left, bottom - top) / MOST_CELLS)
    rows, columns = (int(extent / cell) + 1 + 2 * BORDER_CELLS for extent in (bottom - top, right - left))
    left, top = left - BORDER_CELLS * cell, top - BORDER_CELLS * cell
    labels, paint = np.zeros(rows * columns, np.int32), np.empty((rows * columns, 3), np.float32)
    if not _seed(outlines, edges, states, stretches, left, top, cell, columns, labels):
        return []
    _lay_grid(pixels, outlines, colours, shape, known, left, top, cell, columns, labels, paint)
    _flood(labels, columns, paint, np.full(LEVELS, -1, np.int32), np.empty((4 * len(labels), 3), np.int32))
    length, clear = np.zeros((2, FIRST_COVER + len(stretches)))
    _measure_walls(labels, columns, paint, length, clear)
    real = clear >= CLEAR_SHARE * length
    real[:FIRST_COVER] = False
    if not real.any():
        return []
    labels = labels.reshape(rows, columns)
    covered = real.view(np.uint8).take(labels)
    covered |= cv2.dilate(covered, np.ones((3, 3), np.uint8)) & (labels == ELSEWHERE)  # leave no sliver at the rim
    # Contours run through the centres of border cells; on a grid twice as fine that loses only a quarter of a cell.
    fine = cv2.resize(covered, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
    contours, _ = cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [(contour[::-1, 0] + 0.5) * (cell / 2) + (left, top) for contour in contours]


@kernel
def _seed(
    outlines: Outlines,
    edges: Edges,
    states: Ints,
    stretches: Ints,
    left: float,
    top: float,
    cell: float,
    columns: int,
    labels: Ints,
) -> bool:
    """Label the cells just inside each stretch that another object's edge ends; return whether there is one.

    That edge changes the colour on both sides of the outline, whereas glare and print change only the inside.
    """
    samples, (evidence, inner, outer), seeded = outlines.samples, edges, False
    for number in range(len(stretches)):
        shape, ring, start, length = (
            stretches[number, 0],
            stretches[number, 1],
            stretches[number, 2],
            stretches[number, 3],
        )
        first, count = outlines.first_sample[ring], outlines.first_sample[ring + 1] - outlines.first_sample[ring]
        crossed, in_sight = False, False
        for end in (start - 1, start + length):
            if states[first + end % count] == SHOWN:
                before, after = first + (end - END_REACH) % count, first + (end + END_REACH) % count
                least = max(LEAST_CHANGE, OUTER_SHARE * colour_distance(inner, before, inner, after))
                crossed, in_sight = crossed or colour_distance(outer, before, outer, after) > least, True
        if crossed or not in_sight:
            seeded, flank = True, FLANK * outlines.unit[shape]
            for along in range(start, start + length):
                k = first + along % count
                x, y = samples[k, 0] - flank * samples[k, 2], samples[k, 1] - flank * samples[k, 3]
                if evidence[k] <= 0:
                    labels[int((y - top) / cell) * columns + int((x - left) / cell)] = FIRST_COVER + number
    return seeded


@kernel
def _lay_grid(
    pixels: Pixels,
    outlines: Outlines,
    colours: Colours,
    shape: int,
    known: Ints,
    left: float,
    top: float,
    cell: float,
    columns: int,
    labels: Ints,
    paint: Floats,
) -> None:
    """Read the colour of each cell that no known instance hides, and label those of the object's own colour."""
    (height, width, channels), (usual, tolerance, _, _) = pixels.shape, colours
    for row in range(len(labels) // columns):
        for column in range(columns):
            at, x, y = row * columns + column, left + (column + 0.5) * cell, top + (row + 0.5) * cell
            free = cell <= x < width - cell and cell <= y < height - cell
            for i in range(-1, len(known)):  # in the shape, and then in none of the known ones
                which = known[i] if i >= 0 else shape
                free = free and contains(outlines, which, x, y) == (i < 0)
            if not free:
                labels[at] = ELSEWHERE
                continue
            x0, x1, y0, y1 = (
                np.uint32(x - cell / 4),
                np.uint32(x + cell / 4),
                np.uint32(y - cell / 4),
                np.uint32(y + cell / 4),
            )
            for channel in range(3):
                c = min(channel, channels - 1)
                paint[at, channel] = (
                    np.int32(pixels[y0, x0, c]) + pixels[y0, x1, c] + pixels[y1, x0, c] + pixels[y1, x1, c]
                ) / 4
            if colour_distance(paint, at, usual, shape) < OWN_SHARE * tolerance[shape]:
                labels[at] = OWN


@kernel
def _flood(labels: Ints, columns: int, colours: Floats, heads: Ints, waiting: Ints) -> None:
    """Give each undecided cell the label that reaches it over the lowest steps of colour.

    `waiting` holds rows of cell, label and next row, linked into one list per level, each starting at `heads`.
    """
    count = 0
    for at in range(len(labels)):
        if labels[at] >= OWN and UNDECIDED in (
            labels[at - 1],
            labels[at + 1],
            labels[at - columns],
            labels[at + columns],
        ):
            waiting[count, 0], waiting[count, 1], waiting[count, 2] = at, labels[at], heads[0]
            heads[0] = count
            count += 1
    for entry in range(count):
        labels[waiting[entry, 0]] = UNDECIDED
    level = 0
    while level < LEVELS:
        entry = heads[level]
        if entry < 0:
            level += 1
            continue
        at, label, heads[level] = waiting[entry, 0], waiting[entry, 1], waiting[entry, 2]
        if labels[at] != UNDECIDED:
            continue
        labels[at] = label
        for beside in (at - 1, at + 1, at - columns, at + columns):
            if labels[beside] == UNDECIDED:
                step = min(1 + int(colour_distance(colours, np.int64(at), colours, beside)), LEVELS - 1)
                waiting[count, 0], waiting[count, 1], waiting[count, 2] = beside, label, heads[step]
                heads[step] = count
                count += 1
                level = min(level, step)


@kernel
def _measure_walls(labels: Ints, columns: int, colours: Floats, length: Floats, clear: Floats) -> None:
    """For each cover, count its steps onto the instance's own cells, and those that cross a clear edge."""
    for at in range(len(labels)):
        if labels[at] >= FIRST_COVER:
            for step in (-1, 1, -columns, columns):
                if labels[at + step] == OWN:
                    near = at - step if labels[at - step] > ELSEWHERE else at
                    far = at + 2 * step if labels[at + 2 * step] > ELSEWHERE else at + step
                    nearer = near - step if labels[near - step] > ELSEWHERE else near
                    further = far + step if labels[far + step] > ELSEWHERE else far
                    wall = colour_distance(colours, near, colours, far)
                    length[labels[at]] += 1
                    clear[labels[at]] += wall > max(
                        LEAST_WALL, WALL_SHARPNESS * colour_distance(colours, nearer, colours, further)
                    )
