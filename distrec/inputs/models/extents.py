"""The object in a photograph or a screenshot: cut out by colour where that is beyond doubt, else by the locator."""

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, Pixels
from distrec.inputs.models import photographs, silhouettes
from distrec.inputs.models.cuts import cheapest_region
from distrec.inputs.models.locator import SIDE_PX, object_probability
from distrec.inputs.models.patches import resized
from distrec.inputs.models.pieces import filled, grown, object_pieces, pieces_of

SMALL_OBJECT = 0.12  # of the picture, in its bounding box: the locator then looks again at its surroundings alone
MARGIN = 0.3  # of the object's size, on each side
SURE = 0.85  # probability from which the locator is believed
WHOLE_PICTURE = 0.88  # fraction from which an object is taken to fill its picture
MIN_CONFIDENCE = 0.8  # expected IoU of the locator's region; below it the whole picture is the safer guess
MIN_OVERRULING_CONFIDENCE = 0.9  # the same, if by its colours the picture is a cover
MIN_TRIMMING_CONFIDENCE = 0.95  # and for it to trim a shadow off a cut-out by colour
MAX_LEFT_OVER = 0.06  # of a picture's edges; a cut-out that leaves fewer outside has found all that there is
MAX_DISPUTED = 0.12  # of a cut-out's area, that the locator may be sure is otherwise
QUICK_SIDE_PX = 200  # the size at which a picture is judged to be a cover


def surroundings(pixels: Pixels) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of the part of a picture to look at: all of it, unless the object is small in it."""
    height, width = pixels.shape[:2]
    found = object_probability(pixels) > 0.5
    left, top, columns, rows = cv2.boundingRect(
        object_pieces(pieces_of(found), photographs.SECOND_PIECE).view(np.uint8)
    )
    if not 0 < columns * rows < SMALL_OBJECT * width * height or max(width, height) < 3 * SIDE_PX:
        return 0, 0, width, height
    margin = round(MARGIN * max(columns, rows) + max(width, height) / SIDE_PX)
    return max(left - margin, 0), max(top - margin, 0), left + columns + margin, top + rows + margin


def coverage_of(pixels: Pixels) -> Floats | None:
    """The object's coverage map; None if the picture is the object as a whole."""
    probability = object_probability(pixels)
    found = filled(object_pieces(pieces_of(probability > 0.5), photographs.SECOND_PIECE))
    confidence = probability[found].sum() / np.maximum(probability, found).sum()
    if not found.any() or found.mean() >= WHOLE_PICTURE or _is_ragged_cover(found):
        confidence = 0.0
    is_believed = confidence > MIN_OVERRULING_CONFIDENCE
    may_be_whole = max(pixels.shape) > QUICK_SIDE_PX and not is_believed and found.mean() > 0.5
    if may_be_whole and silhouettes.opaque_coverage(resized(pixels, QUICK_SIDE_PX / max(pixels.shape)), None) is None:
        return None
    by_colour = silhouettes.opaque_coverage(pixels, None)
    image = pixels.astype(np.float32)
    slope = photographs.slope_of(np.atleast_3d(cv2.GaussianBlur(image, (0, 0), max(pixels.shape) / 300 + 0.5)))
    if by_colour is not None and (by_colour > 0.5).any() and _holds_up(by_colour > 0.5, probability, slope):
        shadow = (by_colour > 0.5) & ~grown(found, 1 + max(found.shape) // SIDE_PX)
        if confidence < MIN_TRIMMING_CONFIDENCE or not shadow.any():
            return by_colour
        return np.minimum(by_colour, photographs.sharpened(image, _on_edges(found, slope)))
    if not is_believed and (by_colour is None or confidence < MIN_CONFIDENCE):
        return None
    return photographs.sharpened(image, _on_edges(found, slope))


def _is_ragged_cover(region: Bools) -> bool:
    """Whether a region spans its picture and has an uneven outline, as the darker print on a pale cover does."""
    _, _, width, height = cv2.boundingRect(region.view(np.uint8))
    return region.mean() > 0.6 and width * height > 0.8 * region.size and region.sum() < 0.94 * _hull_of(region).sum()


def _hull_of(region: Bools) -> Bools:
    corners = cv2.convexHull(cv2.findNonZero(region.view(np.uint8)))
    return cv2.fillConvexPoly(np.zeros(region.shape, np.uint8), corners, (1,)) > 0


def _holds_up(cut_out: Bools, probability: Floats, slope: Floats) -> bool:
    """Whether a cut-out by colour leaves nothing outside, or the locator agrees with it."""
    solid, reach = filled(cut_out), 1 + round(max(cut_out.shape) / SIDE_PX)
    hull = _hull_of(solid)
    near = grown(solid, reach)
    edges = np.maximum(slope - 3 * np.median(slope[~near]), 0) ** 2 if not near.all() else slope
    left_over = edges[~near].sum() / (edges.sum() + 1e-6)
    missed = np.count_nonzero((probability > SURE) & ~grown(hull)) / np.count_nonzero(hull)
    added = np.count_nonzero(solid & grown(probability < 1 - SURE, -1)) / np.count_nonzero(solid)
    is_hollow = np.count_nonzero((probability > SURE) & ~near) > np.count_nonzero(solid)
    if left_over < MAX_LEFT_OVER / 6:
        return bool(missed < 4 * MAX_DISPUTED)
    return bool(missed + added < MAX_DISPUTED and not (is_hollow and left_over > MAX_LEFT_OVER))


def _on_edges(region: Bools, slope: Floats) -> Bools:
    """Move a rough region's boundary onto the edges near it."""
    reach = 1 + round(1.5 * max(region.shape) / SIDE_PX)
    inside, outside = grown(region, -reach), ~grown(region, reach)
    if not inside.any():
        return region
    usual = np.percentile(slope[~inside & ~outside], 60) + 0.5
    cheapest = cheapest_region(inside, outside, 1 / (1 + (slope / usual) ** 2))
    smooth = cv2.GaussianBlur(cheapest.astype(np.float32), (0, 0), reach / 3)
    return filled(object_pieces(pieces_of(smooth > 0.5), photographs.SECOND_PIECE))
