"""The final fit of an instance: a similarity, or a perspective view where that earns its freedom."""

import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import bare_kernel
from distrec.outline.edge_map import EdgeMap
from distrec.outline.fit import GROWN, POSE_SIZE, PROJECTIVE, fit_step
from distrec.outline.limits import is_allowed, reduced
from distrec.outline.planar import norm
from distrec.outline.templates import Templates

RIGID_REACHES_PX = (2.0, 1.3, 1.0)
RIGID_POINTS = 200
TILTED_REACHES_PX = (4.0, 3.0, 2.0, 1.3)
TILTED_POINTS = 100
TILT_WORTH = 0.1  # share of the outline that a perspective view must find in addition
TILT_FROM = 0.3  # below this share there is too little outline to tell a tilt from a wrong model
MAX_SQUEEZE, MAX_TAPER = 0.15, 0.25  # |b / a| and |c|: a view from about 40 degrees off the vertical


@bare_kernel
def refine(
    edges: EdgeMap, templates: Templates, template: int, level: int, pose: Array, spare: Array, work: Floats
) -> bool:
    """Refine `pose` in place, and turn it to its canonical angle. False if the search does not allow the result."""
    points, everywhere = templates.offsets[template + 1] - templates.offsets[template], (0j, 0.0, np.inf)
    rigid = tilted = 0.0
    for reach in RIGID_REACHES_PX:
        stride, freedom = points // RIGID_POINTS + 1, np.int64(GROWN)
        rigid = fit_step(edges, templates, template, level, pose, everywhere, stride, (reach, 0.0), freedom, work)[1]
    if TILT_FROM < rigid < 1 - TILT_WORTH:
        for k in range(POSE_SIZE):
            spare[k] = pose[k]
        for reach in TILTED_REACHES_PX:
            stride, freedom = points // TILTED_POINTS + 1, np.int64(PROJECTIVE)
            tilted = fit_step(
                edges, templates, template, level, spare, everywhere, stride, (reach, 0.0), freedom, work
            )[1]
        if tilted > rigid + TILT_WORTH and norm(spare[2]) < MAX_SQUEEZE * norm(spare[1]) and norm(spare[3]) < MAX_TAPER:
            for k in range(POSE_SIZE):
                pose[k] = spare[k]
    angle = np.arctan2(pose[1].imag, pose[1].real) - templates.angles[0]
    spin = reduced(angle, templates.symmetry[template]) - angle
    turn = complex(np.cos(spin), np.sin(spin))
    pose[1], pose[2], pose[3] = pose[1] * turn, pose[2] * turn.conjugate(), pose[3] * turn.conjugate()
    return is_allowed(templates, template, pose[1])
