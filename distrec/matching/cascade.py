"""From the sweep's many peaks to the few places that are worth a comparison, best first."""

import math

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import kernel
from distrec.features.levels import HEIGHT, WIDTH, Levels, zoom_of
from distrec.geometry.nms import leading_warps
from distrec.geometry.warps import AFFINE, PROJECTIVE, homographies, similarity_warps, turned
from distrec.library.edge_templates import EdgeTemplates, inner_edges_of
from distrec.library.references import MASK, Reference
from distrec.matching.crops import crops_of
from distrec.matching.limits import is_allowed
from distrec.matching.refine import Stage, refine
from distrec.matching.sweep import promising, size_penalty, sweep, swept_sizes
from distrec.matching.templates import MIN_INNER_EDGES, Templates

COARSE = Stage(size_px=16.0, points=48, steps=2, freedoms=AFFINE)
MIDDLE = Stage(size_px=32.0, points=96, steps=3, freedoms=AFFINE)
TURNED = Stage(size_px=45.0, points=128, steps=1, freedoms=AFFINE)
FINE = Stage(size_px=64.0, points=160, steps=3, freedoms=PROJECTIVE)

KEPT_COARSE = 64  # see `promising`
SAME_PLACE = 0.17  # units; see `leaders_of`
TURN_RIVALRY = 0.8  # a place keeps a second turn if its agreement is this fraction of the first's

# A slender object has a ridge of peaks along every long edge, and in a heap its neighbours' contours are its own.
# So more of its peaks are kept, and its inner edges are also swept alone.
SLENDER, SLENDER_PEAKS = 3.5, 4  # length over width; the factor
SLIDE, SLIDE_WEIGHT = 0.4, 0.6  # of its radius; of the agreement there, which is taken off its merit

# Without a scale range the sweep covers these scales, down to this size; the indexes propose the rest.
FREE_SCALES, MIN_FREE_SIZE_PX = (1 / 6, 6.0), 17.0


def swept_range(reference: Reference, width: float, height: float) -> tuple[float, float]:
    """The least and greatest size that is swept in a scene; the least is greater if none is."""
    smallest, largest = reference.sizes
    if reference.scale is None:
        smallest = min(max(FREE_SCALES[0] * reference.unit, MIN_FREE_SIZE_PX, smallest), reference.unit / 1.1)
        largest = FREE_SCALES[1] * reference.unit
    return max(smallest, 1.0), min(largest, 1.2 * math.sqrt(width * height))


def swept_places(levels: Levels, reference: Reference, templates: Templates) -> Floats:
    """Sweep a reference. Returns one warp for each promising place, best first."""
    if templates.slenderness < SLENDER:
        warps, merits = _refined_peaks(levels, reference, templates.edges, 1)
        return _one_per_place(reference, templates, warps[np.argsort(-merits, kind="stable")])
    ranked = []
    for edges in (templates.edges, inner_edges_of(templates.edges))[: 1 + (templates.inner_edges >= MIN_INNER_EDGES)]:
        warps, merits = _refined_peaks(levels, reference, edges, SLENDER_PEAKS)
        merits -= SLIDE_WEIGHT * _agreement_when_slid(levels, templates, edges, warps)
        if edges is not templates.edges:
            merits += _brightness_correlation(levels, templates, warps)
        ranked.append(_one_per_place(reference, templates, warps[np.argsort(-merits, kind="stable")]))
    ranks = np.concatenate([np.arange(len(some)) for some in ranked])
    return _one_per_place(reference, templates, np.concatenate(ranked)[np.argsort(ranks, kind="stable")])


def _refined_peaks(
    levels: Levels, reference: Reference, edges: EdgeTemplates, generosity: int
) -> tuple[Floats, Floats]:
    """The warps and merits of the best peaks. `generosity` multiplies how many each stage keeps."""
    width, height = levels.layout[levels.first, [WIDTH, HEIGHT]] / zoom_of(levels.first)
    middle, reach = reference.angle_window
    reach = min(reach, math.pi / reference.symmetry) if reference.symmetry else 0.0
    peaks = sweep(levels, edges, swept_sizes(*swept_range(reference, width, height)), middle, reach, generosity)
    warps, penalty = similarity_warps(peaks.centre, peaks.similarity), size_penalty(abs(peaks.similarity))
    kept = promising(refine(levels, edges, warps, COARSE) - penalty, generosity**2 * KEPT_COARSE)
    warps = warps[kept]
    return warps, refine(levels, edges, warps, MIDDLE) - penalty[kept]


def _one_per_place(reference: Reference, templates: Templates, warps: Floats) -> Floats:
    warps = warps[is_allowed(reference, templates.edges.radius, warps, roughness=3)]
    return warps[leading_warps(warps, 0, SAME_PLACE) == np.arange(len(warps))]


def _agreement_when_slid(levels: Levels, templates: Templates, edges: EdgeTemplates, warps: Floats) -> Floats:
    """The better of both ways along its length. A slender object agrees with any long edge, even when slid."""
    along = templates.patches[0].to_units[:2, 0]
    step = homographies(warps)[:, :2, :2] @ (along * (SLIDE * edges.radius / np.hypot(*along)))
    slid = np.concatenate([warps, warps])
    slid[:, [2, 5]] += np.concatenate([step, -step])
    return refine(levels, edges, slid, MIDDLE._replace(steps=0)).reshape(2, -1).max(axis=0)


def _brightness_correlation(levels: Levels, templates: Templates, warps: Floats) -> Floats:
    """NCC over the object, which tells a highlight from the gap between two."""
    patch = templates.patches[0]
    weights = patch.planes[..., MASK].ravel() / np.float32(patch.planes[..., MASK].sum() + 1)
    greys = np.concatenate([patch.planes[None, ..., 1], crops_of(levels, patch, warps)[..., 1]]).reshape(
        -1, len(weights)
    )
    greys = greys - (greys @ weights)[:, None]
    spreads = np.sqrt(greys**2 @ weights + 1)
    return greys[1:] @ (weights * greys[0]) / (spreads[1:] * spreads[0])


def best_turns(levels: Levels, reference: Reference, templates: Templates, warps: Floats) -> tuple[Floats, Ints]:
    """Try each warp at the turns that look alike, and refine the best. Also returns which warp each came from."""
    tried = turned(warps, templates.turns)
    agreement = refine(levels, templates.edges, tried, TURNED)
    agreement[~is_allowed(reference, templates.edges.radius, tried, roughness=3)] = -1
    chosen = _best_of_each(agreement.reshape(len(warps), len(templates.turns)))
    kept, places = tried[chosen], chosen // len(templates.turns)
    refine(levels, templates.edges, kept, FINE)
    allowed = is_allowed(reference, templates.edges.radius, kept, roughness=1.5)
    return kept[allowed], places[allowed]


@kernel
def _best_of_each(agreement: Floats) -> Ints:
    """The flat places of each row's best agreement, and of its second if that is a rival; none that is negative."""
    chosen, count = np.empty(2 * len(agreement), np.int64), 0
    for row in range(len(agreement)):
        floor, taken = 0.0, -1
        for _ in range(2):
            best = -1
            for turn in range(agreement.shape[1]):
                if turn != taken and agreement[row, turn] >= floor:
                    best = turn if best < 0 or agreement[row, turn] > agreement[row, best] else best
            if best >= 0:
                chosen[count], floor, taken = row * agreement.shape[1] + best, TURN_RIVALRY * agreement[row, best], best
                count += 1
    return chosen[:count]
