"""Stage 1: the MAP labelling of a scene's sites by one model (Li and Hornegger, section 2.1).

Energy (7) is written as what a labelling saves against all-NULL. A label saves v10 (3) less its likelihood potential
(5). Two labels save v20 (3) less theirs (6), which is how far their poses disagree; it is capped at v20, so that labels
of different instances ignore each other and the field is sparse.
"""

import math

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import kernel
from distrec.core.params import Params
from distrec.core.relaxation import Field, relax
from distrec.outline.edge_map import EdgeMap
from distrec.outline.fit import POSE_SIZE
from distrec.outline.limits import pose_gap
from distrec.outline.matches import Matches, join_matches
from distrec.outline.planar import norm
from distrec.outline.refine import refine
from distrec.outline.screen import Shortlist
from distrec.outline.templates import Templates

SAME_LABEL = 0.05**2  # a label whose pose is this near to an instance's belongs to it (see `pose_gap`)
ROUNDS = 2  # labels that no instance accounts for are matched again


def match(edges: EdgeMap, templates: Templates, labels: Shortlist, params: Params) -> Matches:
    """Label the sites of one model's shortlist, and fit a pose to each group of labels that agree."""
    groups = []
    for _ in range(ROUNDS):
        taken = relax(build_field(labels, templates.symmetry, params))
        leaders, left = _group(labels, templates.symmetry, np.argsort(-labels.share, kind="stable"), taken)
        poses = np.zeros((len(leaders), POSE_SIZE), np.complex128)
        poses[:, 0], poses[:, 1] = labels.centre[leaders], labels.turn[leaders]
        groups.append(Matches(labels.template[leaders], labels.level[leaders], poses, labels.share[leaders]))
        if not labels.share[left].any():
            break
        labels = Shortlist(*(column[left] for column in labels))
    return refine(edges, templates, join_matches(groups))


def build_field(labels: Shortlist, symmetry: Ints, params: Params) -> Field:
    """Write energy (7) for labels sorted by site."""
    # A probe has compared the whole outline, which says more than the site's invariants do.
    likelihood = np.where(labels.share > 0, params.v10 * (1 - labels.share), labels.distance / (2 * params.sigma1**2))
    starts = np.flatnonzero(np.diff(labels.site, prepend=-1, append=-1))
    pairs, gains = _pair_gains(labels, symmetry, np.argsort(labels.centre.real), params.v20, params.sigma2)
    return Field(starts, params.v10 - likelihood, pairs, gains)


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
            reach = 1.5 * math.sqrt(cap) * norm(turn)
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


@kernel
def _group(labels: Shortlist, symmetry: Ints, best_first: Ints, taken: Array) -> tuple[Ints, Array]:
    """Lead a group from each taken and probed label that is in none yet. Returns the leaders, and the labels in none."""
    left, leaders, count = np.empty(len(taken), np.bool_), np.empty(len(taken), np.int64), 0
    for label in range(len(left)):
        left[label] = True
    for leader in best_first:
        if left[leader] and taken[leader] and labels.share[leader] > 0:
            leaders[count], count = leader, count + 1
            template, centre, turn = labels.template[leader], labels.centre[leader], labels.turn[leader]
            for label in range(len(left)):
                if left[label] and labels.template[label] == template and labels.level[label] == labels.level[leader]:
                    gap = pose_gap(centre, turn, labels.centre[label], labels.turn[label], symmetry[template])
                    left[label] = gap > SAME_LABEL
    return leaders[:count], left
