"""What speaks for and against an outline instance once every edge has one owner: the inputs of its score."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import bare_kernel, int64, kernel
from distrec.geometry.planar import dot, norm
from distrec.matching.contour.edge_map import EdgeMap, along, nearest_edge
from distrec.matching.contour.fit import to_matrices
from distrec.matching.contour.matches import Matches
from distrec.matching.contour.support import Support
from distrec.matching.contour.templates import MASK_CELLS, Templates
from distrec.recognition.ownership import BEYOND_FRAME, MISSING, OWNED, SHARED, TAKEN, Ownership
from distrec.recognition.shading import SHADING, measure_shading

# Each measure, and whether more of it can only raise the score (1), only lower it (-1), or do either (0).
# Shares are of the whole outline.
MEASURES = {
    "owned": 1,  # share on edges of its own
    "tight": 1,  # the same, counting only edges within a fraction of a pixel
    "missing": -1,  # share that should show and does not
    "hidden": 0,  # share without an edge, under another instance
    "beyond_frame": 0,
    "taken": -1,  # share on edges that a rival explains
    "shared": 0,  # share on the edges of a neighbour that touches it
    "crossing": -1,  # it and another instance both show inside each other, which solid things cannot
    "length": 1,  # log of the owned length in the level's pixels
    "bend": 1,  # log of the turning along the owned outline: straight edges match by chance
    "bend_share": 1,
    "spread": 1,  # how evenly the owned outline faces all directions
    "error": -1,  # root mean square distance to the edges, in the level's pixels
    "departures": -1,  # log of the places where an owned edge runs on smoothly, away from the outline
    "fragments": -1,  # separate owned stretches per 100 pixels of them
    "salience": 1,  # log of how far the owned edges stand out
    "chance": -1,  # how often a line outside the outline also finds edges
    "astray": -1,  # share that should show and has an edge only some pixels off, as on a look-alike
    "overruns": -1,  # departures that run on far: the edge belongs to something larger
    "crowd": -1,  # log of the doubtful instances that overlap it: a ground that matches anything gives many
    "tilted": -1,  # 1 if the fit needed perspective
    "rivals": -1,  # log of the number of templates, times the range of sizes sought
    **SHADING,
}
OWNED_SHARE, ERROR = list(MEASURES).index("owned"), list(MEASURES).index("error")

TIGHT_SIGMA_PX = 0.35
OCCLUDER_SHARES = (0.2, 0.45)  # over this range of owned share an instance goes from no excuse for others to a full one
BESIDE_PX = 6.0  # where chance is sampled
DEPARTURE_PX, OVERRUN_PX = 7, 22  # an edge must run on this far
SMOOTH = 0.8  # least cosine of the turn that it takes meanwhile; an occluder's edge meets an outline at an angle
MIN_SIZE_RANGE = 0.2  # log of the sizes that one fit covers, however narrow the range asked for
GAP_POINTS = 3  # fewer points without an edge do not end a stretch


class Evidence(NamedTuple):
    """Of N instances."""

    measures: Floats  # (N, len(MEASURES))
    colours: Floats  # (N, 3) mean RGB just inside the owned outline


def gather_evidence(
    pixels: Pixels,
    edges: EdgeMap,
    templates: Templates,
    matches: Matches,
    support: Support,
    ownership: Ownership,
    chosen: Ints,
) -> Evidence:
    """Measure the chosen instances, which are also the only occluders."""
    to_template = np.linalg.inv(to_matrices(matches.pose))
    solidity = np.interp(ownership.share, OCCLUDER_SHARES, (0.0, 1.0))
    bounds = np.stack(
        [
            extreme.reduceat(axis, support.offsets[:-1])
            for extreme in (np.minimum, np.maximum)
            for axis in (support.spot.real, support.spot.imag)
        ],
        axis=1,
    )
    by_left = chosen[np.argsort(bounds[chosen, 0], kind="stable")]
    hidden, crossing, crowd = _overlaps(
        templates, matches.template, to_template, support, ownership.fate, solidity, bounds, by_left
    )
    along_edges = _measure_outlines(edges, matches.level, support, ownership.fate, hidden, crossing, chosen)
    least, most = templates.allowed[matches.template[chosen]].T
    sizes = np.log(np.minimum(most, max(pixels.shape)) / least).clip(0) + MIN_SIZE_RANGE
    context = np.stack(
        [np.log1p(crowd[chosen]), matches.pose[chosen, 2] != 0, np.log(len(templates.entry) * sizes)], axis=1
    )
    cores = matches.pose[chosen, :1] + matches.pose[chosen, 1:2] * templates.cores[matches.template[chosen]]
    shading, colours = measure_shading(pixels, matches.level, support, ownership.fate, hidden, chosen, cores)
    return Evidence(np.hstack([along_edges, context, shading]), colours)


@kernel
def _overlaps(
    templates: Templates,
    template: Ints,
    to_template: Floats,
    support: Support,
    fate: Array,
    solidity: Floats,
    bounds: Floats,
    by_left: Ints,
) -> tuple[Floats, Floats, Floats]:
    """How surely each point lies within another instance; and each instance's crossing length, and crowd."""
    hidden, showing = np.zeros(len(fate)), np.zeros(2)
    crossing, crowd = np.zeros(len(solidity)), np.zeros(len(solidity))
    for rank in range(len(by_left)):
        one = by_left[rank]
        for other in by_left[rank + 1 :]:
            if bounds[other, 0] > bounds[one, 2]:
                break
            if bounds[other, 1] > bounds[one, 3] or bounds[one, 1] > bounds[other, 3]:
                continue
            crowd[one], crowd[other] = crowd[one] + 1 - solidity[other], crowd[other] + 1 - solidity[one]
            for side in range(2):
                inner, outer = (one, other) if side else (other, one)
                showing[side] = 0
                for k in range(support.offsets[inner], support.offsets[inner + 1]):
                    x, y = support.spot[k].real, support.spot[k].imag
                    if bounds[outer, 0] <= x <= bounds[outer, 2] and bounds[outer, 1] <= y <= bounds[outer, 3]:
                        depth = _mask_at(
                            templates.masks[template[outer]],
                            templates.mask_boxes[template[outer]],
                            to_template[outer],
                            x,
                            y,
                        )
                        if depth:
                            hidden[k] = max(hidden[k], solidity[outer])
                            showing[side] += support.spacing[inner] * (depth > 1 and fate[k] == OWNED)
            crossing[one] += min(showing[0], showing[1]) * solidity[other]
            crossing[other] += min(showing[0], showing[1]) * solidity[one]
    return hidden, crossing, crowd


