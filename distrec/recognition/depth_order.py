"""Which instance lies on which, by edge consistency along each overlap: the last step of Chen et al.

Where two objects overlap, only the upper one's outline and texture can show. Each pair is judged from those two alone,
so a verdict holds whichever other instances are kept.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.likelihood.candidates import VISIBLE, WEIGHT, Candidates
from distrec.recognition.depth_colours import PLAIN_LEVELS, PLAIN_SHARE, Colours
from distrec.recognition.depth_edges import Edges, colour_distance
from distrec.recognition.depth_outlines import Outlines, contains

CLEARANCE = 3.5  # units around a sample that must lie in the other shape, whose own edge would else be read
CLEAR_PLACES = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))  # tested for that: clearances across and along the outline

# Evidence is counted in samples of an outline that lie on a clear edge.
FOREIGN_EVIDENCE = -0.35  # of an edge whose colours show that it is not between the two objects
MISSING_WEIGHT = 0.2  # of the evidence against an edge; small, as a third object may hide both outlines
CELL_EVIDENCE = 0.7  # of a cell in which the network is sure that the instance shows
SHOWS = 0.7  # its probability from which a cell says so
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


class _Cells(NamedTuple):
    """The C cells in which the network saw N instances show."""

    first: Ints  # (N + 1,) int64
    centres: Floats  # (C, 2) float64 x, y
    evidence: Floats  # (C,) float64
    is_textured: Bools  # (N,)


class _Pair(NamedTuple):
    """What the colours of two objects let one expect where they overlap. Distances are in grey levels."""

    alike: bool  # they may be silhouettes
    least_step: float  # across an edge between them
    same_colour: float  # a colour this near to one of theirs tells which it is; 0 if none does


def find_order(outlines: Outlines, edges: Edges, colours: Colours, found: Candidates, is_textured: Bools) -> Ints:
    """Return (P, 2) int64 pairs upper, lower, sorted by the lower and then the upper."""
    by_left, cells = np.argsort(outlines.boxes[:, 0], kind="stable"), _cells_of(found, is_textured)
    above = np.empty((4 * len(by_left), 2), np.int64)  # enough for all but a deep heap
    while (count := _judge_pairs(outlines, edges, colours, cells, by_left, above)) > len(above):
        above = np.empty((count, 2), np.int64)
    return above[np.lexsort(above[:count].T)]


def _cells_of(found: Candidates, is_textured: Bools) -> _Cells:
    offsets = found.cell_offsets
    evidence = CELL_EVIDENCE * found.cells[:, WEIGHT] * (found.cells[:, VISIBLE].astype(float) - SHOWS) / (1 - SHOWS)
    shown = np.flatnonzero(evidence > 0)
    owners = offsets.searchsorted(shown, side="right") - 1
    rows, columns = np.divmod(shown - offsets[owners], found.grids[owners, 1])
    places = np.einsum("nij,jn->ni", found.from_cells[owners], [columns + 0.5, rows + 0.5, np.ones(len(rows))])
    return _Cells(shown.searchsorted(offsets), places[:, :2] / places[:, 2:], evidence[shown], is_textured)


@kernel
def _judge_pairs(outlines: Outlines, edges: Edges, colours: Colours, cells: _Cells, by_left: Ints, above: Ints) -> int:
    """Sweep from left to right over the pairs whose boxes meet; count the verdicts, and store those that fit."""
    usual, tolerance, _, contrast = colours
    boxes, count = outlines.boxes, 0
    for i in range(len(by_left)):
        for j in range(i + 1, len(by_left)):
            a, b = by_left[i], by_left[j]
            if boxes[b, 0] >= boxes[a, 2]:
                break
            if boxes[b, 1] >= boxes[a, 3] or boxes[a, 1] >= boxes[b, 3]:
                continue
            textured = cells.is_textured[a] or cells.is_textured[b]
            difference, to_background = colour_distance(usual, a, usual, b), max(contrast[a], contrast[b])
            distinct = min(tolerance[a], tolerance[b]) > 0 and difference > DISTINCT_SHARE * to_background
            alike = not textured and difference < ALIKE_SHARE * to_background
            pair = _Pair(alike, (not textured) * STEP_SHARE * difference, distinct * BURIED_SHARE * difference)
            a_shows, a_lacks, a_buried = _read_overlap(outlines, edges, colours, cells, a, b, pair)
            b_shows, b_lacks, b_buried = _read_overlap(outlines, edges, colours, cells, b, a, pair)
            for_a, for_b = a_shows + b_buried, b_shows + a_buried
            lead = (for_a - a_lacks) - (for_b - b_lacks)
            if abs(lead) > (ALIKE_LEAD if alike else MIN_LEAD) and (for_a if lead > 0 else for_b) > MIN_EVIDENCE:
                if count < len(above):
                    above[count, 0], above[count, 1] = (a, b) if lead > 0 else (b, a)
                count += 1
    return count


@inline_kernel
def _read_overlap(
    outlines: Outlines, edges: Edges, colours: Colours, cells: _Cells, shape: int, other: int, pair: _Pair
) -> tuple[float, float, float]:
    """The evidence that a shape shows inside another, that its edge is lacking there, and that it is buried.

    Only the best stretch of its outline counts as showing, as a third object may hide the rest.
    """
    unit, first_ring, first_sample, samples = outlines[:4]
    evidence, inner, outer = edges
    usual, _, limit, _ = colours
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
            if (
                pair.alike
            ):  # only a shadow can mark the edge; else the background shows there, as a pose is a little off
                lit, beside = _brightness(usual, other), _brightness(outer, k)
                foreign |= not DEEPEST_SHADOW * lit - PLAIN_LEVELS < beside < lit + PLAIN_LEVELS + PLAIN_SHARE * lit
            say = FOREIGN_EVIDENCE if foreign else say
        elif not pair.alike:
            lacks -= MISSING_WEIGHT * say
            buried += BURIED_EVIDENCE * (colour_distance(inner, k, usual, other) < pair.same_colour)
        stretch = max(stretch + say - pair.alike * ALIKE_HANDICAP, 0.0)
        shows = max(shows, stretch)
    for k in range(cells.first[shape], cells.first[shape + 1]):
        if not pair.alike and contains(outlines, other, cells.centres[k, 0], cells.centres[k, 1]):
            shows += cells.evidence[k]
    return shows, lacks, buried


@inline_kernel
def _brightness(colours: Floats, row: int) -> float:
    return (colours[row, 0] + colours[row, 1] + colours[row, 2]) / 3
