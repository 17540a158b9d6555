"""The energy of a scene: (8) to (12) of Li and Hornegger, and the joint posterior of Chen et al.

Its variables are which candidates exist, the order of each pair, and each site's owner: an instance, an unknown object,
or the background. An instance gains by its comparison with its model. A site belongs to the upper of the instances that
cover it, and costs the lower one if that seemed to show there. A site where an instance seems hidden costs nothing
under another instance, and something under an unknown object. Given what exists, the best owners and orders follow pair
by pair, so the energy is written with them minimised out, as what a set of instances saves against an empty scene.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from distrec.core.arrays import Bools, Floats, Ints, offsets_of
from distrec.recognition.sites import Overlaps

MIN_EVIDENCE = 0.01  # nats that an instance costs
USUAL_EDGES_PX = 200.0
CONVEXITY = 1.0  # see `gains_of`
TOLERATED_CONFLICT = 0.12  # of the weaker claim: the verdicts of neighbouring cells blur into each other
CONFLICT_COST = 2.5  # times the weaker one's gain, if it seems to show wherever it lies under the other
EXCLUSIVE_CONFLICT = 0.72  # from here on two candidates are readings of one object
EXCLUSIVE_IOU = 0.8  # and so they are from this overlap, whatever they claim
UNKNOWN_COST = 1.0  # nats for an instance that unknown objects hide wholly
FORBIDDEN = 1e6  # nats


class Energy(NamedTuple):
    """What N instances save: each its gain, and each pair its coupling, which is listed under both."""

    gains: Floats  # (N,) float64
    offsets: Ints  # (N + 1,) int64 into the next two
    neighbours: Ints  # (2 P,) int64
    couplings: Floats  # (2 P,) float64

    @classmethod
    def of(cls, gains: Floats, pairs: Ints, couplings: Floats) -> "Energy":
        """From (P, 2) pairs. Each instance's neighbours are listed worst first."""
        ends = pairs[couplings != 0].T
        couplings = np.tile(couplings[couplings != 0], 2)
        order = np.lexsort((couplings, ends.ravel()))
        offsets = offsets_of(np.bincount(ends.ravel(), minlength=len(gains)))
        return cls(gains, offsets, ends[::-1].ravel()[order], couplings[order])

    def margins(self, exists: Bools) -> Floats:
        """What each instance saves, given which of the others exist."""
        owners = np.repeat(np.arange(len(self.gains)), np.diff(self.offsets))
        return self.gains + np.bincount(owners, self.couplings * exists[self.neighbours], len(self.gains))

    def saving(self, exists: Bools) -> float:
        """The negative energy of a set of instances."""
        return float((self.gains + self.margins(exists))[exists].sum() / 2)


def conflicts_of(overlaps: Overlaps) -> Floats:
    """(P,) the fraction of the weaker claim that is lost under the better order of each pair."""
    return overlaps.claims.min(axis=1) / overlaps.claimed[overlaps.pairs].min(axis=1)


def are_rivals(overlaps: Overlaps) -> Bools:
    """(P,) whether each pair is two readings of one object."""
    union = overlaps.area[overlaps.pairs].sum(axis=1) - overlaps.shared
    return (conflicts_of(overlaps) > EXCLUSIVE_CONFLICT) | (overlaps.shared > EXCLUSIVE_IOU * union)


def gains_of(log_odds: Floats) -> Floats:
    """What candidates save, taken alone.

    A doubtful one saves a little, so that it is in the solution and gets a score if nothing is against it. The rise is
    steeper than linear, or else two fair readings of an object's halves would outbid one excellent reading of it all.
    """
    evidence = np.logaddexp(0, log_odds)
    return evidence * (1 + CONVEXITY * evidence) - MIN_EVIDENCE


def scene_energy(log_odds: Floats, edges_px: Floats, overlaps: Overlaps) -> Energy:
    """`log_odds` are those of each candidate taken alone, when only unknown objects can hide it.

    `edges_px` is the length of the edges that each explains. It scales the gain, so that a whole outbids its part.
    """
    belief = expit(log_odds)[overlaps.pairs]
    couplings = UNKNOWN_COST * (overlaps.hidden / overlaps.area[overlaps.pairs]).sum(axis=1) * belief.prod(axis=1)
    gains = gains_of(log_odds) * edges_px / USUAL_EDGES_PX
    weaker = gains[overlaps.pairs].min(axis=1).clip(0)
    couplings -= CONFLICT_COST * weaker * np.maximum(conflicts_of(overlaps) - TOLERATED_CONFLICT, 0)
    couplings[are_rivals(overlaps)] = -FORBIDDEN
    return Energy.of(gains, overlaps.pairs, couplings)
