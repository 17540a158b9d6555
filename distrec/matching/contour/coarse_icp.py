"""A quick test of a label's pose: grow a fit outwards from its site, and give up as soon as the edges disagree.

It is point-to-line ICP for a similarity, on a template's few samples and the line map, in loops that vectorise.
"""

import numpy as np
from numpy import float32

from distrec.core.arrays import Floats
from distrec.core.kernels import inline_kernel, int64
from distrec.geometry.planar import dot, norm, unit
from distrec.geometry.warps import SIMILARITY
from distrec.matching.contour.edge_map import PARALLEL
from distrec.matching.contour.line_map import CELL_PX, MARGIN_CELLS, NORMAL_STEPS, OFFSET_STEPS, LineMap
from distrec.matching.contour.templates import SAMPLES

TIGHT_PX = 1.25  # a sample this far from its edge is no inlier
MAX_REACH_PX = 5.0  # as far as the line map spreads
TRUSTED = 0.4  # site lengths from the site's centroid within which a label's pose is as good as at the site
SITE_WEIGHT, TURN_WEIGHT = 0.5, 0.01  # against one sample's: how firmly the site holds its place, and its turn and size

# One row per step: the radius of the samples used, in site lengths; the reach in pixels, and its growth per pixel
# beyond the trusted radius; and the least sum of the inlier ratios within reach and close, to go on.
_SCHEDULE = np.array(
    [
        [1.1, 2.5, 0.10, 0.0],
        [np.inf, 1.5, 0.06, 0.36],
        [np.inf, 1.5, 0.025, 0.44],
        [np.inf, 1.5, 0.0, 0.0],
    ]
)


def new_scratch() -> Floats:
    """Per sample: its place within its cell (x, y), its normal (x, y), its cell; then the normal equations."""
    return np.empty((5 + SIMILARITY, SAMPLES), float32)


@inline_kernel
def coarse_icp(
    lines: LineMap, samples: Floats, site: complex, length: float, centre: complex, similarity: complex, scratch: Floats
) -> tuple[float, complex, complex]:
    """Improve the pose z = centre + similarity * p of a template's `samples`, from a site's centroid and length.

    All is in the pixels of the map's level. Returns the outline's inlier ratio (0 if it fails), and the pose.
    """
    pivot = (site - centre) * similarity.conjugate() * (1 / dot(similarity, similarity))
    length, close, system = length / norm(similarity), 0.0, scratch[5:]
    for step in range(len(_SCHEDULE)):
        _read_lines(lines, samples, centre, similarity, scratch)
        reach = (
            _SCHEDULE[step, 1],
            _SCHEDULE[step, 2] * norm(similarity),
            TRUSTED * length,
            _SCHEDULE[step, 0] * length,
        )
        found, close = _sum_equations(samples, pivot, reach, scratch)
        if found + close < _SCHEDULE[step, 3]:
            return 0.0, centre, similarity
        for k in range(SIMILARITY):
            system[k, k] += SITE_WEIGHT if k < 2 else TURN_WEIGHT
        _solve(system, int64(SIMILARITY))
        twist = complex(system[2, SIMILARITY], system[3, SIMILARITY])
        centre += complex(system[0, SIMILARITY], system[1, SIMILARITY]) - twist * pivot
        similarity += twist
    return close, centre, similarity


@inline_kernel
def _read_lines(lines: LineMap, samples: Floats, centre: complex, similarity: complex, scratch: Floats) -> None:
    x0, y0 = float32(centre.real / CELL_PX + MARGIN_CELLS), float32(centre.imag / CELL_PX + MARGIN_CELLS)
    a, b, rotor = float32(similarity.real / CELL_PX), float32(similarity.imag / CELL_PX), unit(similarity)
    cos, sin, zero, half = float32(rotor.real), float32(rotor.imag), float32(0), float32(0.5)
    last_column, last_row = float32(lines.columns - 1), float32(lines.rows - 1)
    columns, plane, cells = np.int32(lines.columns), np.int32(lines.rows * lines.columns), scratch[4].view(np.int32)
    for k in range(SAMPLES):
        x = min(max(x0 + a * samples[0, k] - b * samples[1, k], zero), last_column)
        y = min(max(y0 + b * samples[0, k] + a * samples[1, k], zero), last_row)
        normal_x, normal_y = cos * samples[2, k] - sin * samples[3, k], sin * samples[2, k] + cos * samples[3, k]
        column, row = np.int32(x), np.int32(y)
        scratch[0, k], scratch[1, k] = x - float32(column) - half, y - float32(row) - half
        scratch[2, k], scratch[3, k] = normal_x, normal_y
        cells[k] = np.int32(row * columns) + column + (plane if abs(normal_x) > abs(normal_y) else np.int32(0))
    for k in range(SAMPLES):
        cells[k] = lines.cells[np.uint32(cells[k])]


