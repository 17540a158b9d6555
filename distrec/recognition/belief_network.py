"""The belief network of Chen et al. over F, H and S, and its Gibbs sampler.

H says which hypotheses exist. F gives each interest point, and S each site of the picture, to one of the existing
hypotheses that claim it; a point or site without any belongs to the background. In logarithms,

    P(F, H, S | G, E)  ~  sum of prior[h] over existing h                          P(H)
                        + sum of the weight of the chosen claim over points        P(F|H) P(G|F)
                        + sum of the weight of the chosen claim over sites         P(S|H) P(E|S)

and two rivals, which are readings of the same object, never exist together. Points and sites have the same form,
so both are "slots" here.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Bools, Floats, Ints, offsets_of
from distrec.core.kernels import int64, kernel, subkernel

BLOCK = 3  # hypotheses drawn together: one can then give way to two


class Network(NamedTuple):
    """N hypotheses with K claims on M slots. Claims are in the order of their slots."""

    prior: Floats  # (N,) log odds of existing
    claimant: Ints  # (K,) hypothesis
    slot: Ints  # (K,)
    weight: Floats  # (K,) log likelihood ratio against the background
    odds: Floats  # (K,) its exponential
    slot_starts: Ints  # (M + 1,) into the claims
    claims: Ints  # (K,) the claims in the order of their hypotheses
    claim_starts: Ints  # (N + 1,) into `claims`
    rivals: Ints  # (R,) hypotheses
    rival_starts: Ints  # (N + 1,) into `rivals`


def network_of(prior: Floats, claimant: Ints, slot: Ints, weight: Floats, rivals: Ints) -> Network:
    """Arrange claims, at most one for a hypothesis and slot, and (P, 2) pairs of rivals, which may repeat."""
    order = np.argsort(slot, kind="stable")
    claimant, slot = claimant[order], slot[order]
    one, rival = np.divmod(np.unique(rivals @ [[len(prior), 1], [1, len(prior)]]), len(prior))
    return Network(
        prior,
        claimant,
        slot,
        weight[order],
        np.exp(weight[order]),
        offsets_of(np.bincount(slot)),
        np.argsort(claimant, kind="stable"),
        offsets_of(np.bincount(claimant, minlength=len(prior))),
        rival,
        offsets_of(np.bincount(one, minlength=len(prior))),
    )


class State(NamedTuple):
    """One value of the hidden variables."""

    exists: Bools  # (N,) H
    chosen: Ints  # (M,) F and S: each slot's claim, or -1 for the background


def log_probability(network: Network, state: State) -> float:
    """Of a state that is possible, up to a constant."""
    return float(network.prior[state.exists].sum() + network.weight[state.chosen[state.chosen >= 0]].sum())


def most_probable(network: Network, rng: Generator, sweeps: int) -> Bools:
    """Return H of the best state among the initialisation and `sweeps` Gibbs samples that start from it."""
    start = feed_forward(network)
    states = [State(start, _draw_slots(network, start, rng)), *islice(sample(network, start, rng), sweeps)]
    return max(states, key=lambda state: log_probability(network, state)).exists


def feed_forward(network: Network) -> Bools:
    """The paper's initialisation: accept hypotheses, strongest first, while each makes H more probable."""
    exists = np.zeros(len(network.prior), np.bool_)
    alone = network.prior + np.bincount(network.claimant, network.weight, len(exists))
    for hypothesis in np.argsort(-alone, kind="stable").tolist():
        if not exists[rivals_of(network, hypothesis)].any():
            exists[hypothesis] = log_odds_given_others(network, exists, hypothesis) > 0
    return exists


def sample(network: Network, start: Bools, rng: Generator) -> Iterator[State]:
    """Yield the state after each Gibbs sweep: H by equation (2), then F by (1) and S by (3)."""
    exists = start.copy()
    while True:
        _draw_hypotheses(network, exists, rng.random((len(exists), BLOCK)))
        yield State(exists.copy(), _draw_slots(network, exists, rng))


def rivals_of(network: Network, hypothesis: int) -> Ints:
    """The hypotheses that cannot exist together with this one."""
    return network.rivals[network.rival_starts[hypothesis] : network.rival_starts[hypothesis + 1]]


def _draw_slots(network: Network, exists: Bools, rng: Generator) -> Ints:
    """Equations (1) and (3): given H, each point and each site picks among the claims of what exists."""
    chosen = np.empty(len(network.slot_starts) - 1, np.int64)
    _pick_claims(network.slot_starts, network.odds * exists[network.claimant], rng.random(len(chosen)), chosen)
    return chosen


@kernel
def _pick_claims(starts: Ints, odds: Floats, chance: Floats, chosen: Ints) -> None:
    for slot in range(len(chosen)):
        chosen[slot] = _pick(odds, starts[slot], starts[slot + 1], chance[slot])


@subkernel
def _pick(odds: Floats, first: int, stop: int, chance: float) -> int:
    """Turn a uniform `chance` into an index, in proportion to the odds; -1 if all are 0."""
    total = 0.0
    for option in range(first, stop):
        total += odds[option]
    picked, left = -1, chance * total
    for option in range(first, stop):
        if odds[option] > 0 and left >= 0:
            picked, left = option, left - odds[option]
    return picked


@kernel
def log_odds_given_others(network: Network, exists: Bools, hypothesis: int) -> float:
    """Equation (2) for one hypothesis, rivalry aside, with F and S on its slots summed out.

    Held fixed, they would pin H: an instance that owns a single site could never be given up.
    """
    total = network.prior[hypothesis]
    for position in range(network.claim_starts[hypothesis], network.claim_starts[hypothesis + 1]):
        own = network.claims[position]
        others = 0.0
        for claim in range(network.slot_starts[network.slot[own]], network.slot_starts[network.slot[own] + 1]):
            if claim != own and exists[network.claimant[claim]]:
                others += network.odds[claim]
        total += np.log(1 + network.odds[own] / others) if others > 0 else network.weight[own]
    return total


@kernel
def _draw_hypotheses(network: Network, exists: Bools, chance: Floats) -> None:
    """Draw each hypothesis in turn, jointly with up to two of its rivals that `chance` names."""
    block, odds = np.empty(BLOCK, np.int64), np.empty(2**BLOCK)
    for hypothesis in range(len(exists)):
        first = network.rival_starts[hypothesis]
        rivals = network.rival_starts[hypothesis + 1] - first
        size, one = min(1 + rivals, BLOCK), int(chance[hypothesis, 1] * rivals)
        block[0] = hypothesis
        for member in range(1, size):
            block[member] = network.rivals[first + one]
            one = (one + 1 + int(chance[hypothesis, 2] * (rivals - 1))) % rivals  # any but the same
        # Bit k of a state says whether block[k] exists. A state's odds follow from those without its highest bit.
        odds[0], most = 0.0, 0.0
        for top in range(size):
            for state in range(1 << top):
                for member in range(size):
                    exists[block[member]] = state >> member & 1
                possible = odds[state] > -np.inf
                for position in range(network.rival_starts[block[top]], network.rival_starts[block[top] + 1]):
                    possible &= not exists[network.rivals[position]]
                wider = state + (1 << top)
                odds[wider] = odds[state] + log_odds_given_others(network, exists, block[top]) if possible else -np.inf
                most = max(most, odds[wider])
        for state in range(1 << size):
            odds[state] = np.exp(odds[state] - most)
        state = _pick(odds, int64(0), 1 << size, chance[hypothesis, 0])  # a literal 0 would compile it again
        for member in range(size):
            exists[block[member]] = state >> member & 1
