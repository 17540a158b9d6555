"""Rings around what objects that are no model hide of an instance.

Such an object gives itself away by a missing stretch of outline. How far it reaches in is then found by colour on a
plain instance, and by following straight edges on a printed one.
"""

from itertools import groupby

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.recognition.cover_flood import flooded_covers
from distrec.recognition.cover_lines import straight_covers
from distrec.recognition.cover_stretches import find_stretches
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import Edges
from distrec.recognition.depth_outlines import Outlines


def unknown_covers(
    pixels: Pixels, outlines: Outlines, edges: Edges, colours: Colours, above: Ints
) -> tuple[Ints, Floats]:
    """Return `cover_rings` and `cover_points`, given the (P, 2) int64 pairs upper, lower, sorted by the lower."""
    uppers, first_upper = above[:, 0].copy(), np.searchsorted(above[:, 1], np.arange(len(outlines.unit) + 1))
    states, stretches = find_stretches(outlines, edges, colours, uppers, first_upper, pixels.shape[1], pixels.shape[0])
    rings, points = [], [np.empty((0, 2))]
    first = 0
    for shape, group in groupby(stretches[:, 0].tolist()):
        own = stretches[first : (first := first + len(list(group)))]
        known = uppers[first_upper[shape] : first_upper[shape + 1]]
        found = (
            flooded_covers(pixels, outlines, edges, colours, shape, known, states, own)
            if colours.tolerance[shape]
            else []
        )
        found = found or straight_covers(pixels, outlines, states, own)
        rings += [(shape, len(ring)) for ring in found]
        points += found
    return np.array(rings, np.int32).reshape(-1, 2), np.concatenate(points, dtype=np.float32)