@bare_kernel
def _mask_at(mask: Array, box: Floats, to_template: Floats, x: float, y: float) -> int:
    depth = to_template[2, 0] * x + to_template[2, 1] * y + to_template[2, 2]
    column = ((to_template[0, 0] * x + to_template[0, 1] * y + to_template[0, 2]) / depth - box[0]) * box[2]
    row = ((to_template[1, 0] * x + to_template[1, 1] * y + to_template[1, 2]) / depth - box[1]) * box[2]
    return mask[int(row), int(column)] if 0 <= row < MASK_CELLS and 0 <= column < MASK_CELLS else 0


@kernel
def _measure_outlines(
    edges: EdgeMap, levels: Ints, support: Support, fate: Array, hidden: Floats, crossing: Floats, chosen: Ints
) -> Floats:
    """The measures from `owned` to `overruns`."""
    rows = np.zeros((len(chosen), 19))
    for rank in range(len(chosen)):
        instance, row = chosen[rank], rows[rank]
        start, end, level = support.offsets[instance], support.offsets[instance + 1], levels[instance]
        owned = squared = salience = bend = all_bend = 0.0
        facing = 0j
        for k in range(start, end):
            turn = _turn(support, k, max(k - 2, start), support.spacing[instance])
            all_bend += turn
            if fate[k] == OWNED:
                owned, squared, bend = owned + 1, squared + support.error[k] ** 2, bend + turn
                salience += math.log(edges.salience[support.edge[k]] + 1.0)
                facing += support.heading[k] * support.heading[k]
                row[1] += 1 / (1 + (support.error[k] / TIGHT_SIGMA_PX) ** 4)
            elif fate[k] == MISSING:
                row[2], row[3] = row[2] + 1 - hidden[k], row[3] + hidden[k]
                beside = nearest_edge(edges, level, support.spot[k] + 0j, support.heading[k] + 0j, BESIDE_PX)
                row[17] += (beside >= 0) * (1 - hidden[k]) / (end - start)
            row[4] += fate[k] == BEYOND_FRAME
            row[5] += fate[k] == TAKEN
            row[6] += fate[k] == SHARED
        row[0], row[7] = owned, crossing[instance] / support.spacing[instance]
        for column in range(8):
            row[column] /= end - start
        owned = max(owned, 1.0)
        length = owned * support.spacing[instance] / (1 << level)
        stretches, departures, row[18] = _stretches(edges, support, fate, start, end)
        row[8], row[9], row[10], row[11] = (
            math.log(length),
            math.log(1 + bend),
            bend / all_bend,
            1 - norm(facing) / owned,
        )
        row[12], row[13], row[14] = math.sqrt(squared / owned), math.log(1.0 + departures), 100 * stretches / length
        row[15], row[16] = salience / owned, _chance(edges, level, support, start, end)
    return rows


