"""The line of the nearest edge for each 2 x 2 pixels of a level, so that a coarse ICP needs one read a point.

There are two planes, for edges that run more across and more up, so that crossing edges do not hide each other. A cell
packs four bytes, from the lowest: the normal's x and y, the line's offset from the cell's centre, and its nearness.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Ints
from distrec.core.kernels import kernel
from distrec.matching.contour.edge_map import EdgeMap

CELL_PX = 2
SPREAD_CELLS = 2  # to either side of an edge
MARGIN_CELLS = SPREAD_CELLS + 2  # so that the outermost cells stay empty, and stand for all that lies beyond the frame
NORMAL_STEPS = 127.0  # per unit
OFFSET_STEPS = 16.0  # per pixel
PLANE_COSINE = 0.45  # of a normal with a plane's axis: a slanting edge goes into both planes


class LineMap(NamedTuple):
    """One level."""

    cells: Ints  # (2 * rows * columns,) int32; 0 where no edge is near
    rows: int
    columns: int


def build_line_map(edges: EdgeMap, level: int) -> LineMap:
    """Spread the edges of one level."""
    columns, rows = (int(side) // CELL_PX + 1 + 2 * MARGIN_CELLS for side in edges.layout[level, 1:])
    lines = LineMap(np.zeros(2 * rows * columns, np.int32), rows, columns)
    _spread(edges, level, lines)
    return lines


@kernel
def _spread(edges: EdgeMap, level: int, lines: LineMap) -> None:
    shrink = 1.0 / (1 << level)
    for curve in range(len(edges.curves)):
        if edges.curves[curve, 2] != level:
            continue
        first = edges.curves[curve, 0]
        for point in range(first, first + abs(edges.curves[curve, 1]), CELL_PX):
            x, y = edges.points[point].real * shrink, edges.points[point].imag * shrink
            normal_x, normal_y = edges.tangents[point].imag, -edges.tangents[point].real
            column, row = int(x / CELL_PX), int(y / CELL_PX)
            offset = normal_x * (x - (column + 0.5) * CELL_PX) + normal_y * (y - (row + 0.5) * CELL_PX)
            normal = int(normal_x * NORMAL_STEPS) & 255 | (int(normal_y * NORMAL_STEPS) & 255) << 8
            for plane in range(2):
                along_axis, stride = (normal_x, 1) if plane else (normal_y, lines.columns)
                if abs(along_axis) > PLANE_COSINE:
                    home = (plane * lines.rows + row + MARGIN_CELLS) * lines.columns + column + MARGIN_CELLS
                    for step in range(-SPREAD_CELLS, SPREAD_CELLS + 1):
                        steps = int((offset - step * CELL_PX * along_axis) * OFFSET_STEPS + 128.5) - 128
                        cell = np.uint64(home + step * stride)
                        lines.cells[cell] = max(
                            lines.cells[cell], normal | (steps & 255) << 16 | (127 - abs(steps)) << 24
                        )
