"""Where an instance differs from its model's shape: the background shows inside it, or its own colour goes on outside.

Both need an object whose usual colour stands clear of the background around it. Other instances, the model's own
marks, and a tolerance along the outline are left out.
"""

from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.findings import EXTRA, MISSING
from distrec.core.poses import similarity
from distrec.core.shapes import Shape
from distrec.library.references import MASK, Picture, Reference
from distrec.recognition.blobs import Window, grown, joined, near

WINDOW_CELLS = 96  # across an instance and its margin; the tolerance along the outline is one cell
MARGIN = 0.15  # of an instance's size; material that reaches further is a neighbour
MIN_MARGIN_PX = 5
SAMPLES = 128  # cells from which a usual colour is read
MIN_SAMPLES = 12
MIN_CONTRAST = 30  # grey levels between the object and the background
ALIKE = 0.3  # of that contrast: a cell this near to one of the two colours has it
MIN_EVEN = 0.6  # share of the object's cells, and of the background's, that must have its usual colour
MIN_CELLS = 3  # of a defect, beyond the tolerance
MARK_LEVELS = 40  # from a model's usual colour
MARKS_SIZE_PX = 48.0  # per unit

_marks: WeakKeyDictionary[Reference, Picture] = WeakKeyDictionary()


class Defects(NamedTuple):
    """The fields of `Findings` with these names."""

    inspected: Ints
    defect_rings: Ints
    defect_points: Floats


def find_defects(
    pixels: Pixels, references: Sequence[Reference], poses: Sequence[Floats], shapes: Sequence[Shape], sure: int
) -> Defects:
    """Examine each instance. Only the first `sure` are believed to cover anything of the others."""
    corners = [np.concatenate(shape.rings).T.copy() for shape in shapes]
    bounds = np.array([[*xy.min(axis=1), *xy.max(axis=1)] for xy in corners]).reshape(-1, 2, 2)
    margins = np.maximum(MARGIN * (bounds[:, 1] - bounds[:, 0]).max(axis=1), MIN_MARGIN_PX)
    windows = (bounds + margins[:, None, None] * [[-1], [1]]).clip(0, pixels.shape[1::-1]).astype(int)
    inspected, rows, rings = [], [], []
    for number, (low, high) in enumerate(windows):
        if (high <= low).any():
            continue
        beside = np.flatnonzero(((bounds[:sure, 0] < high) & (bounds[:sure, 1] > low)).all(axis=1))
        window = Window.of(pixels, [*low, *high], WINDOW_CELLS)
        others = window.mask_of(shapes[other] for other in beside.tolist() if other != number)
        masks = _compare(window, window.mask_of([shapes[number]]), others, references[number], poses[number])
        if masks is None:
            continue
        inspected.append(number)
        for kind, mask in masks.items():
            found = window.rings_of(mask)
            rows += [(number, kind, len(ring)) for ring in found]
            rings += found
    return Defects(np.array(inspected, np.int32), np.array(rows, np.int32).reshape(-1, 3), joined(rings))


def _compare(window: Window, own: Array, others: Array, reference: Reference, pose: Floats) -> dict[int, Array] | None:
    """The mask of each kind of defect that there is; None if the colours cannot tell."""
    free = 1 - grown(others)
    inside, outside = grown(own, -1) & free, (1 - grown(own)) & free
    colour, ground = _usual_colour(window.colours, inside), _usual_colour(window.colours, outside)
    if colour is None or ground is None or (contrast := np.abs(colour - ground).max()) < MIN_CONTRAST:
        return None
    is_own, is_ground = (near(window.colours, one, ALIKE * contrast) for one in (colour, ground))
    for alike, part in ((is_own, inside), (is_ground, outside)):
        if cv2.countNonZero(alike & part) < MIN_EVEN * cv2.countNonZero(part):
            return None

    masks = {}
    if cv2.countNonZero(seeds := is_ground & inside) >= MIN_CELLS:
        allowed = is_ground & own & free & (1 - _marks_in(window, reference, pose))
        masks[MISSING] = _spread(seeds & allowed, allowed)
    if cv2.countNonZero(seeds := is_own & outside) >= MIN_CELLS:
        allowed = _attached(is_own & (1 - own) & free, seeds, own)
        masks[EXTRA] = _spread(seeds & allowed, allowed)
    return masks


def _usual_colour(colours: Pixels, mask: Array) -> Floats | None:
    """The median of each channel."""
    cells = np.flatnonzero(mask.view(np.bool_))
    if len(cells) < MIN_SAMPLES:
        return None
    some = colours.reshape(mask.size, -1).take(cells[:: 1 + len(cells) // SAMPLES], axis=0).astype(np.float32)
    return np.sort(some, axis=0)[len(some) // 2]


def _spread(seeds: Array, allowed: Array) -> Array:
    """The seeds that are more than a thin line along the outline, extended over the tolerance."""
    thick = cv2.erode(seeds, np.ones((2, 2), np.uint8))
    return grown(thick, 3) & allowed


def _attached(material: Array, seeds: Array, own: Array) -> Array:
    """The pieces of material that touch the instance, and end within the window."""
    labels = np.asarray(cv2.connectedComponents(cv2.bitwise_and(grown(seeds), material), connectivity=4)[1], np.int32)
    is_extra = np.zeros(labels.max() + 1, np.uint8)
    is_extra[labels[grown(own).view(np.bool_)]] = 1
    is_extra[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = 0
    return is_extra.take(labels)


def _marks_in(window: Window, reference: Reference, pose: Floats) -> Array:
    """Where the model's own picture is unlike its usual colour, and so may well look like the background."""
    if reference not in _marks:
        picture = reference.picture()
        picture = picture.resized(min(MARKS_SIZE_PX, picture.size_px))
        colours = np.ascontiguousarray(picture.planes[..., :MASK])
        inner = grown((picture.planes[..., MASK] > 127).view(np.uint8), -2)
        usual = _usual_colour(colours, inner)
        marks = inner * 0 if usual is None else inner & (1 - near(colours, usual, MARK_LEVELS))
        _marks[reference] = picture._replace(planes=grown(marks, 2))
    marks_picture = _marks[reference]
    from_cells = np.diag([*window.cell_px, 1.0]) @ similarity(0, 1, 0.5, 0.5)
    from_cells[:2, 2] += window.corner
    to_marks = marks_picture.to_pixels @ reference.from_picture @ np.linalg.inv(pose) @ from_cells
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    warp = similarity(0, 1, -0.5, -0.5) @ to_marks
    return cv2.warpPerspective(marks_picture.planes, warp, window.colours.shape[1::-1], flags=flags)
