"""Which instance lies on which, by edge consistency along each overlap: the last step of Chen et al.

Where two objects overlap, only the upper one's outline can show. Each pair is judged from those two outlines alone,
so a verdict holds whichever other instances are kept.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.kernels import kernel
from distrec.core.shapes import Shape
from distrec.recognition.cover import unknown_covers
from distrec.recognition.cover_print import Print
from distrec.recognition.depth_colours import Colours, find_colours
from distrec.recognition.depth_edges import Edges, colour_distance, read_edges
from distrec.recognition.depth_outlines import Outlines, contains, outlines_of

CLEARANCE = 3.5  # units to either side of a sample that must lie in the other shape, whose own edge would else be read
FOREIGN_EVIDENCE = -0.35  # of an edge with another object's colour on its inner side
LEAST_LEAD = 1.0  # evidence by which one outline must beat the other: one sample's full say
ALIKE_SHARE = 0.03  # plain objects whose colours differ by less than this share of their contrast may be silhouettes
ALIKE_HANDICAP, ALIKE_LEAD = (
    0.4,
    3.0,
)  # then more is asked of each sample and of their sum, as light leaks in at corners


def layer(
    pixels: Pixels, shapes: Sequence[Shape], sure: int | None = None, prints: Mapping[int, Print] | None = None
) -> tuple[Ints, Ints, Floats]:
    """Return `above`, `cover_rings` and `cover_points` of `Findings`, for shapes placed in the scene.

    If only the first `sure` shapes are likely to be kept, what the others hide also gets a ring, as if they were
    unknown objects. `prints` holds what the appearance cue saw, by the number of the shape.
    """
    if not shapes:
        return np.empty((0, 2), np.int32), np.empty((0, 2), np.int32), np.empty((0, 2), np.float32)
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False  # so that the kernels are compiled for one kind of array
    prints = prints or {}
    outlines = outlines_of(shapes)
    edges = read_edges(pixels, outlines)
    colours = find_colours(outlines, edges, printed=list(prints))
    above = _order(outlines, edges, colours)
    known = above if sure is None else above[above[:, 0] < sure]
    return above.astype(np.int32), *unknown_covers(pixels, outlines, edges, colours, prints, known)


def _order(outlines: Outlines, edges: Edges, colours: Colours) -> Ints:
    """Return (P, 2) int64 pairs upper, lower, sorted by the lower and then the upper."""
    by_left = np.argsort(outlines.boxes[:, 0], kind="stable")
    above = np.empty((4 * len(by_left), 2), np.int64)  # enough for all but a deep heap
    while (count := _judge_pairs(outlines, edges, colours, by_left, above)) > len(above):
        above = np.empty((count, 2), np.int64)
    return above[np.lexsort(above[:count].T)]


@kernel
def _judge_pairs(outlines: Outlines, edges: Edges, colours: Colours, by_left: Ints, above: Ints) -> int:
    """Sweep from left to right over the pairs whose boxes meet; count the verdicts, and store those that fit.

    An outline's evidence is that of its best stretch inside the other shape, as a third object may hide the rest.
    """
    unit, first_ring, first_sample, samples, boxes = outlines[:5]
    (evidence, inner, _), (usual, _, limit, contrast), count = edges, colours, 0
    for i in range(len(by_left)):
        for j in range(i + 1, len(by_left)):
            a, b = by_left[i], by_left[j]
            if boxes[b, 0] >= boxes[a, 2]:
                break
            if boxes[b, 1] >= boxes[a, 3] or boxes[a, 1] >= boxes[b, 3]:
                continue
            alike = colour_distance(usual, a, usual, b) < ALIKE_SHARE * max(contrast[a], contrast[b])
            lead = 0.0
            for shape, other in ((a, b), (b, a)):
                best = stretch = 0.0
                for k in range(first_sample[first_ring[shape]], first_sample[first_ring[shape + 1]]):
                    x, y = samples[k, 0], samples[k, 1]
                    dx, dy = CLEARANCE * unit[shape] * samples[k, 2], CLEARANCE * unit[shape] * samples[k, 3]
                    if (
                        (stretch > 0 or evidence[k] > 0)
                        and contains(outlines, other, x + dx, y + dy)
                        and contains(outlines, other, x - dx, y - dy)
                    ):
                        foreign = evidence[k] > 0 and colour_distance(inner, k, usual, shape) > limit[shape]
                        stretch = max(
                            stretch + (FOREIGN_EVIDENCE if foreign else evidence[k]) - alike * ALIKE_HANDICAP, 0.0
                        )
                        best = max(best, stretch)
                lead += best if shape == a else -best
            if abs(lead) > (ALIKE_LEAD if alike else LEAST_LEAD):
                if count < len(above):
                    above[count, 0], above[count, 1] = (a, b) if lead > 0 else (b, a)
                count += 1
    return count
