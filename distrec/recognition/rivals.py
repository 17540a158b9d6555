"""Where a model is found, try its twins: an index gives a place only a few of many near twins."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.geometry.nms import leading_warps
from distrec.geometry.warps import turned
from distrec.library.twins import CLOSE_LIKENESS
from distrec.likelihood.candidates import Candidates, coarse_odds, compare, join_candidates
from distrec.likelihood.picture_measures import picture_measures
from distrec.matching.cascade import SAME_PLACE
from distrec.matching.crops import crops_of
from distrec.matching.final_fit import final_fit
from distrec.matching.hypotheses import BY_SWEEP, Hypotheses
from distrec.matching.indexes import Indexes
from distrec.matching.limits import is_allowed
from distrec.matching.proposing import Scene
from distrec.matching.templates import templates_of
from distrec.recognition.explanation import Explanation

MIN_ODDS = -2.0  # of an instance whose twins are tried
FIRST_TWINS = 2  # an instance's likest twins are tried, and all that are close
MIN_AGREEMENT = 0.8  # of the instance's, which a twin must reach
COMPARED = 3  # twins of one instance that the networks see, unless they are candidates there already


class _Trial(NamedTuple):
    """One twin at the places of N instances."""

    twin: int
    instances: Ints  # (N,)
    hypotheses: Hypotheses
    likeness: Floats  # (N,)


def twin_candidates(indexes: Indexes, scene: Scene, explanation: Explanation) -> Candidates:
    """New candidates: the twins of each instance, at its place."""
    candidates, twins = explanation.candidates, indexes.twins
    instances = explanation.instances[explanation.alone[explanation.instances] >= MIN_ODDS]
    places = defaultdict(list)
    for number in np.unique(candidates.reference[instances]).tolist():
        own, rows = instances[candidates.reference[instances] == number], twins.of(number)
        for rank, row in enumerate(range(rows.start, rows.stop)):
            if rank < FIRST_TWINS or twins.likeness[row] >= CLOSE_LIKENESS:
                warps = turned(candidates.outlines[own], twins.rotor[row, None])
                places[int(twins.reference[row])].append((own, warps))
    trials = []
    for twin, parts in sorted(places.items()):
        own, warps = map(np.concatenate, zip(*parts, strict=True))
        if trial := _tried(indexes, scene, candidates, twin, own, warps):
            trials.append(trial)
    ranked = defaultdict(list)
    for trial in trials:
        for instance, value in zip(trial.instances.tolist(), trial.likeness.tolist(), strict=True):
            ranked[instance].append(value)
    floors = {instance: sorted(values)[-COMPARED:][0] for instance, values in ranked.items()}
    found = []
    for twin, own, hypotheses, likeness in trials:
        reference, best = indexes.references[twin], hypotheses.take(likeness >= [floors[k] for k in own.tolist()])
        found.append(compare(scene.levels, twin, reference, best, coarse_odds(scene.levels, reference, best.warps)))
    return join_candidates(found)


def _tried(indexes: Indexes, scene: Scene, known: Candidates, twin: int, own: Ints, warps: Floats) -> _Trial | None:
    """Fit a twin where it is no candidate yet, and keep the fits whose edges agree nearly as the instance's do."""
    reference, taken = indexes.references[twin], known.outlines[known.reference == twin]
    leaders = leading_warps(np.concatenate([taken, warps]), 0, SAME_PLACE)[len(taken) :]
    is_new = (leaders >= len(taken)) & is_allowed(reference, reference.shape.diameter / reference.unit / 2, warps)
    if not is_new.any():
        return None
    templates, own = templates_of(reference), own[is_new]
    hypotheses = final_fit(scene.levels, reference, templates, Hypotheses.flat(warps[is_new], BY_SWEEP))
    is_kept = hypotheses.agreement >= MIN_AGREEMENT * known.measures["agreement"][own]
    is_kept &= is_allowed(reference, templates.edges.radius, hypotheses.outlines)
    if not is_kept.any():
        return None
    own, hypotheses, patch = own[is_kept], hypotheses.take(is_kept), templates.patches[-1]
    # What spoke for an instance speaks for its twin as much.
    votes, aligned = (np.expm1(known.measures[name][own].astype(float)) for name in ("votes", "aligned"))
    hypotheses = hypotheses._replace(proposers=known.proposers[own], votes=votes, aligned=aligned)
    # Twins share all but their differences, so the measures of the whole patch rank them by those.
    everywhere = np.ones((len(own), *patch.cell_weights.shape), np.float32)
    measures = picture_measures(patch, crops_of(scene.levels, patch, hypotheses.warps), everywhere)
    return _Trial(twin, own, hypotheses, measures["orientation_cosine_shown"] - 0.1 * measures["hue_gap_shown"])
