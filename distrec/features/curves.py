"""Link edge points into curves, sampled once per pixel of arc length."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.features.edges import EdgePoints
from distrec.geometry.planar import dot, norm

NEIGHBOUR_ALIGNMENT = 0.8  # least sum of the cosines between a link and its two ends' directions (2: straight on)
GAP_PX = 3  # loose ends this near are joined: corners and junctions leave such gaps
GAP_ALIGNMENT = 0.3  # looser, so that the two sides of a sharp tip join
PLAIN_SALIENCE = 2.0  # a chain earns its place by what its points have above this, which noise and texture reach
MAX_SALIENCE = 6.0  # a point counts no more than this, so that a bright speck is no curve
CHAIN_WORTH, CURVE_WORTH = 5.0, 20.0  # needed before and after gaps are closed
SALIENCE_STEPS = 8  # stored salience per unit


class Curves(NamedTuple):
    """C curves of P points altogether."""

    points: Array  # (P,) complex64, one pixel apart
    salience: Array  # (P,) uint8, in 1 / SALIENCE_STEPS
    sizes: Ints  # (C,) int32 points of each curve; negative for a closed one


def link_curves(edges: EdgePoints, height: int, width: int) -> Curves:
    """Link the edge points of a band of `height` x `width` pixels."""
    grid = np.zeros((height + 2 * GAP_PX, width + 2 * GAP_PX), np.int32)
    _enter(edges.pixel, grid)
    # An end is 2 * point + (0 along its tangent, 1 against it); `links` holds the end that each is joined to.
    links = np.full(2 * len(edges.point), -1, np.int32)
    members: Ints = np.arange(len(edges.point), dtype=np.int32)
    for reach, alignment, worth in ((1, NEIGHBOUR_ALIGNMENT, CHAIN_WORTH), (GAP_PX, GAP_ALIGNMENT, CURVE_WORTH)):
        _join_ends(edges, grid, members, reach, alignment, links)
        members, sizes = _walk_chains(edges, grid, members, links, worth)
    room = 2 * GAP_PX * len(members)  # no link is longer
    curves = Curves(np.empty(room, np.complex64), np.empty(room, np.uint8), sizes)
    count = _resample(edges, members, curves)
    return Curves(curves.points[:count], curves.salience[:count], sizes)


@kernel
def _enter(pixel: Ints, grid: Array) -> None:
    for point in range(len(pixel)):
        grid[pixel[point, 0] + GAP_PX, pixel[point, 1] + GAP_PX] = point + 1


@kernel
def _join_ends(edges: EdgePoints, grid: Array, members: Ints, reach: int, alignment: float, links: Ints) -> None:
    """Join each pair of loose ends that are each other's best continuation."""
    wanted = np.empty(len(links), np.int32)
    for point in members:
        if links[2 * point] < 0 or links[2 * point + 1] < 0:
            _choose_partners(edges, grid, point, reach, alignment, links, wanted)
    for point in members:
        for end in range(2 * point, 2 * point + 2):
            if links[end] < 0 and wanted[end] >= 0 and wanted[wanted[end]] == end:
                links[end] = wanted[end]


@inline_kernel
def _choose_partners(
    edges: EdgePoints, grid: Array, point: int, reach: int, alignment: float, links: Ints, wanted: Ints
) -> None:
    y, x = edges.pixel[point, 0] + GAP_PX, edges.pixel[point, 1] + GAP_PX
    best_ahead = best_behind = np.inf
    wanted[2 * point] = wanted[2 * point + 1] = -1
    for row in range(y - reach, y + reach + 1):
        for column in range(x - reach, x + reach + 1):
            other = grid[np.uint32(row), np.uint32(column)] - 1
            if other < 0 or other == point:
                continue
            step = edges.point[other] - edges.point[point]
            distance = norm(step) + 1e-6
            leaving, arriving = dot(edges.tangent[point], step) / distance, dot(edges.tangent[other], step) / distance
            end, partner = 2 * point + (leaving < 0), 2 * other + (arriving > 0)
            if reach > 1:  # at a tip the ends lie side by side, and only the loose ones say which way is out
                end = end if links[end] < 0 else end ^ 1
                partner = partner if links[partner] < 0 else partner ^ 1
            straightness = (leaving if end % 2 == 0 else -leaving) + (arriving if partner % 2 else -arriving)
            if links[partner] >= 0 or straightness < alignment:
                continue
            cost = distance + (2 - straightness) * reach
            if end % 2 == 0 and cost < best_ahead:
                best_ahead, wanted[end] = cost, partner
            elif end % 2 == 1 and cost < best_behind:
                best_behind, wanted[end] = cost, partner


@kernel
def _walk_chains(edges: EdgePoints, grid: Array, members: Ints, links: Ints, needed: float) -> tuple[Ints, Ints]:
    """List the points of the chains worth keeping, in order, and the chains' sizes; rub the others off the grid."""
    seen = np.zeros(len(edges.point), np.uint8)
    order, sizes = np.empty(len(members), np.int32), np.empty(len(members), np.int32)
    count = chains = 0
    for closed in range(2):  # what is left after walking from every loose end are loops
        for first in members:
            if seen[first] or not (closed or links[2 * first] < 0 or links[2 * first + 1] < 0):
                continue
            start, worth = count, 0.0
            entry = 2 * first + (links[2 * first] >= 0)
            while entry >= 0 and not seen[entry // 2]:
                seen[entry // 2], order[count] = 1, entry // 2
                worth += min(edges.salience[entry // 2], MAX_SALIENCE) - PLAIN_SALIENCE
                count += 1
                entry = links[entry ^ 1]
            if worth >= needed:
                sizes[chains] = start - count if closed else count - start
                chains += 1
            else:
                for point in order[start:count]:
                    grid[edges.pixel[point, 0] + GAP_PX, edges.pixel[point, 1] + GAP_PX] = 0
                count = start
    return order[:count], sizes[:chains]


@kernel
def _resample(edges: EdgePoints, order: Ints, curves: Curves) -> int:
    """Fill `curves` with evenly spaced points, changing its sizes from edge points to those. Returns their number."""
    start = count = 0
    for curve in range(len(curves.sizes)):
        size, closed, first = abs(curves.sizes[curve]), curves.sizes[curve] < 0, count
        chain = order[start : start + size]
        here, ahead = _smoothed(edges.point, chain, int64(0), closed), 0.0
        for k in range(1, size + closed):
            following = _smoothed(edges.point, chain, k % size, closed)
            length = norm(following - here)
            while ahead < length and count < len(curves.points):
                curves.points[count] = here + (following - here) * (ahead / length)
                curves.salience[count] = min(edges.salience[chain[k - 1]] * SALIENCE_STEPS, 255)
                count += 1
                ahead += 1
            here, ahead = following, ahead - length
        curves.sizes[curve] = first - count if closed else count - first
        start += size
    return count


@inline_kernel
def _smoothed(points: Array, chain: Ints, k: int, closed: bool) -> complex:
    """A 1-2-1 mean along the chain, without which jitter would lengthen the curve."""
    if not closed and (k == 0 or k == len(chain) - 1):
        return points[chain[k]] + 0j
    return (points[chain[k - 1]] + points[chain[k + 1 if k + 1 < len(chain) else 0]]) * 0.25 + points[chain[k]] * 0.5
