"""The labels: every template's segments, densely placed, so that any site on an object has one that fits it."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.features.sites import SITE_LENGTHS_PX, Segments, cut_segments
from distrec.matching.contour.templates import Traced

LABEL_STEP = 1 / 22  # of a label's length, from one to the next
LENGTH_STEP = 0.07  # relative difference between lengths
LABEL_BUDGET = 8_000_000  # a larger library gets sparser labels, which bounds the index's memory and building time
MAX_THINNING = 2.5  # of both steps; any sparser and a site's true label is no longer among its nearest
MIN_LABEL_RATIO = 0.14  # of the object's size: a shorter piece of outline fixes the pose too loosely
FAMILY_WIDTH = 0.3  # labels this near, in log length and in lengths along the curve, mean one pose
REVERSIBLE_STEPS = 5  # with a first invariant this small, a site may have been read in the other direction
FRAME_STEPS = 2048.0  # per diameter; no label is longer than six of those
FAMILIES = 4093  # a prime
ROUND_ORDER = 48  # a round outline keeps the labels of this fraction of a turn


class Labels(NamedTuple):
    """L labels."""

    invariants: Array  # (L, INVARIANTS) int8
    frames: Ints  # (L, 4) int16 as for sites, in the template's frame and 1 / FRAME_STEPS
    owners: Ints  # (L,) int32 template * FAMILIES + a hash of the family


def make_labels(traced: list[Traced], symmetries: list[int]) -> Labels:
    """Cut the labels of the first templates."""
    expected = sum(len(one.contours.points) * (1 / (LABEL_STEP * _lengths(one, LENGTH_STEP))).sum() for one in traced)
    thinning = float(np.clip(np.sqrt(expected / LABEL_BUDGET), 1, MAX_THINNING))
    parts = [_labels_of(template, one, symmetries[template], thinning) for template, one in enumerate(traced)]
    return Labels(*map(np.concatenate, zip(*parts, strict=True)))


def _lengths(traced: Traced, step: float) -> Floats:
    """Descending lengths, in the traced pixels, that some site has on the object at some size sought."""
    longest, shortest = float(-traced.contours.sizes.min()), MIN_LABEL_RATIO * traced.size * traced.diameter
    lengths = np.exp(np.arange(np.log(longest), np.log(min(shortest, longest / 2)), -step))
    diameters = np.divide.outer(SITE_LENGTHS_PX, lengths) * traced.diameter
    needed = np.zeros(len(lengths), bool)
    for least, most in traced.served.values():
        needed |= ((diameters > least * (1 - step)) & (diameters < most * (1 + step))).any(axis=0)
    return lengths[needed] if needed.any() else lengths[:1]


def _labels_of(template: int, traced: Traced, symmetry: int, thinning: float) -> Labels:
    contours = traced.contours
    lengths = _lengths(traced, LENGTH_STEP * thinning)
    cut = cut_segments(contours.points, contours.sizes, lengths, LABEL_STEP * thinning, at_corners=False)
    if symmetry != 1:  # the other sectors would repeat each label, and crowd other models out of a site's nearest
        bearing = np.angle(contours.points[cut.spans[:, 1]]) % (2 * np.pi)
        kept = bearing <= 2 * np.pi / (symmetry or ROUND_ORDER) + LABEL_STEP * thinning
        cut = Segments(*(column[kept] for column in cut))
    rung = (np.log(cut.spans[:, 3] + 1) / FAMILY_WIDTH).astype(np.int32)
    place = (cut.spans[:, 1] / (FAMILY_WIDTH * np.exp(FAMILY_WIDTH * rung))).astype(np.int32)
    family = (place * 32 + rung) * 2
    frames = np.rint(cut.frames * np.float32(FRAME_STEPS / traced.diameter)).astype(np.int16)
    both = np.flatnonzero(cut.invariants[:, 0] <= REVERSIBLE_STEPS)
    return Labels(
        np.concatenate([cut.invariants, cut.invariants[both] * np.array([-1, 1] * 4, np.int8)]),
        np.concatenate([frames, frames[both] * np.array([1, 1, -1, -1], np.int16)]),
        template * FAMILIES + np.concatenate([family, family[both] + 1]) % FAMILIES,
    )