@inline_kernel
def _sum_equations(
    samples: Floats, pivot: complex, reach: tuple[float, float, float, float], scratch: Floats
) -> tuple[float, float]:
    """Write the normal equations of a shift and a twist about the pivot; return the near and close inlier ratios."""
    base, slope, trusted, radius = float32(reach[0]), float32(reach[1]), float32(reach[2]), float32(reach[3])
    pivot_x, pivot_y, zero, one = float32(pivot.real), float32(pivot.imag), float32(0), float32(1)
    cells, system = scratch[4].view(np.int32), scratch[5:]
    found = close = xx = xy = yy = xs = xt = ys = yt = ss = st = tt = xe = ye = se = te = zero
    for k in range(SAMPLES):
        cell, x, y = cells[k], scratch[2, k], scratch[3, k]
        line_x, line_y = _byte(cell, 0, 1 / NORMAL_STEPS), _byte(cell, 8, 1 / NORMAL_STEPS)
        cosine = line_x * x + line_y * y
        error = _byte(cell, 16, 1 / OFFSET_STEPS) - float32(CELL_PX) * (line_x * scratch[0, k] + line_y * scratch[1, k])
        error = error if cosine > zero else -error
        arm_x, arm_y = samples[0, k] - pivot_x, samples[1, k] - pivot_y
        distance = np.sqrt(arm_x * arm_x + arm_y * arm_y)
        narrowness = one / min(base + slope * max(distance - trusted, zero), float32(MAX_REACH_PX))
        usable = one if (abs(cosine) > float32(PARALLEL)) & (distance < radius) else zero
        weight = (
            usable * max(one - error * error * narrowness * narrowness, zero) * base * narrowness
        )  # Tukey's, rooted
        found += one if weight > zero else zero
        close += usable * max(one - error * error * float32(1 / TIGHT_PX**2), zero)
        x, y, e = x * weight, y * weight, error * weight
        s, t = x * arm_x + y * arm_y, y * arm_x - x * arm_y
        xx, xy, yy, xs, xt, ys, yt = xx + x * x, xy + x * y, yy + y * y, xs + x * s, xt + x * t, ys + y * s, yt + y * t
        ss, st, tt, xe, ye, se, te = ss + s * s, st + s * t, tt + t * t, xe + x * e, ye + y * e, se + s * e, te + t * e
    system[0, 0], system[0, 1], system[0, 2], system[0, 3], system[0, 4] = xx, xy, xs, xt, xe
    system[1, 0], system[1, 1], system[1, 2], system[1, 3], system[1, 4] = xy, yy, ys, yt, ye
    system[2, 0], system[2, 1], system[2, 2], system[2, 3], system[2, 4] = xs, ys, ss, st, se
    system[3, 0], system[3, 1], system[3, 2], system[3, 3], system[3, 4] = xt, yt, st, tt, te
    return float(found / SAMPLES), float(close / SAMPLES)


@inline_kernel
def _byte(cell: int, shift: int, step: float) -> float32:
    return float32(np.int8(cell >> shift)) * float32(step)


@inline_kernel
def _solve(system: Floats, size: int) -> None:
    """Replace column `size` of positive definite equations by their solution, by Gauss-Jordan elimination."""
    for i in range(size):
        inverse = np.float32(1) / system[i, i]
        for j in range(i + 1, size + 1):
            system[i, j] *= inverse
        for other in range(size):
            if other != i:
                for j in range(i + 1, size + 1):
                    system[other, j] -= system[other, i] * system[i, j]
