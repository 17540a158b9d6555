"""From Stage 2's verdict to a scene's findings: scores, the scene's own coordinates, and depth order."""

import numpy as np

from distrec.core.arrays import Ints, Pixels
from distrec.core.findings import Catalogue, Findings
from distrec.core.poses import apply, similarity
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR, Region
from distrec.recognition.depth import layer
from distrec.recognition.depth_prints import Print
from distrec.recognition.joint import Found, Verdict

_FLOOR_LOG_ODDS = np.log(SCORE_FLOOR / (1 - SCORE_FLOOR))


def to_findings(verdict: Verdict, catalogue: Catalogue, pixels: Pixels, region: Region | None) -> Findings:
    """Keep the instances above the score floor whose centroid lies in the region, best first."""
    found = sorted((one for one in verdict.found if one.log_odds >= _FLOOR_LOG_ODDS), key=lambda one: -one.log_odds)
    to_scene = similarity(0, 1, *region[:2]) if region else np.eye(3)
    if region:
        centres = [apply(one.pose, catalogue[one.entry].shape.centroid) for one in found]
        found = [
            one._replace(pose=to_scene @ one.pose)
            for one, centre in zip(found, centres, strict=True)
            if (centre >= 0).all() and (centre < region[2:]).all()
        ]
    shapes = [catalogue[one.entry].shape.placed(one.pose) for one in found]
    prints = {number: Print.of(one.hypothesis, to_scene) for number, one in enumerate(found) if one.hypothesis}
    findings = tabulate(found, pixels, verdict.statistics)
    above, rings, points = layer(pixels, shapes, int((findings.score >= DEFAULT_MIN_SCORE).sum()), prints)
    return findings._replace(above=above, cover_rings=rings, cover_points=points)


def tabulate(found: list[Found], pixels: Pixels, statistics: Ints) -> Findings:
    """The instances as they are, with nothing lying on any."""
    return Findings(
        np.array([pixels.shape[1], pixels.shape[0]], np.int64),
        np.array([one.entry for one in found], np.int32),
        np.array([one.pose for one in found], np.float64).reshape(-1, 3, 3),
        (0.5 + 0.5 * np.tanh([one.log_odds / 2 for one in found])).astype(np.float32),
        np.array([one.coverage for one in found], np.float32),
        np.array([one.fit_error for one in found], np.float32),
        np.array([one.cues for one in found], np.uint8),
        *layer(pixels, []),
        statistics,
    )
