"""A last step of the fit, on the picture's own pixels.

The edge detector's blur mixes a shadow into the edge beside it, which moves the edge by a fraction of a pixel. Without
that blur, and with the shadow's slope taken off, each point is noisier but far less biased.
"""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.geometry.planar import dot
from distrec.matching.contour.fit import GROWN, ROWS, add_row, new_workspace, update
from distrec.matching.contour.matches import Matches
from distrec.matching.contour.support import Support
from distrec.matching.contour.templates import Templates

REACH_PX = 0.9  # a step any further from the outline is another edge, or noise
SHARPNESS = 1.3  # least product of the two ratios between a step and its neighbours; a blurred edge gains nothing here
MIN_SHARP = 0.5  # share of an instance's points that must be sharp
MIN_POINTS = 24


def polish(
    pixels: Pixels, templates: Templates, matches: Matches, support: Support, usable: Array, chosen: Ints
) -> None:
    """Improve in place those of the chosen poses that are similarities on level 0, from the `usable` points."""
    plain = chosen[(matches.level[chosen] == 0) & (matches.pose[chosen, 2] == 0)]
    is_round = templates.symmetry[matches.template] == 0
    turns = matches.pose[is_round, 1]
    _polish(pixels, matches.pose, support, usable, plain, new_workspace())
    matches.pose[is_round, 1] = turns * abs(matches.pose[is_round, 1] / turns)  # their angle stays the canonical one


@kernel
def _polish(pixels: Pixels, poses: Array, support: Support, usable: Array, chosen: Ints, work: Floats) -> None:
    for instance in chosen:
        pose, rows, tried = poses[instance], int64(0), 0
        inverse = pose[1].conjugate() * (1 / dot(pose[1], pose[1]))
        for k in range(support.offsets[instance], support.offsets[instance + 1]):
            if usable[k] and rows < ROWS:
                spot, normal = support.spot[k] + 0j, support.heading[k] * -1j
                error, tried = _step_offset(pixels, spot, normal), tried + 1
                if abs(error) < REACH_PX:
                    add_row(work, rows, pose, (spot - pose[0]) * inverse, normal, int64(GROWN))
                    work[GROWN, rows] = error
                    rows += 1
        if rows >= max(MIN_SHARP * tried, MIN_POINTS):
            update(work, rows, int64(GROWN), pose)


@inline_kernel
def _step_offset(pixels: Pixels, spot: complex, normal: complex) -> float:
    """How far along the normal the colour changes fastest: the top of a Gaussian through three differences."""
    if not (4 < spot.real < pixels.shape[1] - 4 and 4 < spot.imag < pixels.shape[0] - 4):
        return np.inf
    inner = middle = outer = 0.0
    for channel in range(pixels.shape[2]):
        a, b = _read(pixels, spot - 1.5 * normal, channel), _read(pixels, spot - 0.5 * normal, channel)
        c, d = _read(pixels, spot + 0.5 * normal, channel), _read(pixels, spot + 1.5 * normal, channel)
        far_outside, far_inside = _read(pixels, spot + 3 * normal, channel), _read(pixels, spot - 3 * normal, channel)
        shadow = ((far_outside - d) - (a - far_inside)) / 1.5  # the slope outside, less what blur gives both sides
        inner += (b - a) * (c - b)
        middle += (c - b - shadow / 2) * (c - b)
        outer += (d - c - shadow) * (c - b)
    if min(inner, middle, outer) <= 0 or middle**2 < SHARPNESS * inner * outer:
        return np.inf
    return 0.5 * math.log(outer / inner) / math.log(middle**2 / (inner * outer))


@inline_kernel
def _read(pixels: Pixels, spot: complex, channel: int) -> float:
    x, y = int(spot.real - 0.5), int(spot.imag - 0.5)
    right, down = spot.real - 0.5 - x, spot.imag - 0.5 - y
    top = pixels[y, x, channel] * (1 - right) + pixels[y, x + 1, channel] * right
    return top * (1 - down) + (pixels[y + 1, x, channel] * (1 - right) + pixels[y + 1, x + 1, channel] * right) * down
