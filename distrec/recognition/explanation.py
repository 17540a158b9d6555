"""Stage 2: one account of a scene, from the candidates of all models."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.likelihood.candidates import Candidates
from distrec.recognition.energy import LENIENCY, Energy, are_rivals, conflicts_of, scene_energy
from distrec.recognition.score import PEER_MEASURES, as_table
from distrec.recognition.sites import Overlaps, overlaps_of
from distrec.recognition.solver import Solution, solve

PRIOR_PEERS = 0.5  # with fewer likely peers than this, the gaps to them shrink to nothing
SAME_OBJECT_IOU = 0.6  # a rival that overlaps an instance this much is another name for it


class Explanation(NamedTuple):
    """N candidates, and which of them exist."""

    candidates: Candidates
    alone: Floats  # (N,) log odds of each, taken alone
    overlaps: Overlaps
    energy: Energy
    solution: Solution

    @property
    def instances(self) -> Ints:
        """The candidates that exist."""
        return np.flatnonzero(self.solution.exists)


def explain(candidates: Candidates, alone: Floats, overlaps: Overlaps | None = None) -> Explanation:
    """Build S', unless it is given, and the energy, and solve it."""
    overlaps = overlaps or overlaps_of(candidates)
    energy = scene_energy(alone, overlaps)
    return Explanation(candidates, alone, overlaps, energy, solve(energy))


def score_inputs(explanation: Explanation, models: Ints, units: Floats) -> Floats:
    """The measures and the CONTEXT of each instance. `models` and `units` are those of each reference."""
    candidates, alone, overlaps, energy, solution = explanation
    instances, both_exist = explanation.instances, solution.exists[overlaps.pairs].all(axis=1)
    pairs, conflict = overlaps.pairs[both_exist], np.zeros(len(alone))
    under = np.bincount(pairs.ravel(), overlaps.hidden[both_exist].ravel(), len(alone)) / overlaps.area
    np.maximum.at(conflict, pairs, conflicts_of(overlaps)[both_exist, None])
    margin = energy.margins(solution.exists) - LENIENCY - alone
    measures, references = candidates.measures[instances], candidates.reference[instances]
    traits = np.column_stack(
        [measures["size"] - np.log(units[references]), *(measures[name] for name in PEER_MEASURES)]
    )
    likely = np.tanh(np.maximum(alone[instances], 0) / 2)
    peers = [_against_peers(traits, likely, groups) for groups in (models[references], np.zeros(len(instances), int))]
    return np.column_stack([as_table(measures), *(one[instances] for one in (alone, margin, under, conflict)), *peers])


def _against_peers(traits: Floats, weights: Floats, groups: Ints) -> Floats:
    """Per row: how many others its group has, how far its scale is from theirs, and how its traits exceed theirs."""
    weighted = np.column_stack([weights, weights[:, None] * traits])
    _, groups = np.unique(groups, return_inverse=True)
    sums = np.zeros((groups.max(initial=0) + 1, weighted.shape[1]))
    np.add.at(sums, groups, weighted)
    others = sums[groups] - weighted
    gaps = (traits * others[:, :1] - others[:, 1:]) / (others[:, :1] + PRIOR_PEERS)
    return np.column_stack([np.log1p(np.minimum(others[:, 0], 12)), abs(gaps[:, 0]), gaps[:, 1:]])


def runners_up(explanation: Explanation, models: Ints) -> tuple[Ints, Floats]:
    """Per instance: the best candidate of another model that it could be, or -1; and its lead over that in nats."""
    candidates, alone, overlaps, _, solution = explanation
    union = overlaps.area[overlaps.pairs].sum(axis=1) - overlaps.shared
    pairs = overlaps.pairs[are_rivals(overlaps) & (overlaps.shared > SAME_OBJECT_IOU * union)]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    names = models[candidates.reference[pairs]]
    pairs = pairs[solution.exists[pairs[:, 0]] & (names[:, 0] != names[:, 1])]
    pairs = pairs[np.argsort(-alone[pairs[:, 1]], kind="stable")]
    instances, firsts = np.unique(pairs[:, 0], return_index=True)
    best = np.full(len(alone), -1)
    best[instances] = pairs[firsts, 1]
    best = best[explanation.instances]
    return best, np.where(best >= 0, alone[explanation.instances] - alone[best], np.inf)
