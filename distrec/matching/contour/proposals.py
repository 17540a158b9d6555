"""Stage 1 of Li and Hornegger (section 2.1): the MAP labelling of a scene's sites by one reference.

Energy (7) is written as what a labelling saves against all-NULL. A label saves v10 (3) less its likelihood potential
(5). Two labels save v20 (3) less theirs (6), which is how far their poses disagree; it is capped at v20, so that labels
of different instances ignore each other and the field is sparse.
"""


import numpy as np

from distrec.core.params import Params
from distrec.geometry.nms import leaders_of
from distrec.geometry.warps import similarity_warps
from distrec.library.references import Reference
from distrec.matching.contour.screen import Shortlist
from distrec.matching.hypotheses import BY_CONTOUR, Hypotheses

SAME_POSE = 0.05  # diameters within which labels belong to one instance


def propose(reference: Reference, labels: Shortlist, params: Params) -> Hypotheses:
    order = np.argsort(-labels.inlier_ratio, kind="stable")[: np.count_nonzero(labels.inlier_ratio > 0)]
    leaders = leaders_of(labels.centre[order], labels.similarity[order], reference.contour_symmetry, SAME_POSE)
    order = order[leaders == np.arange(len(order))]
    similarities = labels.similarity[order] * (reference.unit / reference.shape.diameter)
    return Hypotheses.flat(similarity_warps(labels.centre[order], similarities), BY_CONTOUR)
