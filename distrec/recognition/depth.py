"""The depth step: which instance lies on which, and what unknown objects hide of each."""

from collections.abc import Sequence

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, Pixels
from distrec.core.shapes import Shape
from distrec.likelihood.candidates import Candidates
from distrec.recognition.depth_colours import find_colours
from distrec.recognition.depth_edges import read_edges
from distrec.recognition.depth_order import find_order
from distrec.recognition.depth_outlines import outlines_of
from distrec.recognition.segmentation import unknown_occluders


def layer(
    pixels: Pixels, shapes: Sequence[Shape], found: Candidates, is_textured: Bools, sure: int
) -> tuple[Ints, Ints, Floats]:
    """Return `above`, `cover_rings` and `cover_points` of `Findings`, for instances and their shapes in the scene.

    Only the first `sure` are likely to be kept, so what the others hide also gets a ring, as if they were unknown.
    """
    if not shapes:
        return np.empty((0, 2), np.int32), np.empty((0, 2), np.int32), np.empty((0, 2), np.float32)
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False  # so that the kernels are compiled for one kind of array
    outlines = outlines_of(shapes)
    edges = read_edges(pixels, outlines)
    colours = find_colours(outlines, edges, is_textured)
    above = find_order(outlines, edges, colours, found, is_textured)
    return above.astype(np.int32), *unknown_occluders(pixels, outlines, colours, found, above[above[:, 0] < sure])
