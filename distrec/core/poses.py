"""Poses: 3x3 matrices that take a model's picture to a scene.

x runs right and y down, the top-left pixel covers [0, 1) x [0, 1), and angles are degrees counter-clockwise as seen.
A mirrored pose flips the picture left to right first, and then turns it.
"""

import math

import numpy as np

from distrec.core.arrays import Floats


def similarity(angle_deg: float, scale: float, x: float = 0.0, y: float = 0.0, mirrored: bool = False) -> Floats:
    """Return the pose that turns and scales about the picture's origin, and puts that origin at (x, y)."""
    cos, sin = scale * math.cos(math.radians(angle_deg)), scale * math.sin(math.radians(angle_deg))
    flip = -1.0 if mirrored else 1.0
    return np.array([[flip * cos, sin, x], [-flip * sin, cos, y], [0.0, 0.0, 1.0]])


def apply(pose: Floats, points: Floats) -> Floats:
    """Map (..., 2) points by a pose."""
    moved = points @ pose[:, :2].T + pose[:, 2]
    return moved[..., :2] / moved[..., 2:]


def angle_scale_mirrored(pose: Floats, at: Floats) -> tuple[float, float, bool]:
    """Describe the similarity nearest to a pose around the model point `at`; the angle is in (-180, 180]."""
    (a, b, c), (d, e, f), (g, h, i) = pose.tolist()
    x, y = float(at[0]), float(at[1])
    depth = g * x + h * y + i
    u, v = (a * x + b * y + c) / depth, (d * x + e * y + f) / depth
    a, b, d, e = (a - u * g) / depth, (b - u * h) / depth, (d - v * g) / depth, (e - v * h) / depth
    determinant = a * e - b * d
    if determinant < 0:
        a, d = -a, -d
    angle = math.degrees(math.atan2(b - d, a + e))
    return (180.0 if angle == -180.0 else angle), math.sqrt(abs(determinant)), determinant < 0
