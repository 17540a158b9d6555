"""The fits. Each leans on the present parameters, so that a few scenes move them little."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.params import Params
from distrec.learn.examples import Examples
from distrec.learn.training import train_network
from distrec.recognition.evidence import ERROR
from distrec.recognition.score import ScoreNetwork, score_network

PRIOR_EXAMPLES = 20  # that a present sigma or cost counts for
NULL_QUANTILE = 0.99  # NULL costs what this share of true labels stay below
CALIBRATION_SIGMAS = np.array([0.3, 1.5])  # of the Gaussian prior on the change of slope and of offset
MIN_SLOPE = 0.05  # calibration keeps the order of scores
RETRAINING_EXAMPLES = 500  # of real outlines and of false ones each


def fit_params(scenes: Iterable[Examples], start: Params, retrain: bool = False) -> Params:
    """Fit the sigmas, v10, v20 and the scores' calibration; with `retrain`, the whole network of the outline score."""
    examples = Examples(*map(np.concatenate, zip(*scenes, strict=True)))
    real = examples.outline_real > 0
    if not real.any() and not examples.belief_real.any():
        raise DistrecError("none of the labelled objects was found: do the labels' names and the scale fit the models?")
    if retrain and min(real.sum(), (~real).sum()) < RETRAINING_EXAMPLES:
        raise DistrecError(
            f"retraining needs {RETRAINING_EXAMPLES} real and {RETRAINING_EXAMPLES} false outlines, "
            f"and these scenes give {real.sum()} and {(~real).sum()}"
        )
    sigma1, v10 = _gaussian(examples.label_distances, start.sigma1, start.v10)
    sigma2, v20 = _gaussian(2 * examples.label_gaps, start.sigma2, start.v20)  # two labels err independently
    sigma_edge = _gaussian(examples.measures[real, ERROR] ** 2, start.sigma_edge, start.v10)[0]

    if retrain:
        network = train_network(examples.measures, examples.outline_real)
    else:
        network = score_network(start.outline_score)
        slope, offset = _calibration(network.log_odds(examples.measures), examples.outline_real)
        network = ScoreNetwork(network.inner, np.append(slope * network.outer[:-1], slope * network.outer[-1] + offset))
    slope, offset = _calibration(examples.belief_log_odds, examples.belief_real)
    return replace(
        start,
        v10=v10,
        v20=v20,
        sigma1=sigma1,
        sigma2=sigma2,
        sigma_edge=sigma_edge,
        outline_score=tuple(np.concatenate([network.inner.ravel(), network.outer]).tolist()),
        appearance_score=(slope * start.appearance_score[0], slope * start.appearance_score[1] + offset),
    )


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
    inputs, unchanged = np.stack([log_odds, np.ones(len(log_odds))], axis=1), np.array([1.0, 0.0])

    def loss(line: Floats) -> tuple[float, Floats]:
        fitted, change = inputs @ line, (line - unchanged) / CALIBRATION_SIGMAS
        value = np.logaddexp(0, fitted).sum() - real @ fitted + change @ change / 2
        return value, (expit(fitted) - real) @ inputs + change / CALIBRATION_SIGMAS

    slope, offset = minimize(loss, unchanged, jac=True, method="L-BFGS-B", bounds=[(MIN_SLOPE, None), (None, None)]).x
    return float(slope), float(offset)
