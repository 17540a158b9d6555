"""A grid on an instance, over which floods spread from what is its own and from what is an unknown object's.

The floods meet on the strongest edge between their seeds, so that a visible mask's contour follows the image's edges.
"""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, Pixels
from distrec.core.kernels import int64, kernel
from distrec.recognition.depth_edges import colour_distance
from distrec.recognition.depth_outlines import Outlines, contains

# Whose a cell is. ELSEWHERE is outside the instance, under a known one or off the frame; each cover has its own number.
UNDECIDED, ELSEWHERE, OWN, FIRST_COVER = 0, 1, 2, 3

MAX_CELLS = 160  # along a side, which bounds the cost of a long thin shape
BORDER_CELLS = 3  # around the shape, so that every cell read beside one of its own is on the grid
LEVELS = 256  # of the flood: one per grey level
NEIGHBOURS = np.ones((3, 3), np.uint8)


class Grid(NamedTuple):
    """C square cells, row by row. Lengths are in scene pixels."""

    left: float
    top: float
    cell: float
    columns: int
    labels: Ints  # (C,) int32
    paint: Floats  # (C, 3) float32 the scene's colour; unset in cells that are ELSEWHERE

    @classmethod
    def over(cls, outlines: Outlines, shape: int, cell_units: float) -> "Grid":
        """An undecided grid around one shape."""
        left, top, right, bottom = outlines.boxes[shape].tolist()
        cell = max(cell_units * float(outlines.unit[shape]), max(right - left, bottom - top) / MAX_CELLS)
        rows, columns = (int(extent / cell) + 1 + 2 * BORDER_CELLS for extent in (bottom - top, right - left))
        labels, paint = np.zeros(rows * columns, np.int32), np.empty((rows * columns, 3), np.float32)
        return cls(left - BORDER_CELLS * cell, top - BORDER_CELLS * cell, cell, columns, labels, paint)

    def seed(self, points: Floats, label: int) -> None:
        """Label the cells at (K, 2) points."""
        last = (self.columns - 1, len(self.labels) // self.columns - 1)
        column, row = ((points - (self.left, self.top)) / self.cell).clip(0, last).astype(np.int64).T
        self.labels[row * self.columns + column] = label

    def flood(self) -> None:
        """Decide every cell that a seed can reach. Call `read_grid` first."""
        heads, waiting = np.full(LEVELS, -1, np.int32), np.empty((4 * len(self.labels), 3), np.int32)
        _flood(self.labels, self.columns, self.paint, heads, waiting)

    def rings_around(self, covered: Bools) -> list[Floats]:
        """Return rings in the scene around the (C,) covered cells."""
        mask, elsewhere = covered.view(np.uint8).reshape(-1, self.columns), self.labels == ELSEWHERE
        mask |= cv2.dilate(mask, NEIGHBOURS) & elsewhere.reshape(mask.shape)  # no sliver at the rim
        # Contours run through the centres of border cells; on a grid twice as fine that loses a quarter of a cell.
        fine = cv2.resize(mask, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)
        contours, _ = cv2.findContours(fine, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return [(contour[::-1, 0] + 0.5) * (self.cell / 2) + (self.left, self.top) for contour in contours]


@kernel
def read_grid(pixels: Pixels, outlines: Outlines, shape: int, known: Ints, grid: Grid) -> None:
    """Read the colour of each cell in the shape that no `known` instance hides, and label the rest ELSEWHERE."""
    (height, width, channels), (left, top, cell, columns, labels, paint) = pixels.shape, grid
    for row in range(len(labels) // columns):
        for column in range(columns):
            at, x, y = row * columns + column, left + (column + 0.5) * cell, top + (row + 0.5) * cell
            free = cell <= x < width - cell and cell <= y < height - cell
            for i in range(-1, len(known)):  # in the shape, and then in none of the known ones
                free = free and contains(outlines, known[i] if i >= 0 else shape, x, y) == (i < 0)
            if not free:
                labels[at] = ELSEWHERE
                continue
            x0, x1 = np.uint32(x - cell / 4), np.uint32(x + cell / 4)
            y0, y1 = np.uint32(y - cell / 4), np.uint32(y + cell / 4)
            for channel in range(3):
                c = min(channel, channels - 1)
                total = np.int32(pixels[y0, x0, c]) + pixels[y0, x1, c] + pixels[y1, x0, c] + pixels[y1, x1, c]
                paint[at, channel] = total / 4


@kernel
def _flood(labels: Ints, columns: int, paint: Floats, heads: Ints, waiting: Ints) -> None:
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
                step = min(1 + int(colour_distance(paint, int64(at), paint, beside)), LEVELS - 1)
                waiting[count, 0], waiting[count, 1], waiting[count, 2] = beside, label, heads[step]
                heads[step] = count
                count += 1
                level = min(level, step)
