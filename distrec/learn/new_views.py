"""Examples from the scenes that may become views: objects that were missed or doubted, and look-alikes."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.core.models import Model, View
from distrec.core.poses import similarity
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.evaluate.truth import plain_name
from distrec.inputs.models.pictures import view_from_channels
from distrec.labels.shapes import bounds_around, bounds_of, box_ious
from distrec.learn.pools import Judged, Pool
from distrec.learn.trials import FALSE, Trial
from distrec.results.instance import Instance
from distrec.teach.crops import Example, crop, crowding

SURE_ODDS = 2.5  # an object that is found with these log odds lacks no view
TEMPTING_ODDS = -1.0  # a false instance with these is a look-alike
MAX_PER_MODEL = 4  # of each kind
MAX_VIEWS, MAX_COUNTER_EXAMPLES = 16, 8  # each costs as much time as a model
MAX_MISSING = 0.5  # see `crowding`
CROWDING_NATS = 12.0  # an example of which all is missing ranks like one that was found with so much more
GOOD_FIT_IOU = 0.7  # of the boxes: the candidate's pose and outline are those of the labelled object
APART_IOU = 0.3  # of the boxes
SCALE_SLACK = 1.2  # by which other instances of a new view may be larger or smaller, if the range allows


class NewView(NamedTuple):
    """A picture at the size and turn of its model's own, where those are known, so that poses keep their meaning."""

    model: int
    scene: int
    picture: Pixels
    view: View


class _Wish(NamedTuple):
    rank: float  # the lowest is wanted most
    model: int
    scene: int
    example: Example
    to_picture: Floats
    is_counter_example: bool = False


def new_views(
    models: Sequence[Model],
    search: Search,
    scenes: Sequence[tuple[Pool, Judged]],
    trial: Trial,
    pixels_of: Callable[[int], Pixels],
) -> list[NewView]:
    """Cut out the examples that promise most, given what the library found in `trial`. They are sorted by model."""
    lacking: list[_Wish] = []
    look_alikes: list[_Wish] = []
    for number, (pool, judged) in enumerate(scenes):
        found = trial.take(trial.scene == number)
        lacking += _lacking(models, search, number, pool, judged, found)
        look_alikes += _look_alikes(models, search, number, pool, judged, found)
    views = []
    wishes = sorted(
        _shared_out(lacking)[:MAX_VIEWS] + _shared_out(look_alikes)[:MAX_COUNTER_EXAMPLES], key=lambda wish: wish.scene
    )
    for scene, some in groupby(wishes, lambda wish: wish.scene):
        pixels = pixels_of(scene)
        for wish in some:
            picture = crop(pixels, wish.example, wish.to_picture)
            try:
                view = view_from_channels("", picture.copy())
            except DistrecError:
                continue
            views.append(NewView(wish.model, scene, picture, replace(view, counter_example=wish.is_counter_example)))
    return sorted(views, key=lambda new: (new.model, new.view.counter_example))


def _lacking(
    models: Sequence[Model], search: Search, scene: int, pool: Pool, judged: Judged, found: Trial
) -> Iterator[_Wish]:
    numbers = {plain_name(model.name): number for number, model in enumerate(models)}
    odds = dict(zip(found.label.tolist(), found.log_odds.tolist(), strict=True))
    missing = crowding(judged.labels, pool.placed.width, pool.placed.height)
    for k, label in enumerate(judged.labels):
        if odds.get(k, -np.inf) >= SURE_ODDS or missing[k] > MAX_MISSING:
            continue
        model, example = models[numbers[label.model]], Example.of(label)
        own, fit = model.narrowed(search), _best_fit(pool, judged, k, example)
        if own.cues == "outline" and fit and not example.rings:
            continue  # all that could be added is the model's own shape
        to_picture = _to_model(fit) if fit else similarity(0, 1 / _likely_scale(model, own, example))
        if fit and own.cues != "outline":
            example = example._replace(rings=fit.shape.rings)
        rank = max(odds.get(k, -np.inf), TEMPTING_ODDS) + CROWDING_NATS * missing[k]
        yield _Wish(rank, numbers[label.model], scene, example, to_picture)


def _look_alikes(
    models: Sequence[Model], search: Search, scene: int, pool: Pool, judged: Judged, found: Trial
) -> Iterator[_Wish]:
    """False instances that lie on no labelled object, which a counter-example would take from its model."""
    labelled = np.reshape([bounds_of(label) for label in judged.labels], (-1, 4))
    for row in np.flatnonzero((found.label == FALSE) & (found.log_odds >= TEMPTING_ODDS)).tolist():
        instance, model = pool.placed[int(found.candidate[row])], int(found.model[row])
        bounds = bounds_around(instance.outline)
        is_apart = box_ious(bounds, labelled).max(initial=0) < APART_IOU
        if is_apart and not instance.cut_by_frame and models[model].narrowed(search).cues != "outline":
            example = Example(bounds, instance.shape.rings)
            yield _Wish(-found.log_odds[row], model, scene, example, _to_model(instance), True)


def _best_fit(pool: Pool, judged: Judged, label: int, example: Example) -> Instance | None:
    """The likeliest candidate that lies well on a label."""
    on_it = np.flatnonzero(judged.ious[:, label])
    for candidate in on_it[np.argsort(-pool.alone[on_it], kind="stable")].tolist():
        instance = pool.placed[candidate]
        if box_ious(example.bounds, bounds_around(instance.outline)[None])[0] >= GOOD_FIT_IOU:
            return instance
    return None


def _to_model(instance: Instance) -> Floats:
    return np.linalg.inv(similarity(instance.angle_deg, instance.scale, mirrored=instance.mirrored))


def _likely_scale(model: Model, search: Search, example: Example) -> float:
    """Of an object that no view fits: what its size suggests, within the middle of the range that is sought."""
    size = Shape(tuple(example.rings)).diameter if example.rings else (example.bounds[2:] - example.bounds[:2]).max()
    scale = size / model.views[0].shape.diameter
    if not search.scale:
        return scale
    low, high = search.scale
    slack = min(math.sqrt(high / low), SCALE_SLACK)
    return min(max(scale, low * slack), high / slack)


def _shared_out(wishes: list[_Wish]) -> list[_Wish]:
    """Every model gets its first wish before any gets a second, and takes from each scene in turn."""

    def in_turns(ordered: list[_Wish], group: Callable[[_Wish], object]) -> list[tuple[int, _Wish]]:
        counts: Counter[object] = Counter()
        turns = []
        for wish in ordered:
            turns.append((counts[group(wish)], wish))
            counts[group(wish)] += 1
        return sorted(turns, key=lambda turn: turn[0])

    by_scene = in_turns(sorted(wishes, key=lambda wish: wish.rank), lambda wish: (wish.model, wish.scene))
    by_model = in_turns([wish for _, wish in by_scene], lambda wish: wish.model)
    return [wish for turn, wish in by_model if turn < MAX_PER_MODEL]
