"""The final fit of an instance: a similarity, or a perspective view where that earns its freedom."""

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.geometry.planar import norm
from distrec.matching.contour.edge_map import EdgeMap
from distrec.matching.contour.fit import GROWN, POSE_SIZE, PROJECTIVE, fit_step, from_matrices, new_workspace
from distrec.matching.contour.groups import group_poses
from distrec.matching.contour.limits import FITTED_SIZE, is_allowed, reduced
from distrec.matching.contour.matches import Matches
from distrec.matching.contour.templates import Templates

RIGID_REACHES_PX = (2.0, 1.3, 1.0)
RIGID_POINTS = 200
TILTED_REACHES_PX = (4.0, 3.0, 2.0, 1.3)
TILTED_POINTS = 100
TILT_WORTH = 0.1  # share of the outline that a perspective view must find in addition
TILT_FROM = 0.3  # below this share there is too little outline to tell a tilt from a wrong model
MAX_SQUEEZE, MAX_TAPER = 0.15, 0.25  # |b / a| and |c|: a view from about 40 degrees off the vertical
SAME_INSTANCE = 0.04**2  # two fits this near are one (see `pose_gap`)
FINER_WORTH = 0.1  # share that a fit on the next coarser level must find in addition, to be preferred


def refine(edges: EdgeMap, templates: Templates, matches: Matches) -> Matches:
    """Refine the matches in place, and return those that are allowed and distinct."""
    _refine_all(edges, templates, matches, new_workspace())
    if len(matches.share) == 1 and matches.share[0] > 0:
        return matches
    best_first = np.argsort(FINER_WORTH * matches.level - matches.share, kind="stable")
    return matches.take(distinct(matches, templates.symmetry, best_first[matches.share[best_first] > 0]))


def adopt(edges: EdgeMap, templates: Templates, entries: Ints, poses: Floats) -> tuple[Matches, Ints]:
    """Make refined matches of (N, 3, 3) picture poses found otherwise. Also returns which pose each came from."""
    flipped = np.linalg.det(poses / poses[:, 2:, 2:]) < 0
    source, template = np.nonzero(
        (entries[:, None] == templates.entry) & (flipped[:, None] == (templates.from_picture[:, 0, 0] < 0))
    )
    pose = from_matrices(poses[source] @ np.linalg.inv(templates.from_picture[template]))
    least, most = templates.allowed[template].T
    in_band = (least / FITTED_SIZE <= abs(pose[:, 1])) & (abs(pose[:, 1]) <= most * FITTED_SIZE)
    source, template, pose = source[in_band], template[in_band], pose[in_band]
    levels = np.flatnonzero(edges.layout[:, 1])
    outgrown = (abs(pose[:, 1:2]) > templates.served[template][:, levels[:-1], 1]).cumprod(axis=1).sum(axis=1)
    matches = Matches(template, levels[outgrown], pose, np.zeros(len(pose)))
    _refine_all(edges, templates, matches, new_workspace())
    return matches, source


def distinct(matches: Matches, symmetry: Ints, best_first: Ints) -> Array:
    """Mark those of the listed matches that repeat no better one."""
    template, (centre, turn) = matches.template, matches.pose.T[:2]
    leader = group_poses(template, centre, turn, symmetry[template], best_first, SAME_INSTANCE)[0]
    return leader == np.arange(len(leader))


@kernel
def _refine_all(edges: EdgeMap, templates: Templates, matches: Matches, work: Floats) -> None:
    spare = np.empty(POSE_SIZE, np.complex128)
    for k in range(len(matches.share)):
        matches.share[k] = _refine(
            edges, templates, matches.template[k], matches.level[k], matches.pose[k], spare, work
        )


@inline_kernel
def _refine(
    edges: EdgeMap, templates: Templates, template: int, level: int, pose: Array, spare: Array, work: Floats
) -> float:
    """Refine `pose` in place, and turn it to its canonical angle. Returns its share; 0 if it is not allowed."""
    points = templates.offsets[template + 1] - templates.offsets[template]
    rigid = tilted = 0.0
    for reach in RIGID_REACHES_PX:
        stride, freedom = points // RIGID_POINTS + 1, int64(GROWN)
        rigid = fit_step(edges, templates, template, level, pose, stride, reach, freedom, work)
    if TILT_FROM < rigid < 1 - TILT_WORTH:
        for k in range(POSE_SIZE):
            spare[k] = pose[k]
        for reach in TILTED_REACHES_PX:
            stride, freedom = points // TILTED_POINTS + 1, int64(PROJECTIVE)
            tilted = fit_step(edges, templates, template, level, spare, stride, reach, freedom, work)
        if tilted > rigid + TILT_WORTH and norm(spare[2]) < MAX_SQUEEZE * norm(spare[1]) and norm(spare[3]) < MAX_TAPER:
            rigid = tilted
            for k in range(POSE_SIZE):
                pose[k] = spare[k]
    angle = np.arctan2(pose[1].imag, pose[1].real) - templates.angles[0]
    spin = reduced(angle, templates.symmetry[template]) - angle
    turn = complex(np.cos(spin), np.sin(spin))
    pose[1], pose[2], pose[3] = pose[1] * turn, pose[2] * turn.conjugate(), pose[3] * turn.conjugate()
    return rigid * is_allowed(templates, template, pose[1])
