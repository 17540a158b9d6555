"""What the score adds to its fitted stages."""

import numpy as np
import pytest

from distrec.likelihood.candidates import MEASURES
from distrec.recognition.score import CONTEXT, hardship, with_priors


def inputs_of(count, **values):
    inputs, names = np.zeros((count, len(MEASURES + CONTEXT))), MEASURES + CONTEXT
    for name, value in ({"odds": 1, "loose_found": 0.8, "lead": 8} | values).items():
        inputs[:, names.index(name)] = value
    return inputs


def lift(log_odds, models=None, **values):
    models = np.zeros(len(log_odds), int) if models is None else np.array(models)
    return hardship(np.array(log_odds, float), inputs_of(len(log_odds), **values), models)[0]


def test_only_a_crowd_of_plausible_instances_of_one_model_with_no_sure_one_makes_a_scene_hard():
    assert lift([-1] * 5) > 2
    assert lift([-1]) == lift([-1] * 5, models=range(5)) == lift([-1] * 5 + [6], models=[0] * 5 + [1]) == 0
    assert lift([-1] * 5, odds=-3) == lift([-1] * 5, loose_found=0.3) == lift([-6] * 5) == 0


def test_two_names_that_tie_share_the_odds_of_their_object():
    alone, tied = (with_priors(np.array([5.0]), inputs_of(1, lead=lead), np.zeros(1, int))[0] for lead in (8, 0))
    assert (alone, tied) == pytest.approx((5, 5 + np.log(2)), abs=0.01)
