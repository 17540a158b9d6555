"""What was learned of single models: how to correct their scores, and which views are counter-examples."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.models import Model
from distrec.library.references import Reference
from distrec.likelihood.candidates import MEASURES
from distrec.recognition.score import CONTEXT

log = logging.getLogger(__name__)

TERMS = ("offset", "log_odds", *MEASURES, *CONTEXT)  # a correction is a weighted sum of these; the first is 1
NEVER = -30.0  # log odds of a counter-example, which takes its place in a scene like any instance


class Calibration(NamedTuple):
    """Of R references."""

    weights: Floats  # (R, len(TERMS))
    is_counter_example: Bools  # (R,)

    @classmethod
    def of(cls, models: Sequence[Model], references: Sequence[Reference]) -> "Calibration":
        weights = np.zeros((len(models), len(TERMS)))
        for row, model in zip(weights, models, strict=True):
            if unknown := [term for term, _ in model.calibration if term not in TERMS]:
                log.warning("%s: its calibration has the unknown term %r, and is not used.", model.name, unknown[0])
            else:
                row[[TERMS.index(term) for term, _ in model.calibration]] = [value for _, value in model.calibration]
        views = [(number, view.counter_example) for number, model in enumerate(models) for view in model.views]
        owners, flags = np.array(views, np.int64)[[reference.entry for reference in references]].T
        return cls(weights[owners], flags > 0)

    def applied(self, log_odds: Floats, inputs: Floats, references: Ints) -> Floats:
        """Correct the (N,) log odds of instances, given their `score_inputs`."""
        corrected = log_odds + (terms_of(log_odds, inputs) * self.weights[references]).sum(axis=1)
        return np.where(self.is_counter_example[references], NEVER, corrected)


def terms_of(log_odds: Floats, inputs: Floats) -> Floats:
    """(N, len(TERMS))."""
    return np.column_stack([np.ones(len(log_odds)), log_odds, inputs])
