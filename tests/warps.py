"""References and their warps, in plain NumPy."""

import numpy as np

from distrec.core.poses import apply
from distrec.core.settings import Search
from distrec.geometry.warps import BENDS, WARP_SIZE
from distrec.library.describe import describe


def reference_of(model, **options):
    return describe([model], Search(**options)).references[0]


def as_warps(*homographies):
    """(N, WARP_SIZE) without bends."""
    return np.array([np.pad(one.ravel() / one[2, 2], (0, WARP_SIZE - BENDS)) for one in homographies])


def warps_at(reference, *poses):
    """From the reference's units, for poses from the model's picture."""
    return as_warps(*(pose @ np.linalg.inv(reference.from_picture) for pose in poses))


def warped(warp, points):
    """Where a warp puts (..., 2) points."""
    return apply(warp[:BENDS].reshape(3, 3), points + points**2 @ warp[BENDS:].reshape(2, 2).T)


def outline_errors(reference, warps, pose):
    """(N,) the farthest that each warp puts the outline from where a pose does, in pixels."""
    ring = reference.shape.rings[0]
    in_units = apply(reference.from_picture, ring)
    return np.array([np.hypot(*(warped(warp, in_units) - apply(pose, ring)).T).max() for warp in warps])
