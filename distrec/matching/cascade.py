"""From the sweep's many peaks to the few places that are worth a comparison, best first."""

import math

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.features.levels import HEIGHT, WIDTH, Levels, zoom_of
from distrec.geometry.nms import leaders_of
from distrec.geometry.warps import AFFINE, PROJECTIVE, similarities_of, similarity_warps, turned
from distrec.library.references import Reference
from distrec.matching.limits import is_allowed
from distrec.matching.refine import Stage, refine
from distrec.matching.sweep import sweep, swept_sizes
from distrec.matching.templates import Templates

COARSE = Stage(size_px=16.0, points=48, steps=2, freedoms=AFFINE)
MIDDLE = Stage(size_px=32.0, points=96, steps=3, freedoms=AFFINE)
TURNED = Stage(size_px=45.0, points=128, steps=1, freedoms=AFFINE)
FINE = Stage(size_px=64.0, points=160, steps=3, freedoms=PROJECTIVE)

# A stage keeps so many at least, and all that reach RIVALRY of the merit at RIVAL_RANK.
KEPT_PEAKS, KEPT_COARSE = 160, 64
RIVALRY, RIVAL_RANK = 0.72, 8
SMALL_PENALTY = 0.07  # of merit for each halving of the size below MIDDLE's, as chance agrees more with fewer pixels
SAME_PLACE = 0.17  # units; see `leaders_of`
TURNS_KEPT, TURN_RIVALRY = 2, 0.8  # of one place, if the second's agreement is this fraction of the first's

# Without a scale range the sweep covers these scales, down to this size; the indexes propose the rest.
FREE_SCALES, MIN_FREE_SIZE_PX = (1 / 6, 6.0), 17.0


def swept_range(reference: Reference, width: float, height: float) -> tuple[float, float]:
    """The least and greatest size that is swept in a scene; the least is greater if none is."""
    smallest, largest = reference.sizes
    if reference.scale is None:
        smallest = min(max(FREE_SCALES[0] * reference.unit, MIN_FREE_SIZE_PX, smallest), reference.unit / 1.1)
        largest = FREE_SCALES[1] * reference.unit
    return smallest, min(largest, 1.2 * math.sqrt(width * height))


def swept_places(levels: Levels, reference: Reference, templates: Templates) -> tuple[Floats, Floats]:
    """Sweep a reference. Returns one warp for each promising place, best first, and their merits."""
    width, height = levels.layout[levels.first, [WIDTH, HEIGHT]] / zoom_of(levels.first)
    smallest, largest = swept_range(reference, width, height)
    middle, reach = reference.angle_window
    reach = min(reach, math.pi / reference.symmetry) if reference.symmetry else 0.0
    peaks = sweep(levels, templates.edges, swept_sizes(smallest, largest), middle, reach)
    kept = _promising(peaks.score - 0.5 * _penalty(abs(peaks.similarity)), KEPT_PEAKS)
    warps = similarity_warps(peaks.centre[kept], peaks.similarity[kept])
    penalty = _penalty(abs(peaks.similarity[kept]))
    kept = _promising(refine(levels, templates.edges, warps, COARSE) - penalty, KEPT_COARSE)
    warps = warps[kept]
    merits = refine(levels, templates.edges, warps, MIDDLE) - penalty[kept]
    order = np.argsort(-merits, kind="stable")
    order = order[is_allowed(reference, templates.edges.radius, warps[order], roughness=3)]
    order = order[leaders_of(*similarities_of(warps[order])[:2], 0, SAME_PLACE) == np.arange(len(order))]
    return warps[order], merits[order]


def best_turns(levels: Levels, reference: Reference, templates: Templates, warps: Floats) -> tuple[Floats, Ints]:
    """Try each warp at the turns that look alike, and refine the best. Also returns which warp each came from."""
    tried = turned(warps, templates.turns)
    agreement = refine(levels, templates.edges, tried, TURNED)
    agreement[~is_allowed(reference, templates.edges.radius, tried, roughness=3)] = -1
    agreement = agreement.reshape(len(warps), len(templates.turns))
    best = np.argsort(-agreement, axis=1, kind="stable")[:, :TURNS_KEPT]
    ranked = np.take_along_axis(agreement, best, axis=1)
    places, ranks = np.nonzero(ranked >= np.maximum(TURN_RIVALRY * ranked[:, :1], 0))
    kept = tried[places * len(templates.turns) + best[places, ranks]]
    refine(levels, templates.edges, kept, FINE)
    allowed = is_allowed(reference, templates.edges.radius, kept, roughness=1.5)
    return kept[allowed], places[allowed]


def _penalty(sizes: Floats) -> Floats:
    return SMALL_PENALTY * np.log2(np.maximum(MIDDLE.size_px / sizes, 1))


def _promising(merits: Floats, at_least: int) -> Ints:
    order = np.argsort(-merits, kind="stable")
    if len(order) <= at_least:
        return order
    return order[: max(at_least, int(np.count_nonzero(merits >= RIVALRY * merits[order[RIVAL_RANK]])))]
