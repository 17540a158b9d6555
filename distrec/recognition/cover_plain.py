"""What unknown objects hide of an instance of one colour.

One flood starts from the cells of that colour, and one from each missing stretch of outline. The line on which they
meet is taken for an unknown object's edge if it is a clear one.
"""

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import kernel
from distrec.recognition.cover_grid import ELSEWHERE, FIRST_COVER, OWN, Grid, read_grid
from distrec.recognition.cover_stretches import SHOWN, Gaps
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import FLANK, Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines

CELL_UNITS = 2.0  # fine enough for the arms of a thin part
END_REACH = 2  # samples to either side of a stretch's end, between which the change of colour is taken
MIN_CHANGE = 6.0  # grey levels outside the outline at that end; less may be noise
OUTER_SHARE = 0.25  # least change outside the outline there, over that inside
OWN_SHARE = 0.8  # of the colour's tolerance, within which a cell is surely the instance's
MIN_WALL = 6.0  # grey levels across an unknown object's edge
WALL_SHARPNESS = 0.6  # share of the change over six cells that such an edge has in the middle four; glare has less
CLEAR_SHARE = 0.6  # of the line on which the floods meet must be such an edge


def plain_covers(pixels: Pixels, outlines: Outlines, edges: Edges, colours: Colours, gaps: Gaps) -> list[Floats]:
    """Return the rings for the instance that has these gaps."""
    grid = Grid.over(outlines, gaps.shape, CELL_UNITS)
    if not _seed_stretches(outlines, edges, gaps.states, gaps.stretches, grid):
        return []
    read_grid(pixels, outlines, gaps.shape, gaps.known, grid)
    _seed_colour(colours.usual, gaps.shape, OWN_SHARE * float(colours.tolerance[gaps.shape]), grid.labels, grid.paint)
    grid.flood()
    length, clear = np.zeros((2, FIRST_COVER + len(gaps.stretches)))
    _measure_walls(grid.labels, grid.columns, grid.paint, length, clear)
    real = clear >= CLEAR_SHARE * length
    real[:FIRST_COVER] = False
    return grid.rings_around(real.take(grid.labels)) if real.any() else []


@kernel
def _seed_stretches(outlines: Outlines, edges: Edges, states: Ints, stretches: Ints, grid: Grid) -> bool:
    """Label the cells just inside each stretch that another object's edge ends; return whether there is one.

    That edge changes the colour on both sides of the outline, whereas glare and print change only the inside.
    """
    samples, (evidence, inner, outer), (left, top, cell, columns, labels, _) = outlines.samples, edges, grid
    seeded = False
    for number in range(len(stretches)):
        shape, ring = stretches[number, 0], stretches[number, 1]
        start, length = stretches[number, 2], stretches[number, 3]
        first, count = outlines.first_sample[ring], outlines.first_sample[ring + 1] - outlines.first_sample[ring]
        crossed, in_sight = False, False
        for end in (start - 1, start + length):
            if states[first + end % count] == SHOWN:
                before, after = first + (end - END_REACH) % count, first + (end + END_REACH) % count
                least = max(MIN_CHANGE, OUTER_SHARE * colour_distance(inner, before, inner, after))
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
def _seed_colour(usual: Floats, shape: int, tolerance: float, labels: Ints, paint: Floats) -> None:
    for at in range(len(labels)):
        if labels[at] != ELSEWHERE and colour_distance(paint, at, usual, shape) < tolerance:
            labels[at] = OWN


@kernel
def _measure_walls(labels: Ints, columns: int, paint: Floats, length: Floats, clear: Floats) -> None:
    """For each cover, count its steps onto the instance's own cells, and those that cross a clear edge."""
    for at in range(len(labels)):
        if labels[at] >= FIRST_COVER:
            for step in (-1, 1, -columns, columns):
                if labels[at + step] == OWN:
                    near = at - step if labels[at - step] > ELSEWHERE else at
                    far = at + 2 * step if labels[at + 2 * step] > ELSEWHERE else at + step
                    nearer = near - step if labels[near - step] > ELSEWHERE else near
                    further = far + step if labels[far + step] > ELSEWHERE else far
                    least = max(MIN_WALL, WALL_SHARPNESS * colour_distance(paint, nearer, paint, further))
                    length[labels[at]] += 1
                    clear[labels[at]] += colour_distance(paint, near, paint, far) > least
