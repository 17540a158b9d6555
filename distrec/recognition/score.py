"""Log odds from measures, in two stages: of a candidate taken alone, and of an instance in its scene's solution.

Each stage is the mean of a few perceptrons with two hidden layers. ``scripts/train.py`` fits them.
"""

from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.params import Params
from distrec.likelihood.candidates import MEASURES

WEIGHTS_FILE = "score.npz"

# See `hardship`. They were chosen on sets that the fit had left out.
DOUBTFUL_ODDS, SURE_ODDS = -2.5, 4.5
PLAUSIBLE_ODDS, PLAUSIBLE_EDGES = -1.0, 0.6
CROWD = (1.0, 3.0)  # instances of one model, from which it begins to count and counts in full
HARDSHIP_SLOPE, MAX_HARDSHIP = 0.65, 2.5

# What the solution adds to the measures of one of its instances.
PEER_MEASURES = (
    "odds",
    "loose_response_shown",
    "fine_exact_shown",
    "core_gradient_cosine_shown",
    "raw_residual_shown",
    "stretch",
)
CONTEXT = (
    "alone",  # its log odds taken alone
    "margin",  # by what fraction the other instances change what it saves
    "under_instances",  # fraction of its area that seems hidden where another instance shows
    "conflict",  # the greatest of `energy.conflicts_of` with another instance
    "unexcused",  # fraction of its edges that is missing, though no other instance lies there
    "own_edges",  # fraction that is found, and by no other instance
    "disputed",  # and that others find too
    "lead",  # over its runner-up
    *(
        f"{peers}_{name}"
        # The other likely instances of its model, and of any; the best of its model; and its unlikely candidates.
        for peers in ("same_model", "any_model", "best", "chance")
        for name in ("count", "scale_gap", "alone", *PEER_MEASURES)  # log of their number; its excess over their mean
    ),
)


class Perceptrons(NamedTuple):
    """K perceptrons of M inputs and H hidden units a layer. The last row of each matrix is its bias."""

    first: Floats  # (K, M + 1, H)
    second: Floats  # (K, H + 1, H)
    third: Floats  # (K, H + 1, 1)

    def hidden(self, inputs: Floats) -> Floats:
        """From (N, M) to the (K, N, H) activations of the last hidden layer."""
        for weights in (self.first, self.second):
            inputs = np.tanh(inputs @ weights[:, :-1] + weights[:, -1:])
        return inputs

    def log_odds(self, inputs: Floats) -> Floats:
        """From (N, M) to (N,)."""
        return (self.hidden(inputs) @ self.third[:, :-1] + self.third[:, -1:]).mean(axis=0)[:, 0]


def as_table(measures: Array) -> Floats:
    """(N,) named measures as (N, M) float64."""
    return measures.view(np.float32).reshape(len(measures), len(MEASURES)).astype(float)


def odds_alone(measures: Array) -> Floats:
    """The log odds that each candidate is real, if no other instance is known."""
    return shipped("alone").log_odds(as_table(measures))


def odds_of_scene(inputs: Floats, models: Ints, params: Params) -> Floats:
    """The log odds that each of one scene's instances is real."""
    return with_priors(odds_in_scene(inputs, params), inputs, models)


def with_priors(log_odds: Floats, inputs: Floats, models: Ints) -> Floats:
    """The second stage says whether an instance is rightly named. The object is also real if it is its runner-up."""
    lead = inputs[:, len(MEASURES) + CONTEXT.index("lead")]
    return log_odds + np.log1p(np.exp(-lead.clip(0))) + hardship(log_odds, inputs, models)


def hardship(log_odds: Floats, inputs: Floats, models: Ints) -> Floats:
    """What is added to the log odds of a scene's instances, if the scene seems hard rather than empty.

    Several doubtful instances of one model that the network and the edges do not rule out, with no sure one of any
    model, are mostly objects that differ from their picture in a way that the score has not met.
    """
    if not len(log_odds):
        return log_odds
    odds, found = (inputs[:, MEASURES.index(name)] for name in ("odds", "loose_found"))
    plausible = expit(3 * (odds - PLAUSIBLE_ODDS)) * expit(30 * (found - PLAUSIBLE_EDGES))
    crowds = np.bincount(models, plausible * expit(2 * (log_odds - DOUBTFUL_ODDS)))[models]
    lift = np.clip(HARDSHIP_SLOPE * (SURE_ODDS - log_odds.max()), 0, MAX_HARDSHIP)
    return lift * plausible * np.interp(crowds, CROWD, (0, 1))


def odds_in_scene(inputs: Floats, params: Params) -> Floats:
    """The second stage's log odds for instances of any scenes, from their (N, M) measures and CONTEXT."""
    slope, offset = params.calibration
    return slope * in_scene_stage(params).log_odds(inputs) + offset


def in_scene_stage(params: Params) -> Perceptrons:
    """The second stage, with the last layer of `params` if that was trained again."""
    stage = shipped("in_scene")
    return stage._replace(third=np.reshape(params.score_weights, stage.third.shape)) if params.score_weights else stage


@cache
def shipped(stage: str) -> Perceptrons:
    """The stage "alone" or "in_scene"."""
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as stream, np.load(stream) as stored:
        assert tuple(stored["inputs"]) == MEASURES + CONTEXT, "the measures have changed since the score was trained"
        return Perceptrons(*(stored[f"{stage}.{layer}"].astype(float) for layer in Perceptrons._fields))
