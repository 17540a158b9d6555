"""The sites of Stage 2 are places in the image: the cells of the candidates. S' is those that two or more cover.

A site outside S' has one label besides NULL, so it needs no search. This module sums up S' for each pair of candidates.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.likelihood.candidates import EDGES_FOUND, EDGES_MISSING, VISIBLE, WEIGHT, Candidates


class Overlaps(NamedTuple):
    """The P pairs of N candidates that cover the same sites. Areas are in square scene pixels."""

    area: Floats  # (N,) of each candidate, within the frame
    claimed: Floats  # (N,) of that, where it seems to show
    pairs: Ints  # (P, 2) int64
    shared: Floats  # (P,) which both cover
    claims: Floats  # (P, 2) of that, where each seems to show
    hidden: Floats  # (P, 2) of that, where each seems hidden while the other shows
    edges: Floats  # (N, 2) fractions of its edges that are found, and that are missing
    excused: Floats  # (P, 2) fraction of each one's edges that is missing where the other may lie on it
    disputed: Floats  # (P, 2) and that is found where the other also finds edges
    contested: int  # the size of S'


def overlaps_of(candidates: Candidates) -> Overlaps:
    """Find the pairs by a sweep over bounding boxes, and lay the finer grid of each pair on the coarser."""
    offsets, count = candidates.cell_offsets, len(candidates.grids)
    boxes, cell_areas, totals = np.empty((count, 4)), np.empty(count), np.zeros((count, 4))
    _survey(candidates.from_cells, candidates.grids, offsets, candidates.cells, boxes, cell_areas, totals)
    pairs = _meeting(boxes, boxes[:, 0].argsort(kind="stable"))
    pairs = np.where((cell_areas[pairs[:, 0]] <= cell_areas[pairs[:, 1]])[:, None], pairs, pairs[:, ::-1])
    to_other = np.linalg.inv(candidates.from_cells)[pairs[:, 1]] @ candidates.from_cells[pairs[:, 0]]
    sums, contested = np.zeros((len(pairs), 9)), np.zeros(len(candidates.cells), np.bool_)
    _sum_shared(np.ascontiguousarray(pairs), to_other, candidates.grids, offsets, candidates.cells, sums, contested)
    kept = np.flatnonzero(sums[:, 0])
    pairs, sums = pairs[kept], sums[kept]
    shared, claims, hidden = np.split(sums[:, :5] * cell_areas[pairs[:, :1]], [1, 3], axis=1)
    # The other's cells are larger, and each was met as many times as it holds cells of the first.
    excused, disputed = np.split(sums[:, 5:] * np.tile(cell_areas[pairs[:, :1]] / cell_areas[pairs], 2), 2, axis=1)
    area, claimed = totals[:, :2].T * cell_areas + 1e-6
    return Overlaps(
        area, claimed, pairs, shared[:, 0], claims, hidden, totals[:, 2:], excused, disputed, int(contested.sum())
    )


@inline_kernel
def _claim(visible: float) -> float:
    """A site that is as likely hidden as not is no claim, for merged silhouettes are all like that."""
    return max(2 * visible - 1, 0.0)


@inline_kernel
def mapped(matrix: Floats, x: float, y: float) -> tuple[float, float]:
    """A point under a homography."""
    nearness = 1 / (matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2])
    return (
        (matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2]) * nearness,
        (matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2]) * nearness,
    )


@kernel
def _survey(
    from_cells: Floats, grids: Ints, offsets: Ints, cells: Floats, boxes: Floats, cell_areas: Floats, totals: Floats
) -> None:
    for n in range(len(grids)):
        rows, columns = float(grids[n, 0]), float(grids[n, 1])
        ax, ay = mapped(from_cells[n], 0.0, 0.0)
        bx, by = mapped(from_cells[n], columns, 0.0)
        cx, cy = mapped(from_cells[n], columns, rows)
        dx, dy = mapped(from_cells[n], 0.0, rows)
        boxes[n, 0], boxes[n, 1] = min(ax, bx, cx, dx), min(ay, by, cy, dy)
        boxes[n, 2], boxes[n, 3] = max(ax, bx, cx, dx), max(ay, by, cy, dy)
        cell_areas[n] = abs((cx - ax) * (dy - by) - (cy - ay) * (dx - bx)) / (2 * rows * columns)
        for cell in cells[offsets[n] : offsets[n + 1]]:
            totals[n, 0] += cell[WEIGHT]
            totals[n, 1] += cell[WEIGHT] * _claim(cell[VISIBLE])
            totals[n, 2] += cell[EDGES_FOUND]
            totals[n, 3] += cell[EDGES_MISSING]


@kernel
def _meeting(boxes: Floats, by_left: Ints) -> Ints:
    """The pairs of boxes that meet."""
    pairs = np.empty((0, 2), np.int64)
    for _ in range(2):  # the first pass only counts
        count = 0
        for rank in range(len(by_left)):
            one = by_left[rank]
            for other in by_left[rank + 1 :]:
                if boxes[other, 0] >= boxes[one, 2]:
                    break
                if boxes[other, 1] < boxes[one, 3] and boxes[one, 1] < boxes[other, 3]:
                    if count < len(pairs):
                        pairs[count, 0], pairs[count, 1] = one, other
                    count += 1
        if count > len(pairs):
            pairs = np.empty((count, 2), np.int64)
    return pairs


@kernel
def _sum_shared(
    pairs: Ints, to_other: Floats, grids: Ints, offsets: Ints, cells: Floats, sums: Floats, contested: Floats
) -> None:
    for pair in range(len(pairs)):
        one, other = pairs[pair, 0], pairs[pair, 1]
        for row in range(grids[one, 0]):
            for column in range(grids[one, 1]):
                site = offsets[one] + row * grids[one, 1] + column
                x, y = mapped(to_other[pair], column + 0.5, row + 0.5)
                if cells[site, WEIGHT] == 0 or not (0 <= x < grids[other, 1] and 0 <= y < grids[other, 0]):
                    continue
                same = offsets[other] + int(y) * grids[other, 1] + int(x)
                weight = min(cells[site, WEIGHT], cells[same, WEIGHT])
                visible, other_visible = cells[site, VISIBLE], cells[same, VISIBLE]
                contested[site] |= weight > 0
                sums[pair, 0] += weight
                sums[pair, 1] += weight * _claim(visible)
                sums[pair, 2] += weight * _claim(other_visible)
                sums[pair, 3] += weight * (1 - visible) * other_visible
                sums[pair, 4] += weight * (1 - other_visible) * visible
                sums[pair, 5] += cells[site, EDGES_MISSING] * cells[same, WEIGHT]
                sums[pair, 6] += cells[same, EDGES_MISSING] * cells[site, WEIGHT]
                sums[pair, 7] += cells[site, EDGES_FOUND] * (cells[same, EDGES_FOUND] > cells[same, EDGES_MISSING])
                sums[pair, 8] += cells[same, EDGES_FOUND] * (cells[site, EDGES_FOUND] > cells[site, EDGES_MISSING])
