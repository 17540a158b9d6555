"""From a question about a run's scene to its answer."""

import difflib
from collections.abc import Sequence
from typing import NamedTuple

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.core.settings import SCORE_FLOOR
from distrec.explain.account import account_of, nothing_proposed, others_here
from distrec.explain.candidates import Searched
from distrec.explain.picture import draw_candidate, draw_place
from distrec.explain.reopening import matcher_for, models_location, search_of
from distrec.export.pictures import Originals
from distrec.inputs import files
from distrec.results.detections import Detections
from distrec.store.reader import Run, SceneRecord


class Answer(NamedTuple):
    lines: list[str]
    picture: Pixels  # RGB


def explain_instance(run: Run, scene: str, index: int | None, models: str | None = None) -> Answer:
    """Explain an instance, by its number in the tables; with None, the scene's least sure one."""
    record = _record(run, scene)
    detections = run.detections(record)
    if not detections:
        raise DistrecError(f"{record.ref.name} has no instances: point to a missed object with --at X,Y")
    if index is not None and not 0 <= index < len(detections):
        raise DistrecError(f"{record.ref.name} has the instances 0 to {len(detections) - 1}, and no {index}")
    instance = detections[-1 if index is None else index]
    return _answer(_search_again(run, record, models), instance.x, instance.y, instance.model)


def explain_place(
    run: Run, scene: str, x: float, y: float, model: str | None = None, models: str | None = None
) -> Answer:
    """Explain what is at a place, or why `model` is not."""
    record = _record(run, scene)
    if model is not None and model not in run.model_names:
        raise DistrecError(f"the run has no model {model!r}{_hint(model, run.model_names)}")
    detections = run.detections(record)
    if not (0 <= x <= detections.width and 0 <= y <= detections.height):
        size = f"{detections.width} x {detections.height}"
        raise DistrecError(f"{x:g},{y:g} is outside {record.ref.name}, which is {size} px")
    return _answer(_search_again(run, record, models), x, y, model)


def _answer(searched: Searched, x: float, y: float, model: str | None) -> Answer:
    here = searched.around(x, y)
    own = [one for one in here if searched.model(one) == model and not searched.is_counter_example(one)]
    if not (own if model else here):
        return Answer(nothing_proposed(searched, x, y, model), draw_place(searched.pixels, x, y))
    chosen = (own or here)[0]
    return Answer(account_of(searched, chosen) + others_here(searched, here, chosen), draw_candidate(searched, chosen))


def _search_again(run: Run, record: SceneRecord, models: str | None) -> Searched:
    """A run stores no candidates, but gives the same ones each time."""
    matcher, pixels = matcher_for(models or models_location(run), search_of(run)), Originals().pixels(record.ref)
    scene, proposals = matcher.propose(pixels)
    stored = Detections(matcher.recognize(scene, proposals), matcher.catalogue, SCORE_FLOOR)
    return Searched(matcher, pixels, matcher.explain(scene, proposals), stored, run.min_score)


def _record(run: Run, scene: str) -> SceneRecord:
    """By its name in the run, or by its path."""
    if scene in run:
        return run[scene]
    names, url = [], files.absolute(scene)
    for entry in run.entries():
        if entry.ref.url + entry.ref.page_mark == url:
            return run.record(entry)
        names.append(entry.ref.name)
    raise DistrecError(f"the run has no scene {scene!r}{_hint(scene, names)}")


def _hint(name: str, known: Sequence[str]) -> str:
    near = difflib.get_close_matches(name, known, n=1)
    return f"; did you mean {near[0]!r}?" if near else f"; it has names such as {known[0]!r}"
