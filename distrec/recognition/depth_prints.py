"""What the appearance cue saw of an instance, as the depth step reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.poses import apply
from distrec.matching.texture import Hypothesis
from distrec.matching.texture.evidence import AGAINST, OFF_COLOUR, PRINTED, SUPPORT

COLOUR_WEIGHT = 0.5  # of a wrong colour against wrong print; light changes colours
AGREES, DISAGREES = 0.1, -0.2  # agreement beyond which a patch says something; flat print lies between


@dataclass(frozen=True, eq=False)
class Print:
    """How well the scene shows an instance's print, in C square patches: the cells of the appearance cue."""

    agreement: Floats  # (C,) float64 from 1 for sharp print that agrees, through 0, to -1 and less
    place: Ints  # (C, 2) column and row of each patch in its grid, from 0
    from_grid: Floats  # (3, 3) that grid, in which a patch is a unit square, to the scene
    fidelity: float  # 0 to 1: how closely the print agrees where it does; lower for a solid seen from another side

    @classmethod
    def of(cls, hypothesis: Hypothesis, to_scene: Floats) -> "Print":
        """Take the evidence of a hypothesis; `to_scene` is the (3, 3) pose of the region that was searched."""
        cells, support = hypothesis.cells, hypothesis.cells[:, SUPPORT]
        agreement = support - cells[:, AGAINST] - COLOUR_WEIGHT * cells[:, OFF_COLOUR]
        fidelity = float(support @ (support / (cells[:, PRINTED] + 1e-9)) / (support.sum() + 1e-9))
        return cls(agreement, hypothesis.place, to_scene @ hypothesis.from_grid, fidelity)

    @cached_property
    def centres(self) -> Floats:
        """(C, 2) float64 x, y of the patches in the scene."""
        return np.ascontiguousarray(apply(self.from_grid, self.place + 0.5))
