"""Hard shadows, whose edges are as sharp as an object's. They give themselves away as a shifted copy of it."""

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.inputs.models.pieces import grown, pieces_of

LONGEST_SHIFT = 0.2  # share of the picture's side
PENUMBRA_PX = 3  # a shadow that fades more slowly than this is soft, and needs no help
EVENNESS = 1.2  # what is this much darker than most of the shadow is the object's side
MIN_OVERLAP = 0.6  # intersection over union of the dark area and of what a shifted copy would show


def cast_shadow(body: Bools, darkness: Floats, lit: Bools) -> Bools:
    """Where `body` casts a shadow that borders on `lit` background. `darkness` is zero wherever there can be none."""
    beside = ~grown(body)
    dim = darkness[grown(beside & (darkness > 0), -1)]
    if not dim.size:
        return np.zeros_like(body)
    dark = beside & (darkness > np.percentile(dim, 90) / 2)
    reach = round(LONGEST_SHIFT * max(body.shape))
    shifted = np.pad(body.astype(np.float32), reach)
    shared, shown = (cv2.matchTemplate(shifted, area.astype(np.float32), cv2.TM_CCORR) for area in (dark, beside))
    overlap = shared / (shown + np.count_nonzero(dark) - shared + 1)
    if overlap.max() < MIN_OVERLAP:
        return np.zeros_like(body)
    top, left = np.unravel_index(overlap.argmax(), overlap.shape)
    copy = shifted[top : top + body.shape[0], left : left + body.shape[1]] > 0
    too_dark = grown(beside & (darkness > EVENNESS * np.percentile(darkness[dark], 75)))
    patches = pieces_of(beside & (darkness > 0) & ~too_dark & grown(copy, PENUMBRA_PX))
    return patches.mask_of(np.bincount(patches.labels[grown(lit, PENUMBRA_PX)], minlength=len(patches.areas)) > 0)
