"""Precision, recall, F1 and average precision of a run."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.core.errors import DistrecError
from distrec.evaluate.options import Rule
from distrec.evaluate.pairing import assign, overlaps
from distrec.evaluate.truth import Label, Truth, check_size, plain_name
from distrec.results.detections import Detections, check_min_score
from distrec.store.reader import Run

RECALL_STEPS = np.linspace(0, 1, 101)  # where COCO reads the precision
COCO_IOUS = np.linspace(0.5, 0.95, 10).tolist()  # COCO's headline AP is the mean over these
VISIBILITY_BANDS = {"<50%": 0.5, "50-75%": 0.75, ">=75%": np.inf}  # each with the visible share at which it ends

_HIT, _FALSE_ALARM, _IGNORED = 1, 0, -1


@dataclass(frozen=True)
class Figures:
    """How well one group of objects was found. A ratio with nothing to divide by is None."""

    labelled: int
    detected: int
    right: int
    precision: float | None
    recall: float | None
    f1: float | None
    ap: float | None


@dataclass(frozen=True)
class Evaluation:
    """A run against its truth. `dataclasses.asdict` gives plain JSON values."""

    rule: Rule
    overall: Figures  # its `ap` is the mean over the models that have labels, as in COCO
    ap_50_95: float | None  # the same, averaged over IoU 0.5 to 0.95
    best_f1: float | None  # the highest F1 at any threshold from the one used upwards
    best_min_score: float | None  # that threshold
    by_model: dict[str, Figures]
    by_visibility: dict[str, Figures]  # empty unless labels say how much of them shows
    scenes: int  # compared
    scenes_not_done: int  # of those: failed or pending, so that their labels count as missed
    scenes_without_truth: int  # left out
    images_not_in_run: int  # left out
    unknown_categories: list[str]  # labelled, but no model's name; they count as missed


@dataclass
class _Outcomes:
    """The detections of one group in the order of the run, and how many objects there were to find."""

    labelled: int = 0
    scores: "array[float]" = field(default_factory=lambda: array("d"))
    verdicts: "array[int]" = field(default_factory=lambda: array("b"))  # per detection, one for each IoU tried

    def ranked(self, iou_index: int = 0) -> tuple[Floats, Bools]:
        """The scores in falling order and which are hits, without the ignored detections."""
        scores, verdicts = np.array(self.scores), np.array(self.verdicts)[iou_index :: 1 + len(COCO_IOUS)]
        order = np.argsort(-scores, kind="stable")
        order = order[verdicts[order] != _IGNORED]
        return scores[order], verdicts[order] == _HIT

    def average_precision(self, iou_index: int = 0) -> float | None:
        if not self.labelled:
            return None
        right = self.ranked(iou_index)[1].cumsum()
        best_from_here = np.maximum.accumulate((right / np.arange(1, len(right) + 1))[::-1])[::-1]
        return float(np.append(best_from_here, 0.0)[np.searchsorted(right / self.labelled, RECALL_STEPS)].mean())

    def figures(self, ap: float | None) -> Figures:
        hits = self.ranked()[1]
        right, detected = int(hits.sum()), len(hits)
        precision, recall = _ratio(right, detected), _ratio(right, self.labelled)
        return Figures(
            self.labelled, detected, right, precision, recall, _ratio(2 * right, detected + self.labelled), ap
        )

    def best_threshold(self) -> tuple[float | None, float | None]:
        scores, hits = self.ranked()
        if not hits.any():
            return None, None
        f1 = 2 * hits.cumsum() / (np.arange(1, len(hits) + 1) + self.labelled)
        f1[:-1][scores[:-1] == scores[1:]] = 0  # no threshold parts equal scores
        return float(f1.max()), float(scores[f1.argmax()])


class _Groups:
    """Outcomes by model and by visibility."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self.overall = _Outcomes()
        self.by_model: dict[str, _Outcomes] = defaultdict(_Outcomes)
        self.by_band_and_model: dict[str, dict[str, _Outcomes]] = {b: defaultdict(_Outcomes) for b in VISIBILITY_BANDS}
        self.by_band = {band: _Outcomes() for band in VISIBILITY_BANDS}

    def add(self, detections: Detections | None, labels: list[Label]) -> None:
        for label in labels:
            if not label.ignore:
                for group in self._of(label.model, label.visible):
                    group.labelled += 1
        if not detections:
            return
        touching = overlaps(detections, labels, self._rule)
        for instance, *found in zip(
            detections, *(assign(touching, iou) for iou in [self._rule.iou, *COCO_IOUS]), strict=True
        ):
            verdicts = [_FALSE_ALARM if label is None else _IGNORED if label.ignore else _HIT for label in found]
            # As with COCO's size ranges, a false alarm belongs to the band of its own visible share.
            for group in self._of(plain_name(instance.model), (found[0] or instance).visible):
                group.scores.append(instance.score)
                group.verdicts.extend(verdicts)

    def _of(self, model: str, visible: float | None) -> list[_Outcomes]:
        groups = [self.overall, self.by_model[model]]
        if visible is not None:
            band = next(band for band, end in VISIBILITY_BANDS.items() if visible < end)
            groups += [self.by_band[band], self.by_band_and_model[band][model]]
        return groups


def evaluate(run: Run, truth: Truth, rule: Rule | None = None, min_score: float | None = None) -> Evaluation:
    """Compare the scenes that a run and a truth file share, by the file's own rule unless another is given."""
    check_min_score(min_score)
    rule = rule or truth.rule
    groups, done = _Groups(rule), 0
    images = truth.images_of(entry.ref.name for entry in run.entries())
    if not images:
        example = f", such as {truth.images[0].name}" if truth.images else ""
        raise DistrecError(f"no scene of the run has the name of an image in the truth file{example}")
    for entry in run.entries():
        if image := images.get(entry.ref.name):
            detections = None
            if entry.status == "done":
                detections = run.detections(run.record(entry), min_score)
                check_size(image, detections.scene, (detections.width, detections.height))
                done += 1
            groups.add(detections, image.labels)

    best_f1, best_min_score = groups.overall.best_threshold()
    bands = groups.by_band if any(group.labelled for group in groups.by_band.values()) else {}
    return Evaluation(
        rule=rule,
        overall=groups.overall.figures(_mean_ap(groups.by_model)),
        ap_50_95=_mean_ap(groups.by_model, range(1, 1 + len(COCO_IOUS))),
        best_f1=best_f1,
        best_min_score=best_min_score,
        by_model={name: group.figures(group.average_precision()) for name, group in sorted(groups.by_model.items())},
        by_visibility={band: group.figures(_mean_ap(groups.by_band_and_model[band])) for band, group in bands.items()},
        scenes=len(images),
        scenes_not_done=len(images) - done,
        scenes_without_truth=len(run) - len(images),
        images_not_in_run=len(truth.images) - len(images),
        unknown_categories=sorted(groups.by_model.keys() - set(map(plain_name, run.model_names))),
    )


def _mean_ap(by_model: dict[str, _Outcomes], iou_indexes: range = range(1)) -> float | None:
    values = [ap for group in by_model.values() for k in iou_indexes if (ap := group.average_precision(k)) is not None]
    return _ratio(sum(values), len(values))


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
