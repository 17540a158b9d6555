"""Run the matcher on labelled scenes, and keep what the fits need."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.core.findings import APPEARANCE_CUE
from distrec.core.settings import Search
from distrec.evaluate.options import Rule
from distrec.evaluate.pairing import pair
from distrec.evaluate.truth import Label, read_truth
from distrec.features.extraction import extract
from distrec.inputs.models.folder import load_models
from distrec.inputs.scenes.listing import list_scenes, read_scene
from distrec.matching.contour.groups import group_poses
from distrec.matching.contour.matching import SAME_LABEL
from distrec.matching.contour.refine import adopt
from distrec.recognition.evidence import MEASURES
from distrec.recognition.joint import Found, Scene, recognize_jointly
from distrec.recognition.matcher import Matcher, Screened
from distrec.recognition.reporting import tabulate
from distrec.results.detections import Detections

TRUE_LABEL_GAP = 9 * SAME_LABEL  # a label whose pose is three times further off than Stage 1 allows is not a true one


class Examples(NamedTuple):
    """N outlines and B beliefs that are known to be real or false, and T true labels."""

    measures: Floats  # (N, len(MEASURES))
    outline_real: Floats  # (N,) 1 or 0
    belief_log_odds: Floats  # (B,) under the parameters that they were found with
    belief_real: Floats  # (B,) 1 or 0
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
    proposals = [one for model in sorted(screened) for one in matcher.match(scene, model, screened[model])]
    found, statistics = recognize_jointly(matcher.indexes, scene, proposals, matcher.search.params)
    found.sort(key=lambda one: -one.log_odds)
    all_kept = tabulate(found, pixels, statistics)._replace(score=np.ones(len(found), np.float32))
    paired = pair(Detections(all_kept, matcher.catalogue), labels, rule)
    known = [(one, label is not None) for one, label in zip(found, paired, strict=True) if not (label and label.ignore)]
    outlines = [(one, real) for one, real in known if not one.cues & APPEARANCE_CUE]
    beliefs = [(one, real) for one, real in known if one.cues == APPEARANCE_CUE]
    return Examples(
        np.reshape([one.measures for one, _ in outlines], (-1, len(MEASURES))),
        np.array([real for _, real in outlines], float),
        np.array([one.log_odds for one, _ in beliefs]),
        np.array([real for _, real in beliefs], float),
        *_true_labels(matcher, scene, screened, [one for one, real in outlines if real]),
    )


def _true_labels(matcher: Matcher, scene: Scene, screened: dict[int, Screened], real: list[Found]) -> Floats:
    """(2, T) distances and gaps of the shortlisted labels that lie on real instances and keep their own pose."""
    outlines, _, identities, _ = matcher.indexes
    rows = [np.zeros((2, 0))]
    if outlines and scene.edges and real:
        entries, poses = np.array([one.entry for one in real]), np.array([one.pose for one in real])
        instances = adopt(scene.edges, outlines.templates, *identities.as_leaders(entries, poses))[0]
        for labels in (one.labels.take(one.labels.share == 0) for one in screened.values() if one.labels):
            count, template = len(instances.template), np.append(instances.template, labels.template)
            centre, turn = np.append(instances.pose[:, 0], labels.centre), np.append(instances.pose[:, 1], labels.turn)
            symmetry = outlines.templates.symmetry[template]
            leader, gaps = group_poses(template, centre, turn, symmetry, np.arange(count), TRUE_LABEL_GAP)
            rows.append(np.stack([labels.distance, gaps[count:]])[:, leader[count:] >= 0])
    return np.hstack(rows)
