"""A last step of the fit, on the picture's own pixels.

A gradient's blur mixes a shadow into the edge beside it, which moves the edge by a fraction of a pixel. Without that
blur, and with the shadow's slope taken off, each point is noisier but far less biased.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.geometry.planar import dot, unit
from distrec.geometry.warps import FREEDOMS, SIMILARITY, similarities_of, solve
from distrec.library.references import Reference
from distrec.likelihood.candidates import VISIBLE, Candidates
from distrec.matching.templates import KEPT
from distrec.recognition.depth_outlines import outlines_of
from distrec.recognition.sites import mapped

REACH_PX = 0.9  # a step any further from the outline is another edge, or noise
SHARPNESS = 1.3  # least product of the two ratios between a step and its neighbours; a blurred edge gains nothing here
MIN_SHARP = 0.4  # fraction of the points that show which must be sharp
MIN_POINTS = 24
SAMPLED_SIZE_PX = 150.0  # per unit, which gives a compact outline about 250 points
STEPS = 2
DAMPING = 1.0  # in points; it holds a direction that the outline leaves open, such as a disc's angle


def polished(pixels: Pixels, references: Sequence[Reference], found: Candidates, warps: Floats) -> Floats:
    """Improve those of the (N, 3, 3) `warps` that are similarities, from the contour that shows."""
    pixels = np.ascontiguousarray(pixels).view()
    pixels.flags.writeable = False  # so that the kernel is compiled for one kind of array
    warps, offsets, to_cells = warps.copy(), found.cell_offsets, np.linalg.inv(found.from_cells)
    is_similarity = (abs(similarities_of(found.outlines)[2]) < 1e-6) & ~warps[:, 2, :2].any(axis=1)
    for n in np.flatnonzero(is_similarity).tolist():
        if not references[n].full_frame:
            cells = found.cells[offsets[n] : offsets[n + 1]].reshape(*found.grids[n], -1)
            _polish(pixels, _contour_of(references[n]), to_cells[n], cells, warps[n])
    return warps


@lru_cache(maxsize=KEPT)
def _contour_of(reference: Reference) -> Array:
    """(K, 2) complex: points in units, and their outward normals."""
    to_sampled = np.diag([SAMPLED_SIZE_PX, SAMPLED_SIZE_PX, 1]) @ reference.from_picture
    return outlines_of([reference.shape.placed(to_sampled)]).samples.view(complex) / (SAMPLED_SIZE_PX, 1)


@kernel
def _polish(pixels: Pixels, contour: Array, to_cells: Floats, cells: Floats, warp: Floats) -> None:
    system, row = np.empty((FREEDOMS, FREEDOMS + 1)), np.empty(SIMILARITY)
    for _ in range(STEPS):
        centre, similarity = complex(warp[0, 2], warp[1, 2]), complex(warp[0, 0], warp[1, 0])
        rotor, shown, sharp = unit(similarity), 0, 0
        system[:] = 0
        for k in range(len(contour)):
            point, normal = contour[k, 0], contour[k, 1]
            spot = centre + similarity * point
            x, y = mapped(to_cells, spot.real, spot.imag)
            if not (0 <= x < cells.shape[1] and 0 <= y < cells.shape[0] and cells[int(y), int(x), VISIBLE] > 0.5):
                continue
            shown += 1
            offset = _step_offset(pixels, spot, rotor * normal)
            if abs(offset) < REACH_PX:
                sharp += 1
                row[0], row[1], row[2], row[3] = normal.real, normal.imag, dot(point, normal), dot(1j * point, normal)
                for i in range(SIMILARITY):
                    system[i, FREEDOMS] += row[i] * offset
                    for j in range(SIMILARITY):
                        system[i, j] += row[i] * row[j]
        if sharp < max(MIN_SHARP * shown, MIN_POINTS):
            return
        for i in range(SIMILARITY):
            system[i, i] += DAMPING
        solve(system, int64(SIMILARITY))
        centre += rotor * complex(system[0, FREEDOMS], system[1, FREEDOMS])
        similarity += rotor * complex(system[2, FREEDOMS], system[3, FREEDOMS])
        warp[0, 0], warp[0, 1], warp[0, 2] = similarity.real, -similarity.imag, centre.real
        warp[1, 0], warp[1, 1], warp[1, 2] = similarity.imag, similarity.real, centre.imag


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
