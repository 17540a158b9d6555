"""Sub-pixel outlines of a coverage map: 1 inside the object, 0 outside, and the covered share in between."""

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.shapes import Shape, signed_area

TOLERANCE_PX = 0.05  # how far a simplified ring may stray; half of the pose accuracy that is aimed at
SATURATED = 0.03  # coverage this near to 0 or 1 is outside an edge's ramp
HARD_STEP = 0.85  # neighbours whose coverage differs by this much have no anti-aliasing between them
HARD_SHARE = 0.85  # a ring with this share of hard steps is a staircase; anti-aliased ones have about a third
CORNER_ARM = 5  # points to either side over which a staircase's turn is measured; fewer see the steps themselves
CORNER_TURN = np.radians(38)  # the steps alone turn such arms by up to 25 degrees
ARC_GROWTH = 1.45  # doubling the arms doubles an arc's turn and keeps a corner's
SMOOTHING_SIGMAS = (1.5, 3.0, 6.0, 12.0, 24.0)  # in points; the widest that stays within the pixels' slack is used
SLACK_PX = 0.12  # allowed beyond the half pixel by which a staircase can miss the true edge
_PAD = 2  # keeps the four samples across any edge inside the array


def trace(cover: Floats) -> Shape:
    """Trace an (H, W) coverage map, which must exceed one half somewhere."""
    from skimage.measure import find_contours

    padded = np.pad(cover.astype(np.float64), _PAD)
    rings = []
    # Just over a half, so that no point falls on a pixel's centre and each lies between two known pixels.
    for contour in find_contours(padded, 0.5 + 1e-6, fully_connected="high"):
        points, steps = _refined(padded, contour[:-1])
        if len(points) > 4 * CORNER_ARM and np.mean(steps > HARD_STEP) > HARD_SHARE:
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
    """Smooth the ring of a black and white mask from corner to corner."""
    corners = _corners(points)
    if not len(corners):
        return _smoothed(points, closed=True)
    count = len(points)
    ends = np.append(corners[1:], corners[0] + count)
    # Marching squares cuts a corner off, so the points next to one are left out.
    sides = [points[np.arange(start + 2, end - 1) % count] for start, end in zip(corners, ends, strict=True)]
    tips = [_tip(points[corner], sides[index - 1][::-1], sides[index]) for index, corner in enumerate(corners)]
    runs = (np.vstack([tips[index], side, tips[(index + 1) % len(tips)]]) for index, side in enumerate(sides))
    return np.concatenate([_smoothed(run, closed=False)[:-1] for run in runs])


def _corners(points: Floats) -> Ints:
    """Indices, at least CORNER_ARM apart, at which a staircase turns abruptly."""
    near, far = (_turns(points, arm) for arm in (CORNER_ARM, 2 * CORNER_ARM))
    candidates = np.flatnonzero((near > CORNER_TURN) & ((far < ARC_GROWTH * near) | (near > 2 * CORNER_TURN)))
    free = np.ones(len(points), bool)
    corners = []
    for index in candidates[np.argsort(-near[candidates], kind="stable")]:
        around = np.arange(index + 1 - CORNER_ARM, index + CORNER_ARM) % len(points)
        if free[index] and near[index] >= near[around].max():
            corners.append(index)
            free[around] = False
    return np.sort(np.array(corners, np.intp))


def _turns(points: Floats, arm: int) -> Floats:
    places = points[:, 0] + 1j * points[:, 1]
    return np.abs(np.angle((np.roll(places, -arm) - places) * np.conj(places - np.roll(places, arm))))


def _tip(corner: Floats, before: Floats, after: Floats) -> Floats:
    """Where the two sides that run away from a corner meet, if that is near it."""
    (centre_a, along_a), (centre_b, along_b) = _line(before), _line(after)
    sine = along_a[0] * along_b[1] - along_a[1] * along_b[0]
    if abs(sine) < np.sin(CORNER_TURN) / 2:
        return corner
    gap = centre_b - centre_a
    tip = centre_a + along_a * (gap[0] * along_b[1] - gap[1] * along_b[0]) / sine
    return tip if np.hypot(*(tip - corner)) < CORNER_ARM / 2 else corner


def _line(side: Floats) -> tuple[Floats, Floats]:
    """A point on, and the direction of, the longest start of a side that is straight."""
    for length in (16 * CORNER_ARM, 6 * CORNER_ARM, 3 * CORNER_ARM, CORNER_ARM + 1):
        part = side[:length].astype(np.float32)
        along, centre = cv2.fitLine(part, cv2.DIST_L2, 0, 0.01, 0.01).reshape(2, 2).astype(np.float64)
        if np.abs((part - centre) @ (along[1], -along[0])).max() <= np.abs(along).max() / 2 + SLACK_PX:
            break
    return centre, along


def _smoothed(points: Floats, closed: bool) -> Floats:
    """Smooth each stretch as widely as its pixels allow. An open run keeps its ends."""
    sigmas = [sigma for sigma in SMOOTHING_SIGMAS if sigma <= len(points) / (16 if closed else 3)]
    if not sigmas:
        return points
    reach = int(6 * sigmas[-1])
    widths = ((reach, reach), (0, 0))
    run = np.pad(points, widths, "wrap") if closed else np.pad(points, widths, "reflect", reflect_type="odd")
    result = _unshrunk_blur(run, sigmas[0])
    tangent = np.gradient(_blur(run, 2 * sigmas[0]), axis=0)
    normal = tangent[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangent.T), 1e-9)[:, None]
    slack = np.abs(normal).max(axis=1) / 2 + SLACK_PX
    for sigma in sigmas[1:]:
        move = np.sum((_unshrunk_blur(run, sigma) - result) * normal, axis=1)
        strays: Bools = np.abs(np.sum((result - run) * normal, axis=1) + move) > slack
        near_stray = cv2.dilate(strays.astype(np.float64)[None], np.ones((1, 2 * int(1.5 * sigma) + 1)))[0]
        result = result + normal * (move * (1 - _blur(near_stray, sigma / 2)))[:, None]
    return result[reach:-reach]


def _unshrunk_blur(run: Floats, sigma: float) -> Floats:
    """A blur pulls arcs inwards; blurring what it removed and adding that back (Tukey's twicing) does not."""
    once = _blur(run, sigma)
    return once + _blur(run - once, sigma)


def _blur(run: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(run[None], (2 * int(3 * sigma) + 1, 1), sigma)[0]
