"""What a choice of views finds in the scenes, and how well it does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.params import Params
from distrec.learn.pools import Judged, References
from distrec.recognition.calibration import terms_of
from distrec.recognition.explanation import explain, score_inputs
from distrec.recognition.score import odds_of_scene

FALSE, UNKNOWN = -1, -2  # in place of a label's number


class Trial(NamedTuple):
    """The N instances of all scenes, counter-examples left out."""

    scene: Ints  # (N,)
    candidate: Ints  # (N,) in that scene
    reference: Ints  # (N,)
    model: Ints  # (N,)
    label: Ints  # (N,) in that scene, or FALSE or UNKNOWN
    log_odds: Floats  # (N,) with the calibration that the model has already
    threshold: Floats  # (N,) as log odds
    terms: Floats  # (N, len(TERMS))

    def take(self, which: Bools) -> "Trial":
        return Trial(*(column[which] for column in self))


class Outcome(NamedTuple):
    """Of the objects that are known to be there or not."""

    right: int
    false: int
    missed: int
    loss: float  # the errors again, each counted by how clearly it is one, so that a near miss shows

    @property
    def errors(self) -> int:
        return self.false + self.missed

    @property
    def f1(self) -> float:
        return 2 * self.right / max(2 * self.right + self.false + self.missed, 1)


def try_views(scenes: Sequence[Judged], references: References, allowed: Bools, params: Params) -> Trial:
    """Explain each scene with the references that it is `allowed`, which is (scenes, R)."""
    parts = [_try_scene(number, scene, references, allowed[number], params) for number, scene in enumerate(scenes)]
    return Trial(*map(np.concatenate, zip(*parts, strict=True)))


def outcome_of(trial: Trial, log_odds: Floats, labelled: int) -> Outcome:
    """With the instances at these log odds, and `labelled` objects to find."""
    margins, is_real, is_false = log_odds - trial.threshold, trial.label >= 0, trial.label == FALSE
    right, reported = int((margins[is_real] >= 0).sum()), expit(2 * margins)
    loss = labelled - reported[is_real].sum() + reported[is_false].sum()
    return Outcome(right, int((margins[is_false] >= 0).sum()), labelled - right, float(loss))


def expected_outcome(trial: Trial, log_odds: Floats) -> Outcome:
    """If nothing is known, and the log odds are taken at their word."""
    is_reported, real = log_odds >= trial.threshold, expit(log_odds)
    right, false, missed = real[is_reported].sum(), (1 - real[is_reported]).sum(), real[~is_reported].sum()
    return Outcome(round(right), round(false), round(missed), float(false + missed))


def _try_scene(number: int, scene: Judged, references: References, allowed: Bools, params: Params) -> Trial:
    taking_part = np.flatnonzero(allowed[scene.candidates.reference])
    explanation = explain(scene.candidates.take(taking_part), scene.alone[taking_part])
    inputs, candidates = (
        score_inputs(explanation, references.model, references.unit),
        taking_part[explanation.instances],
    )
    own = scene.candidates.reference[candidates]
    plain = odds_of_scene(inputs, references.model[own], params)
    log_odds = references.calibration.applied(plain, inputs, own)
    order = np.argsort(-log_odds, kind="stable")
    order = order[~references.calibration.is_counter_example[own[order]]]
    return Trial(
        np.full(len(order), number),
        candidates[order],
        own[order],
        references.model[own[order]],
        _labels_of(scene, candidates[order]),
        log_odds[order],
        logit(references.threshold[own[order]].clip(max=1 - 1e-6)),
        terms_of(plain, inputs)[order],
    )


def _labels_of(scene: Judged, candidates: Ints) -> Ints:
    """Each candidate, best first, takes the free label that it overlaps most."""
    is_ignored = np.array([label.ignore for label in scene.labels], bool)
    is_free, labels = ~is_ignored, np.full(len(candidates), UNKNOWN)
    for row, (ious, is_rejected) in enumerate(zip(scene.ious[candidates], scene.is_rejected[candidates], strict=True)):
        if (ious * is_free).any():
            labels[row] = (ious * is_free).argmax()
            is_free[labels[row]] = False
        elif is_rejected or (scene.is_complete and not ious[is_ignored].any()):
            labels[row] = FALSE
    return labels
