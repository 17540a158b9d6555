"""Cutting an object out of a photograph on a plain background.

Colour alone cannot tell a grey part from a shadow, but a part's edge is sharp and a shadow's is soft. So what is surely
background and what is surely object flood towards each other and meet on the strongest edge between them. Gaps that
show the background are then opened, and the edge is placed where the colour is half way between its two sides.
"""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.inputs.models.background import PlainBackground, distance, stronger_part, unlike_shade
from distrec.inputs.models.cuts import cheapest_region
from distrec.inputs.models.pieces import Pieces, filled, grown, object_pieces, pieces_of
from distrec.inputs.models.shadows import cast_shadow

DENOISE_SIGMA_PX = 0.6
SURE_BACKGROUND = 0.1  # contrast under this share of the object's is background, if it reaches the frame
FAINTEST_EDGE = 0.14  # share of the object's contrast; creases and grain in the background stay below it
SURE_COLOUR = 20.0  # grey levels from every shade of the background; light thrown back into a shadow tints it less
SHARP_SHARE = 0.66  # an edge is an object's if it is this sharp, compared with the object's clearest edges
SHADE_WEIGHT = 0.3  # how much contrast that a shadow could explain counts in deciding which side is the object
PLATEAU = 0.75  # a pixel this far up the step across an edge lies beyond the edge's middle
GRAIN_PX = 16  # a faint mark of up to this many pixels is grain in the background
AS_ODD = 0.95  # allows for noise
SCHARR_GAIN = 32  # of the filter, on a slope of one
GENTLE_SLOPE = 0.015  # share of the object's contrast per pixel at which a boundary costs half as much as on the flat
SOFT_SIGMA_PX = 2.0  # a slope that outlasts this much blur is soft, as a shadow's is...
SOFT_DISCOUNT = 0.9  # ...and loses this share of its strength
SECOND_PIECE = 0.3  # share of the main piece from which another is part of the object, and not a crumb or a label
HOLE_RADIUS_PX = 2.0  # thinner gaps are glints and lettering
HOLE_AGREEMENT = 0.7  # share of a gap that must look like the background, lit or shaded
HOLE_EDGE = 0.35  # share of a hole's rim that must be sharp; glare fades out
HOLE_LIGHT = 0.75  # the brightest part of a hole has at least this share of the background's light
PRINT_MARKS = 5  # an object with this many marks that are no holes is printed or shiny, and keeps only holes that...
LARGE_HOLE = 0.04  # ...take this share of its area...
EMPTY_SHARE = 0.99  # ...and, unlike a label, hold nothing
SIDE_DEPTH_PX = 1  # the colours on either side of the outline are taken from beyond this distance
SIDE_SIGMA_PX = 1.5


class Evidence(NamedTuple):
    """(H, W) maps of a photograph."""

    faint: Bools  # nearer to the background's colour than to the object's
    plain: Bools  # background, unless the object encloses it
    shaded: Bools  # what the background could look like in other light
    light: Floats  # brightness over the background's
    slope: Floats  # gradient magnitude, in shares of the object's contrast per pixel
    sharp: Bools  # on an edge that is too sharp for a soft shadow
    sure: Bools  # on the object, or on something else that is no background


def evidence_of(image: Floats, background: PlainBackground) -> Evidence:
    """Measure an (H, W, C) image against its background."""
    smooth = _blur(image, DENOISE_SIGMA_PX)
    contrast, unshaded = distance(smooth - background.colours), unlike_shade(smooth, background.colours)
    strong = stronger_part(contrast)
    level = float(np.median(contrast[strong])) if strong.any() else 0.0
    faintest = max(background.tolerance, FAINTEST_EDGE * level)
    sharp = _sharp_edges(smooth, strong, faintest, background.tolerance)
    oddness = unshaded + SHADE_WEIGHT * contrast
    coloured = unshaded > max(SURE_COLOUR, background.tolerance)
    sure = _odder_side(oddness, coloured | (grown(sharp) & (contrast > faintest))) | grown(coloured, -3)
    marks = pieces_of(sure)
    sure &= strong | marks.mask_of(marks.areas > GRAIN_PX)
    light = (smooth.sum(axis=2) + 1) / (background.colours.sum(axis=2) + 1)
    plain = contrast <= max(background.tolerance, SURE_BACKGROUND * level)
    if sure.any():
        body = (unshaded > background.tolerance) | (oddness > PLATEAU * np.percentile(oddness[sure], 75))
        darkness = np.where((contrast > background.tolerance) & (light < 1), 1 - light, 0)
        shadow = cast_shadow(body, darkness, grown(plain, -2))
        sure &= body | ~grown(shadow)
        plain |= shadow
    slope = slope_of(smooth)
    slope -= SOFT_DISCOUNT * np.minimum(slope, slope_of(_blur(smooth, SOFT_SIGMA_PX)))
    shaded = (unshaded <= background.tolerance) & ~sure
    return Evidence(contrast < level / 2, plain, shaded, light, slope / (level + 1), sharp, sure)


