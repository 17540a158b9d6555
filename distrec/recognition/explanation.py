"""Stage 2: one account of a scene, from the candidates of all models."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from distrec.core.arrays import Floats, Ints
from distrec.likelihood.candidates import Candidates
from distrec.recognition.energy import Energy, are_rivals, conflicts_of, scene_energy
from distrec.recognition.score import PEER_MEASURES, as_table
from distrec.recognition.sites import Overlaps, overlaps_of
from distrec.recognition.solver import Solution, solve

PRIOR_PEERS = 0.5  # with fewer likely peers than this, the gaps to them shrink to nothing
MANY_PEERS = 12.0  # more say no more
BEST_SHARPNESS = 1.0  # per nat, with which the best instances outweigh the others
UNLIKELY = -2.0  # log odds of a candidate that shows what chance gives
MAX_NATS = 8.0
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
    measures = candidates.measures
    edges_px = np.exp(measures["edge_length"] + measures["size"]) * measures["loose_found"]
    energy = scene_energy(alone, edges_px.astype(float), overlaps)
    return Explanation(candidates, alone, overlaps, energy, solve(energy))


def score_inputs(explanation: Explanation, models: Ints, units: Floats) -> Floats:
    """The measures and the CONTEXT of each instance. `models` and `units` are those of each reference."""
    candidates, alone, overlaps, energy, solution = explanation
    instances, both_exist = explanation.instances, solution.exists[overlaps.pairs].all(axis=1)
    pairs, conflict = overlaps.pairs[both_exist], np.zeros(len(alone))
    others = expit(alone[pairs[:, ::-1]])
    under = np.bincount(pairs.ravel(), (overlaps.hidden[both_exist] * others).ravel(), len(alone)) / overlaps.area
    np.maximum.at(conflict, pairs, conflicts_of(overlaps)[both_exist, None] * others)
    found, missing = overlaps.edges.T
    excused, disputed = (
        np.bincount(pairs.ravel(), (one[both_exist] * others).ravel(), len(alone))
        for one in (overlaps.excused, overlaps.disputed)
    )
    unexcused, own = missing * np.exp(-1.5 * excused / (missing + 1e-3)), (found - disputed).clip(0)
    margin = np.tanh((energy.margins(solution.exists) - energy.gains) / (abs(energy.gains) + 0.1))
    measures, names = candidates.measures, models[candidates.reference]
    scales = measures["size"] - np.log(units[candidates.reference])
    traits = np.column_stack([scales, alone, *(measures[name] for name in PEER_MEASURES)])
    likely, everyone = np.tanh(np.maximum(alone, 0) / 2) * solution.exists, np.zeros(len(alone), int)
    best = np.exp(BEST_SHARPNESS * alone.clip(-MAX_NATS, MAX_NATS)) * solution.exists
    peers = [(likely, names), (likely, everyone), (best, names), (1.0 * (alone < UNLIKELY), names)]
    lead = runners_up(explanation, models)[1].clip(-MAX_NATS, MAX_NATS)
    context = [one[instances] for one in (alone, margin, under, conflict, unexcused, own, disputed)]
    gaps = [_against_peers(traits, weights, groups)[instances] for weights, groups in peers]
    return np.column_stack([as_table(measures[instances]), *context, lead, *gaps])


def _against_peers(traits: Floats, weights: Floats, groups: Ints) -> Floats:
    """Per row: how many others its group has, how far its scale is from theirs, and how its traits exceed theirs."""
    weighted = np.column_stack([weights, weights[:, None] * traits])
    _, groups = np.unique(groups, return_inverse=True)
    sums = np.zeros((groups.max(initial=0) + 1, weighted.shape[1]))
    np.add.at(sums, groups, weighted)
    others = sums[groups] - weighted
    gaps = (traits * others[:, :1] - others[:, 1:]) / (others[:, :1] + PRIOR_PEERS)
    return np.column_stack([np.log1p(others[:, 0].clip(0, MANY_PEERS)), abs(gaps[:, 0]), gaps[:, 1:]])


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
