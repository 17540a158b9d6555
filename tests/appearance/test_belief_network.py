"""The Gibbs sampler, against exact enumeration."""

from collections import Counter
from itertools import combinations, islice, product

import numpy as np
import pytest
from distrec.recognition.belief_network import (
    feed_forward,
    log_odds_given_others,
    log_probability,
    most_probable,
    network_of,
    sample,
)

HYPOTHESES, SLOTS = 4, 3


def random_problem(seed, spread):
    rng = np.random.default_rng(seed)
    claimant, slot = np.nonzero(rng.random((HYPOTHESES, SLOTS)) < 0.6)
    rivals = np.array([pair for pair in combinations(range(HYPOTHESES), 2) if rng.random() < 0.4], int).reshape(-1, 2)
    return rng.normal(-spread / 2, spread, HYPOTHESES), claimant, slot, rng.normal(0, spread, len(slot)), rivals


def enumerate_states(prior, claimant, slot, weight, rivals):
    """The log probability of every possible (H, owner of each slot), up to a constant."""
    states = {}
    for exists in product((False, True), repeat=len(prior)):
        if any(exists[one] and exists[other] for one, other in rivals):
            continue
        options = [
            [(h, w) for h, s, w in zip(claimant, slot, weight, strict=True) if s == at and exists[h]] or [(-1, 0.0)]
            for at in range(max(slot) + 1)
        ]
        for picks in product(*options):
            states[exists, tuple(h for h, _ in picks)] = prior[list(exists)].sum() + sum(w for _, w in picks)
    return states


def key_of(network, state):
    return tuple(state.exists), tuple(np.where(state.chosen >= 0, network.claimant[state.chosen], -1))


@pytest.mark.parametrize("seed", range(6))
def test_samples_follow_the_exact_posterior(seed):
    problem = random_problem(seed, spread=1.0)
    network, exact = network_of(*problem), enumerate_states(*problem)
    states = list(islice(sample(network, np.zeros(HYPOTHESES, bool), np.random.default_rng(seed)), 8000))
    counts = Counter(key_of(network, state) for state in states)

    assert counts.keys() <= exact.keys()
    total = np.exp(list(exact.values())).sum()
    assert max(abs(counts[key] / len(states) - np.exp(value) / total) for key, value in exact.items()) < 0.02
    for state in states[:50]:
        assert log_probability(network, state) == pytest.approx(exact[key_of(network, state)])


@pytest.mark.parametrize("seed", range(20))
def test_the_best_sample_is_the_most_probable_state(seed):
    problem = random_problem(seed, spread=4.0)
    exact = enumerate_states(*problem)
    assert tuple(most_probable(network_of(*problem), np.random.default_rng(0), 200)) == max(exact, key=exact.get)[0]


@pytest.mark.parametrize("seed", range(5))
def test_the_conditional_of_a_hypothesis_sums_its_slots_out(seed):
    problem = (*random_problem(seed, spread=2.0)[:4], np.zeros((0, 2), int))
    network, marginal = network_of(*problem), Counter()
    for (exists, _), value in enumerate_states(*problem).items():
        marginal[exists] += np.exp(value)
    for rest in product((False, True), repeat=HYPOTHESES - 1):
        expected = np.log(marginal[True, *rest] / marginal[False, *rest])
        assert log_odds_given_others(network, np.array([False, *rest]), 0) == pytest.approx(expected)


def test_one_strong_hypothesis_gives_way_to_two_that_explain_more():
    claimant, slot, weight = np.array([0, 0, 1, 2]), np.array([0, 1, 0, 1]), np.array([40.0, 40.0, 60.0, 60.0])
    network = network_of(np.full(3, -12.0), claimant, slot, weight, np.array([[0, 1], [0, 2]]))
    assert feed_forward(network).tolist() == [True, False, False]
    assert most_probable(network, np.random.default_rng(0), 10).tolist() == [False, True, True]
