"""Cutting an object out of a photograph on a plain backdrop.

Colour alone cannot tell a grey part from a shadow, but a part's edge is sharp and a shadow's is soft. So what is surely
backdrop and what is surely object flood towards each other and meet on the strongest edge between them. Gaps that
show the backdrop are then opened, and the edge is placed where the colour is half way between its two sides.
"""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.inputs.backdrop import Backdrop, distance, stronger_part, unlike_shade
from distrec.inputs.cuts import cheapest_region
from distrec.inputs.pieces import Pieces, filled, grown, object_pieces, pieces_of

DENOISE_SIGMA_PX = 0.6
SURE_BACKDROP = 0.1  # contrast under this share of the object's is backdrop, if it reaches the frame
FAINTEST_EDGE = 0.14  # share of the object's contrast; creases and grain in the backdrop stay below it
SURE_COLOUR = 20.0  # grey levels from every shade of the backdrop; light thrown back into a shadow tints it less
SHARP_SHARE = 0.72  # an edge is an object's if it is this sharp, compared with the object's clearest edges
SHADE_WEIGHT = 0.3  # how much contrast that a shadow could explain counts in deciding which side is the object
PLATEAU = 0.75  # a pixel this far up the step across an edge lies beyond the edge's middle
GENTLE_SLOPE = 0.025  # share of the object's contrast per pixel at which a boundary costs half as much as on the flat
SECOND_PIECE = 0.3  # share of the main piece from which another is part of the object, and not a crumb or a label
HOLE_RADIUS_PX = 2.0  # thinner gaps are glints and lettering
HOLE_AGREEMENT = 0.7  # share of a gap that must look like the backdrop, lit or shaded
HOLE_LIGHT = 0.75  # the brightest part of a hole has at least this share of the backdrop's light
PRINT_MARKS = 6  # an object with this many light marks that are no holes is printed, so the rest are print too
SIDE_DEPTH_PX = 2  # the colours on either side of the outline are taken from beyond this distance
SIDE_SIGMA_PX = 1.5


class Evidence(NamedTuple):
    """(H, W) maps of a photograph, in grey levels unless they are masks."""

    contrast: Floats  # distance from the backdrop's colour
    unshaded: Floats  # the part of it that no shadow explains
    slope: Floats  # gradient magnitude
    sharp: Bools  # on an edge that is too sharp for a shadow
    sure: Bools  # on the object, or on something else that is no backdrop
    level: float  # the contrast that is typical of the object


def evidence_of(image: Floats, backdrop: Backdrop) -> Evidence:
    """Measure an (H, W, C) image against its backdrop."""
    smooth = _blur(image, DENOISE_SIGMA_PX)
    contrast, unshaded = distance(smooth - backdrop.colours), unlike_shade(smooth, backdrop.colours)
    strong = stronger_part(contrast)
    level = float(np.median(contrast[strong])) if strong.any() else 0.0
    step = distance(_spread(smooth, 3))
    sharpness = step / (distance(_spread(smooth, 9)) + backdrop.tolerance / 2)
    rim = strong ^ grown(strong, -1)
    clearest = np.percentile(sharpness[rim], 75) if rim.any() else 1.0
    sharp = (sharpness >= SHARP_SHARE * clearest) & (step > max(backdrop.tolerance, FAINTEST_EDGE * level))
    oddness = unshaded + SHADE_WEIGHT * contrast
    window = np.ones((5, 5), np.uint8)
    low, high = cv2.erode(oddness, window), cv2.dilate(oddness, window)
    beyond_edge = grown(sharp) & (contrast > max(backdrop.tolerance, FAINTEST_EDGE * level))
    sure = (beyond_edge | (unshaded > max(SURE_COLOUR, backdrop.tolerance))) & (oddness - low >= PLATEAU * (high - low))
    sure |= grown(unshaded > max(SURE_COLOUR, backdrop.tolerance), -3)
    slope = np.hypot(*(distance(np.atleast_3d(cv2.Scharr(smooth, -1, *axis))) for axis in ((1, 0), (0, 1)))) / 32
    return Evidence(contrast, unshaded, slope, sharp, sure, level)


