"""An outline instance's log odds of being real, from its measures.

It is a network with one small hidden layer. Its weights keep the signs in `MEASURES`, so that more evidence never
lowers a score, whatever kind of scene it was fitted on.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats
from distrec.recognition.evidence import MEASURES


class ScoreNetwork(NamedTuple):
    """M measures in, H hidden units, one number out."""

    inner: Floats  # (M + 1, H); the last row is the bias
    outer: Floats  # (H + 1,) likewise; never negative but for that

    @classmethod
    def from_weights(cls, weights: Floats) -> "ScoreNetwork":
        """Split a flat vector."""
        units = len(weights) // (len(MEASURES) + 2)
        return cls(weights[: -units - 1].reshape(len(MEASURES) + 1, units), weights[-units - 1 :])

    def hidden(self, measures: Floats) -> Floats:
        """(N, M) measures to (N, H) activations."""
        return np.tanh(measures @ self.inner[:-1] + self.inner[-1])

    def log_odds(self, measures: Floats) -> Floats:
        """(N, M) measures to (N,) log odds."""
        return self.hidden(measures) @ self.outer[:-1] + self.outer[-1]


@lru_cache(maxsize=4)
def score_network(weights: tuple[float, ...]) -> ScoreNetwork:
    """The network of `Params.outline_score`."""
    return ScoreNetwork.from_weights(np.array(weights))
