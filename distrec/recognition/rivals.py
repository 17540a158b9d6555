"""Where a model is found, try its twins: an index gives a place only a few of many near twins."""

from collections import defaultdict

import numpy as np

from distrec.core.arrays import Floats
from distrec.geometry.nms import leaders_of
from distrec.geometry.warps import similarities_of, turned
from distrec.likelihood.candidates import Candidates, coarse_odds, compare, join_candidates
from distrec.likelihood.measures import picture_measures
from distrec.matching.cascade import SAME_PLACE
from distrec.matching.crops import crops_of
from distrec.matching.final_fit import final_fit
from distrec.matching.hypotheses import BY_SWEEP, Hypotheses
from distrec.matching.indexes import Indexes
from distrec.matching.limits import is_allowed
from distrec.matching.proposing import Scene
from distrec.matching.templates import templates_of
from distrec.recognition.explanation import Explanation

COMPARED = 3  # twins of one instance that the network sees, unless they are candidates there already


def twin_candidates(indexes: Indexes, scene: Scene, explanation: Explanation) -> Candidates:
    """New candidates: the twins of each instance, at its place."""
    candidates, twins, instances = explanation.candidates, indexes.twins, explanation.instances
    tried = defaultdict(list)
    for number in np.unique(candidates.reference[instances]).tolist():
        own, rows = instances[candidates.reference[instances] == number], twins.of(number)
        for twin, rotor in zip(twins.reference[rows].tolist(), twins.rotor[rows, None], strict=True):
            tried[twin].append((own, turned(candidates.outlines[own], rotor)))
    trials = []
    for twin, parts in sorted(tried.items()):
        own, warps = map(np.concatenate, zip(*parts, strict=True))
        reference, known = indexes.references[twin], candidates.outlines[candidates.reference == twin]
        leaders = leaders_of(*similarities_of(np.concatenate([known, warps]))[:2], 0, SAME_PLACE)[len(known) :]
        radius = reference.shape.diameter / reference.unit / 2
        is_new = (leaders >= len(known)) & is_allowed(reference, radius, warps)
        if is_new.any():
            hypotheses = final_fit(
                scene.levels, reference, templates_of(reference), Hypotheses.flat(warps[is_new], BY_SWEEP)
            )
            trials.append((twin, own[is_new], hypotheses, _likeness(scene, indexes, twin, hypotheses.warps)))
    ranked = defaultdict(list)
    for _, own, _, likeness in trials:
        for instance, value in zip(own.tolist(), likeness.tolist(), strict=True):
            ranked[instance].append(value)
    floors = {instance: sorted(values)[-COMPARED:][0] for instance, values in ranked.items()}
    found = []
    for twin, own, hypotheses, likeness in trials:
        reference, is_among_best = indexes.references[twin], likeness >= [floors[instance] for instance in own.tolist()]
        best = hypotheses.take(
            is_among_best & is_allowed(reference, templates_of(reference).edges.radius, hypotheses.outlines)
        )
        found.append(compare(scene.levels, twin, reference, best, coarse_odds(scene.levels, reference, best.warps)))
    return join_candidates(found)


def _likeness(scene: Scene, indexes: Indexes, twin: int, warps: Floats) -> Floats:
    """Twins share all but their differences, so this ranks them by those."""
    patch = templates_of(indexes.references[twin]).patches[-1]
    everywhere = np.ones((len(warps), *patch.cell_weights.shape), np.float32)
    measures = picture_measures(patch, crops_of(scene.levels, patch, warps), everywhere)
    return measures["orientation_cosine_shown"] - 0.1 * measures["hue_gap_shown"]
