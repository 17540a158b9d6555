"""Regions and rings as polygons, for formats that have no masks."""

from itertools import pairwise

import cv2
import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import kernel
from distrec.core.shapes import signed_area
from distrec.results.regions import Region

SMOOTHING_PX = 0.6  # just over the half pixel by which a mask's steps stray from a straight edge
MIN_POINTS = 4  # that a polygon can be limited to


def pixel_rings(region: Region) -> list[Floats]:
    """The exact borders of a region, as (K, 2) corners of pixels, wound like the rings of a `Shape`."""
    corners, ring_offsets = _trace(region.runs, region.height)
    return [corners[start:end] for start, end in pairwise(ring_offsets.tolist())]


def pixel_polygons(region: Region) -> list[Floats]:
    """The exact border of each piece of a region as one polygon, on which its holes hang."""
    rings = pixel_rings(region)
    if len(rings) < 2:
        return rings
    pieces = [[ring] for ring in sorted(rings, key=signed_area) if signed_area(ring) > 0]
    for hole in (ring for ring in rings if signed_area(ring) < 0):
        on_edge = (hole[0] + np.sign(hole[1] - hole[0]) / 2).tolist()  # no other ring passes here
        around = (piece for piece in pieces if cv2.pointPolygonTest(piece[0].astype(np.float32), on_edge, False) > 0)
        next(around).append(hole)  # the smallest comes first
    return list(map(_joined, pieces))


def polygon(region: Region, max_points: int | None = None) -> Floats:
    """A region that is not empty as one (K, 2) polygon without steps, within about half a pixel of its borders.

    To keep within `max_points` it strays further, and loses its smallest holes and pieces.
    """
    rings = []
    for corners in pixel_rings(region):
        following = np.concatenate([corners[1:], corners[:1]])
        half_step = np.sign(following - corners) / 2
        ring = simplified(np.hstack([corners + half_step, following - half_step]).reshape(-1, 2), SMOOTHING_PX)
        rings.append(ring if len(ring) >= 4 else corners)
    return _joined(_coarsened(rings, max_points) if max_points else rings)


def _coarsened(rings: list[Floats], max_points: int) -> list[Floats]:
    """Drop the corners of least area (Visvalingam) until there are few enough, with the two that each bridge adds."""
    rings = sorted(rings, key=signed_area, reverse=True)
    areas = list(map(_corner_areas, rings))
    while sum(len(ring) + 2 for ring in rings) - 2 > max_points:
        first = int(len(rings[0]) == 3)  # the main ring stays
        least = first + int(np.argmin([one.min() for one in areas[first:]]))
        rings[least] = np.delete(rings[least], areas[least].argmin(), axis=0)
        areas[least] = _corner_areas(rings[least])
        if len(rings[least]) < 3:
            del rings[least], areas[least]
    return rings


def _corner_areas(ring: Floats) -> Floats:
    """Twice the area of the triangle that each point makes with its neighbours."""
    dx, dy = np.diff(np.concatenate([ring[-1:], ring, ring[:1]]), axis=0).T
    return np.abs(dx[:-1] * dy[1:] - dy[:-1] * dx[1:])


def simplified(ring: Floats, tolerance_px: float) -> Floats:
    """A ring without the points that it can lose while moving by less than the tolerance."""
    kept = cv2.approxPolyDP(ring.astype(np.float32), tolerance_px, closed=True)
    return kept.reshape(-1, 2).astype(np.float64) if len(kept) >= 3 else ring


def _joined(rings: list[Floats]) -> Floats:
    """One polygon for several pieces and holes: each hangs on the longest ring by a bridge of no width."""
    trunk, *branches = sorted(rings, key=len, reverse=True)
    detours = []
    for ring in branches:
        gaps = np.abs((trunk[:, 0] + 1j * trunk[:, 1])[:, None] - (ring[:, 0] + 1j * ring[:, 1]))
        on_trunk, on_ring = divmod(int(gaps.argmin()), len(ring))
        detours.append((on_trunk, ring[on_ring:], ring[: on_ring + 1]))
    parts, reached = [], 0
    for on_trunk, *detour in sorted(detours, key=lambda detour: detour[0]):
        parts += [trunk[reached : on_trunk + 1], *detour]
        reached = on_trunk
    return np.concatenate([*parts, trunk[reached:]])


@kernel
def _trace(runs: Ints, height: int) -> tuple[Floats, Ints]:
    """Link the ends of a region's runs into rings; return their (K, 2) corners and (R + 1,) offsets.

    Edge 2k is the top of run k and leads right; edge 2k + 1 is its bottom and leads left. Down the line between two
    columns the edges of both come in pairs, of which one arrives at the line and the other leaves it.
    """
    edges = len(runs)
    successor = np.empty(edges, np.int64)
    left = right = arriving = leaving = 0  # the next edge of the column on each side of the line
    for k in range(2 * edges):
        # At equal rows a bottom comes first, so pixels that meet only at a corner stay apart.
        if right == edges or (left < edges and 2 * (runs[left] + height) - left % 2 <= 2 * runs[right] - right % 2):
            arriving, leaving = (arriving, left) if left % 2 else (left, leaving)
            left += 1
        else:
            arriving, leaving = (right, leaving) if right % 2 else (arriving, right)
            right += 1
        if k % 2:
            successor[arriving] = leaving

    corners, ring_offsets = np.empty((2 * edges, 2), np.float64), np.empty(edges // 2 + 1, np.int64)
    count = rings = ring_offsets[0] = 0
    for first in range(0, edges, 2):
        edge = first
        while successor[edge] >= 0:
            following = successor[edge]
            successor[edge] = -1
            column, next_column = runs[edge // 2 * 2] // height, runs[following // 2 * 2] // height
            x, y, next_y = column + 1 - edge % 2, runs[edge] - column * height, runs[following] - next_column * height
            if y != next_y:
                corners[count, 0], corners[count, 1] = x, y
                corners[count + 1, 0], corners[count + 1, 1] = x, next_y
                count += 2
            edge = following
        if count > ring_offsets[rings]:
            rings += 1
            ring_offsets[rings] = count
    return corners, ring_offsets[: rings + 1]