@bare_kernel
def _turn(support: Support, k: int, before: int, spacing: float) -> float:
    """About the radians turned per point, over two points; nothing across the jump from one ring to the next."""
    if norm(support.spot[k] - support.spot[before]) > 3 * spacing:
        return 0.0
    return norm(support.heading[k] - support.heading[before]) / 2


@bare_kernel
def _stretches(edges: EdgeMap, support: Support, fate: Array, start: int, end: int) -> tuple[int, int, int]:
    """Count the owned stretches, and those of their ends at which the edge departs smoothly, and runs on far."""
    ends = departures = overruns = 0
    for k in range(start, end):
        for direction in range(-1, 2, 2):
            if fate[k] != OWNED:
                break
            gap = 0
            while (
                gap < GAP_POINTS
                and start <= k + direction * (gap + 1) < end
                and fate[k + direction * (gap + 1)] == MISSING
            ):
                gap += 1
            if gap < GAP_POINTS:
                continue
            ends += 1
            edge = int64(support.edge[k])
            forward = direction if dot(edges.tangents[edge], support.heading[k]) > 0 else -direction
            if _runs_on(edges, edge, forward, int64(DEPARTURE_PX)):
                departures, overruns = departures + 1, overruns + _runs_on(edges, edge, forward, int64(OVERRUN_PX))
    return (ends + 1) // 2, departures, overruns


@bare_kernel
def _runs_on(edges: EdgeMap, edge: int, forward: int, length: int) -> bool:
    behind, ahead = along(edges, edge, -2 * forward), along(edges, edge, length * forward)
    return min(behind, ahead) >= 0 and dot(edges.tangents[behind], edges.tangents[ahead]) > SMOOTH


@bare_kernel
def _chance(edges: EdgeMap, level: int, support: Support, start: int, end: int) -> float:
    hits = tried = 0
    for k in range(start, end, 3):
        heading = support.heading[k] + 0j
        beside = support.spot[k] + heading * (BESIDE_PX * (1 << level) * (-1j if k % 2 else -2j))
        hits, tried = hits + (nearest_edge(edges, level, beside, heading, 1.5) >= 0), tried + 1
    return hits / tried
