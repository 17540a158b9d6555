"""Turns that map an outline onto itself, or onto another."""

import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import kernel
from distrec.core.poses import apply, similarity
from distrec.core.shapes import Shape
from distrec.geometry.planar import dot
from distrec.matching.contour.tracing import Contours, trace

TRACE_PX = 160.0  # the diameter at which outlines are compared
PICTURE_ERROR_PX = 0.8  # how far a model's picture can put its outline off
TOLERANCE_PX = (0.8, 2.4)  # limits of that at TRACE_PX: less cannot be seen, more is a real difference
MAX_ORDER = 128
SEARCHED_TURNS = 720  # half a step moves the outline by a fifth of a pixel
FITTING_SPAN = 0.1  # radians: turns this near each other are one fit, within the tolerance

_ORDERS = np.arange(MAX_ORDER, 1, -1)
_ALL_TURNS = np.arange(SEARCHED_TURNS) * (2 * np.pi / SEARCHED_TURNS)


def rotation_order(shape: Shape) -> int:
    """Count the turns that leave a shape unchanged: 1 for none, n for n-fold, 0 for a round one."""
    contours, tolerance = trace(shape, TRACE_PX), _tolerance(shape)
    for order in _ORDERS[_overlay(contours, contours, 2 * np.pi / _ORDERS, tolerance)]:
        # A small turn moves any shape little, so its multiples must hold too.
        if _overlay(contours, contours, np.arange(2, order // 2 + 1) * (2 * np.pi / order), tolerance).all():
            return 0 if _overlay(contours, contours, np.array([np.pi / order, 1.0]), tolerance).all() else int(order)
    return 1


def overlay_pose(first: Shape, second: Shape, mirrored: bool = False, slack: float = 1.0) -> Floats | None:
    """The similarity, with the least turn, that makes `first` into `second` to `slack` tolerances; or None."""
    tolerance = slack * max(_tolerance(first), _tolerance(second))
    scale = (second.area / first.area) ** 0.5
    one, other = trace(first, TRACE_PX * scale * first.diameter / second.diameter, mirrored), trace(second, TRACE_PX)
    fits = _overlay(one, other, _ALL_TURNS, tolerance)
    fits[fits] = _overlay(other, one, -_ALL_TURNS[fits], tolerance)
    if not fits.any():
        return None
    rotors = np.exp(1j * _ALL_TURNS[fits])
    least = rotors[rotors.real.argmax()]
    turn = 0.0 if fits.all() else np.angle(rotors[abs(rotors - least) < FITTING_SPAN].sum())
    pose = similarity(-np.degrees(turn), scale, mirrored=mirrored)
    pose[:2, 2] = second.centroid - apply(pose, first.centroid)
    return pose


def _tolerance(shape: Shape) -> float:
    return float(np.clip(PICTURE_ERROR_PX * TRACE_PX / shape.diameter, *TOLERANCE_PX))


def _overlay(moving: Contours, fixed: Contours, turns: Floats, tolerance: float) -> Array:
    return _lies_on(moving.points, fixed.points, np.exp(1j * turns), tolerance)


@kernel
def _lies_on(moving: Array, fixed: Array, turns: Array, tolerance: float) -> Array:
    """For each turn, whether every point of `moving` comes within `tolerance` of the curve through `fixed`."""
    fits = np.zeros(len(turns), np.bool_)
    reach = tolerance**2 + 0.25  # the nearest point may be half a step along the curve
    for index in range(len(turns)):
        near = True
        for k in range(len(moving)):
            point = moving[k * 7919 % len(moving)] * turns[index]  # a prime stride meets a misfit early
            near = False
            for other in fixed:
                near |= dot(point - other, point - other) < reach
            if not near:
                break
        fits[index] = near
    return fits
