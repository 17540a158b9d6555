"""Between close twins that both fit excellently, the score is saturated. The pixels themselves then decide."""

import numpy as np

from distrec.core.arrays import Floats
from distrec.library.patches import Patch
from distrec.library.references import MASK, Reference
from distrec.library.twins import CLOSE_LIKENESS
from distrec.matching.crops import crops_of
from distrec.matching.indexes import Indexes
from distrec.matching.proposing import Scene
from distrec.matching.templates import MIN_INNER_EDGES
from distrec.recognition.energy import are_rivals
from distrec.recognition.explanation import Explanation

MIN_ODDS, MAX_LEAD = 3.0, 1.0  # of the instance, taken alone, and over its twin
NATS = 10.0  # for a squared residual that is e times the best one's
MAX_NATS = 4.0
NOISE = 2.0  # grey levels


def after_duels(indexes: Indexes, scene: Scene, explanation: Explanation) -> Floats | None:
    """The candidates' log odds, with those of the losers lowered; None if no twins are that close."""
    candidates, alone, overlaps, _, solution = explanation
    pairs = overlaps.pairs[are_rivals(overlaps)]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    ones, others = pairs.T
    is_close = solution.exists[ones] & (alone[ones] > MIN_ODDS) & (alone[ones] - alone[others] < MAX_LEAD)
    pairs, odds = pairs[is_close & (candidates.measures["inner_edges"][ones] >= MIN_INNER_EDGES)], alone.copy()
    for instance in np.unique(pairs[:, 0]).tolist():
        rows, rivals = indexes.twins.of(candidates.reference[instance]), pairs[pairs[:, 0] == instance, 1]
        family = indexes.twins.reference[rows][indexes.twins.likeness[rows] >= CLOSE_LIKENESS]
        group = [instance, *rivals[np.isin(candidates.reference[rivals], family)].tolist()]
        if len(group) > 1:
            residuals = np.array(
                [_residual(scene, indexes.references[candidates.reference[k]], candidates.warps[k]) for k in group]
            )
            odds[group] -= np.minimum(NATS * np.log(residuals / residuals.min()), MAX_NATS)
    return None if np.array_equal(odds, alone) else odds


def _residual(scene: Scene, reference: Reference, warp: Floats) -> float:
    """The mean squared difference at the picture's own resolution, under the best gain and offset."""
    picture = reference.picture()
    patch = Patch(picture.planes, np.linalg.inv(picture.to_pixels), picture.size_px, np.zeros((0, 0), np.float32))
    (crop,) = crops_of(scene.levels, patch, warp[None])
    inside = (picture.planes[..., MASK] > 127) & (crop[..., 3] > 0)
    if not inside.any():
        return NOISE**2
    own, seen = (colours - colours.mean() for colours in (1.0 * picture.planes[inside, :3], 1.0 * crop[inside, :3]))
    gain = (own * seen).sum() / ((own**2).sum() + 1)
    return float(((seen - gain * own) ** 2).mean()) + NOISE**2
