"""Hummel and Zucker's relaxation, against enumeration."""

from itertools import combinations, product

import numpy as np
import pytest

from distrec.matching.contour.relaxation import Field, relax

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
