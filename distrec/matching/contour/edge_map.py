"""A scene's curves of all levels, arranged so that the edge nearest to a point is found in a few reads."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Features, Ints, offsets_of
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.features.contours import PART_PREFIX, curves_of, part_name
from distrec.features.sites import Segments, find_sites
from distrec.geometry.planar import dot, unit
from distrec.matching.contour.levels import MAX_LEVEL

MARGIN_PX = 8  # empty cells around each level's grid, and so the longest search
PARALLEL = 0.87  # least cosine between an outline and an edge that supports it: 30 degrees
SHARED_EDGE_PX = 2  # in the finer level's pixels: a coarse edge this near is the same edge
ATOM_POINTS = 4  # curve points that are claimed as one


class EdgeMap(NamedTuple):
    """P curve points of C curves, in scene pixels, finest level first."""

    points: Array  # (P,) complex64
    tangents: Array  # (P,) complex64 unit, towards the next point
    salience: Array  # (P,) uint8
    curve: Ints  # (P,) int32
    root: Ints  # (P,) int32 the same edge on the finest level that shows it, so that all levels claim the same atoms
    curves: Ints  # (C, 3) int32 first point, size (negative if closed), level
    grid: Ints  # int32 per pixel of each level: 1 + the point in it, or 0
    layout: Ints  # (levels, 3) int64 where a level's pixel (0, 0) is in the grid, its width and its height; 0 if absent


def build_edge_map(features: Features, width: int, height: int) -> tuple[EdgeMap, dict[int, Segments]]:
    """Arrange the outline parts of a scene's features. Also returns each level's sites, in scene pixels."""
    levels = sorted(int(part.removeprefix(PART_PREFIX)) for part in features if part.startswith(PART_PREFIX))
    layout, cells, first = np.zeros((MAX_LEVEL + 1, 3), np.int64), 0, 0
    points, salience, sizes, sites = [], [], [], {}
    for level in levels:
        traced, zoom = curves_of(features[part_name(level)]), np.float32(2**level)
        columns, rows = width >> level, height >> level
        layout[level] = cells + MARGIN_PX * (columns + 2 * MARGIN_PX + 1), columns, rows
        cells += (columns + 2 * MARGIN_PX) * (rows + 2 * MARGIN_PX)
        invariants, frames, spans = find_sites(traced)
        sites[level] = Segments(invariants, frames * zoom, spans + np.array([first, first, first, 0], np.int32))
        points.append(traced.points * zoom)
        salience.append(traced.salience)
        sizes.append(traced.sizes)
        first += len(points[-1])
    size = np.concatenate(sizes)
    curves = np.stack([offsets_of(abs(size))[:-1], size, np.repeat(levels, [len(one) for one in sizes])], axis=1)
    edge_map = EdgeMap(
        np.concatenate(points),
        np.empty(first, np.complex64),
        np.concatenate(salience),
        np.empty(first, np.int32),
        np.empty(first, np.int32),
        curves.astype(np.int32),
        np.zeros(cells, np.int32),
        layout,
    )
    _fill(edge_map)
    return edge_map, sites


@kernel
def _fill(edges: EdgeMap) -> None:
    for curve in range(len(edges.curves)):
        first, size, level = edges.curves[curve, 0], abs(edges.curves[curve, 1]), int64(edges.curves[curve, 2])
        finer = level - 1
        while finer >= 0 and edges.layout[finer, 1] == 0:
            finer -= 1
        for point in range(first, first + size):
            edges.curve[point], edges.root[point] = curve, point
            before, after = along(edges, point, int64(-1)), along(edges, point, int64(1))
            tangent = unit(
                edges.points[after if after >= 0 else point] - edges.points[before if before >= 0 else point] + 0j
            )
            edges.tangents[point] = tangent
            cell = cell_of(edges, level, edges.points[point] + 0j)
            if cell >= 0:
                edges.grid[cell] = point + 1
            if finer >= 0:
                same = nearest_edge(edges, finer, edges.points[point] + 0j, tangent, float(SHARED_EDGE_PX))
                if same >= 0:
                    edges.root[point] = edges.root[same]


@inline_kernel
def along(edges: EdgeMap, point: int, steps: int) -> int:
    """The point so many steps further along the same curve, or -1 past its end."""
    first, size = edges.curves[edges.curve[point], 0], edges.curves[edges.curve[point], 1]
    place = point - first + steps
    if 0 <= place < abs(size):
        return first + place
    return first + place % -size if size < 0 else -1


@inline_kernel
def cell_of(edges: EdgeMap, level: int, place: complex) -> int:
    """The grid cell of a place in the scene, or -1 outside the frame."""
    shrink = 1.0 / (1 << level)
    x, y = place.real * shrink, place.imag * shrink
    if not (0 <= x < edges.layout[level, 1] and 0 <= y < edges.layout[level, 2]):
        return -1
    return edges.layout[level, 0] + int(y) * (edges.layout[level, 1] + 2 * MARGIN_PX) + int(x)


@inline_kernel
def nearest_edge(edges: EdgeMap, level: int, place: complex, tangent: complex, reach: float) -> int:
    """The nearest parallel curve point within about `reach` pixels of the level; -1 if none, -2 outside the frame.

    It searches along the row or column nearest to the normal, through which no parallel curve can slip.
    """
    cell = cell_of(edges, level, place)
    if cell < 0:
        return -2
    stride = 1 if abs(tangent.imag) > abs(tangent.real) else edges.layout[level, 1] + 2 * MARGIN_PX
    steps = min(int(reach / max(abs(tangent.imag), abs(tangent.real), 0.7) + 0.8), MARGIN_PX)
    for step in range(steps + 1):
        one, other = edges.grid[np.uint64(cell + step * stride)], edges.grid[np.uint64(cell - step * stride)]
        if one | other:
            if one and abs(dot(edges.tangents[np.uint32(one - 1)], tangent)) > PARALLEL:
                return one - 1
            if other and abs(dot(edges.tangents[np.uint32(other - 1)], tangent)) > PARALLEL:
                return other - 1
    return -1


@inline_kernel
def atoms_of(edges: EdgeMap, point: int, length: float) -> tuple[int, int]:
    """The range of atoms that `length` scene pixels of outline claim around a curve point."""
    root = edges.root[point]
    curve = edges.curve[root]
    first, size = edges.curves[curve, 0], abs(edges.curves[curve, 1])
    half = max(int(0.5 * length / (1 << edges.curves[curve, 2]) - 1), 0)
    return max(root - half, first) // ATOM_POINTS, min(root + half, first + size - 1) // ATOM_POINTS + 1
