"""Which instance lies on which, by edge consistency along each overlap: the last step of Chen et al.

Where two objects overlap, only the upper one's outline and print can show. Each pair is judged from those two alone,
so a verdict holds whichever other instances are kept.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints, offsets_of
from distrec.core.kernels import inline_kernel, kernel
from distrec.recognition.depth_colours import PLAIN_LEVELS, PLAIN_SHARE, Colours
from distrec.recognition.depth_edges import Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines, contains
from distrec.recognition.depth_prints import AGREES, Print

CLEARANCE = 3.5  # units around a sample that must lie in the other shape, whose own edge would else be read
CLEAR_PLACES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # tested for that: clearances across and along the outline

# Evidence is counted in samples of an outline that lie on a clear edge.
FOREIGN_EVIDENCE = -0.35  # of an edge whose colours show that it is not between the two objects
MISSING_WEIGHT = 0.2  # of the evidence against an edge; small, as a third object may hide both outlines
PRINT_EVIDENCE = 5.0  # of a patch of print that agrees fully; it is about as wide as that many samples
STEP_SHARE = 0.25  # of the difference between two plain objects' colours, that an edge between them must show
BURIED_EVIDENCE = 0.2  # for the other, of a sample with no edge and the other's colour; a thin part leaves little else
BURIED_SHARE = 0.2  # of the difference between two plain objects' colours, within which a colour is the other's
DISTINCT_SHARE = 0.05  # of their contrast by which they must differ for that
MIN_EVIDENCE = 1.25  # that must speak for the upper one: more than one sample's say
MIN_LEAD = 1.0  # by which it must beat the other
ALIKE_SHARE = 0.03  # plain objects whose colours differ by less than this share of their contrast may be silhouettes
ALIKE_HANDICAP = 0.25  # then this is taken from each sample, as noise fakes faint edges,
ALIKE_LEAD = 2.5  # and a longer lead is needed, as light leaks in at corners
DEEPEST_SHADOW = 0.35  # share of the light that a shadow leaves, at least


class _Patches(NamedTuple):
    """The P patches of print of N shapes."""

    first: Ints  # (N + 1,) int64
    centres: Floats  # (P, 2) float64 x, y
    evidence: Floats  # (P,) float64 that the shape shows there, if positive


class _Pair(NamedTuple):
    """What the colours of two objects let one expect where they overlap. Distances are in grey levels."""

    alike: bool  # they may be silhouettes
    least_step: float  # across an edge between them
    same_colour: float  # a colour this near to one of theirs tells which it is; 0 if none does


def find_order(outlines: Outlines, edges: Edges, colours: Colours, prints: Mapping[int, Print]) -> Ints:
    """Return (P, 2) int64 pairs upper, lower, sorted by the lower and then the upper."""
    by_left, patches = np.argsort(outlines.boxes[:, 0], kind="stable"), _patches_of(prints, len(outlines.unit))
    above = np.empty((4 * len(by_left), 2), np.int64)  # enough for all but a deep heap
    while (count := _judge_pairs(outlines, edges, colours, patches, by_left, above)) > len(above):
        above = np.empty((count, 2), np.int64)
    return above[np.lexsort(above[:count].T)]


def _patches_of(prints: Mapping[int, Print], shapes: int) -> _Patches:
    printed, counts = sorted(prints), np.zeros(shapes, np.int64)
    counts[printed] = [len(prints[shape].agreement) for shape in printed]
    centres = np.concatenate([np.empty((0, 2)), *(prints[shape].centres for shape in printed)])
    agreement = np.concatenate([np.empty(0), *(prints[shape].agreement for shape in printed)])
    return _Patches(offsets_of(counts), centres, PRINT_EVIDENCE * (agreement - AGREES))


@kernel
def _judge_pairs(
    outlines: Outlines, edges: Edges, colours: Colours, patches: _Patches, by_left: Ints, above: Ints
) -> int:
    """Sweep from left to right over the pairs whose boxes meet; count the verdicts, and store those that fit."""
    boxes, first_patch, (usual, tolerance, _, contrast), count = outlines.boxes, patches.first, colours, 0
    for i in range(len(by_left)):
        for j in range(i + 1, len(by_left)):
            a, b = by_left[i], by_left[j]
            if boxes[b, 0] >= boxes[a, 2]:
                break
            if boxes[b, 1] >= boxes[a, 3] or boxes[a, 1] >= boxes[b, 3]:
                continue
            printed = first_patch[a] < first_patch[a + 1] or first_patch[b] < first_patch[b + 1]
            difference, to_ground = colour_distance(usual, a, usual, b), max(contrast[a], contrast[b])
            distinct = min(tolerance[a], tolerance[b]) > 0 and difference > DISTINCT_SHARE * to_ground
            alike = not printed and difference < ALIKE_SHARE * to_ground
            pair = _Pair(alike, (not printed) * STEP_SHARE * difference, distinct * BURIED_SHARE * difference)
            a_shows, a_lacks, a_buried = _read_overlap(outlines, edges, colours, patches, a, b, pair)
            b_shows, b_lacks, b_buried = _read_overlap(outlines, edges, colours, patches, b, a, pair)
            for_a, for_b = a_shows + b_buried, b_shows + a_buried
            lead = (for_a - a_lacks) - (for_b - b_lacks)
            if abs(lead) > (ALIKE_LEAD if alike else MIN_LEAD) and (for_a if lead > 0 else for_b) > MIN_EVIDENCE:
                if count < len(above):
                    above[count, 0], above[count, 1] = (a, b) if lead > 0 else (b, a)
                count += 1
    return count


@inline_kernel
def _read_overlap(
    outlines: Outlines, edges: Edges, colours: Colours, patches: _Patches, shape: int, other: int, pair: _Pair
) -> tuple[float, float, float]:
    """The evidence that a shape shows inside another, that its edge is lacking there, and that it is buried.

    Only the best stretch of its outline counts as showing, as a third object may hide the rest.
    """
    unit, first_ring, first_sample, samples = outlines[:4]
    (evidence, inner, outer), (usual, _, limit, _), (first_patch, centres, by_print) = edges, colours, patches
    shows = stretch = lacks = buried = 0.0
    for k in range(first_sample[first_ring[shape]], first_sample[first_ring[shape + 1]]):
        x, y, say = samples[k, 0], samples[k, 1], evidence[k]
        dx, dy = CLEARANCE * unit[shape] * samples[k, 2], CLEARANCE * unit[shape] * samples[k, 3]
        clear = True
        for across, along in CLEAR_PLACES:
            clear = clear and contains(outlines, other, x + across * dx + along * dy, y + across * dy - along * dx)
        if not clear:
            continue
        if say > 0:
            foreign = colour_distance(inner, k, usual, shape) > limit[shape]
            foreign |= colour_distance(inner, k, outer, k) < pair.least_step
            if pair.alike:  # only a shadow can mark the edge; else the ground shows there, as a pose is a little off
                lit, beside = _brightness(usual, other), _brightness(outer, k)
                foreign |= not DEEPEST_SHADOW * lit - PLAIN_LEVELS < beside < lit + PLAIN_LEVELS + PLAIN_SHARE * lit
            say = FOREIGN_EVIDENCE if foreign else say
        elif not pair.alike:
            lacks -= MISSING_WEIGHT * say
            buried += BURIED_EVIDENCE * (colour_distance(inner, k, usual, other) < pair.same_colour)
        stretch = max(stretch + say - pair.alike * ALIKE_HANDICAP, 0.0)
        shows = max(shows, stretch)
    for k in range(first_patch[shape], first_patch[shape + 1]):
        if by_print[k] > 0 and contains(outlines, other, centres[k, 0], centres[k, 1]):
            shows += by_print[k]
    return shows, lacks, buried


@inline_kernel
def _brightness(colours: Floats, row: int) -> float:
    return (colours[row, 0] + colours[row, 1] + colours[row, 2]) / 3
