"""The depth step, for instances of either cue: which lies on which, and what unknown objects hide of each."""

from collections.abc import Mapping, Sequence

import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.shapes import Shape
from distrec.recognition.cover import unknown_covers
from distrec.recognition.depth_colours import find_colours
from distrec.recognition.depth_edges import read_edges
from distrec.recognition.depth_order import find_order
from distrec.recognition.depth_outlines import outlines_of
from distrec.recognition.depth_prints import Print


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
    above = find_order(outlines, edges, colours, prints)
    known = above if sure is None else above[above[:, 0] < sure]
    return above.astype(np.int32), *unknown_covers(pixels, outlines, edges, colours, prints, known)


def warm_up_depth() -> None:
    """Compile every kernel of this step, on a square that an unknown bar covers: once plain, and once printed."""
    pixels = np.zeros((100, 100, 1), np.uint8)
    pixels[20:80, 20:80], pixels[35:65, 50:] = 100, 200
    square = Shape((np.array([[20, 20], [80, 20], [80, 80], [20, 80]], np.float64),))
    layer(pixels, [square])
    layer(pixels, [square], prints={0: Print(np.ones(1), np.zeros((1, 2), np.int64), np.eye(3), fidelity=1.0)})