def things_in(evidence: Evidence, backdrop: Backdrop) -> Pieces:
    """Everything that lies on the backdrop, with any holes closed."""
    clear = pieces_of(grown(_plain(evidence, backdrop), -1) & ~evidence.sure, connectivity=4)
    return pieces_of(filled(_flooded(evidence, clear.mask_of(clear.on_frame))))


def cut_out(image: Floats, backdrop: Backdrop, evidence: Evidence, things: Pieces, holes: bool = True) -> Floats:
    """The object's coverage map."""
    solid = object_pieces(things, SECOND_PIECE)
    seen_through = _seen_through(image, backdrop, evidence, solid) if holes else None
    if seen_through is not None and seen_through.any():
        solid &= _flooded(evidence, seen_through | ~solid, grown(solid, -1) ^ solid)
    return _coverage(image, solid)


def _plain(evidence: Evidence, backdrop: Backdrop) -> Bools:
    return evidence.contrast <= max(backdrop.tolerance, SURE_BACKDROP * evidence.level)


def _flooded(evidence: Evidence, outside: Bools, inside: Bools | bool = False) -> Bools:
    """Grow the sure object and `outside` until they meet; return the object's side."""
    cost = 1 / (1 + (evidence.slope / (GENTLE_SLOPE * evidence.level + 1)) ** 2)
    return cheapest_region(evidence.sure | inside, outside, cost)


def _seen_through(image: Floats, backdrop: Backdrop, evidence: Evidence, solid: Bools) -> Bools:
    """Pixels of backdrop inside the object's outline."""
    gaps = pieces_of(solid & (evidence.contrast < evidence.level / 2), connectivity=4)
    depth = cv2.distanceTransform((gaps.labels > 0).astype(np.uint8), cv2.DIST_L2, 3)
    light = (image.mean(axis=2) + 1) / (backdrop.colours.mean(axis=2) + 1)
    like_backdrop = (evidence.unshaded <= backdrop.tolerance) & ~evidence.sure
    result = np.zeros_like(solid)
    marks = 0
    outside = grown(~solid)
    for label in np.flatnonzero(gaps.areas > HOLE_RADIUS_PX**2):
        left, top, width, height = gaps.boxes[label]
        box = np.s_[top : top + height, left : left + width]
        gap = gaps.labels[box] == label
        core = gap & (depth[box] >= min(HOLE_RADIUS_PX + 1, max(HOLE_RADIUS_PX, depth[box][gap].max() / 2)))
        if (gap & outside[box]).any():
            continue
        lit = core & like_backdrop[box] & (_plain(evidence, backdrop)[box] | (light[box] >= HOLE_LIGHT))
        if lit.any() and like_backdrop[box][core].mean() >= HOLE_AGREEMENT:
            result[box] |= lit
        else:
            marks += 1
    return result if marks < PRINT_MARKS else np.zeros_like(solid)


def _coverage(image: Floats, solid: Bools) -> Floats:
    """Within two pixels of the mask's edge, the share of the way from the colour outside to the colour inside."""
    inner, outer = _side_colour(image, solid), _side_colour(image, ~solid)
    gap = inner - outer
    share = np.einsum("...c,...c->...", image - outer, gap) / (np.einsum("...c,...c->...", gap, gap) + 1e-3)
    rough = _blur(solid.astype(np.float32), 1.0)[..., 0]
    trust = ((distance(gap) - SURE_COLOUR / 2) / SURE_COLOUR).clip(0, 1)
    share = trust * share.clip(0, 1) + (1 - trust) * rough
    # The colours may move the edge by a pixel; a glint or a print just inside it must not open a notch.
    return np.where(
        grown(solid, -1), np.maximum(share, rough - 0.1), np.where(grown(solid), share, np.minimum(share, rough + 0.1))
    )


def _side_colour(image: Floats, side: Bools) -> Floats:
    """The nearby colour of one side, from clear of the edge's blur or else from the middle of a thin part."""
    depth = cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3).clip(max=SIDE_DEPTH_PX + 1)
    weight = (depth**8 + 1e-6)[..., None]
    return _blur(image * weight, SIDE_SIGMA_PX) / _blur(weight, SIDE_SIGMA_PX)


def _spread(image: Floats, size: int) -> Floats:
    return np.atleast_3d(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((size, size), np.uint8)))


def _blur(image: Floats, sigma: float) -> Floats:
    return np.atleast_3d(cv2.GaussianBlur(image, (0, 0), sigma))
