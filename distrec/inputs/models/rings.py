"""Sub-pixel outlines of a coverage map: 1 inside the object, 0 outside, and the covered share in between."""

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.core.shapes import Shape, signed_area

TOLERANCE_PX = 0.05  # how far a simplified ring may stray; half of the pose accuracy that is aimed at
SATURATED = 0.03  # coverage this near to 0 or 1 is outside an edge's ramp
HARD_STEP = 0.85  # neighbours whose coverage differs by this much have no anti-aliasing between them
HARD_SHARE = 0.85  # a ring with this share of hard steps is a staircase; anti-aliased ones have about a third
STAIR_SIGMA = 2.0  # in points along a ring: halves a staircase's error, and rounds a corner no more than a lens does
_PAD = 2  # keeps the four samples across any edge inside the array


def trace(cover: Floats) -> Shape:
    """Trace an (H, W) coverage map, which must exceed one half somewhere."""
    from skimage.measure import find_contours

    padded = np.pad(cover.astype(np.float64), _PAD)
    rings = []
    # Just over a half, so that no point falls on a pixel's centre and each lies between two known pixels.
    for contour in find_contours(padded, 0.5 + 1e-6, fully_connected="high"):
        points, steps = _refined(padded, contour[:-1])
        if len(points) > 8 * STAIR_SIGMA and np.mean(steps > HARD_STEP) > HARD_SHARE:
            points = _without_staircase(points)
        ring = cv2.approxPolyDP(points.astype(np.float32), TOLERANCE_PX, closed=True)[:, 0].astype(np.float64)
        rings.append((ring if len(ring) > 2 else points) + (0.5 - _PAD))
    rings.sort(key=lambda ring: -abs(signed_area(ring)))
    winding = 1 if signed_area(rings[0]) > 0 else -1
    return Shape(tuple(np.ascontiguousarray(ring[::winding]) for ring in rings))


def _refined(cover: Floats, contour: Floats) -> tuple[Floats, Floats]:
    """Return a contour's points as x, y, and the step in coverage at each.

    Interpolating between two pixels misplaces a sharp edge by up to 0.09 px. The coverage summed across the edge is
    exact, so that is used wherever the ramp lies within four pixels.
    """
    first = np.floor(contour).astype(np.intp)
    down = (contour[:, 0] != first[:, 0]).astype(np.intp)
    across = np.stack([down, 1 - down], axis=1)
    taps = first[:, None] + np.arange(-1, 3)[:, None] * across[:, None]
    profile = cover[taps[..., 0], taps[..., 1]]
    profile = np.where((profile[:, 1] > profile[:, 2])[:, None], profile, 1 - profile)  # now always falling
    sharp = (profile[:, 0] > 1 - SATURATED) & (profile[:, 3] < SATURATED)
    summed = first + (profile.sum(axis=1) - 1.5)[:, None] * across
    return np.where(sharp[:, None], summed, contour)[:, ::-1], profile[:, 1] - profile[:, 2]


def _without_staircase(points: Floats) -> Floats:
    """Smooth the ring of a black and white mask.

    A blur pulls arcs inwards; blurring what it removed and adding that back (Tukey's twicing) does not.
    """
    from scipy.ndimage import gaussian_filter1d

    once = gaussian_filter1d(points, STAIR_SIGMA, axis=0, mode="wrap")
    return once + gaussian_filter1d(points - once, STAIR_SIGMA, axis=0, mode="wrap")
