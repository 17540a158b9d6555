"""Fit a template's pose to the edges, by robust point-to-line least squares.

In kernels a pose is five complex numbers (t, a, b, c, g). It puts a template's point p at
t + (a p + b conj(p)) / (1 + c . p): a similarity if b and c are zero. The real g is how far the scene's edges lie
outside the outline, in scene pixels, as exposure or a thresholded mask makes them.
"""

import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import bare_kernel, inline_kernel
from distrec.geometry.planar import dot, norm, unit
from distrec.matching.contour.edge_map import EdgeMap, nearest_edge
from distrec.matching.contour.templates import Templates

POSE_SIZE = 5
SIMILARITY, GROWN, PROJECTIVE = 4, 5, 9  # numbers of parameters that a step may change
TIGHT_PX = 1.25  # a point this far from its edge adds nothing to a pose's share
ROWS = 512  # matched points that one step uses at most

# Weights, against that of one point, which damp the step (t, a) or draw the parameter itself to zero (g, b, c).
_STIFFNESS = np.array([0.02, 0.02, 0.002, 0.002, 8.0, 0.1, 0.1, 0.1, 0.1])


def new_workspace() -> Floats:
    """Scratch space for `fit_step`: a row per parameter and one for residuals, then the normal equations."""
    return np.empty((2 * (PROJECTIVE + 1), ROWS), np.float32)


@inline_kernel
def place(pose: Array, point: complex, tangent: complex) -> tuple[complex, complex]:
    """Where a pose puts a template's point, and the unit tangent there."""
    offset, heading = pose[1] * point, pose[1] * tangent
    if pose[2] != 0 or pose[3] != 0:
        offset = (offset + pose[2] * point.conjugate()) * (1 / (1 + dot(pose[3], point)))
        heading += pose[2] * tangent.conjugate() - offset * dot(pose[3], tangent)
    heading = unit(heading)
    return pose[0] + offset + complex(heading.imag, -heading.real) * pose[4].real, heading


@inline_kernel
def residual(edges: EdgeMap, edge: int, spot: complex, heading: complex) -> float:
    """How far an edge lies outside the outline, in scene pixels; along the mean normal, which is exact on arcs."""
    tangent = edges.tangents[np.uint32(edge)]
    mean = heading + tangent if dot(heading, tangent) > 0 else heading - tangent
    return 0.5 * dot(complex(mean.imag, -mean.real), edges.points[np.uint32(edge)] - spot)


@bare_kernel
def fit_step(
    edges: EdgeMap,
    templates: Templates,
    template: int,
    level: int,
    pose: Array,
    stride: int,
    reach: float,
    freedom: int,
    work: Floats,
) -> float:
    """Match every `stride`-th point to an edge within `reach` pixels of the level, and improve the pose once.

    Returns the share of the points that had a close edge before the step, each weighted by how close.
    """
    pixel = float(1 << level)
    rows, tried, close = 0, 0, 0.0
    for index in range(templates.offsets[template], templates.offsets[template + 1], stride):
        point = templates.points[np.uint64(index)] + 0j
        tried += 1
        spot, heading = place(pose, point, templates.tangents[np.uint64(index)] + 0j)
        edge = nearest_edge(edges, level, spot, heading, reach)
        if edge < 0 or rows == ROWS:
            continue
        error = residual(edges, edge, spot, heading) / pixel
        if abs(error) < reach:
            close += max(1 - (error / TIGHT_PX) ** 2, 0.0)
            weight = 1 - (error / reach) ** 2  # the root of Tukey's biweight
            add_row(work, rows, pose, point, complex(heading.imag, -heading.real) * weight, freedom)
            work[freedom, rows] = error * pixel * weight
            rows += 1
    update(work, rows, freedom, pose)
    return close / max(tried, 1)


@inline_kernel
def add_row(work: Floats, row: int, pose: Array, point: complex, normal: complex, freedom: int) -> None:
    """The derivatives of a point's place along its weighted normal."""
    lever = normal * point.conjugate()
    work[0, row], work[1, row], work[2, row], work[3, row] = normal.real, normal.imag, lever.real, lever.imag
    work[4, row] = norm(normal)
    if freedom == PROJECTIVE:
        shear, tilt = normal * point, point * -dot(normal, unit(pose[1]) * point)
        work[5, row], work[6, row], work[7, row], work[8, row] = shear.real, shear.imag, tilt.real, tilt.imag


@bare_kernel
def update(work: Floats, rows: int, freedom: int, pose: Array) -> None:
    """Form the normal equations, solve them, and move the pose."""
    system, size = work[PROJECTIVE + 1 :], norm(pose[1])
    present = (0.0, 0.0, 0.0, 0.0, pose[4].real, pose[2].real, pose[2].imag, pose[3].real * size, pose[3].imag * size)
    for i in range(freedom):
        for j in range(i, freedom + 1):
            total = np.float32(0)
            for row in range(rows):
                total += work[i, row] * work[j, row]
            system[i, j] = system[j, i] = total
        system[i, i] += _STIFFNESS[i]
        system[i, freedom] -= _STIFFNESS[i] * present[i]
    solve(system, freedom)
    pose[0] += complex(system[0, freedom], system[1, freedom])
    pose[1] += complex(system[2, freedom], system[3, freedom])
    pose[4] += system[4, freedom]
    if freedom == PROJECTIVE:
        pose[2] += complex(system[5, freedom], system[6, freedom])
        pose[3] += complex(system[7, freedom], system[8, freedom]) * (1 / size)


@inline_kernel
def solve(system: Floats, size: int) -> None:
    """Replace column `size` of positive definite equations by their solution, by Gauss-Jordan elimination."""
    for i in range(size):
        inverse = np.float32(1) / system[i, i]
        for j in range(i + 1, size + 1):
            system[i, j] *= inverse
        for other in range(size):
            if other != i:
                for j in range(i + 1, size + 1):
                    system[other, j] -= system[other, i] * system[i, j]


def to_matrices(poses: Array) -> Floats:
    """Write (N, POSE_SIZE) poses as (N, 3, 3) matrices from the template's frame to the scene."""
    t, a, b, c = poses.T[:4]
    top = np.stack([a + b + t * c.real, 1j * (a - b) + t * c.imag, t], axis=1)
    return np.stack([top.real, top.imag, np.stack([c.real, c.imag, np.ones(len(t))], axis=1)], axis=1)


def from_matrices(matrices: Floats) -> Array:
    """The inverse of `to_matrices`, with no growth."""
    rows = matrices / matrices[:, 2:, 2:]
    top, c = rows[:, 0] + 1j * rows[:, 1], rows[:, 2, 0] + 1j * rows[:, 2, 1]
    t = top[:, 2]
    plus, minus = top[:, 0] - t * c.real, (top[:, 1] - t * c.imag) / 1j
    return np.stack([t, (plus + minus) / 2, (plus - minus) / 2, c, np.zeros_like(t)], axis=1)
