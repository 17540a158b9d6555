"""Stage 1: the MAP labelling of a scene's sites by one model (Li and Hornegger, section 2.1).

Energy (7) is written as what a labelling saves against all-NULL. A label saves v10 (3) less its likelihood potential
(5). Two labels save v20 (3) less theirs (6), which is how far their poses disagree; it is capped at v20, so that labels
of different instances ignore each other and the field is sparse.
"""

import math

import numpy as np

from distrec.core.arrays import Floats, Ints, runs_of
from distrec.core.kernels import kernel
from distrec.core.params import Params
from distrec.geometry.planar import norm
from distrec.matching.contour.edge_map import EdgeMap
from distrec.matching.contour.fit import POSE_SIZE
from distrec.matching.contour.groups import SIZE_SLACK, group_poses, pose_gap
from distrec.matching.contour.levels import MAX_LEVEL
from distrec.matching.contour.matches import Matches, join_matches
from distrec.matching.contour.refine import refine
from distrec.matching.contour.relaxation import Field, relax
from distrec.matching.contour.screen import Shortlist
from distrec.matching.contour.templates import Templates

SAME_LABEL = 0.05**2  # a label whose pose is this near to an instance's belongs to it (see `pose_gap`)
OUTLINE_SITES = 200.0  # a probe compares the whole outline, so its label speaks for about this many sites
ROUNDS = 2  # labels that no instance accounts for are matched again


def match(edges: EdgeMap, templates: Templates, labels: Shortlist, params: Params) -> Matches:
    """Label the sites of one model's shortlist, and fit a pose to each group of labels that agree."""
    groups = []
    for _ in range(ROUNDS):
        taken = relax(build_field(labels, templates.symmetry, params))
        best_first = (-labels.share).argsort(kind="stable")
        best_first = best_first[(taken & (labels.share > 0))[best_first]]
        kind, symmetry = labels.template * (MAX_LEVEL + 1) + labels.level, templates.symmetry[labels.template]
        leader = group_poses(kind, labels.centre, labels.turn, symmetry, best_first, SAME_LABEL)[0]
        leaders, left = best_first[leader[best_first] == best_first], leader < 0
        poses = np.zeros((len(leaders), POSE_SIZE), np.complex128)
        poses[:, 0], poses[:, 1] = labels.centre[leaders], labels.turn[leaders]
        groups.append(Matches(labels.template[leaders], labels.level[leaders], poses, labels.share[leaders]))
        if not labels.share[left].any():
            break
        labels = labels.take(left)
    return refine(edges, templates, join_matches(groups))


def build_field(labels: Shortlist, symmetry: Ints, params: Params) -> Field:
    """Write energy (7) for labels sorted by site."""
    by_invariants = params.v10 - labels.distance / (2 * params.sigma1**2)
    gains = np.where(labels.share > 0, params.v10 * OUTLINE_SITES * labels.share, by_invariants)
    return Field(
        runs_of(labels.site),
        gains,
        *_pair_gains(labels, symmetry, labels.centre.real.argsort(), params.v20, params.sigma2),
    )


@kernel
def _pair_gains(labels: Shortlist, symmetry: Ints, by_x: Ints, v20: float, sigma2: float) -> tuple[Ints, Floats]:
    """The pairs of labels that save anything; (2) counts each pair in both orders."""
    cap, count = 2 * sigma2**2 * v20, 0
    pairs, gains = np.empty((0, 2), np.int32), np.empty(0)
    for filling in range(2):
        if filling:
            pairs, gains, count = np.empty((count, 2), np.int32), np.empty(count), 0
        for rank in range(len(by_x)):
            one = by_x[rank]
            centre, turn, template = labels.centre[one], labels.turn[one], labels.template[one]
            reach = SIZE_SLACK * math.sqrt(cap) * norm(turn)
            for other in by_x[rank + 1 :]:
                if labels.centre[other].real - centre.real > reach:
                    break
                if abs(labels.centre[other].imag - centre.imag) > reach:
                    continue
                if not filling:
                    count += 1
                elif labels.site[other] != labels.site[one] and labels.template[other] == template:
                    gap = pose_gap(centre, turn, labels.centre[other], labels.turn[other], symmetry[template])
                    if gap < cap:
                        pairs[count, 0], pairs[count, 1], gains[count] = one, other, 2 * (v20 - gap / (2 * sigma2**2))
                        count += 1
    return pairs[:count], gains[:count]
