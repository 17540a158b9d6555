"""Measure what `distrec learn` gains on labelled sets of six scenes or more, as F1 before and after.

labels    learn from every third scene, and measure on the others
verdicts  judge the twenty least sure instances by the truth, and measure on the whole set
unjudged  the same models, with the judged objects and places left out of the count
alone     learn from the run with no labels, and measure on the whole set

Every figure comes from a run with the folder that was written. The last row is the fraction of the errors, 1 - F1
summed over the sets, that is removed. A set's `info` may give the `scale`, `angle` and `cues` that its user knows.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import distrec
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR
from distrec.evaluate.metrics import evaluate
from distrec.evaluate.mistakes import mistakes_of
from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import Label, Truth, read_truth
from distrec.labels.shapes import bounds_around, polygon_label
from distrec.learn.improving import improve
from distrec.learn.lessons import Course, course_of_run
from distrec.learn.review import FORMAT_KEY, FORMAT_VERSION
from distrec.recognition import score
from distrec.results.instance import Instance
from distrec.store.reader import Run

MIN_SCENES, VERDICTS = 6, 20
KINDS = {"labels": ["labels"], "verdicts": ["verdicts", "unjudged"], "alone": ["alone"]}  # with their columns


def least_sure(run: Run, truth: Truth) -> list[tuple[str, Instance, Label | None]]:
    """The first cards of the report, each with the labelled object that it is, under any name."""
    cards = []
    for record in run:
        stored, labels = run.detections(record, SCORE_FLOOR), truth.labels(record.ref.name) or []
        confused = {
            one.instance: one.label for one in mistakes_of(stored, labels, truth.rule) if one.kind == "confusion"
        }
        for instance, label in zip(stored, pair(stored, labels, truth.rule), strict=True):
            if not (label and label.ignore):
                cards.append((record.ref.name, instance, label or confused.get(instance)))
    return sorted(cards, key=lambda card: abs(card[1].score - DEFAULT_MIN_SCORE))[:VERDICTS]


def verdict_on(scene: str, instance: Instance, label: Label | None) -> dict[str, Any]:
    left, top, right, bottom = bounds_around(instance.outline).tolist()
    entry = {"scene": scene, "model": instance.model, "box": [left, top, right - left, bottom - top]}
    if label and label.model != instance.model:
        return entry | {"verdict": "rename", "name": label.model}
    return entry | {"verdict": "accept" if label else "reject"}


def without(truth: Truth, cards: list[tuple[str, Instance, Label | None]]) -> Truth:
    """The truth in which the judged objects and places count neither way."""
    judged, scenes = {label for _, _, label in cards}, truth.images_of({scene for scene, _, _ in cards})
    images = []
    for image in truth.images:
        labels = [replace(label, ignore=True) if label in judged else label for label in image.labels]
        places = [
            polygon_label(instance.model, [instance.outline])
            for scene, instance, label in cards
            if scenes[scene] is image and not (label and label.model == instance.model)
        ]
        images.append(replace(image, labels=labels + [replace(place, ignore=True) for place in places]))
    return Truth(images, {}, truth.rule, truth.scale)


def measure(folder: Path, kinds: list[str], scratch: Path) -> Iterator[tuple[float, float, float]]:
    """For each column: F1 before and after, and the CPU seconds of learning."""
    truth, info = read_truth(folder / "truth.json"), json.loads((folder / "truth.json").read_bytes()).get("info", {})
    options = {key: info[key] for key in ("scale", "angle", "cues") if key in info}
    run = distrec.run(folder / "models", folder / "scenes", scratch / "run", **options)
    scenes = [entry.ref for entry in run.entries()]

    def compare(name: str, course: Course, tested: list[str], *truths: Truth) -> Iterator[tuple[float, float, float]]:
        started = time.process_time()
        choice = improve(course, scratch / name)
        seconds, after = time.process_time() - started, run
        if choice.kept != choice.attempts[0]:
            after = distrec.run(scratch / name, tested, scratch / f"run-{name}", **options)
        for one in truths:
            yield evaluate(run, one).overall.f1 or 0, evaluate(after, one).overall.f1 or 0, seconds

    if "labels" in kinds:
        course, others = course_of_run(run, labels=str(folder / "truth.json")), [*scenes[1::3], *scenes[2::3]]
        held_out = Truth(list(truth.images_of(ref.name for ref in others).values()), {}, truth.rule, truth.scale)
        course = course._replace(lessons=[lesson for lesson in course.lessons if lesson.ref not in others])
        yield from compare("labels", course, [ref.url for ref in others], held_out)
    if "verdicts" in kinds:
        cards, review = least_sure(run, truth), scratch / "review.json"
        review.write_text(json.dumps({FORMAT_KEY: FORMAT_VERSION, "verdicts": [verdict_on(*card) for card in cards]}))
        course = course_of_run(run, review=review)
        yield from compare("verdicts", course, [ref.url for ref in scenes], truth, without(truth, cards))
    if "alone" in kinds:
        yield from compare("alone", course_of_run(run), [ref.url for ref in scenes], truth)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", nargs="+", type=Path, help="folders with models/, scenes/ and truth.json")
    parser.add_argument("--only", choices=KINDS, action="append", help="measure just this; may be repeated")
    parser.add_argument("--keep", type=Path, help="folder for the runs and models, which a later call reuses")
    parser.add_argument("--held-out", type=Path, help="folder of 'train.py score --folds': use a fit without each set")
    args = parser.parse_args()
    kinds, rows = [kind for kind in KINDS if kind in (args.only or KINDS)], []
    print(f"{'set':18}" + "".join(f"{column:>22}" for kind in kinds for column in KINDS[kind]))
    with tempfile.TemporaryDirectory() as scratch:
        for folder in args.sets:
            if len(read_truth(folder / "truth.json").images) >= MIN_SCENES:
                if args.held_out:
                    score.WEIGHTS_FILE = str(args.held_out.resolve() / f"score-without-{folder.name}.npz")
                    score.shipped.cache_clear()
                rows.append(list(measure(folder, kinds, Path(args.keep or scratch, folder.name))))
                cells = (f"{before:.2f} -> {after:.2f} {seconds:3.0f} s" for before, after, seconds in rows[-1])
                print(f"{folder.name:18}" + "".join(f"{cell:>22}" for cell in cells), flush=True)
    if not rows:
        parser.error(f"no set has {MIN_SCENES} scenes")
    before, after, _ = np.array(rows).T.transpose(0, 2, 1)
    print(
        f"{'mean':18}" + "".join(f"{a:12.3f} -> {b:.3f} " for a, b in zip(before.mean(0), after.mean(0), strict=True))
    )
    print(f"{'worst change':18}" + "".join(f"{change:+22.3f}" for change in (after - before).min(axis=0)))
    print(f"{'errors removed':18}" + "".join(f"{gain:22.0%}" for gain in (after - before).sum(0) / (1 - before).sum(0)))


if __name__ == "__main__":
    main()
