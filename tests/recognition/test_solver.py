"""Li and Hornegger's reduction and exhaustive search, and Chen et al.'s Gibbs sampling, against enumeration."""

from itertools import combinations, product

import numpy as np
import pytest

from distrec.recognition.energy import CONFLICT_COST, FORBIDDEN, UNKNOWN_COST, Energy
from distrec.recognition.gibbs import BLOCK, anneal, sample
from distrec.recognition.reduction import ABSENT, OPEN, PRESENT, reduce
from distrec.recognition.solver import solve

pytestmark = pytest.mark.kernels


def random_problem(seed, count, density=0.35, spread=3.0):
    """Gains, pairs and couplings. As in a scene, a pair is rivals, or in conflict, or one explains the other's gap."""
    rng = np.random.default_rng(seed)
    pairs = np.array([pair for pair in combinations(range(count), 2) if rng.random() < density], np.int64)
    kinds = rng.choice([-FORBIDDEN, -CONFLICT_COST / 2, UNKNOWN_COST], len(pairs))
    couplings = np.where(kinds == -FORBIDDEN, kinds, kinds * rng.random(len(pairs)))
    return rng.normal(spread / 2, spread, count), pairs.reshape(-1, 2), couplings


def all_sets(gains, pairs, couplings):
    """(2^N, N) every set of instances, and what each saves."""
    sets = np.array(list(product((False, True), repeat=len(gains))), bool)
    return sets, sets @ gains + sets[:, pairs].all(axis=2) @ couplings


def best_set(*problem):
    sets, savings = all_sets(*problem)
    return sets[savings.argmax()]


def greedy_set(energy):
    exists = np.zeros(len(energy.gains), bool)
    for one in np.argsort(-energy.gains):
        exists[one] = energy.margins(exists)[one] > 0
    return exists


def test_savings_and_margins_equal_sums_over_instances_and_pairs():
    problem = random_problem(0, 6, density=0.6)
    energy, (sets, savings) = Energy.of(*problem), all_sets(*problem)
    assert [energy.saving(exists) for exists in sets] == pytest.approx(savings)
    first_absent, first_present = np.split(savings, 2)
    assert [energy.margins(exists)[0] for exists in sets[:32]] == pytest.approx(first_present - first_absent)


def test_the_reduction_keeps_the_best_set_and_couples_no_two_components():
    decided = split = 0
    for seed in range(60):
        problem = _, pairs, _ = random_problem(seed, 11, density=0.17)
        states, components = reduce(Energy.of(*problem))
        is_open = states == OPEN
        assert ((states == PRESENT) == best_set(*problem))[~is_open].all()
        assert ((components >= 0) == is_open).all()
        assert np.equal(*components[pairs[is_open[pairs].all(axis=1)]].T).all()
        decided, split = decided + np.count_nonzero(~is_open), split + (len(set(components[is_open])) > 1)
    assert decided > 200 and split > 3


@pytest.mark.parametrize("density", [0.2, 0.5, 1.0])
def test_the_search_equals_brute_force_where_the_greedy_choice_often_does_not(density):
    greedy_misses = 0
    for seed in range(60):
        problem = random_problem(seed, seed % 12 + 1, density)
        energy, best = Energy.of(*problem), best_set(*problem)
        solution = solve(energy)
        assert solution.optimal
        assert solution.exists.tolist() == best.tolist()
        assert solution.searched <= 2 ** (len(best) + 1)
        greedy_misses += greedy_set(energy).tolist() != best.tolist()
    assert greedy_misses >= 3


def test_a_crowded_component_is_proven_within_the_shipped_budget():
    assert all(solve(Energy.of(*random_problem(seed, 24, density=0.3))).optimal for seed in range(5))


def test_past_its_budget_the_search_says_so_and_sampling_mostly_finds_the_best_set():
    unproven = found = 0
    for seed in range(30):
        problem = random_problem(seed, 12)
        energy = Energy.of(*problem)
        solution = solve(energy, budget=1)
        assert energy.saving(solution.exists) > 0
        unproven += not solution.optimal
        found += solution.exists.tolist() == best_set(*problem).tolist()
    assert unproven >= 25 and found >= 27


@pytest.mark.parametrize(("temperature", "fixed"), [(1.0, 0), (1.0, 2), (2.5, 0)])
@pytest.mark.parametrize("seed", range(4))
def test_samples_follow_the_exact_posterior(seed, temperature, fixed):
    """The first `fixed` candidates are no members: one is present and the other absent throughout."""
    problem, sweeps = random_problem(seed, 7, density=0.5, spread=1.0), 20_000
    members, states = np.arange(fixed, 7), np.full(7, ABSENT, np.int8)
    states[: fixed // 2] = PRESENT
    sets, savings = all_sets(*problem)
    chances = np.exp(savings / temperature) * (sets[:, :fixed] == (states[:fixed] == PRESENT)).all(axis=1)
    noise = np.random.default_rng(seed).random((sweeps, len(members), BLOCK))
    frequencies, best = sample(Energy.of(*problem), members, states, np.full(sweeps, temperature), noise)
    assert frequencies == pytest.approx(chances @ sets[:, members] / chances.sum(), abs=0.02)
    assert (best == PRESENT).tolist() == sets[chances.argmax(), members].tolist()


def test_sampling_leaves_one_strong_instance_for_two_that_explain_more():
    energy = Energy.of(np.array([68.0, 48, 48]), np.array([[0, 1], [0, 2]]), np.full(2, -FORBIDDEN))
    states = np.array([PRESENT, ABSENT, ABSENT], np.int8)
    anneal(energy, np.arange(3), states)
    assert states.tolist() == [ABSENT, PRESENT, PRESENT]
