"""Run Stage 1 on generated worlds and on labelled sets, and say of each candidate whether it is right."""

import json
from dataclasses import dataclass

import numpy as np

from distrec.core.settings import Search
from distrec.evaluate.pairing import overlaps
from distrec.evaluate.truth import read_truth
from distrec.geometry.warps import homographies
from distrec.inputs.models.folder import load_models
from distrec.inputs.scenes.listing import list_scenes, read_scene
from distrec.learn.pools import as_detections
from distrec.likelihood.candidates import Candidates
from distrec.recognition.matcher import Matcher
from distrec.recognition.sites import Overlaps, overlaps_of
from training.cases import MIN_VISIBLE, Case

WRONG, UNSURE = -1, -2
IOU_SLACK = 0.1  # a pose is exact within this of the best overlap with its object,
ODDS_SLACK = 1.5  # and within this of the network's best log odds there, as an overlap is blind to a half turn
NEAR_MISS = 0.7  # of the overlap that a set asks for; such a candidate is badly placed, but not false


@dataclass
class Example:
    """One scene."""

    source: str  # the set; scenes of one set are held out together
    kind: str  # "ranged", "free" (no scale or angle) or "unrelated" (another set's scene); or "generated"
    scene: str
    candidates: Candidates  # without their cells, which `overlaps` sums up
    overlaps: Overlaps
    truths: np.ndarray  # (N,) the object that each candidate names rightly, or WRONG or UNSURE
    exact: np.ndarray  # (N,) bool: whether its pose is about the best on that object
    near_miss: np.ndarray  # (N,) bool
    wanted: int  # objects to be found
    models: np.ndarray  # of each reference
    units: np.ndarray


def search_of(folder, ranged=True):
    """What a set's user knows."""
    info = json.loads((folder / "truth.json").read_text())["info"]
    ranges = {key: tuple(info[key]) for key in ("scale", "angle") if ranged and key in info}
    return Search(**ranges, cues=info.get("cues", "auto"))


def of_set(folder, ranged, unrelated=(), most=None):
    """The examples of a set's own scenes, and of its models on `unrelated` pictures."""
    matcher = Matcher.build(load_models(folder / "models"), search_of(folder, ranged))
    truth, examples = read_truth(folder / "truth.json"), []
    for scene in list(list_scenes([folder / "scenes"]))[:most]:
        pixels = read_scene(scene)
        labels = [label for label in truth.labels(scene.name) or [] if label.model in matcher.model_names]
        candidates = _candidates(matcher, pixels)
        truths, ious = np.full(len(candidates.reference), WRONG), np.zeros(len(candidates.reference))
        for k, touched in enumerate(overlaps(as_detections(matcher, candidates, pixels), labels, truth.rule)):
            if touched:
                label, ious[k] = max(touched, key=lambda fit: (fit[1] >= truth.rule.iou and not fit[0].ignore, fit[1]))
                truths[k] = WRONG if ious[k] < truth.rule.iou else UNSURE if label.ignore else labels.index(label)
        near_miss = (truths == WRONG) & (ious > NEAR_MISS * truth.rule.iou)
        wanted, kind = sum(not label.ignore for label in labels), "ranged" if ranged else "free"
        examples.append(
            _example(folder.name, kind, str(scene.url), matcher, candidates, truths, ious, near_miss, wanted)
        )
    for scene in list_scenes(unrelated) if unrelated else ():
        candidates = _candidates(matcher, read_scene(scene))
        none = np.zeros(len(candidates.reference), bool)
        truths = np.full(len(none), WRONG)
        examples.append(
            _example(folder.name, "unrelated", str(scene.url), matcher, candidates, truths, none * 0.0, none, 0)
        )
    return examples


def of_world(seed, stock):
    """The examples of two scenes of one generated world."""
    case, examples = Case([2, seed], stock), []
    if not case.models:
        return []
    matcher = Matcher.build(case.models, case.search)
    things = [picture.thing for picture in case.pictures]
    for number in range(2):
        pixels, stage = case.scene()
        candidates = _candidates(matcher, pixels)
        truths, none = np.full(len(candidates.reference), WRONG), np.zeros(len(candidates.reference), bool)
        for k, warp in enumerate(homographies(candidates.outlines)):
            reference = matcher.indexes.references[candidates.reference[k]]
            truth = case.truth(stage, reference.entry, warp @ reference.from_picture)
            truths[k] = UNSURE if truth.is_right is None else truth.instance if truth.is_right else WRONG
        shown = [k for k, placed in enumerate(stage.placed) if placed.thing in things]
        wanted = sum(case.visible_fraction(stage, k) >= MIN_VISIBLE for k in shown)
        name = f"{seed}-{number}"
        examples.append(
            _example(case.world.name, "generated", name, matcher, candidates, truths, none * 0.0, none, wanted)
        )
    return examples


def _candidates(matcher, pixels):
    return matcher.explain(*matcher.propose(pixels)).candidates


def _example(source, kind, scene, matcher, candidates, truths, ious, near_miss, wanted):
    exact, odds = np.zeros(len(truths), bool), candidates.measures["odds"]
    for number in np.unique(truths[truths >= 0]):
        best = (truths == number) & (ious >= ious[truths == number].max() - IOU_SLACK)
        exact |= best & (odds >= odds[best].max() - ODDS_SLACK)
    slim = candidates._replace(cells=None, from_cells=None, warps=None)
    return Example(
        source,
        kind,
        scene,
        slim,
        overlaps_of(candidates),
        truths,
        exact,
        near_miss,
        wanted,
        matcher.models,
        matcher.units,
    )
