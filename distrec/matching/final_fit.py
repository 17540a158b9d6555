"""The last refinement of a hypothesis: a similarity, or the whole family of warps where that earns its freedom."""

import numpy as np

from distrec.features.levels import Levels
from distrec.geometry.warps import AFFINE, FREEDOMS, SIMILARITY, similarities_of, similarity_warps
from distrec.library.references import Reference
from distrec.matching.hypotheses import BY_TEXTURE, Hypotheses, unbent
from distrec.matching.limits import is_allowed
from distrec.matching.refine import Stage, refine
from distrec.matching.templates import Templates

FINEST_PX = 128.0  # per unit
RIGID = (Stage(64.0, 160, 2, SIMILARITY, reach_px=2.0), Stage(FINEST_PX, 256, 2, SIMILARITY, reach_px=1.8))
FLEXIBLE = (Stage(32.0, 96, 3, AFFINE), Stage(45.0, 128, 3, FREEDOMS), Stage(FINEST_PX, 256, 2, FREEDOMS))
EXACT_AGREEMENT, ALIGNMENT_SLACK = 0.55, 0.12  # edges that agree so well, and by so much better, overrule texture
FREEDOM_COST = 0.03  # of agreement, which a flexible warp must gain
FREEDOM_RATIO = 1.12  # and the factor by which it must, as it can be bent onto more of any clutter


def final_fit(levels: Levels, reference: Reference, templates: Templates, hypotheses: Hypotheses) -> Hypotheses:
    """Refine on the finest edges. Aligned texture mostly stays, as its cells say more than its edges."""
    flexible, count = hypotheses.warps.copy(), len(hypotheses.warps)
    agreement = refine(levels, templates.edges, flexible, *FLEXIBLE)
    # The flexible fit reaches further, but may be led astray, so a similarity is fitted from both starts.
    both = similarity_warps(*similarities_of(np.concatenate([hypotheses.warps, flexible]))[:2])
    agreements = refine(levels, templates.edges, both, *RIGID)
    better = np.arange(count) + count * (agreements[count:] > agreements[:count])
    rigid, rigid_agreement = both[better], agreements[better]
    earned = agreement > np.maximum(rigid_agreement + FREEDOM_COST, rigid_agreement * FREEDOM_RATIO)
    earned &= is_allowed(reference, templates.edges.radius, flexible)
    warps = np.where(earned[:, None], flexible, rigid)
    agreement, outlines = np.where(earned, agreement, rigid_agreement), unbent(warps)
    if len(aligned := np.flatnonzero(hypotheses.proposers & BY_TEXTURE)):
        own = refine(levels, templates.edges, hypotheses.warps[aligned], FLEXIBLE[-1]._replace(steps=0))
        is_exact = agreement[aligned] > np.maximum(own + ALIGNMENT_SLACK, EXACT_AGREEMENT)
        kept = aligned[~is_exact]
        warps[kept], outlines[kept] = hypotheses.warps[kept], hypotheses.outlines[kept]
        agreement[kept] = own[~is_exact]
    return hypotheses._replace(warps=warps, outlines=outlines, agreement=agreement)
