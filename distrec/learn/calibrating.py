"""Fitting the models' calibrations: one correction that they share, and an offset for each."""

from collections.abc import Callable

import numpy as np

from distrec.core.arrays import Floats
from distrec.learn.fitting import logistic
from distrec.learn.trials import UNKNOWN, Trial
from distrec.recognition.calibration import TERMS

# Of the Gaussian priors, in nats; that of a term is for a change by its standard deviation.
OFFSET_SIGMA, OWN_OFFSET_SIGMA, TERM_SIGMA = 2.0, 1.0, 0.4
MIN_SPREAD = 0.05  # a term that varies less is not magnified further
FOLDS = 6

# Without labels.
CLEAR_ODDS = 1.0  # instances beyond these log odds stand for the real ones, and for the false ones
MIN_CLEAR = 5  # of each
TRUST = 0.75  # in the collection's own discriminant, against the score

Fit = Callable[[Trial, int], Floats]
"""From a trial and the number of models to (models, len(TERMS)) weights, which add to the present ones."""


def fit_to_labels(trial: Trial, model_count: int) -> Floats:
    """Logistic regression on the instances that are known to be real or false."""
    known, weights = trial.take(trial.label != UNKNOWN), np.zeros((model_count, len(TERMS)))
    if not len(known.label):
        return weights
    terms, models = known.terms[:, 1:], np.unique(known.model)
    middle, spread = terms.mean(axis=0), terms.std(axis=0).clip(MIN_SPREAD)
    inputs = np.column_stack([known.terms[:, 0], (terms - middle) / spread, known.model[:, None] == models])
    sigmas = np.repeat([OFFSET_SIGMA, TERM_SIGMA, OWN_OFFSET_SIGMA], [1, len(middle), len(models)])
    fitted = logistic(inputs, (known.label >= 0) * 1.0, np.zeros(len(sigmas)), sigmas, given=known.log_odds)
    weights[:, 1:] = fitted[1 : len(TERMS)] / spread
    weights[:, 0] = fitted[0] - weights[0, 1:] @ middle
    weights[models, 0] += fitted[len(TERMS) :]
    return weights


def fit_to_spread(trial: Trial, model_count: int) -> Floats:
    """Fisher's discriminant between the collection's sure instances and its weak ones, with a ridge.

    It is scaled to leave the two groups as far apart as the score has them, so it cannot gain by mere boldness.
    """
    weights, groups = np.zeros((model_count, len(TERMS))), (trial.log_odds > CLEAR_ODDS, trial.log_odds < -CLEAR_ODDS)
    if min(group.sum() for group in groups) < MIN_CLEAR:
        return weights
    terms = trial.terms[:, 1:]
    spread, (sure, weak) = terms.std(axis=0).clip(MIN_SPREAD), (terms[group].mean(axis=0) for group in groups)
    within = np.vstack([terms[groups[0]] - sure, terms[groups[1]] - weak]) / spread
    direction = np.linalg.solve(within.T @ within / len(within) + np.eye(len(spread)), (sure - weak) / spread) / spread
    direction *= (trial.log_odds[groups[0]].mean() - trial.log_odds[groups[1]].mean()) / ((sure - weak) @ direction)
    weights[:] = np.append(-direction @ (sure + weak) / 2, direction)
    weights[:, TERMS.index("log_odds")] -= 1
    return TRUST * weights


def corrected(trial: Trial, weights: Floats) -> Floats:
    """The instances' log odds under more weights."""
    return trial.log_odds + (trial.terms * weights[trial.model]).sum(axis=1)


def cross_validated(fit: Fit, trial: Trial, model_count: int) -> Floats:
    """Each instance's log odds under a fit to other scenes; with one scene, to its other instances."""
    _, scenes = np.unique(trial.scene, return_inverse=True)
    folds = (scenes if scenes.any() else np.arange(len(scenes))) % FOLDS
    log_odds = trial.log_odds.copy()
    for fold in np.unique(folds):
        log_odds[folds == fold] = corrected(trial.take(folds == fold), fit(trial.take(folds != fold), model_count))
    return log_odds
