"""The fits. Each leans on the present parameters, so that a few scenes move them little."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.params import Params
from distrec.learn.examples import Examples
from distrec.recognition.score import in_scene_stage, odds_in_scene

PRIOR_EXAMPLES = 20  # that a present sigma or cost counts for
NULL_QUANTILE = 0.99  # NULL costs what this share of true labels stay below
CALIBRATION_SIGMAS = np.array([0.3, 1.5])  # of the Gaussian prior on the change of slope and of offset
MIN_SLOPE = 0.05  # calibration keeps the order of scores
RETRAINING_EXAMPLES = 100  # of real instances and of false ones each
LAYER_SIGMA = 1.0  # of the Gaussian prior on the change of each weight of the last layer


def fit_params(scenes: Iterable[Examples], start: Params, retrain: bool = False) -> Params:
    """Fit the sigmas, v10, v20 and the score's calibration; with `retrain`, also the score's last layer."""
    examples = Examples(*map(np.concatenate, zip(*scenes, strict=True)))
    real = examples.real > 0
    if not real.any():
        raise DistrecError("none of the labelled objects was found: do the labels' names and the scale fit the models?")
    if retrain and min(real.sum(), (~real).sum()) < RETRAINING_EXAMPLES:
        raise DistrecError(
            f"retraining needs {RETRAINING_EXAMPLES} real and {RETRAINING_EXAMPLES} false instances, "
            f"and these scenes give {real.sum()} and {(~real).sum()}"
        )
    sigma1, v10 = _gaussian(examples.label_distances, start.sigma1, start.v10)
    sigma2, v20 = _gaussian(2 * examples.label_gaps, start.sigma2, start.v20)  # two labels err independently
    params = replace(start, v10=v10, v20=v20, sigma1=sigma1, sigma2=sigma2)
    if retrain:
        params = replace(params, score_weights=_last_layer(examples, start), calibration=(1.0, 0.0))
    slope, offset = _calibration(odds_in_scene(examples.inputs, params), examples.real)
    return replace(params, calibration=(slope * params.calibration[0], slope * params.calibration[1] + offset))


def _gaussian(squares: Floats, sigma: float, null_cost: float) -> tuple[float, float]:
    """The likeliest sigma of (5) or (6) for true labels' squared errors, and the cost of NULL that goes with it."""
    if not len(squares):
        return sigma, null_cost
    trust = len(squares) / (len(squares) + PRIOR_EXAMPLES)
    variance = trust * squares.mean() + (1 - trust) * sigma**2
    limit = trust * np.quantile(squares, NULL_QUANTILE) + (1 - trust) * 2 * sigma**2 * null_cost
    return float(np.sqrt(variance)), float(limit / (2 * variance))


def _calibration(log_odds: Floats, real: Floats) -> tuple[float, float]:
    """Platt's scaling: the slope and offset that make log odds true to the labels."""
    inputs = np.stack([log_odds, np.ones(len(log_odds))], axis=1)
    bounds = [(MIN_SLOPE, None), (None, None)]
    slope, offset = logistic(inputs, real, np.array([1.0, 0.0]), CALIBRATION_SIGMAS, bounds).tolist()
    return slope, offset


def _last_layer(examples: Examples, start: Params) -> tuple[float, ...]:
    """The `score_weights`. The score is the mean of its perceptrons, so it is linear in these."""
    stage = in_scene_stage(start)
    hidden = np.pad(stage.hidden(examples.inputs), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    inputs = np.hstack(list(hidden)) / len(hidden)
    return tuple(logistic(inputs, examples.real, stage.third.ravel(), np.array(LAYER_SIGMA)).tolist())


def logistic(
    inputs: Floats,
    real: Floats,
    start: Floats,
    sigmas: Floats,
    bounds: list[Any] | None = None,
    given: Floats | float = 0.0,
) -> Floats:
    """Logistic regression with a Gaussian prior around `start`, on top of `given` log odds."""

    def loss(weights: Floats) -> tuple[float, Floats]:
        fitted, change = given + inputs @ weights, (weights - start) / sigmas
        value = np.logaddexp(0, fitted).sum() - real @ fitted + change @ change / 2
        return value, (expit(fitted) - real) @ inputs + change / sigmas

    return minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
