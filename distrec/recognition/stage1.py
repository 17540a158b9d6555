"""The pair task: propose where one reference may lie, refine, and compare with its picture."""

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.params import Params
from distrec.geometry.nms import leading_warps
from distrec.library.references import Reference
from distrec.likelihood.candidates import NO_CANDIDATES, Candidates, coarse_odds, compare
from distrec.matching.cascade import SAME_PLACE, SLENDER, SLENDER_PEAKS, best_turns, swept_places
from distrec.matching.final_fit import ALIGNMENT_SLACK, final_fit
from distrec.matching.hypotheses import BY_CONTOUR, BY_SWEEP, BY_TEXTURE, Hypotheses, joined
from distrec.matching.indexes import Indexes
from distrec.matching.limits import is_allowed
from distrec.matching.proposing import Scene, Screened, distinct, indexed_hypotheses
from distrec.matching.templates import templates_of
from distrec.recognition.score import odds_alone

# Log odds on the smallest patch.
MIN_ODDS = -3.5  # below which a hypothesis from the sweep is dropped
MIN_INDEXED_ODDS = -7.0  # and one from an index, which is often mostly hidden
HOPEFUL_ODDS = -1.3  # the sweep's places are examined in batches, until one has none that reaches this
SURE_ODDS = 5.0  # where an index has a hypothesis this sure, the sweep's is not examined

AGREEMENT_NATS, CONTOUR_NATS, TEXTURE_NATS = 1.9, 3.0, 0.9  # see `_hope`
MIN_HOPE = -1.7
FIRST_BATCH, MAX_BATCH = 8, 64  # places

# Hypotheses of each proposer. A checkerboard resembles a plain part everywhere, and would cost without end.
FIRST_BUDGET, BUDGET_PER_PIXEL = 512, 32e-6
FRUITFUL, BUDGET_GROWTH = (
    0.05,
    4,
)  # the fraction of a budget that must be likely instances for it to grow, and its factor


def candidates_of(indexes: Indexes, scene: Scene, number: int, screened: Screened, params: Params) -> Candidates:
    """Stage 1 for one reference, within a budget that grows only while instances are found."""
    reference = indexes.references[number]
    indexed = indexed_hypotheses(indexes, scene, reference, screened, params)
    places = swept_places(scene.levels, reference, templates_of(reference)) if screened.swept else None
    budget = FIRST_BUDGET + int(BUDGET_PER_PIXEL * scene.pixels.shape[0] * scene.pixels.shape[1])
    while True:
        hypotheses, odds, is_whole = _plausible(scene, reference, indexed, places, budget)
        candidates = _compared(scene, number, reference, hypotheses, odds)
        if is_whole:
            return candidates
        if np.count_nonzero(odds_alone(candidates.measures) > 0) < FRUITFUL * budget:
            return candidates._replace(cut_short=np.array([number]))
        budget *= BUDGET_GROWTH


def _plausible(
    scene: Scene, reference: Reference, indexed: Hypotheses, places: Floats | None, budget: int
) -> tuple[Hypotheses, Floats, bool]:
    """Those of each proposer's first `budget` that the quick network passes, their odds, and whether that was all."""
    hypotheses, is_whole = indexed.take(np.arange(len(indexed.warps))[:budget]), len(indexed.warps) <= budget
    odds = coarse_odds(scene.levels, reference, hypotheses.warps)
    hypotheses, odds = hypotheses.take(odds >= MIN_INDEXED_ODDS), odds[odds >= MIN_INDEXED_ODDS]
    if places is None:
        return hypotheses, odds, is_whole
    places = _elsewhere(places, hypotheses.outlines[odds >= SURE_ODDS])
    swept, swept_odds, is_exhausted = _examined(scene, reference, places[:budget])
    is_whole &= is_exhausted or len(places) <= budget
    return joined([hypotheses, swept]), np.concatenate([odds, swept_odds]), is_whole


def _compared(scene: Scene, number: int, reference: Reference, hypotheses: Hypotheses, odds: Floats) -> Candidates:
    if not len(odds):
        return NO_CANDIDATES
    templates = templates_of(reference)
    hypotheses = final_fit(scene.levels, reference, templates, hypotheses)
    is_hopeful = _hope(hypotheses, odds) >= MIN_HOPE
    allowed = np.flatnonzero(is_hopeful & is_allowed(reference, templates.edges.radius, hypotheses.outlines))
    merits = hypotheses.agreement + ALIGNMENT_SLACK * (hypotheses.proposers & BY_TEXTURE > 0)
    allowed = allowed[np.argsort(-merits[allowed], kind="stable")]
    hypotheses, kept = distinct(reference, hypotheses.take(allowed))
    return compare(scene.levels, number, reference, hypotheses, odds[allowed[kept]])


def _hope(hypotheses: Hypotheses, odds: Floats) -> Floats:
    """The quick network's log odds, and what else speaks for a hypothesis before the thorough one sees it."""
    by_contour, by_texture = hypotheses.proposers & BY_CONTOUR > 0, np.log1p(hypotheses.aligned)
    return odds + AGREEMENT_NATS * hypotheses.agreement + CONTOUR_NATS * by_contour + TEXTURE_NATS * by_texture


def _elsewhere(places: Floats, sure: Floats) -> Floats:
    if not len(sure):
        return places
    leaders = leading_warps(np.concatenate([sure, places]), 0, SAME_PLACE)
    return places[leaders[len(sure) :] >= len(sure)]


def _examined(scene: Scene, reference: Reference, places: Floats) -> tuple[Hypotheses, Floats, bool]:
    """The hypotheses at the sweep's places that the network passes, best first; their odds; whether hope ran out."""
    least = FIRST_BATCH * (SLENDER_PEAKS if templates_of(reference).slenderness >= SLENDER else 1)
    found, first, batch = [], 0, least
    while True:
        warps = best_turns(scene.levels, reference, templates_of(reference), places[first : first + batch])[0]
        found.append((warps, coarse_odds(scene.levels, reference, warps)))
        first, hopeful = first + batch, int(np.count_nonzero(found[-1][1] >= HOPEFUL_ODDS))
        if first >= len(places) or not hopeful:
            break
        batch = min(max(2 * hopeful, least), MAX_BATCH)
    warps, odds = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds >= MIN_ODDS)]
    return Hypotheses.flat(warps[order], BY_SWEEP), odds[order], not hopeful
