"""The texture proposer's share of a pair task: align each pose that passed the screen."""

import numpy as np

from distrec.features.pyramid import Pyramid
from distrec.geometry.warps import similarities_of
from distrec.library.cells import template_for
from distrec.matching.hypotheses import BY_TEXTURE, Hypotheses
from distrec.matching.texture.alignment import align
from distrec.matching.texture.cylinders import outline_warps
from distrec.matching.texture.index import TextureIndex
from distrec.matching.texture.screen import Voted

MIN_AGREEMENT = 2.0  # cells of agreeing texture below which a pose is given up
STEPS = 4  # of alignment; flat texture settles in one or two


def propose(index: TextureIndex, pyramid: Pyramid, voted: Voted) -> Hypotheses:
    """Align the poses with the finest template that each allows, and keep those that hold up, best first."""
    warps, owners = voted.warps.copy(), np.full(len(voted.warps), voted.textured)
    alignment = align(index, pyramid, owners, warps, template_for(abs(similarities_of(warps)[1])), STEPS)
    outlines = outline_warps(pyramid, index.textured.contours[voted.textured], warps, alignment)
    order = np.argsort(-alignment.agreement, kind="stable")[: np.count_nonzero(alignment.agreement >= MIN_AGREEMENT)]
    hypotheses = Hypotheses.flat(warps, BY_TEXTURE)
    return hypotheses._replace(outlines=outlines, votes=voted.votes, aligned=alignment.agreement).take(order)
