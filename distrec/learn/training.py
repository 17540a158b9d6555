"""Train the outline score's network, within the signs that its measures allow."""

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from distrec.core.arrays import Floats
from distrec.recognition.evidence import MEASURES
from distrec.recognition.score import ScoreNetwork

INNER_DECAY, OUTER_DECAY = 3.0, 0.3  # precision of the Gaussian prior on the weights, for standardised measures
ITERATIONS = 600
MEMBERS, HIDDEN_UNITS = (
    5,
    10,
)  # networks from different starts are averaged: alone, each guesses its own way on new kinds


def train_network(measures: Floats, real: Floats) -> ScoreNetwork:
    """Fit a network to (N, M) measures and whether each outline is real."""
    inner, outer = zip(*(_train_member(measures, real, seed) for seed in range(MEMBERS)), strict=True)
    shares = np.array(outer) / MEMBERS
    return ScoreNetwork(np.hstack(inner), np.append(shares[:, :-1], shares[:, -1].sum()))


def _train_member(measures: Floats, real: Floats, seed: int) -> ScoreNetwork:
    """Maximise the posterior of the weights."""
    mean, spread = measures.mean(axis=0), measures.std(axis=0) + 1e-3
    inputs = (measures - mean) / spread
    signs = np.append(np.repeat([*MEASURES.values(), 0], HIDDEN_UNITS), [1] * HIDDEN_UNITS + [0])
    decay = np.repeat([INNER_DECAY, 0.1, OUTER_DECAY, 0], [len(MEASURES) * HIDDEN_UNITS, HIDDEN_UNITS, HIDDEN_UNITS, 1])

    def loss(weights: Floats) -> tuple[float, Floats]:
        network = ScoreNetwork.from_weights(weights)
        hidden = network.hidden(inputs)
        log_odds = hidden @ network.outer[:-1] + network.outer[-1]
        miss = expit(log_odds) - real
        back = miss[:, None] * network.outer[:-1] * (1 - hidden**2)
        gradient = np.concatenate([(inputs.T @ back).ravel(), back.sum(axis=0), miss @ hidden, [miss.sum()]])
        value = np.logaddexp(0, log_odds).sum() - real @ log_odds + decay @ weights**2 / 2
        return value, gradient + decay * weights

    start = np.random.default_rng(seed).normal(0, 0.3, len(signs))
    start = np.where(signs == 0, start, signs * abs(start))
    bounds = Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": ITERATIONS}).x
    inner, outer = ScoreNetwork.from_weights(best)
    raw = inner[:-1] / spread[:, None]
    return ScoreNetwork(np.vstack([raw, inner[-1] - mean @ raw]), outer)
