"""Whether a reference, once turned, looks like another or like itself: first by contour, then by what is inside."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import kernel
from distrec.core.models import View
from distrec.core.poses import apply
from distrec.library.references import MASK, Picture, to_units, unit_of

GRID_PX = 160.0  # per unit, of the distances from the contour
CONTOUR_POINTS = 384
EXACT_ERROR_PX, PHOTOGRAPH_ERROR_PX = 0.8, 2.4  # how far a mask, or a cut-out of a photograph, can put its contour off
EXACT_TOLERANCE, PHOTOGRAPH_TOLERANCE = (0.009, 0.022), (0.045, 0.07)  # limits of that, in units
INSIDE_PX = 36.0  # per unit, at which insides are compared
SHADING_SIGMA = 0.1  # units: slower changes of brightness are light, not marks
MIN_MARK = 24.0  # grey levels by which two insides must differ somewhere, as glints and shading cause less;
MARK_RATIO = 0.35  # or this fraction of the strongest mark, if that is more or if the picture is all texture
FAINT_MARK = 6.0  # a mark this faint counts if it repeats, as a socket's corners do
TOOTHED_SLACK = 1.4  # times the tolerance, for a contour that plainly repeats
FLAT_LEVELS = 2.0  # a picture whose object varies by less is a mask or a drawing
MAX_ORDER = 96
TURNS = 720
ROUND_TURNS = np.exp(1j * np.array([0.05, 0.13, 0.3, 0.55, 1.0, 1.57, 2.1, 3.14]))  # that a round view must bear
MIN_TOOTH = 0.002  # units by which teeth make the mean misfit swing as the contour turns
TOOTH_LEAD = 0.7  # of the swing that an oval or off-centre contour causes


class Look(NamedTuple):
    """A view in units, around its centroid."""

    contour: Array  # (CONTOUR_POINTS,) complex128, evenly spread over all rings
    distances: Floats  # (G, G) float32 from the contour, with the centroid in the middle and GRID_PX cells a unit
    tolerance: float  # of the contour
    marks: Floats | None  # (M, M, 4) float32 detail of brightness, two hues, and 1 well inside; None if it is flat
    mark_tolerance: float  # in grey levels


def look_of(view: View, picture: Picture, mirrored: bool = False) -> Look:
    """`picture` is the view's, not yet mirrored."""
    rings = [apply(to_units(view.shape, mirrored), ring) for ring in view.shape.rings]
    radius = max(float(np.hypot(*ring.T).max()) for ring in rings)
    half = math.ceil(radius * GRID_PX) + 2
    canvas = np.ones((2 * half, 2 * half), np.uint8)
    cv2.polylines(
        canvas, [np.rint(16 * (ring * GRID_PX + half - 0.5)).astype(np.int32) for ring in rings], True, (0,), shift=4
    )
    distances = cv2.distanceTransform(canvas, cv2.DIST_L2, 3) / np.float32(GRID_PX)
    rows, columns = np.divmod(np.flatnonzero(canvas == 0), 2 * half)
    spread = np.arange(CONTOUR_POINTS) * 7919 % len(rows)  # a prime stride meets a misfit early
    contour = ((columns + 1j * rows)[spread] + (0.5 - half) * (1 + 1j)) / GRID_PX
    marks = _marks_of(picture.mirrored() if mirrored else picture, radius)
    error_px, limits = (
        (EXACT_ERROR_PX, EXACT_TOLERANCE) if marks is None else (PHOTOGRAPH_ERROR_PX, PHOTOGRAPH_TOLERANCE)
    )
    strongest = 0.0 if marks is None else float(np.abs(marks[..., :3] * marks[..., 3:]).max())
    mark_tolerance = max(FAINT_MARK if view.full_frame else MIN_MARK, MARK_RATIO * strongest)
    return Look(contour, distances, float(np.clip(error_px / unit_of(view.shape), *limits)), marks, mark_tolerance)


