"""The sites that candidates share, and the energy that they give at the shipped settings."""

from itertools import combinations

import numpy as np
import pytest

from distrec.core.poses import apply, similarity
from distrec.likelihood.candidates import EDGES_MISSING, NO_CANDIDATES
from distrec.recognition.energy import MIN_EVIDENCE
from distrec.recognition.explanation import explain, runners_up
from distrec.recognition.sites import overlaps_of
from tests.recognition.grids import boxes, candidates_on

pytestmark = pytest.mark.kernels

HOPELESS = np.log(MIN_EVIDENCE)  # the log odds at which a candidate saves nothing

# The sites that Stage 1 labelled for each object in Table 1 of Li and Hornegger.
TABLE_1 = {2: range(8, 11), 3: range(10, 12), 4: range(4, 9), 5: range(8, 13)}


def existing(candidates, odds):
    return explain(candidates, np.array(odds, float)).instances.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_overlaps_equal_a_sum_over_the_cells_of_all_pairs(seed):
    rng, grids = np.random.default_rng(seed), []
    sides = np.sort(rng.uniform(5, 15, 10))[rng.permutation(10)]
    for side in sides:
        shape, pose = rng.integers(1, 8, 2), similarity(rng.uniform(0, 360), side, *rng.uniform(0, 120, 2))
        grids.append((rng.uniform(-0.3, 1, shape).clip(0), rng.random(shape), pose))
    expected = {}
    for one, other in combinations(sides.argsort().tolist(), 2):
        (weights, visible, pose), (other_weights, other_visible, other_pose) = grids[one], grids[other]
        sums = np.zeros(5)
        for cell in np.ndindex(weights.shape):
            same = tuple((apply(np.linalg.inv(other_pose) @ pose, np.add(cell[::-1], 0.5))[::-1] // 1).astype(int))
            if same in set(np.ndindex(other_weights.shape)):
                a, b = visible[cell], other_visible[same]
                terms = [1, max(2 * a - 1, 0), max(2 * b - 1, 0), (1 - a) * b, (1 - b) * a]
                sums += min(weights[cell], other_weights[same]) * sides[one] ** 2 * np.array(terms)
        if sums.any():
            expected[one, other] = pytest.approx(sums, rel=1e-4)
    found = overlaps_of(candidates_on(grids))
    sums = np.column_stack([found.shared, found.claims, found.hidden])
    assert dict(zip(map(tuple, found.pairs.tolist()), sums, strict=True)) == expected != {}
    assert found.area == pytest.approx([weights.sum() for weights, _, _ in grids] * sides**2, rel=1e-4, abs=1e-5)


def test_candidates_that_only_touch_share_no_site_and_need_no_search():
    explanation = explain(boxes((0, 5), (5, 9), (20, 30)), np.array([3, HOPELESS - 1, 1.0]))
    assert (explanation.overlaps.contested, explanation.solution.searched) == (0, 0)
    assert explanation.instances.tolist() == [0, 2]
    assert existing(NO_CANDIDATES, []) == []


def test_table_1_gives_the_printed_answer():
    """Each site that an object has speaks for it by one nat."""
    candidates = boxes(*((sites.start, sites.stop) for sites in TABLE_1.values()), height=1)
    explanation = explain(candidates, np.array([len(sites) for sites in TABLE_1.values()], float))
    assert [list(TABLE_1)[k] for k in explanation.instances] == [4, 5]
    assert explanation.solution.optimal


def test_of_two_readings_of_one_object_only_the_better_exists_however_sure_both_are():
    assert existing(boxes((0, 20), (1, 21)), [30, 31]) == [1]
    assert existing(boxes((0, 20, *range(10)), (0, 20, *range(10, 20))), [31, 30]) == [0]


def test_two_good_parts_beat_the_larger_one_that_would_be_taken_first_and_two_fair_ones_do_not():
    assert existing(boxes((0, 20), (0, 10), (10, 20)), [5, 6, 6]) == [1, 2]
    assert existing(boxes((0, 20), (0, 10), (10, 20)), [5, 3, 3]) == [0]


def test_a_whole_outbids_its_part_that_fits_a_little_better():
    assert existing(boxes((0, 20), (0, 10)), [5, 6]) == [0]


def test_missing_edges_are_excused_as_far_as_another_candidate_covers_them():
    candidates = boxes((0, 20), (10, 30))
    candidates.cells[:, EDGES_MISSING] = 1 / (len(candidates.cells) / 2)
    overlaps = overlaps_of(candidates)
    assert overlaps.edges[:, 1] == pytest.approx([1, 1], abs=1e-4)
    assert overlaps.excused[0] == pytest.approx([0.5, 0.5], abs=1e-4)


def test_a_site_costs_an_instance_that_seems_to_show_under_another_and_helps_one_that_seems_hidden():
    doubtful = HOPELESS - 0.1
    assert existing(boxes((0, 20), (7, 27)), [8, 1]) == [0]
    assert existing(boxes((0, 20), (10, 30, *range(10, 20))), [8, doubtful]) == [0, 1]
    assert existing(boxes((0, 10), (10, 30, *range(10, 20))), [8, doubtful]) == [0]


def test_the_runner_up_is_the_best_rival_of_another_model_at_the_same_place():
    candidates = boxes((0, 20), (0, 20), (1, 21), (0, 20), (0, 6), (40, 60))._replace(reference=np.arange(6))
    explanation = explain(candidates, np.array([9, 8.5, 7, 5, 8, 3]))
    rivals, leads = runners_up(explanation, models=np.array([0, 0, 1, 2, 3, 1]))
    assert (explanation.instances.tolist(), rivals.tolist(), leads.tolist()) == ([0, 5], [2, -1], [2, np.inf])
