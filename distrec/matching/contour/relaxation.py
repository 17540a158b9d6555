"""Relaxation labelling after Hummel and Zucker, for a sparse pairwise energy with a NULL label."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel

ITERATIONS = 12  # each moves a site's probabilities by at most STEP, so that all are decided well before the last
STEP = 0.25


class Field(NamedTuple):
    """A random field of m sites with M labels altogether, each given by the energy it saves against NULL."""

    offsets: Ints  # (m + 1,) int64 site i has the labels offsets[i] to offsets[i + 1], and NULL
    gains: Floats  # (M,) float64
    pairs: Ints  # (K, 2) int32 labels of two different sites, each pair once
    pair_gains: Floats  # (K,) float64 saved if both are taken


@kernel
def relax(field: Field) -> Array:
    """Climb from equal probabilities to an unambiguous labelling; returns which of the M labels are taken."""
    count = len(field.gains)
    chance, support, free = np.empty(count), np.empty(count), np.empty(count, np.bool_)
    for site in range(len(field.offsets) - 1):
        for label in range(field.offsets[site], field.offsets[site + 1]):
            chance[label] = 1 / (field.offsets[site + 1] - field.offsets[site] + 1)
    for _ in range(ITERATIONS):
        for label in range(count):
            support[label] = field.gains[label]
        for k in range(len(field.pairs)):
            one, other = np.uint32(field.pairs[k, 0]), np.uint32(field.pairs[k, 1])
            support[one] += field.pair_gains[k] * chance[other]
            support[other] += field.pair_gains[k] * chance[one]
        for site in range(len(field.offsets) - 1):
            _ascend(chance, support, free, field.offsets[site], field.offsets[site + 1])
    taken = np.zeros(count, np.bool_)
    for site in range(len(field.offsets) - 1):
        best = field.offsets[site]
        for label in range(best, field.offsets[site + 1]):
            if support[label] > support[best]:
                best = label
        taken[best] = support[best] > 0
    return taken


@inline_kernel
def _ascend(chance: Floats, support: Floats, free: Array, start: int, end: int) -> None:
    """Move one site's probabilities along the support, projected onto the simplex; NULL holds the rest, with none."""
    null, null_free, mean = 1.0, True, 0.0
    for label in range(start, end):
        null -= chance[label]
        free[label] = True
    changed = True
    while changed:  # labels at zero that would go negative leave the projection
        total, members = 0.0, int(null_free)
        for label in range(start, end):
            total += support[label] * free[label]
            members += free[label]
        mean = total / members
        changed = null_free and null < 1e-9 and mean > 0
        null_free = null_free and not changed
        for label in range(start, end):
            if free[label] and chance[label] < 1e-9 and support[label] < mean:
                free[label], changed = False, True
    steepest, room = abs(mean) * null_free, null / mean if null_free and mean > 0 else np.inf
    for label in range(start, end):
        if free[label]:
            steepest = max(steepest, abs(support[label] - mean))
            if support[label] < mean:
                room = min(room, chance[label] / (mean - support[label]))
    step = min(room, STEP / (steepest + 1e-12))
    for label in range(start, end):
        chance[label] += step * (support[label] - mean) * free[label]
