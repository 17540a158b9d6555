"""Run the matcher on labelled scenes, and keep what the fits need."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.core.kernels import kernel
from distrec.core.settings import Search
from distrec.evaluate.options import Rule
from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import Label, read_truth
from distrec.features.extraction import extract
from distrec.geometry.nms import pose_gap
from distrec.geometry.warps import similarities_of
from distrec.inputs.models.folder import load_models
from distrec.inputs.scenes.listing import list_scenes, read_scene
from distrec.learn.pools import as_detections
from distrec.likelihood.candidates import Candidates
from distrec.matching.contour.proposals import SAME_POSE
from distrec.matching.proposing import Screened
from distrec.recognition.explanation import score_inputs
from distrec.recognition.matcher import Matcher
from distrec.recognition.score import odds_in_scene

TRUE_LABEL_GAP = (3 * SAME_POSE) ** 2  # a label whose pose is three times further off than Stage 1 allows is not true


class Examples(NamedTuple):
    """N instances that are known to be real or false, and T true labels."""

    inputs: Floats  # (N, M) of the score's second stage
    real: Floats  # (N,) 1 or 0
    label_distances: Floats  # (T,) squared, between a site's invariants and its true label's
    label_gaps: Floats  # (T,) `pose_gap` between the pose that a true label implies and its instance's


def examples_of_set(folder: Path, search: Search, use_scale: bool = True) -> Iterator[Examples]:
    """Yield each labelled scene's examples. Without a scale range in `search`, that of the truth file holds."""
    truth = read_truth(folder / "truth.json")
    scenes = list_scenes([folder / "scenes"])
    images = truth.images_of(scene.name for scene in scenes)
    if not images:
        raise DistrecError(f"{folder / 'truth.json'}: names none of the pictures in {folder / 'scenes'}")
    if use_scale and not search.scale:
        search = replace(search, scale=truth.scale)
    matcher = Matcher.build(load_models(folder / "models"), search)
    for scene in scenes:
        if scene.name in images:
            yield _examples_of_scene(matcher, read_scene(scene), images[scene.name].labels, truth.rule)


def _examples_of_scene(matcher: Matcher, pixels: Pixels, labels: list[Label], rule: Rule) -> Examples:
    scene, screened = matcher.screen(extract(pixels, matcher.parts(pixels.shape[1], pixels.shape[0])), pixels)
    explanation = matcher.explain(scene, [matcher.match(scene, screened[model]) for model in sorted(screened)])
    inputs = score_inputs(explanation, matcher.models, matcher.units)
    order = np.argsort(-odds_in_scene(inputs, matcher.search.params), kind="stable")
    found = explanation.candidates.take(explanation.instances[order])
    paired = pair(as_detections(matcher, found, pixels), labels, rule)
    is_known = np.array([not (label and label.ignore) for label in paired], bool)
    is_real = np.array([label is not None for label in paired], bool)
    by_reference = {number: one for some in screened.values() for number, one in some.items()}
    true_labels = _true_labels(matcher, by_reference, found.take(np.flatnonzero(is_real)))
    return Examples(inputs[order[is_known]], is_real[is_known].astype(float), *true_labels)


def _true_labels(matcher: Matcher, screened: dict[int, Screened], real: Candidates) -> Floats:
    """(2, T) distances and gaps of the shortlisted labels that lie on real instances and keep their own pose."""
    rows = [np.zeros((2, 0))]
    for number, (shortlist, *_) in screened.items():
        if shortlist is not None:
            reference, labels = matcher.indexes.references[number], shortlist.take(shortlist.inlier_ratio == 0)
            centres, similarities, _ = similarities_of(real.outlines[real.reference == number])
            in_diameters = similarities * (reference.shape.diameter / reference.unit)
            gaps = _least_gaps(labels.centre, labels.similarity, centres, in_diameters, reference.contour_symmetry)
            rows.append(np.stack([labels.distance, gaps])[:, gaps < TRUE_LABEL_GAP])
    return np.hstack(rows)


@kernel
def _least_gaps(centres: Array, similarities: Array, true_centres: Array, true: Array, symmetry: int) -> Floats:
    gaps = np.full(len(centres), np.inf)
    for k in range(len(centres)):
        for n in range(len(true)):
            gaps[k] = min(gaps[k], pose_gap(centres[k], similarities[k], true_centres[n], true[n], symmetry))
    return gaps
