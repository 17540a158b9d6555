"""Sub-pixel outlines of a coverage map: 1 inside the object, 0 outside, and the covered share in between."""

from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats, offsets_of
from distrec.core.shapes import Shape, signed_area

TOLERANCE_PX = 0.05  # how far a simplified ring may stray; half of the pose accuracy that is aimed at
SATURATED = 0.03  # coverage this near to 0 or 1 is outside an edge's ramp
HARD_STEP = 0.85  # neighbours whose coverage differs by this much have no anti-aliasing between them
HARD_SHARE = 0.85  # a ring with this share of hard steps is a staircase; anti-aliased ones have about a third
CORNER_ARM = 5  # points to either side over which a staircase's turn is measured; fewer see the steps themselves
CORNER_TURN = np.radians(38)  # the steps alone turn such arms by up to 25 degrees
ARC_GROWTH = 1.45  # doubling the arms doubles an arc's turn and keeps a corner's
TIP_REACH_PX = 0.8  # how far from the staircase the tip of a blunt corner can lie
STRAIGHT_LENGTHS = (6, 15, 30, 80)  # in points: how much of a side is tried for the line that ends in a corner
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
    turns = _turns(points, CORNER_ARM)
    candidates = _corners(points, turns)
    sides = _sides(points, candidates)
    tips = {}
    for index, corner in enumerate(candidates):
        tip = _tip(points[corner], sides[index - 1][::-1], sides[index])
        if tip is not None or turns[corner] > 2 * CORNER_TURN:
            tips[corner] = points[corner] if tip is None else tip
    if not tips:
        return _smoothed([points], closed=True)
    starts = list(tips.values())
    ends = starts[1:] + starts[:1]
    return _smoothed(
        [np.vstack(run) for run in zip(starts, _sides(points, list(tips)), ends, strict=True)], closed=False
    )


def _sides(points: Floats, corners: list[int]) -> list[Floats]:
    """The points from each corner to the next. Marching squares cuts a corner off, so those beside one are left out."""
    twice = np.vstack([points, points])
    return [
        twice[start + 2 : end - 1]
        for start, end in pairwise([*corners, *(first + len(points) for first in corners[:1])])
    ]


def _corners(points: Floats, near: Floats) -> list[int]:
    """Indices, at least CORNER_ARM apart, at which a staircase turns abruptly; `near` is its turn over one arm."""
    far = _turns(points, 2 * CORNER_ARM)
    candidates = np.flatnonzero((near > CORNER_TURN) & ((far < ARC_GROWTH * near) | (near > 2 * CORNER_TURN)))
    free = np.ones(len(points), bool)
    corners = []
    for index in candidates[np.argsort(-near[candidates], kind="stable")]:
        around = np.arange(index + 1 - CORNER_ARM, index + CORNER_ARM) % len(points)
        if free[index] and near[index] >= near[around].max():
            corners.append(index)
            free[around] = False
    return sorted(corners)


def _turns(points: Floats, arm: int) -> Floats:
    places = points[:, 0] + 1j * points[:, 1]
    return np.abs(np.angle((np.roll(places, -arm) - places) * np.conj(places - np.roll(places, arm))))


def _tip(corner: Floats, before: Floats, after: Floats) -> Floats | None:
    """Where the two sides that run away from a corner meet, if that is near it."""
    (centre_a, along_a), (centre_b, along_b) = _line(before), _line(after)
    sine = along_a[0] * along_b[1] - along_a[1] * along_b[0]
    if abs(sine) < np.sin(CORNER_TURN) / 2:
        return None
    gap = centre_b - centre_a
    tip = centre_a + along_a * (gap[0] * along_b[1] - gap[1] * along_b[0]) / sine
    # The sharper the corner, the more of it falls between pixel centres. A rounded one misses its tip by more.
    half_angle = np.arctan2(abs(sine), np.dot(along_a, along_b)) / 2
    return tip if np.hypot(*(tip - corner)) < min(CORNER_ARM / 2, TIP_REACH_PX / np.sin(half_angle)) else None


def _line(side: Floats) -> tuple[Floats, Floats]:
    """A point on, and the direction of, the longest start of a side that is straight."""
    for length in sorted({min(len(side), length) for length in STRAIGHT_LENGTHS}, reverse=True):
        part = side[:length].astype(np.float32)
        along, centre = cv2.fitLine(part, cv2.DIST_L2, 0, 0.01, 0.01).reshape(2, 2).astype(np.float64)
        if np.abs((part - centre) @ (along[1], -along[0])).max() <= np.abs(along).max() / 2 + SLACK_PX:
            break
    return centre, along if np.dot(along, part[-1] - part[0]) >= 0 else -along


def _smoothed(runs: list[Floats], closed: bool) -> Floats:
    """Join the runs, each smoothed as widely as its pixels allow. Open runs keep their ends.

    They are extended past their ends and filtered as one array, since a ragged ring has hundreds.
    """
    widest = np.minimum([len(run) / (16 if closed else 3) for run in runs], SMOOTHING_SIGMAS[-1])
    reaches = (5 * widest).astype(int)
    extension: dict[str, Any] = {"mode": "wrap"} if closed else {"mode": "reflect", "reflect_type": "odd"}
    extended = [np.pad(run, ((reach, reach), (0, 0)), **extension) for run, reach in zip(runs, reaches, strict=True)]
    points, lengths = np.concatenate(extended), [len(run) for run in extended]
    allowed = np.repeat(widest, lengths)
    finest, *wider = SMOOTHING_SIGMAS
    result = np.where(allowed[:, None] >= finest, _unshrunk_blur(points, finest), points)
    tangent = np.gradient(_blur(points, 2 * finest), axis=0)
    normal = tangent[:, ::-1] * (1, -1) / np.maximum(np.hypot(*tangent.T), 1e-9)[:, None]
    slack = np.maximum(*np.abs(normal.T)) / 2 + SLACK_PX
    for sigma in (sigma for sigma in wider if sigma <= widest.max()):
        move = np.einsum("ij,ij->i", _unshrunk_blur(points, sigma) - result, normal) * (allowed >= sigma)
        strays: Bools = np.abs(np.einsum("ij,ij->i", result - points, normal) + move) > slack
        near_stray = cv2.dilate(strays.astype(np.float64)[None], np.ones((1, 2 * int(1.5 * sigma) + 1)))[0]
        result = result + normal * (move * (1 - _blur(near_stray, sigma / 2)))[:, None]
    starts = offsets_of(lengths)[:-1] + reaches
    return np.concatenate(
        [result[start : start + len(run) - (not closed)] for start, run in zip(starts, runs, strict=True)]
    )


def _unshrunk_blur(run: Floats, sigma: float) -> Floats:
    """A blur pulls arcs inwards; blurring what it removed and adding that back (Tukey's twicing) does not."""
    once = _blur(run, sigma)
    return once + _blur(run - once, sigma)


def _blur(run: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(run[None], (2 * int(3 * sigma) + 1, 1), sigma)[0]
