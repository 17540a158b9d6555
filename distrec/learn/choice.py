"""Which changes to keep: those that do best on scenes that they were not made from."""

from itertools import product
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats
from distrec.learn.calibrating import cross_validated, fit_to_labels, fit_to_spread
from distrec.learn.gathering import Material
from distrec.learn.new_views import NewView
from distrec.learn.trials import Outcome, expected_outcome, outcome_of
from distrec.recognition.calibration import TERMS

# In errors. A view mends the mistake that it was cut from, which no other scene can show; a fit can be right by chance.
VIEW_CREDIT, CALIBRATION_COST = 0.1, 0.05


class Attempt(NamedTuple):
    """One combination of changes."""

    views: int
    counter_examples: int
    is_calibrated: bool
    outcome: Outcome


class Choice(NamedTuple):
    """The changes that are kept, and how all fared. The first attempt is that without a change."""

    views: list[NewView]
    weights: Floats  # (models, len(TERMS)) to add to their calibrations
    attempts: list[Attempt]
    kept: Attempt


def choose(material: Material) -> Choice:
    """Try new views, counter-examples and a calibration, alone and together."""
    unchanged = np.zeros((material.model_count, len(TERMS)))
    if material.is_unlabelled:
        return _without_labels(material, unchanged)
    kinds = [[k for k, new in enumerate(material.views) if new.view.counter_example == kind] for kind in (False, True)]
    tried = {}
    for views, counter_examples in product(*([[], kind] if kind else [[]] for kind in kinds)):
        trial = material.trial(views + counter_examples)
        for is_calibrated in (False, True):
            log_odds = cross_validated(fit_to_labels, trial, material.model_count) if is_calibrated else trial.log_odds
            outcome = outcome_of(trial, log_odds, material.labelled)
            tried[Attempt(len(views), len(counter_examples), is_calibrated, outcome)] = views + counter_examples, trial
    attempts = list(tried)
    best = min((one for one in attempts if one.outcome.errors <= attempts[0].outcome.errors), key=_cost)
    numbers, trial = tried[best]
    weights = fit_to_labels(trial, material.model_count) if best.is_calibrated else unchanged
    return Choice([material.views[k] for k in numbers], weights, attempts, best)


def _without_labels(material: Material, unchanged: Floats) -> Choice:
    """A calibration is kept if it leaves less doubt. One that the models have may rest on labels, and stays."""
    trial = material.trial()
    before = Attempt(0, 0, False, expected_outcome(trial, trial.log_odds))
    if material.references.calibration.weights.any():
        return Choice([], unchanged, [before], before)
    after = Attempt(0, 0, True, expected_outcome(trial, cross_validated(fit_to_spread, trial, material.model_count)))
    if _cost(after) < _cost(before):
        return Choice([], fit_to_spread(trial, material.model_count), [before, after], after)
    return Choice([], unchanged, [before, after], before)


def _cost(attempt: Attempt) -> float:
    credit = VIEW_CREDIT * (attempt.views + attempt.counter_examples)
    return attempt.outcome.loss - credit + CALIBRATION_COST * attempt.is_calibrated
