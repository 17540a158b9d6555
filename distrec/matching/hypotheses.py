"""What every proposer returns: places where one reference may lie."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.geometry.warps import BENDS, WARP_SIZE

BY_CONTOUR, BY_TEXTURE, BY_SWEEP = 1, 2, 4


class Hypotheses(NamedTuple):
    """N values of Chen et al.'s H, for one reference."""

    warps: Floats  # (N, WARP_SIZE) which bring its edges and texture onto the scene's
    outlines: Floats  # (N, WARP_SIZE) without bends, which place its outline; a can's label turns and its outline not
    proposers: Ints  # (N,) int64 BY_CONTOUR | BY_TEXTURE | BY_SWEEP
    votes: Floats  # (N,) summed weight of the keypoints that voted for it: P(F|H)
    aligned: Floats  # (N,) cells of texture that agreed when it was aligned
    agreement: Floats  # (N,) of its edges after the final fit, see `refine`; 0 before

    @classmethod
    def flat(cls, warps: Floats, proposer: int) -> "Hypotheses":
        """Hypotheses whose outlines follow their edges, and for which no keypoint voted."""
        count = len(warps)
        return cls(warps, unbent(warps), np.full(count, proposer), np.zeros(count), np.zeros(count), np.zeros(count))

    def take(self, which: Array | slice) -> "Hypotheses":
        """Select by index, mask or slice."""
        return Hypotheses._make([column[which] for column in self])


def unbent(warps: Floats) -> Floats:
    flat = warps.copy()
    flat[:, BENDS:] = 0
    return flat


def joined(parts: Sequence[Hypotheses]) -> Hypotheses:
    """Put lists end to end."""
    return parts[0] if len(parts) == 1 else Hypotheses(*map(np.concatenate, zip(_NONE, *parts, strict=True)))


_NONE = Hypotheses.flat(np.zeros((0, WARP_SIZE)), 0)
