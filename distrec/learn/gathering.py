"""Search a course's scenes: once with the library, and once with the views that it seems to lack."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.settings import Cues, Search
from distrec.evaluate.truth import Label, plain_name
from distrec.export.pictures import Originals
from distrec.labels.shapes import bounds_around, bounds_of, box_ious, box_label
from distrec.learn.lessons import Course, Lesson
from distrec.learn.new_views import APART_IOU, SURE_ODDS, NewView, new_views
from distrec.learn.pools import Judged, Pool, References
from distrec.learn.trials import UNKNOWN, Trial, try_views
from distrec.recognition.matcher import Matcher

log = logging.getLogger(__name__)

MAX_THREADS = 4  # each holds a scene and its features


class Material(NamedTuple):
    """All that the choice of changes needs."""

    scenes: list[Judged]
    references: References
    views: list[NewView]
    search: Search
    model_count: int
    is_unlabelled: bool

    @property
    def labelled(self) -> int:
        return sum(not label.ignore for scene in self.scenes for label in scene.labels)

    def trial(self, views: Sequence[int] = ()) -> Trial:
        """With the library and these new views. None is used in the scene that it was cut from."""
        sources = np.array([*(view.scene for view in self.views), -1])[self.references.new_view]
        allowed = np.isin(self.references.new_view, [-1, *views]) & (sources != np.arange(len(self.scenes))[:, None])
        return try_views(self.scenes, self.references, allowed, self.search.params)


def gather(course: Course, models: Sequence[Model], matcher: Matcher) -> Material:
    """`matcher` is that of the models."""
    lessons, pools = _for_models(course, models), _pools(matcher, course.lessons)
    references = References.of(matcher, course.min_score)
    is_unlabelled = not any(lesson.labels or lesson.rejected or lesson.is_complete for lesson in lessons)
    material = Material(_judged(pools, lessons, course), references, [], course.search, len(models), is_unlabelled)
    if is_unlabelled:
        return material
    if not lessons[0].is_complete:
        found = material.trial()
        lessons = [_with_sure(lessons[k], pool, found.take(found.scene == k)) for k, pool in enumerate(pools)]
        material = material._replace(scenes=_judged(pools, lessons, course))
    scenes = list(zip(pools, material.scenes, strict=True))
    views = new_views(models, course.search, scenes, material.trial(), lambda k: Originals().pixels(lessons[k].ref))
    if not views:
        return material
    owners = np.array([new.model for new in views])
    only_new = [replace(models[k], views=tuple(new.view for new in views if new.model == k)) for k in np.unique(owners)]
    second = Matcher.build([replace(model, cues=_cues(model, course.search)) for model in only_new], course.search)
    more = _judged(_pools(second, lessons), lessons, course)
    extended = [one.extended(other, len(references.model)) for one, other in zip(material.scenes, more, strict=True)]
    return material._replace(scenes=extended, references=references.extended(second, owners), views=views)


def _cues(model: Model, search: Search) -> Cues:
    """A new view may lack the print that `appearance` asks for, and a library of none that is sought is refused."""
    return "outline" if model.narrowed(search).cues == "outline" else "auto"


def _pools(matcher: Matcher, lessons: Sequence[Lesson]) -> list[Pool]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as threads:
        return list(threads.map(lambda lesson: Pool.of(matcher, Originals().pixels(lesson.ref)), lessons))


def _judged(pools: Sequence[Pool], lessons: Sequence[Lesson], course: Course) -> list[Judged]:
    return [
        Judged.of(pool, lesson.labels, lesson.rejected, lesson.is_complete, course.rule)
        for pool, lesson in zip(pools, lessons, strict=True)
    ]


def _for_models(course: Course, models: Sequence[Model]) -> list[Lesson]:
    """The lessons without labels that no model could find: those of other names, or outside the region."""
    names = {plain_name(model.name) for model in models}
    given = {label.model for lesson in course.lessons for label in lesson.labels}
    if given and given.isdisjoint(names):
        raise DistrecError(f"no model of {course.models} has the name of a label, such as {min(given)!r}")
    if given - names:
        log.warning("No model has the names of some labels, which are left out: %s.", ", ".join(sorted(given - names)))
    region = np.array(course.search.region or (0, 0, np.inf, np.inf))

    def counts(label: Label) -> bool:
        middle = bounds_of(label).reshape(2, 2).mean(axis=0) - region[:2]
        return label.model in names and (
            not course.search.region or bool(((middle >= 0) & (middle < region[2:])).all())
        )

    return [lesson._replace(labels=list(filter(counts, lesson.labels))) for lesson in course.lessons]


def _with_sure(lesson: Lesson, pool: Pool, found: Trial) -> Lesson:
    """Take the sure instances without a verdict for right, so that a change which loses them is seen to do harm."""
    judged = np.reshape([bounds_of(label) for label in (*lesson.labels, *lesson.rejected)], (-1, 4))
    sure = [pool.placed[k] for k in found.candidate[(found.label == UNKNOWN) & (found.log_odds >= SURE_ODDS)].tolist()]
    apart = [one for one in sure if box_ious(bounds_around(one.outline), judged).max(initial=0) < APART_IOU]
    return lesson._replace(labels=[*lesson.labels, *(box_label(one.model, one.outline) for one in apart)])
