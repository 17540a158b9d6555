"""The reduced problem of Stage 2: S', its label sets and energy (8)-(12) of Li and Hornegger.

The energy is written as what a labelling saves against all-NULL. A site of weight w that takes an instance saves
w (v10 - V1), by (3) and (5). Each ordered pair of sites of one instance saves w w' (v20 - V2) / n, by (11) and (12),
where V2 is the mean of the two sites' squared errors under the instance's pose and n is the weight of its whole
outline. So an instance saves U + W Q: three sums over its sites.
"""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints, runs_of
from distrec.core.kernels import kernel
from distrec.core.params import Params

NULL = -1


class Claims(NamedTuple):
    """K labels that Stage 1 gave to sites, sorted by instance. A site may repeat within an instance."""

    site: Ints  # (K,) int64
    instance: Ints  # (K,) int64
    weight: Floats  # (K,) float64 how much outline the site stands for
    error: Floats  # (K,) float64 likelihood potential: squared error over twice the variance


class Conflicts(NamedTuple):
    """Sites claimed by the same instances, merged into G groups, with L labels altogether besides NULL."""

    group: Ints  # (sites,) int64 each site's group; -1 if nothing claims it
    offsets: Ints  # (G + 1,) int64 into the labels
    instance: Ints  # (L,) int64
    terms: Floats  # (L, 3) float64 what a label adds to U, W and Q

    @property
    def contested(self) -> Ints:
        """S': the sites that more than one instance claims."""
        return np.flatnonzero(np.append(np.diff(self.offsets) > 1, False)[self.group])

    @property
    def configurations(self) -> int:
        """The size of the reduced space: each contested group takes one of its labels, or NULL."""
        return math.prod(size + 1 for size in np.diff(self.offsets).tolist() if size > 1)


def reduce_claims(claims: Claims, sites: int, outline_weights: Floats, params: Params) -> Conflicts:
    """Build the reduced label sets; `outline_weights` is n for each instance."""
    pair = claims.weight * np.maximum(params.v20 - claims.error, 0) / outline_weights[claims.instance]
    single = claims.weight * (np.maximum(params.v10 - claims.error, 0) - pair)  # W Q also pairs a site with itself
    group, label_group, instance, terms = _merge(
        claims.site, claims.instance, np.stack([single, claims.weight, pair], 1), sites
    )
    order = np.argsort(label_group, kind="stable")
    offsets = runs_of(label_group[order])
    return Conflicts(group, offsets, instance[order], terms[order])


@kernel
def _merge(site: Ints, instance: Ints, terms: Floats, sites: int) -> tuple[Ints, Ints, Ints, Floats]:
    """Group sites by their set of claimants, and sum the terms per group and instance."""
    room = len(site) + 1
    cell, parts = np.zeros(sites, np.int64), 1
    split_by, split_to = np.zeros(room, np.int64), np.zeros(room, np.int64)
    for k in range(len(site)):  # partition refinement: each instance splits the parts that it touches
        part, mark = cell[site[k]], instance[k] + 1
        if split_by[part] != mark:
            split_by[part], split_to[part] = mark, parts
            split_by[parts], split_to[parts] = mark, parts
            parts += 1
        cell[site[k]] = split_to[part]
    number, last_label = np.zeros(room, np.int64), np.zeros(room, np.int64)  # per part, both plus one
    label_group, label_instance, sums = np.zeros(room, np.int64), np.zeros(room, np.int64), np.zeros((room, 3))
    groups = labels = 0
    for k in range(len(site)):
        part = cell[site[k]]
        if number[part] == 0:
            groups += 1
            number[part] = groups
        if last_label[part] == 0 or label_instance[last_label[part] - 1] != instance[k]:
            label_group[labels], label_instance[labels] = number[part] - 1, instance[k]
            labels += 1
            last_label[part] = labels
        for term in range(3):
            sums[last_label[part] - 1, term] += terms[k, term]
    for k in range(sites):
        cell[k] = number[cell[k]] - 1
    return cell, label_group[:labels], label_instance[:labels], sums[:labels]