def _marks_of(picture: Picture, radius: float) -> Floats | None:
    core = cv2.erode((picture.planes[..., MASK] == 255).astype(np.uint8), np.ones((3, 3)))
    if cv2.meanStdDev(np.ascontiguousarray(picture.planes[..., :MASK]), mask=core)[1].max() < FLAT_LEVELS:
        return None
    small, half = picture.resized(INSIDE_PX), math.ceil(radius * INSIDE_PX)
    shift = np.column_stack([np.eye(2), half - small.origin])
    planes = cv2.warpAffine(small.planes[..., : MASK + 1].astype(np.float32), shift, (2 * half, 2 * half))
    inside = cv2.erode((planes[..., MASK] > 240).astype(np.float32), np.ones((3, 3)))
    red, green, blue = planes[..., 0], planes[..., 1], planes[..., 2]
    grey, sigma = (red + green + blue) / 3, SHADING_SIGMA * INSIDE_PX
    shading = cv2.GaussianBlur(grey * inside, (0, 0), sigma) / (cv2.GaussianBlur(inside, (0, 0), sigma) + 1e-6)
    return np.dstack([grey - shading, (red - green) / 2, (red + green) / 4 - blue / 2, inside])


def looks_alike(one: Look, other: Look, rotors: Array, slack: float = 1.0) -> bool:
    """Whether `one`, turned by each of the complex `rotors`, looks like `other`, to `slack` tolerances."""
    tolerance = slack * max(one.tolerance, other.tolerance)
    for moving, fixed, turns in ((one, other, rotors), (other, one, rotors.conj())):
        if np.isinf(_misfits(moving.contour, fixed.distances, np.ascontiguousarray(turns), tolerance)).any():
            return False
    if one.marks is None or other.marks is None:
        return one.marks is other.marks
    return all(_mark_difference(one.marks, other.marks, rotor) < one.mark_tolerance for rotor in rotors.tolist())


def symmetry_of(look: Look) -> int:
    """Count the turns that leave a view unchanged: 1 for none, n for n-fold, 0 for a round one."""
    orders = np.arange(MAX_ORDER, 1, -1)
    misfits = _misfits(look.contour, look.distances, np.exp(2j * np.pi / orders), TOOTHED_SLACK * look.tolerance)
    orders = orders[np.isfinite(misfits)]
    if not len(orders):
        return 1
    teeth = _teeth(look)
    if teeth or not looks_alike(look, look, ROUND_TURNS):
        return _highest_order(look, orders[teeth % orders == 0], teeth)
    unevenness = 0.0 if look.marks is None else _mark_difference(look.marks, look.marks, ROUND_TURNS[3])
    if unevenness < FAINT_MARK:
        return 0
    order = _highest_order(look._replace(mark_tolerance=unevenness / 2), orders[orders <= 12], 0)
    return order if order > 1 else 0


def _highest_order(look: Look, orders: Ints, teeth: int) -> int:
    for order in orders.tolist():
        # A small turn moves any shape little, so its multiples must hold too.
        turns = np.exp(2j * np.pi * np.arange(1, order // 2 + 1) / order)
        if looks_alike(look, look, turns, TOOTHED_SLACK if order == teeth > 4 else 1.0):
            return order
    return 1


def _teeth(look: Look) -> int:
    """The number of even teeth or corners of a contour, even if they are within its tolerance; 0 if it has none."""
    misfits = _misfits(look.contour, look.distances, np.exp(2j * np.pi * np.arange(TURNS) / TURNS), 1.0)
    waves = abs(np.fft.rfft(np.minimum(misfits, 1)))[: MAX_ORDER + 1] * 2 / TURNS
    order = 3 + int(waves[3:].argmax())
    return order if waves[order] > MIN_TOOTH and waves[order] > TOOTH_LEAD * waves[1:3].max() else 0


def _mark_difference(one: Floats, other: Floats, rotor: complex) -> float:
    """The greatest local difference between two insides, in grey levels."""
    linear = np.array([[rotor.real, -rotor.imag], [rotor.imag, rotor.real]])
    shift = (len(other) - 1) / 2 - linear @ np.full(2, (len(one) - 1) / 2)
    moved = cv2.warpAffine(one, np.column_stack([linear, shift]), other.shape[:2])
    difference = np.abs(moved - other)[..., :3].max(axis=2) * (moved[..., 3] * other[..., 3] > 0.9)
    return float(cv2.blur(difference, (3, 3)).max())


@kernel
def _misfits(points: Array, distances: Floats, rotors: Array, tolerance: float) -> Floats:
    """For each turn, the points' mean distance from the contour; infinite if one lies further than `tolerance`."""
    misfits, half = np.zeros(len(rotors)), len(distances) // 2
    for turn in range(len(rotors)):
        for point in points:
            place = point * rotors[turn] * GRID_PX
            row, column = int(place.imag + half), int(place.real + half)
            if not (0 <= row < 2 * half and 0 <= column < 2 * half) or distances[row, column] > tolerance:
                misfits[turn] = np.inf
                break
            misfits[turn] += distances[row, column] / len(points)
    return misfits
