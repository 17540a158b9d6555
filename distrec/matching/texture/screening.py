"""The screen: each group of agreeing votes gets a pose and a first glance, which rules most models out."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Features, Floats, Ints, Pixels
from distrec.features.pyramid import Pyramid, pyramid_of
from distrec.geometry.warps import SCENE_X, WARP_SIZE
from distrec.matching.texture.dense import align, sizes_if_allowed
from distrec.matching.texture.groups import fit_groups, group_votes
from distrec.matching.texture.index import AppearanceIndex
from distrec.matching.texture.votes import FACE, WEIGHT, cast_votes

# A pose's promise is the weight of its votes plus the cells' worth of its print that agrees. Each glance has a
# template, a number of steps and the promise that it must leave.
GLANCES = ((0, 1, 1.0), (0, 1, 1.5), (1, 2, 3.0))
TRUST = 0.4  # the coarsest template moves a pose only if its agreement is this share of the votes' weight
GROUPS_AT_ONCE = 2048  # bounds memory


class PrintScene(NamedTuple):
    """A scene as the dense check needs it."""

    pixels: Pixels
    pyramid: Pyramid


class Votes(NamedTuple):
    """What the screen found for one catalogue entry: G poses, and the votes behind them."""

    faces: Ints  # (G,) int64
    warps: Floats  # (G, WARP_SIZE)
    sizes: Floats  # (G,) scene pixels per face unit
    table: Floats  # a table of votes, ordered by x in the scene


def screen(index: AppearanceIndex, features: Features, pixels: Pixels) -> tuple[PrintScene, dict[int, Votes]]:
    """Return the votes of each catalogue entry that may be in the scene. `features` has the index's `parts`."""
    height, width = pixels.shape[:2]
    votes = cast_votes(index, {part: features[part] for part in index.parts(width, height)})
    members, starts = group_votes(votes)
    pixels = np.require(pixels, requirements="C").view()
    pixels.flags.writeable = False  # kernels then see one type of array, and compile once
    scene = PrintScene(pixels, pyramid_of(pixels, index.dense_levels(width, height)))

    faces = votes[members[starts[:-1]], FACE].astype(np.int64)
    warps, sizes = np.empty((len(faces), WARP_SIZE)), np.empty(len(faces))
    for first in range(0, len(faces), GROUPS_AT_ONCE):
        some, bounds = np.s_[first : first + GROUPS_AT_ONCE], starts[first : first + GROUPS_AT_ONCE + 1]
        grouped, bounds = votes[members[bounds[0] : bounds[-1]]], bounds - bounds[0]
        warps[some], weights = fit_groups(grouped, bounds), np.add.reduceat(grouped[:, WEIGHT], bounds[:-1])
        sizes[some] = _glance(index, scene.pyramid, faces[some], warps[some], weights)
    kept = sizes.nonzero()[0]
    kept = kept[faces[kept].argsort(kind="stable")]
    return scene, _by_entry(index, faces[kept], warps[kept], sizes[kept], votes)


def _glance(index: AppearanceIndex, pyramid: Pyramid, faces: Ints, warps: Floats, weights: Floats) -> Floats:
    """Align the small templates, in place. Returns each pose's size, or 0 if it fails, as most false ones do."""
    hopeful = np.arange(len(faces))
    for template, steps, least in GLANCES:
        moved = warps[hopeful]
        agreement = align(index, pyramid, faces[hopeful], moved, np.full(len(hopeful), template), steps).agreement
        trusted = agreement >= (0 if template else TRUST * weights[hopeful])
        warps[hopeful[trusted]] = moved[trusted]
        hopeful = hopeful[agreement + weights[hopeful] >= least]
    sizes = np.zeros(len(faces))
    sizes[hopeful] = sizes_if_allowed(index, faces[hopeful], warps[hopeful])
    return sizes


def _by_entry(index: AppearanceIndex, faces: Ints, warps: Floats, sizes: Floats, votes: Floats) -> dict[int, Votes]:
    """Split poses, which are in the order of their faces, and votes."""
    entries, firsts = np.unique(index.faces.entry[faces], return_index=True)
    posed = np.zeros(len(index.faces.entry), bool)
    posed[faces] = True
    order = posed[votes[:, FACE].astype(np.int64)].nonzero()[0]
    order = order[votes[order, SCENE_X].argsort()]
    voted = index.faces.entry[votes[order, FACE].astype(np.int64)]
    by_entry = voted.argsort(kind="stable")
    tables = np.split(votes[order[by_entry]], voted[by_entry].searchsorted(entries[1:]))
    return {
        entry: Votes(faces[first:stop], warps[first:stop], sizes[first:stop], table)
        for entry, (first, stop), table in zip(entries.tolist(), pairwise([*firsts, len(faces)]), tables, strict=False)
    }
