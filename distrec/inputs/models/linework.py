"""What the SVG and DXF readers share: a fine rendering of a drawing, and the filling of its closed lines."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, Pixels
from distrec.inputs.models.patches import Patch
from distrec.inputs.models.pieces import pieces_of, tidied

RENDER_SIDE_PX = 1000  # of the object; its outline comes out within about 0.05% of its size
MARGIN_PX = 8  # rendered around the object
PART_GREY = 128  # the colour of a part that the drawing gives none


class Rendering(NamedTuple):
    """The part of a drawing that holds the object."""

    size: tuple[float, float]  # width and height of the whole drawing, in picture pixels
    patch: Patch
    cover: Floats
    colours: Pixels
    to_picture: Floats  # (3, 3) from the drawing's own coordinates


def patch_around(left: float, top: float, width: float, height: float) -> tuple[Patch, tuple[int, int]]:
    """Where, and at what width and height, to render an object with this bounding box."""
    density = RENDER_SIDE_PX / max(width, height)
    size = (round(width * density) + 2 * MARGIN_PX, round(height * density) + 2 * MARGIN_PX)
    return Patch(density, left - MARGIN_PX / density, top - MARGIN_PX / density), size


def plain_colours(cover: Floats) -> Pixels:
    """Colours for a part that is drawn in lines only."""
    return np.full((*cover.shape, 1), PART_GREY, np.uint8)


def enclosed(ink: Bools) -> Floats:
    """The coverage of what lines enclose, up to their middle. Each line crossed from outside turns solid and hole."""
    regions = pieces_of(~ink, connectivity=4)
    _, nearest = cv2.distanceTransformWithLabels(ink.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)
    owners = regions.labels[~ink][np.asarray(nearest, np.int32) - 1]
    borders = np.hstack(
        [np.stack([a[a != b], b[a != b]]) for a, b in ((owners[1:], owners[:-1]), (owners[:, 1:], owners[:, :-1]))]
    )
    pairs, lengths = np.unique(np.hstack([borders, borders[::-1]]), axis=1, return_counts=True)
    pairs = pairs[:, lengths > MARGIN_PX]  # regions that meet only where two lines cross are no neighbours
    depths = np.where(regions.on_frame & (regions.areas > 0), 0, -1)
    while (front := pairs[1][(depths[pairs[0]] >= 0) & (depths[pairs[1]] < 0)]).size:
        depths[front] = depths.max() + 1
    solid = (depths % 2 == 1)[regions.labels] & ~ink
    if not solid.any():
        return np.zeros(ink.shape, np.float32)
    to_solid, to_empty = (
        cv2.distanceTransform((~side).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        for side in (solid, ~solid & ~ink)
    )
    return tidied(cv2.GaussianBlur((0.5 + (to_empty - to_solid) / 2).clip(0, 1), (0, 0), 1.0))
