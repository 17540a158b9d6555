"""Li and Hornegger's Stage 2: the reduced label sets and their exhaustive search."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from distrec.core.params import default_params
from distrec.recognition.branch_and_bound import search
from distrec.recognition.reduction import NULL, Claims, reduce_claims

PARAMS = replace(default_params(), v10=1.0, v20=0.7)
# The sites, from 1, that Stage 1 labelled for each object in the paper's Table 1.
TABLE_1 = {2: [8, 9, 10], 3: [10, 11], 4: [4, 5, 6, 7, 8], 5: [8, 9, 10, 11, 12]}


def claims_of(rows):
    site, instance, weight, error = np.array(sorted(rows, key=lambda row: row[1])).T
    return Claims(site.astype(np.int64), instance.astype(np.int64), weight, error)


def table_1(errors):
    rows = [(i, alpha, 1, errors.get((alpha, i), 0.1)) for alpha, sites in TABLE_1.items() for i in sites]
    return reduce_claims(claims_of(rows), 13, np.full(6, 12.0), PARAMS)


def energy(claims, outline_weights, owner):
    """Equations (8) to (12), site by site and pair by pair, less the energy of all NULL."""
    taken = [row for row in zip(*claims, strict=True) if owner[row[0]] == row[1]]
    total = sum(weight * (min(error, PARAMS.v10) - PARAMS.v10) for _, _, weight, error in taken)
    for (i, one, w, e), (j, other, v, f) in product(taken, repeat=2):
        if i != j and one == other:
            likelihood = (min(e, PARAMS.v20) + min(f, PARAMS.v20)) / 2
            total += w * v * (likelihood - PARAMS.v20) / outline_weights[one]
    return total


def test_table_1_reduces_to_four_sites_and_144_configurations():
    conflicts = table_1({})
    assert conflicts.contested.tolist() == [8, 9, 10, 11]
    assert conflicts.configurations == 144


@pytest.mark.parametrize(("worse_at_site_8", "its_owner"), [(4, 5), (5, 4)])
def test_table_1_gives_the_printed_answer_if_site_8_fits_object_5_best(worse_at_site_8, its_owner):
    """Every likelihood potential is 0.1, but for one of 0.4. The prior alone ties the two answers."""
    solution = search(table_1({(worse_at_site_8, 8): 0.4}), 6)
    assert solution.optimal
    assert solution.owner[1:].tolist() == [NULL] * 3 + [4, 4, 4, 4, its_owner, 5, 5, 5, 5]


@pytest.mark.parametrize("seed", range(60))
def test_search_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    sites, instances = int(rng.integers(2, 7)), int(rng.integers(2, 5))
    rows = [
        (site, instance, rng.uniform(0.5, 2), rng.uniform(0, 0.9) * (seed % 3))
        for site, instance in product(range(sites), range(instances))
        if rng.random() < 0.6 or site == instance == 0
    ]
    claims, weights = claims_of(rows), rng.uniform(1, 4, instances)
    solution = search(reduce_claims(claims, sites, weights, PARAMS), instances)
    choices = [[NULL, *claims.instance[claims.site == site]] for site in range(sites)]
    # Sites with the same claimants take one label. That loses nothing where all fit equally well.
    alike = [(i, j) for i, j in product(range(sites), repeat=2) if choices[i] == choices[j] and seed % 3]
    owners = [owner for owner in product(*choices) if all(owner[i] == owner[j] for i, j in alike)]
    assert solution.optimal
    least = min(energy(claims, weights, owner) for owner in owners)
    assert energy(claims, weights, solution.owner) == pytest.approx(least)


def test_past_its_budget_the_search_gives_a_whole_answer_and_says_that_it_is_unproven():
    rng = np.random.default_rng(0)
    rows = [(site, instance, 1, rng.uniform(0, 0.1)) for site in range(60) for instance in rng.permutation(8)[:3]]
    solution = search(reduce_claims(claims_of(rows), 60, np.full(8, 20.0), PARAMS), 8, budget=1)
    assert not solution.optimal
    assert set(enumerate(solution.owner)) <= {row[:2] for row in rows}
