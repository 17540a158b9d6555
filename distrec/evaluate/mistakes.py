"""What a run got wrong, object by object."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from distrec.core.settings import SCORE_FLOOR
from distrec.evaluate.options import Rule
from distrec.evaluate.pairing import overlaps, pair
from distrec.evaluate.truth import Label, Truth, plain_name
from distrec.inputs.scenes.refs import SceneRef
from distrec.results.detections import Detections
from distrec.results.instance import Instance
from distrec.store.reader import Run

Kind = Literal["miss", "false alarm", "confusion"]


class Mistake(NamedTuple):
    """A label that was not found, an instance without a label, or one object under two names."""

    kind: Kind
    label: Label | None  # None for a false alarm
    instance: Instance | None  # for a miss, the one under the threshold that would have been right, if any


def mistakes_of_run(
    run: Run, truth: Truth, rule: Rule, min_score: float | None = None
) -> Iterator[tuple[SceneRef, Detections, list[Mistake]]]:
    """Each labelled scene that is done and has mistakes."""
    images = truth.images_of(entry.ref.name for entry in run.entries())
    for entry in run.entries():
        if entry.status == "done" and entry.ref.name in images:
            detections = run.detections(run.record(entry), min_score)
            if mistakes := mistakes_of(detections, images[entry.ref.name].labels, rule):
                yield entry.ref, detections, mistakes


def mistakes_of(detections: Detections, labels: Sequence[Label], rule: Rule) -> list[Mistake]:
    """A confusion stands for one false alarm and one miss, which the figures count as such."""
    paired = pair(detections, labels, rule)
    found = set(paired)
    missed = [label for label in labels if not label.ignore and label not in found]
    false = [instance for instance, label in zip(detections, paired, strict=True) if label is None]
    names = {plain_name(instance.model) for instance in false}
    renamed = {replace(label, model=name): label for label in missed for name in names if name != label.model}
    touching, mistakes = overlaps(detections, list(renamed), rule) if renamed else [], []
    for instance in false:
        fits = [(iou, renamed[label]) for label, iou in (touching[instance.index] if touching else ())]
        if fits := [(iou, label) for iou, label in fits if iou >= rule.iou and label in missed]:
            label = max(fits, key=lambda fit: fit[0])[1]
            missed.remove(label)
            mistakes.append(Mistake("confusion", label, instance))
        else:
            mistakes.append(Mistake("false alarm", None, instance))
    stored = detections.at(SCORE_FLOOR)
    nearly = dict(zip(pair(stored, labels, rule), stored, strict=True)) if missed else {}
    return mistakes + [Mistake("miss", label, nearly.get(label)) for label in missed]
