"""All candidates of a scene, each beside the labels, so that any choice of views can be tried without a search."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, Pixels
from distrec.core.findings import Findings
from distrec.core.settings import DEFAULT_MIN_SCORE
from distrec.evaluate.options import Extent, Rule
from distrec.evaluate.pairing import overlaps
from distrec.evaluate.truth import Label
from distrec.explain.candidates import poses_of
from distrec.likelihood.candidates import Candidates, join_candidates
from distrec.recognition.calibration import Calibration
from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections

MIN_SHOWN = 0.3  # see `Pool.ious`


class References(NamedTuple):
    """What trials need of R references: those of the library, followed by those of the new views."""

    model: Ints  # (R,) number in the library
    unit: Floats  # (R,)
    calibration: Calibration
    threshold: Floats  # (R,) score
    new_view: Ints  # (R,) number among the new views, or -1

    @classmethod
    def of(cls, matcher: Matcher, min_score: float | None) -> "References":
        entries = [matcher.catalogue[reference.entry] for reference in matcher.indexes.references]
        thresholds = np.array([min_score or entry.min_score or DEFAULT_MIN_SCORE for entry in entries])
        return cls(matcher.models, matcher.units, matcher.calibration, thresholds, np.full(len(entries), -1))

    def extended(self, matcher: Matcher, models: Ints) -> "References":
        """Add those of a matcher of new views alone; `models` has each view's number in the library."""
        views = np.array([reference.entry for reference in matcher.indexes.references])
        thresholds = np.full(max(self.model.max(), models.max()) + 1, DEFAULT_MIN_SCORE)
        thresholds[self.model] = self.threshold
        return References(
            np.append(self.model, models[views]),
            np.append(self.unit, matcher.units),
            Calibration(*map(np.concatenate, zip(self.calibration, matcher.calibration, strict=True))),
            np.append(self.threshold, thresholds[models[views]]),
            np.append(self.new_view, views),
        )


class Pool(NamedTuple):
    """The N candidates of a scene."""

    candidates: Candidates
    alone: Floats  # (N,) log odds
    placed: Detections  # the same in the scene, with nothing lying on any

    @classmethod
    def of(cls, matcher: Matcher, pixels: Pixels) -> "Pool":
        candidates, alone, *_ = matcher.explain(*matcher.propose(pixels))
        return cls(candidates, alone, as_detections(matcher, candidates, pixels))

    def ious(self, labels: Sequence[Label], rule: Rule) -> Floats:
        """(N, L) overlaps with the labels of their own model.

        A label of what shows is smaller than a candidate that is partly hidden, which is allowed for.
        """
        ious, columns = np.zeros((len(self.alone), len(labels))), {label: k for k, label in enumerate(labels)}
        for row, touching in zip(ious, overlaps(self.placed, labels, rule), strict=True):
            row[[columns[label] for label, _ in touching]] = [iou for _, iou in touching]
        if rule.extent == Extent.visible:
            shown = self.candidates.measures["shown"].clip(MIN_SHOWN)
            ious /= (np.sqrt(shown) if rule.boxes else shown)[:, None]
        return ious


class Judged(NamedTuple):
    """The N candidates of a scene with L labels."""

    candidates: Candidates
    alone: Floats  # (N,)
    ious: Floats  # (N, L); 0 where that is too little for a hit
    is_rejected: Bools  # (N,)
    labels: Sequence[Label]
    is_complete: bool

    @classmethod
    def of(cls, pool: Pool, labels: Sequence[Label], rejected: Sequence[Label], complete: bool, rule: Rule) -> "Judged":
        ious, is_rejected = pool.ious(labels, rule), pool.ious(rejected, rule).max(axis=1, initial=0) >= rule.iou
        return cls(pool.candidates, pool.alone, ious * (ious >= rule.iou), is_rejected, labels, complete)

    def extended(self, more: "Judged", first_reference: int) -> "Judged":
        """Add the candidates of another matcher, whose references are numbered from `first_reference`."""
        moved = more.candidates._replace(reference=more.candidates.reference + first_reference)
        return self._replace(
            candidates=join_candidates([self.candidates, moved]),
            alone=np.append(self.alone, more.alone),
            ious=np.vstack([self.ious, more.ious]),
            is_rejected=np.append(self.is_rejected, more.is_rejected),
        )


def as_detections(matcher: Matcher, candidates: Candidates, pixels: Pixels) -> Detections:
    """All candidates in their order, with nothing lying on any."""
    entries = np.array([matcher.indexes.references[k].entry for k in candidates.reference.tolist()], np.int32)
    ones, no_pairs = np.ones(len(entries), np.float32), np.zeros((0, 2), np.int32)
    size, poses = np.array(pixels.shape[1::-1]), poses_of(matcher, candidates)
    findings = Findings(
        size,
        entries,
        poses,
        ones,
        ones,
        ones,
        ones.astype("u1"),
        no_pairs,
        no_pairs,
        np.zeros((0, 2)),
        np.zeros(3, int),
    )
    return Detections(findings, matcher.catalogue, 1.0)
