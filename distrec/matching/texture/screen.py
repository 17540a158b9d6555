"""The screen: each group of agreeing votes gets a pose, and a cascade of small templates rules most models out."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Features, Floats, Ints, runs_of
from distrec.features.pyramid import Pyramid
from distrec.geometry.warps import WARP_SIZE
from distrec.matching.texture.alignment import align
from distrec.matching.texture.hough import fit_groups, group_votes
from distrec.matching.texture.index import TextureIndex
from distrec.matching.texture.votes import TEXTURED, WEIGHT, cast_votes

# Each stage has a template, a number of steps, and the least sum of a pose's votes and agreeing cells that goes on.
CASCADE = ((0, 1, 1.0), (0, 1, 1.5), (1, 2, 3.0))
TRUST = 0.4  # the coarsest template moves a pose only if its agreement is this fraction of the votes' weight
GROUPS_AT_ONCE = 2048  # bounds memory


class Voted(NamedTuple):
    """The G poses of one reference that passed the screen."""

    textured: int  # its row of `Textured`
    warps: Floats  # (G, WARP_SIZE)
    votes: Floats  # (G,) summed weight


def screen(index: TextureIndex, features: Features, pyramid: Pyramid) -> dict[int, Voted]:
    """Return the poses of each reference that may be in the scene. `features` has the index's `parts`."""
    votes = cast_votes(index, features)
    members, starts = group_votes(votes)
    owners = votes[members[starts[:-1]], TEXTURED].astype(np.int64)
    warps, weights, passed = np.empty((len(owners), WARP_SIZE)), np.empty(len(owners)), [np.zeros(0, np.int64)]
    for first in range(0, len(owners), GROUPS_AT_ONCE):
        some, bounds = np.s_[first : first + GROUPS_AT_ONCE], starts[first : first + GROUPS_AT_ONCE + 1]
        grouped, bounds = votes[members[bounds[0] : bounds[-1]]], bounds - bounds[0]
        warps[some] = fit_groups(grouped, bounds)
        weights[some] = np.add.reduceat(grouped[:, WEIGHT], bounds[:-1])
        passed.append(first + _cascade(index, pyramid, owners[some], warps[some], weights[some]))
    kept = np.concatenate(passed)
    kept = kept[owners[kept].argsort(kind="stable")]
    runs = [kept[start:stop] for start, stop in pairwise(runs_of(owners[kept]).tolist())]
    return {
        int(index.textured.reference[owners[run[0]]]): Voted(int(owners[run[0]]), warps[run], weights[run])
        for run in runs
    }


def _cascade(index: TextureIndex, pyramid: Pyramid, owners: Ints, warps: Floats, weights: Floats) -> Ints:
    """Align the small templates, in place. Returns the poses that pass; most false ones do not."""
    hopeful = np.arange(len(owners))
    for template, steps, least in CASCADE:
        moved = warps[hopeful]
        agreement = align(index, pyramid, owners[hopeful], moved, np.full(len(hopeful), template), steps).agreement
        trusted = agreement >= (0 if template else TRUST * weights[hopeful])
        warps[hopeful[trusted]] = moved[trusted]
        hopeful = hopeful[agreement + weights[hopeful] >= least]
    return hopeful
