"""Stage 1 of Li and Hornegger (section 2.1): the MAP labelling of a scene's sites by one reference.

Energy (7) is written as what a labelling saves against all-NULL. A label saves v10 (3) less its likelihood potential
(5). Two labels save v20 (3) less theirs (6), which is how far their poses disagree; it is capped at v20, so that labels
of different instances ignore each other and the field is sparse.
"""

import math

import numpy as np

from distrec.core.arrays import Array, Bools, Ints, runs_of
from distrec.core.kernels import kernel
from distrec.core.params import Params
from distrec.geometry.nms import SIZE_SLACK, leaders_of, pose_gap
from distrec.geometry.planar import norm
from distrec.geometry.warps import similarity_warps
from distrec.library.references import Reference
from distrec.matching.contour.relaxation import Field, relax
from distrec.matching.contour.screen import Shortlist
from distrec.matching.hypotheses import BY_CONTOUR, Hypotheses

SAME_POSE = 0.05  # diameters within which labels belong to one instance
OUTLINE_SITES = 200.0  # a coarse ICP compares the whole outline, so its label speaks for about this many sites
USUAL_PAIRS = 128  # of one label, for which there is room at the first try
ROUNDS = 2  # labels that no instance accounts for are matched again


def propose(reference: Reference, labels: Shortlist, params: Params) -> Hypotheses:
    """Label the sites, and give a pose for each group of labels that agree."""
    symmetry, leading = reference.contour_symmetry, []
    for _ in range(ROUNDS):
        is_usable = labelling(labels, symmetry, params) & (labels.inlier_ratio > 0)
        order = np.lexsort((-labels.inlier_ratio, ~is_usable))
        leaders = leaders_of(labels.centre[order], labels.similarity[order], symmetry, SAME_POSE)
        leading.append(labels.take(order[(leaders == np.arange(len(order))) & is_usable[order]]))
        labels = labels.take(np.sort(order[~is_usable[order[leaders]]]))
        if not labels.inlier_ratio.any():
            break
    found = Shortlist(*map(np.concatenate, zip(*leading, strict=True)))
    similarities = found.similarity * (reference.unit / reference.shape.diameter)
    return Hypotheses.flat(similarity_warps(found.centre, similarities), BY_CONTOUR)


def labelling(labels: Shortlist, symmetry: int, params: Params) -> Bools:
    """Which labels the MAP labelling takes."""
    return relax(build_field(labels, symmetry, params))


def build_field(labels: Shortlist, symmetry: int, params: Params) -> Field:
    """Write energy (7) for labels sorted by site."""
    by_invariants = params.v10 - labels.distance / (2 * params.sigma1**2)
    gains = np.where(labels.inlier_ratio > 0, params.v10 * OUTLINE_SITES * labels.inlier_ratio, by_invariants)
    by_x, room = labels.centre.real.argsort(), USUAL_PAIRS * len(gains)
    offsets, centres = runs_of(labels.site), labels.centre[by_x]
    while True:
        field = Field(offsets, gains, np.empty((room, 2), np.int32), np.empty(room))
        count = _pair_gains(labels, symmetry, by_x, centres, params.v20, params.sigma2, field)
        if count <= room:
            return field._replace(pairs=field.pairs[:count], pair_gains=field.pair_gains[:count])
        room = count


@kernel
def _pair_gains(
    labels: Shortlist, symmetry: int, by_x: Ints, centres: Array, v20: float, sigma2: float, field: Field
) -> int:
    """Count the pairs of labels that save anything, and store those that fit; (2) has each pair in both orders.

    `centres` are those of the labels, sorted `by_x`.
    """
    cap, count = 2 * sigma2**2 * v20, 0
    for rank in range(len(by_x)):
        one = by_x[rank]
        centre, similarity = labels.centre[one], labels.similarity[one]
        reach = SIZE_SLACK * math.sqrt(cap) * norm(similarity)
        for later, there in enumerate(centres[rank + 1 :]):
            if there.real - centre.real > reach:
                break
            if abs(there.imag - centre.imag) > reach:
                continue
            other = by_x[rank + 1 + later]
            if labels.site[other] == labels.site[one]:
                continue
            gap = pose_gap(centre, similarity, there, labels.similarity[other], symmetry)
            if gap < cap and count < len(field.pairs):
                field.pairs[count, 0], field.pairs[count, 1] = one, other
                field.pair_gains[count] = 2 * (v20 - gap / (2 * sigma2**2))
            count += gap < cap
    return count
