"""Regions and rings as polygons, for formats that have no masks."""

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.results.regions import Region

SMOOTHING_PX = 0.6  # just over the half pixel by which a mask's steps stray from a straight edge


def pixel_rings(region: Region) -> list[Floats]:
    """The exact borders of a region, as (K, 2) corners of pixels, wound like the rings of a `Shape`."""
    # Every run has a top edge that leads right and a bottom edge that leads left, each one pixel long. Down any line
    # between two columns, the k-th edge that arrives there is continued by the k-th that leaves.
    x = np.repeat(region.runs[::2] // region.height, 2)
    y = region.runs - x * region.height
    is_top = 1 - np.arange(len(x)) % 2
    from_x, to_x = x + 1 - is_top, x + is_top
    line, along = 2 * (region.height + 1), 2 * y + is_top
    successor = np.empty(len(x), np.int64)
    successor[np.argsort(to_x * line + along, kind="stable")] = np.argsort(from_x * line + along, kind="stable")

    steps = np.stack([to_x, y, to_x, y[successor]], axis=1, dtype=np.float64).reshape(-1, 2, 2)
    is_step = y != y[successor]
    rings = []
    following = successor.tolist()
    for edge in range(0, len(following), 2):
        cycle = []
        while following[edge] >= 0:
            cycle.append(edge)
            following[edge], edge = -1, following[edge]
        if cycle:
            edges = np.array(cycle)
            rings.append(steps[edges[is_step[edges]]].reshape(-1, 2))
    return rings


def polygon(region: Region) -> Floats:
    """A region that is not empty as one (K, 2) polygon without steps, within about half a pixel of its borders."""
    rings = []
    for corners in pixel_rings(region):
        following = np.concatenate([corners[1:], corners[:1]])
        half_step = np.sign(following - corners) / 2
        ring = simplified(np.hstack([corners + half_step, following - half_step]).reshape(-1, 2), SMOOTHING_PX)
        rings.append(ring if len(ring) >= 4 else corners)
    return _joined(rings)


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
