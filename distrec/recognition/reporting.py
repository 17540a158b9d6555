"""From Stage 2's explanation to a scene's findings: scores, poses in the scene's own coordinates, and depth order."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue, Findings
from distrec.core.poses import similarity
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR, Region
from distrec.geometry.warps import homographies, similarities_of
from distrec.library.references import Reference
from distrec.likelihood.candidates import Candidates
from distrec.matching.hypotheses import BY_CONTOUR, BY_SWEEP, BY_TEXTURE
from distrec.matching.limits import held_to_limits
from distrec.recognition.defects import find_defects
from distrec.recognition.depth import layer
from distrec.recognition.explanation import Explanation, runners_up
from distrec.recognition.polish import polished
from distrec.recognition.strangers import find_strangers

DOUBT_NATS = 1.0  # a lead over the runner-up of this much keeps three quarters of a score's excess over one half
RUNNER_UP_NATS = 2.5  # a rival that trails by more is not named
MIN_TOUCHING = 0.02  # of the smaller instance, that two must share to overlap


def to_findings(
    explanation: Explanation,
    log_odds: Floats,
    catalogue: Catalogue,
    references: Sequence[Reference],
    models: Ints,
    pixels: Pixels,
    region: Region | None,
) -> Findings:
    """Keep the instances above the score floor whose centroid lies in the region, best first."""
    rivals, leads = runners_up(explanation, models)
    scores = expit(log_odds)
    scores = np.minimum(scores, 0.5 + (scores - 0.5).clip(0) * np.tanh(leads.clip(0) / DOUBT_NATS))
    is_kept = scores >= SCORE_FLOOR
    if region:
        centres = similarities_of(explanation.candidates.outlines[explanation.instances])[0]
        is_kept &= (centres.real >= 0) & (centres.imag >= 0) & (centres.real < region[2]) & (centres.imag < region[3])
    kept = np.argsort(-scores, kind="stable")
    kept = kept[is_kept[kept]]
    instances = explanation.instances[kept]
    found = explanation.candidates.take(instances)

    to_scene = similarity(0, 1, *region[:2]) if region else np.eye(3)
    found = found._replace(from_cells=to_scene @ found.from_cells)
    own = [references[number] for number in found.reference.tolist()]
    entries = np.array([reference.entry for reference in own], np.int32)
    warps = polished(pixels, own, found, to_scene @ homographies(found.outlines))
    poses = [held_to_limits(one, warp) @ one.from_picture for one, warp in zip(own, warps, strict=True)]
    shapes = [one.shape.placed(pose) for one, pose in zip(own, poses, strict=True)]
    is_textured = np.array([catalogue[entry].cues & APPEARANCE_CUE > 0 for entry in entries.tolist()], bool)
    sure = int((scores[kept] >= DEFAULT_MIN_SCORE).sum())
    above, rings, points = layer(pixels, shapes, found, is_textured, sure)
    doubtful = np.flatnonzero(leads[kept] < RUNNER_UP_NATS)
    others = [references[number].entry for number in explanation.candidates.reference[rivals[kept[doubtful]]].tolist()]
    return Findings(
        np.array([pixels.shape[1], pixels.shape[0]], np.int64),
        entries,
        np.array(poses, np.float64).reshape(-1, 3, 3),
        scores[kept].astype(np.float32),
        found.measures["loose_found"].copy(),
        found.error_px.astype(np.float32),
        _cues(found, np.array([catalogue[entry].cues for entry in entries.tolist()], np.uint8)),
        above,
        rings,
        points,
        np.array([explanation.overlaps.contested, *explanation.solution[1:]], np.int64),
        _touching(explanation, instances, above),
        np.column_stack([doubtful, others]).astype(np.int32),
        *find_defects(pixels, own, poses, shapes, sure),
        *find_strangers(pixels, shapes[:sure], region),
        np.unique([references[number].entry for number in found.cut_short.tolist()]).astype(np.int32),
    )


def _cues(found: Candidates, allowed: Ints) -> Ints:
    """Of the cues that each one's model has, those that proposed it. The sweep reads contour and print alike."""
    by_outline = found.proposers & (BY_CONTOUR | BY_SWEEP) > 0
    by_appearance = found.proposers & (BY_TEXTURE | BY_SWEEP) > 0
    return ((OUTLINE_CUE * by_outline | APPEARANCE_CUE * by_appearance) & allowed).astype(np.uint8)


def _touching(explanation: Explanation, instances: Ints, above: Ints) -> Ints:
    """The pairs of `instances` that overlap and have no order, by their places in that list."""
    overlaps, places = explanation.overlaps, np.full(len(explanation.alone), -1)
    places[instances] = np.arange(len(instances))
    pairs = places[overlaps.pairs[overlaps.shared > MIN_TOUCHING * overlaps.area[overlaps.pairs].min(axis=1)]]
    pairs = np.sort(pairs[(pairs >= 0).all(axis=1)], axis=1)
    ordered = set(map(tuple, np.sort(above, axis=1).tolist()))
    return np.array(sorted(set(map(tuple, pairs.tolist())) - ordered), np.int32).reshape(-1, 2)
