"""Rings around what objects that are no model hide of an instance.

Such an object gives itself away by a missing stretch of outline. How far it reaches in is then found from the
instance's colour or from its print.
"""

from collections.abc import Mapping

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.recognition.cover_plain import plain_covers
from distrec.recognition.cover_print import print_covers
from distrec.recognition.cover_stretches import find_gaps
from distrec.recognition.depth_colours import Colours
from distrec.recognition.depth_edges import Edges
from distrec.recognition.depth_outlines import Outlines
from distrec.recognition.depth_prints import Print


def unknown_covers(
    pixels: Pixels, outlines: Outlines, edges: Edges, colours: Colours, prints: Mapping[int, Print], above: Ints
) -> tuple[Ints, Floats]:
    """Return `cover_rings` and `cover_points`, given the (P, 2) int64 pairs upper, lower, sorted by the lower."""
    rings: list[tuple[int, int]] = []
    points: list[Floats] = [np.empty((0, 2))]
    for gaps in find_gaps(outlines, edges, colours, above, pixels.shape[1], pixels.shape[0]):
        if gaps.shape in prints:
            found = print_covers(pixels, outlines, prints[gaps.shape], gaps)
        elif colours.tolerance[gaps.shape]:
            found = plain_covers(pixels, outlines, edges, colours, gaps)
        else:  # shiny, or of several colours: nothing says what it should look like
            continue
        rings += [(gaps.shape, len(ring)) for ring in found]
        points += found
    return np.array(rings, np.int32).reshape(-1, 2), np.concatenate(points, dtype=np.float32)
