"""One Stage 2 for both cues.

The belief network chooses among the hypotheses from print, to which the outlines of printed models are added. Its
survivors then compete with all outlines for the scene's edges, so that an object found twice is reported once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE
from distrec.core.params import Params
from distrec.library.indexes import Indexes
from distrec.matching.contour.edge_map import EdgeMap
from distrec.matching.contour.matches import Matches, join_matches, picture_poses
from distrec.matching.contour.polish import polish
from distrec.matching.contour.refine import adopt, distinct
from distrec.matching.contour.support import find_support
from distrec.matching.contour.templates import Templates
from distrec.matching.texture import Hypothesis, PrintScene, verify
from distrec.recognition.belief import Belief, infer
from distrec.recognition.evidence import ERROR, OWNED_SHARE, Evidence, gather_evidence
from distrec.recognition.ownership import OWNED, assign_edges
from distrec.recognition.score import score_network

VERIFIED_SHARE = 0.45  # of its outline that a match must have found for its print to be checked
VERIFIED_TWINS = 8  # in a larger family, print must find its own instances
BELIEF_HANDICAP = 0.4  # see `assign_edges`: an instance with print for it wins edges against a fuller outline
MIN_OWNED = 0.18  # share of its outline that an instance must own to be scored
MAX_OUTLINE_DOUBT = 2.5  # log odds that a sparsely printed instance loses if its outline does not show
TRUSTED_OUTLINE = 0.5  # owned share from which the outline gives a better pose than the print does


class Scene(NamedTuple):
    """A scene as both stages need it."""

    pixels: Pixels
    window: Pixels  # the region searched, in whose coordinates the rest is
    edges: EdgeMap | None
    prints: PrintScene | None


class Found(NamedTuple):
    """One instance; see `Findings`."""

    log_odds: float
    entry: int
    pose: Floats
    coverage: float
    fit_error: float
    cues: int
    measures: Floats | None = None  # what an outline's score was made of
    hypothesis: Hypothesis | None = None  # what was seen of its print


class Verdict(NamedTuple):
    """The outcome of Stage 2."""

    found: list[Found]
    statistics: Ints  # (3,) as `Findings.stage2`


def recognize_jointly(
    indexes: Indexes, scene: Scene, proposals: Sequence[Matches | Hypothesis], params: Params
) -> Verdict:
    """Choose among all that Stage 1 proposed for a scene."""
    matches = join_matches([one for one in proposals if isinstance(one, Matches)])
    beliefs = _believe(indexes, scene, matches, [one for one in proposals if isinstance(one, Hypothesis)])
    found = [_by_print(belief, params) for belief in beliefs]
    if not (indexes.outlines and scene.edges and len(matches.template)):
        return Verdict(found, np.array([0, 0, 1], np.int64))

    templates = indexes.outlines.templates
    belief_of = np.full(len(matches.template), -1)
    if found:
        matches, belief_of = _with_beliefs(indexes, scene.edges, matches, found)
    chosen, evidence, statistics = contest_edges(indexes, scene, matches, belief_of >= 0, params)
    log_odds = score_network(params.outline_score).log_odds(evidence.measures)
    poses = picture_poses(templates, matches)[chosen]
    outlines: dict[int, Found] = {}  # of beliefs, by match
    for rank, k in enumerate(chosen.tolist()):
        leader, measures = int(templates.entry[matches.template[k]]), evidence.measures[rank]
        fit = float(measures[OWNED_SHARE]), float(measures[ERROR]) * 2 ** int(matches.level[k])
        if belief_of[k] >= 0:
            outlines[k] = Found(log_odds[rank], leader, poses[rank], *fit, OUTLINE_CUE)
        elif identity := indexes.identities.identify(leader, poses[rank], evidence.colours[rank]):
            doubt = indexes.identities.doubt(identity[0], evidence.colours[rank])
            found.append(Found(log_odds[rank] - doubt, *identity, *fit, OUTLINE_CUE, measures))
    for k in np.flatnonzero((belief_of >= 0) & templates.labelled[matches.template]).tolist():
        found[belief_of[k]] = _by_both(found[belief_of[k]], outlines.get(k), templates, matches.template[k])
    return Verdict(found, statistics)


def contest_edges(
    indexes: Indexes, scene: Scene, matches: Matches, believed: Array, params: Params
) -> tuple[Ints, Evidence, Ints]:
    """Li and Hornegger's Stage 2. Returns the matches that keep enough edges, their evidence, and its statistics.

    Their poses are polished in place, on the edges that they own.
    """
    assert indexes.outlines and scene.edges
    templates = indexes.outlines.templates
    support = find_support(scene.edges, templates, matches)
    ownership = assign_edges(scene.edges, support, np.where(believed, BELIEF_HANDICAP, 1.0), params)
    chosen = np.flatnonzero(ownership.share >= MIN_OWNED)
    evidence = gather_evidence(scene.window, scene.edges, templates, matches, support, ownership, chosen)
    polish(scene.window, templates, matches, support, ownership.fate == OWNED, chosen)
    return chosen, evidence, ownership.statistics


def _believe(indexes: Indexes, scene: Scene, matches: Matches, hypotheses: list[Hypothesis]) -> list[Belief]:
    """Chen et al.'s Stage 2."""
    outlines, prints, identities, model_of = indexes
    if not (prints and scene.prints):
        return []
    if outlines:
        poses = picture_poses(outlines.templates, matches)
        for k in np.flatnonzero(matches.share >= VERIFIED_SHARE):
            entries, own_poses = identities.candidates(outlines.templates.entry[matches.template[k]], poses[k])
            printed = np.flatnonzero(np.isin(entries, prints.faces.entry))
            if len(printed) <= VERIFIED_TWINS:
                hypotheses += [verify(prints, scene.prints, int(entries[n]), own_poses[n]) for n in printed]
    return infer(prints, scene.prints, hypotheses, model_of)


