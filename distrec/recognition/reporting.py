"""From Stage 2's verdict to a scene's findings: scores, the scene's own coordinates, and depth order."""

import numpy as np
from scipy.special import expit, logit

from distrec.core.arrays import Pixels
from distrec.core.findings import Catalogue, Findings
from distrec.core.poses import apply, similarity
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR, Region
from distrec.recognition.depth import layer
from distrec.recognition.joint import Verdict

_FLOOR_LOG_ODDS = float(logit(SCORE_FLOOR))


def to_findings(verdict: Verdict, catalogue: Catalogue, pixels: Pixels, region: Region | None) -> Findings:
    """Keep the instances above the score floor whose centroid lies in the region, best first."""
    found = sorted((one for one in verdict.found if one.log_odds >= _FLOOR_LOG_ODDS), key=lambda one: -one.log_odds)
    if region:
        centres = [apply(one.pose, catalogue[one.entry].shape.centroid) for one in found]
        found = [
            one._replace(pose=similarity(0, 1, *region[:2]) @ one.pose)
            for one, centre in zip(found, centres, strict=True)
            if (centre >= 0).all() and (centre < region[2:]).all()
        ]
    log_odds, entry, pose, coverage, fit_error, cues, _ = zip(*found, strict=True) if found else [()] * 7
    score = expit(np.array(log_odds, np.float64)).astype(np.float32)
    shapes = [catalogue[one.entry].shape.placed(one.pose) for one in found]
    return Findings(
        np.array([pixels.shape[1], pixels.shape[0]], np.int64),
        np.array(entry, np.int32),
        np.array(pose, np.float64).reshape(-1, 3, 3),
        score,
        np.array(coverage, np.float32),
        np.array(fit_error, np.float32),
        np.array(cues, np.uint8),
        *layer(pixels, shapes, sure=int((score >= DEFAULT_MIN_SCORE).sum())),
        verdict.statistics,
    )
