"""Stage 1 of Li and Hornegger at the shipped settings: its field, and Hummel and Zucker's relaxation of it."""

from itertools import combinations, permutations, product

import numpy as np
import pytest

from distrec.core.params import default_params
from distrec.geometry.nms import RADIUS
from distrec.matching.contour import proposals
from distrec.matching.contour.proposals import build_field, labelling
from distrec.matching.contour.relaxation import Field, relax
from distrec.matching.contour.screen import Shortlist

pytestmark = pytest.mark.kernels

SITES, LABELS = 5, 3


def random_field(rng):
    """One label of each site belongs to a group that agrees; a few others agree by chance."""
    true = LABELS * np.arange(SITES) + rng.integers(LABELS, size=SITES)
    pairs = [
        (a, b)
        for a, b in combinations(range(SITES * LABELS), 2)
        if a // LABELS != b // LABELS and ((a in true and b in true) or rng.random() < 0.08)
    ]
    gains, pair_gains = rng.normal(-0.3, 0.4, SITES * LABELS), rng.uniform(0.5, 1, len(pairs))
    return Field(LABELS * np.arange(SITES + 1), gains, np.array(pairs, np.int32), pair_gains)


def saving(field, taken):
    return field.gains[taken].sum() + field.pair_gains[taken[field.pairs].all(axis=1)].sum()


def test_relaxation_finds_the_map_labelling_of_most_small_fields():
    choices = np.array(list(product(np.eye(LABELS + 1, LABELS, dtype=bool), repeat=SITES))).reshape(-1, SITES * LABELS)
    optimal = 0
    for seed in range(30):
        field = random_field(np.random.default_rng(seed))
        taken = relax(field)
        assert taken.reshape(SITES, LABELS).sum(axis=1).max() <= 1
        optimal += saving(field, taken) == pytest.approx(max(saving(field, choice) for choice in choices))
    assert optimal >= 26


def test_sites_stay_null_without_a_label_that_saves_anything():
    field = Field(np.array([0, 2, 3]), np.array([-1.0, -0.5, 0.5]), np.zeros((0, 2), np.int32), np.zeros(0))
    assert relax(field).tolist() == [False, False, True]


def weak_labels(rng, sites, poses):
    """Labels that fit their sites too loosely to be taken alone. Returns them, and which ones are true.

    Each site has one label near one of the (centre, similarity) `poses`, and two anywhere.
    """
    params, count = default_params(), LABELS * sites
    centre = rng.uniform(0, 2000, (count, 2)) @ [1, 1j]
    similarity = 100 * np.exp(2j * np.pi * rng.random(count))
    true = LABELS * np.arange(sites) + rng.integers(LABELS, size=sites)
    centre[true], similarity[true] = (np.resize(poses, (sites, 2)) + rng.normal(0, 2, (sites, 2, 2)) @ [1, 1j]).T
    distance = 2 * params.sigma1**2 * params.v10 * rng.uniform(1.05, 1.2, count)
    zeros = np.zeros(count, np.int64)
    labels = Shortlist(np.arange(count) // LABELS, zeros, zeros, distance, np.zeros(count), centre, similarity)
    return labels, np.isin(np.arange(count), true)


def energy(labels, taken):
    """Equation (7), site by site and ordered pair by ordered pair."""
    params = default_params()
    of_site = dict.fromkeys(labels.site.tolist()) | {labels.site[label]: label for label in np.flatnonzero(taken)}
    total = sum(params.v10 if k is None else labels.distance[k] / (2 * params.sigma1**2) for k in of_site.values())
    for a, b in permutations(of_site.values(), 2):
        if a is None or b is None:
            total += params.v20
            continue
        one, other = labels.similarity[[a, b]]
        gap = (abs(labels.centre[a] - labels.centre[b]) ** 2 + RADIUS**2 * abs(one - other) ** 2) / abs(one * other)
        total += min(gap / (2 * params.sigma2**2), params.v20)
    return total


@pytest.mark.parametrize("room", [0, proposals.USUAL_PAIRS])
@pytest.mark.parametrize("seed", range(4))
def test_the_field_is_what_a_labelling_saves_of_the_papers_energy(seed, room, monkeypatch):
    monkeypatch.setattr(proposals, "USUAL_PAIRS", room)
    rng = np.random.default_rng(seed)
    labels, true = weak_labels(rng, 12, [(300 + 200j, 100), (312 + 205j, 100 + 15j)])
    field, nothing = build_field(labels, 1, default_params()), np.zeros(len(true), bool)
    for _ in range(5):
        chosen = np.where(rng.random(12) < 0.7, np.flatnonzero(true) % LABELS, rng.integers(LABELS + 1, size=12))
        taken = np.eye(LABELS + 1, LABELS, dtype=bool)[chosen].ravel()
        assert saving(field, taken) == pytest.approx(energy(labels, nothing) - energy(labels, taken))


@pytest.mark.parametrize("seed", range(4))
def test_weak_labels_are_taken_if_they_agree_on_a_pose_and_for_two_instances_at_once(seed):
    labels, true = weak_labels(np.random.default_rng(seed), 10, [(300 + 200j, 100), (900 + 700j, 90j)])
    assert labelling(labels, 1, default_params()).tolist() == true.tolist()


def test_labels_that_differ_by_a_turn_agree_only_if_the_shape_has_that_symmetry():
    labels, true = weak_labels(np.random.default_rng(0), 4, [(300 + 200j, 100 * 1j**turn) for turn in range(4)])
    assert not labelling(labels, 1, default_params()).any()
    assert labelling(labels, 4, default_params()).tolist() == true.tolist()
