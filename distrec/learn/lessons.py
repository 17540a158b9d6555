"""What there is to learn from: scenes, and what is known of the objects in them."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.settings import Search
from distrec.evaluate.options import Extent, Rule
from distrec.evaluate.truth import Label, Truth, check_size
from distrec.explain.reopening import models_location, search_of
from distrec.inputs.scenes.listing import list_scenes, scene_size
from distrec.inputs.scenes.refs import SceneRef
from distrec.labels.reading import read_labels
from distrec.learn.review import read_review
from distrec.store.reader import Run

log = logging.getLogger(__name__)

MAX_SCENES = 60  # each is searched twice; more add little
BOXES = Rule(Extent.outline, boxes=True)


class Lesson(NamedTuple):
    """One scene."""

    ref: SceneRef
    labels: Sequence[Label] = ()
    rejected: Sequence[Label] = ()  # places where a model is known not to be
    is_complete: bool = False  # whatever has no label is false


class Course(NamedTuple):
    """The models to improve, how they are sought, and the scenes to learn from."""

    models: str  # their folder or URL
    search: Search
    lessons: list[Lesson]
    rule: Rule = BOXES
    min_score: float | None = None


def course_of_set(folder: Path, search: Search, models: str | None = None, labels: str | None = None) -> Course:
    """A folder with models/, scenes/ and truth.json, or one of pictures with labels in any format."""
    if not folder.is_dir():
        raise DistrecError(f"{folder}: no such labelled set or run")
    if models is None and not (folder / "models").is_dir():
        raise DistrecError(f"{folder} is no run, and has no models/: give the models to improve with --models")
    models = models or str(folder / "models")
    scenes = list_scenes([folder / "scenes" if (folder / "scenes").is_dir() else folder], exclude=[models])
    truth = read_labels(labels or (folder / "truth.json" if (folder / "truth.json").is_file() else folder), scenes)
    return Course(models, replace(search, scale=search.scale or truth.scale), _labelled(scenes, truth), truth.rule)


def course_of_run(run: Run, models: str | None = None, labels: str | None = None, review: Path | None = None) -> Course:
    """A run with labels, with verdicts, or alone."""
    if labels and review:
        raise DistrecError("give --labels or --review, not both")
    scenes = [entry.ref for entry in run.entries() if entry.status == "done"]
    if not scenes:
        raise DistrecError(f"{run.url} has no scene that is done")
    course = Course(models or models_location(run), search_of(run), [], min_score=run.min_score)
    if labels:
        truth = read_labels(labels, scenes)
        return course._replace(lessons=_labelled(scenes, truth), rule=truth.rule)
    if review:
        verdicts = read_review(review, run)
        return course._replace(lessons=[Lesson(run[name].ref, *verdicts[name]) for name in sorted(verdicts)])
    return course._replace(lessons=[Lesson(ref) for ref in _spread(scenes)])


def _labelled(scenes: Sequence[SceneRef], truth: Truth) -> list[Lesson]:
    images = truth.images_of(ref.name for ref in scenes)
    if not images:
        example = f", such as {truth.images[0].name}" if truth.images else ""
        raise DistrecError(f"no scene has the name of a labelled picture{example}")
    chosen = _spread([ref for ref in scenes if ref.name in images])
    for ref in chosen:
        check_size(images[ref.name], ref.name, scene_size(ref))
    return [Lesson(ref, images[ref.name].labels, is_complete=True) for ref in chosen]


def _spread(scenes: Sequence[SceneRef]) -> list[SceneRef]:
    if len(scenes) > MAX_SCENES:
        log.info("Learning from %s of the %s scenes.", MAX_SCENES, f"{len(scenes):,}")
    count = min(len(scenes), MAX_SCENES)
    return [scenes[k] for k in np.linspace(0, len(scenes), count, endpoint=False).astype(int).tolist()]