def slope_of(image: Floats) -> Floats:
    return np.hypot(*(distance(np.atleast_3d(cv2.Scharr(image, -1, *axis))) for axis in ((1, 0), (0, 1)))) / SCHARR_GAIN


def _sharp_edges(smooth: Floats, strong: Bools, faintest: float, noise: float) -> Bools:
    """An edge is sharp if most of the change within nine pixels happens within three."""
    step = distance(_spread(smooth, 3))
    sharpness = step / (distance(_spread(smooth, 9)) + noise / 2)
    rim = strong ^ grown(strong, -1)
    clearest = np.percentile(sharpness[rim], 75) if rim.any() else 1.0
    return (sharpness >= SHARP_SHARE * clearest) & (step > faintest)


def _odder_side(oddness: Floats, candidates: Bools) -> Bools:
    """The candidates that lie past the middle of any edge near them, and the next pixels that are as odd."""
    window = np.ones((5, 5), np.uint8)
    low, high = cv2.erode(oddness, window), cv2.dilate(oddness, window)
    past = candidates & (oddness - low >= PLATEAU * (high - low))
    # A line one pixel wide would let the boundary run cheaply along its inner side, still on the edge's slope.
    return past | (grown(past, 2) & (oddness >= AS_ODD * cv2.dilate(oddness * past, window)))


def things_in(evidence: Evidence) -> Pieces:
    """Everything that lies on the background, with any holes closed."""
    clear = pieces_of(grown(evidence.plain, -1) & ~evidence.sure, connectivity=4)
    return pieces_of(filled(_bounded(evidence, evidence.sure, clear.mask_of(clear.on_frame))))


def cut_out(image: Floats, evidence: Evidence, things: Pieces) -> Floats:
    """The object's coverage map."""
    solid = object_pieces(things, SECOND_PIECE)
    seen_through = _seen_through(evidence, solid)
    if seen_through.any():
        solid = _bounded(evidence, solid & (evidence.sure | grown(~solid)), seen_through | ~solid)
    return sharpened(image, solid)


def _bounded(evidence: Evidence, inside: Bools, outside: Bools) -> Bools:
    return cheapest_region(inside, outside, 1 / (1 + (evidence.slope / GENTLE_SLOPE) ** 2))


def _seen_through(evidence: Evidence, solid: Bools) -> Bools:
    """Pixels of background inside the object's outline."""
    gaps = pieces_of(solid & (evidence.faint | evidence.plain) & ~evidence.sure, connectivity=4)
    depth = cv2.distanceTransform((gaps.labels > 0).astype(np.uint8), cv2.DIST_L2, 3)
    outside, near_sharp = grown(~solid), grown(evidence.sharp)
    shaded = evidence.shaded & (evidence.plain | (evidence.light <= 1))
    lit = shaded & (evidence.plain | (evidence.light >= HOLE_LIGHT))
    every, beyond_doubt = np.zeros_like(solid), np.zeros_like(solid)
    large = LARGE_HOLE * np.count_nonzero(solid)
    marks = 0
    for label in np.flatnonzero(gaps.areas > HOLE_RADIUS_PX**2):
        left, top, width, height = gaps.boxes[label]
        box = np.s_[top : top + height, left : left + width]
        gap = gaps.labels[box] == label
        core = gap & (depth[box] >= np.clip(depth[box][gap].max() / 2, HOLE_RADIUS_PX, HOLE_RADIUS_PX + 1))
        has_edge = near_sharp[box][gap & (depth[box] < HOLE_RADIUS_PX)].mean() >= HOLE_EDGE
        is_hole = has_edge and (core & lit[box]).any() and shaded[box][core].mean() >= HOLE_AGREEMENT
        is_wide = is_hole and gaps.areas[label] >= large and evidence.plain[box][core].mean() >= HOLE_AGREEMENT
        if (gap & outside[box]).any() and not is_wide:  # a pale stretch of the object's rim, and not a bay
            continue
        if is_hole:
            every[box] |= core & lit[box]
        else:
            marks += 1
        if is_wide and gaps.areas[label] >= EMPTY_SHARE * np.count_nonzero(filled(gap)):
            beyond_doubt[box] |= core & lit[box]
    return every if marks < PRINT_MARKS else beyond_doubt


def sharpened(image: Floats, solid: Bools) -> Floats:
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