def _with_beliefs(indexes: Indexes, edges: EdgeMap, matches: Matches, found: list[Found]) -> tuple[Matches, Ints]:
    """Put the outlines of the likely beliefs in place of the matches that repeat them; also gives each one's belief."""
    assert indexes.outlines
    templates, identities = indexes.outlines.templates, indexes.identities
    likely = np.flatnonzero([one.log_odds > 0 for one in found])
    entries, poses = np.array([one.entry for one in found])[likely], np.array([one.pose for one in found])[likely]
    adopted, source = adopt(edges, templates, *identities.as_leaders(entries, poses))
    joined = join_matches([adopted, matches])
    belief_of = np.concatenate([likely[source], np.full(len(matches.template), -1)])
    kept = distinct(joined, templates.symmetry, np.arange(len(belief_of))) | (belief_of >= 0)
    return joined.take(kept), belief_of[kept]


def _by_print(belief: Belief, params: Params) -> Found:
    slope, offset = params.appearance_score
    fit = belief.pose, belief.coverage, belief.fit_error
    return Found(
        slope * belief.log_odds + offset, belief.hypothesis.entry, *fit, APPEARANCE_CUE, None, belief.hypothesis
    )


def _by_both(by_print: Found, by_outline: Found | None, templates: Templates, template: int) -> Found:
    """Print says which model it is; the surer cue gives the score, as the two are far from independent."""
    if by_outline is None or by_outline.log_odds < 0:
        doubt = min(-by_outline.log_odds / 2, MAX_OUTLINE_DOUBT) if by_outline else MAX_OUTLINE_DOUBT
        least, most = templates.allowed[template]  # the more sizes are tried, the more chance finds
        return by_print._replace(log_odds=by_print.log_odds - doubt * min(np.log(most / least), 1.0))
    exact = by_outline.coverage >= TRUSTED_OUTLINE and by_outline.entry == by_print.entry
    exact = exact and templates.symmetry[template] == 1
    best = by_outline if exact else by_print
    log_odds = max(by_print.log_odds, by_outline.log_odds)
    return best._replace(log_odds=log_odds, cues=OUTLINE_CUE | APPEARANCE_CUE, hypothesis=by_print.hypothesis)
