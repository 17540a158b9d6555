"""Decide which instance owns each edge: Stage 2 on the outlines' support."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import int64, kernel
from distrec.core.params import Params
from distrec.geometry.planar import dot
from distrec.matching.contour.edge_map import ATOM_POINTS, EdgeMap, atoms_of
from distrec.matching.contour.support import UNMATCHED, Support
from distrec.recognition.branch_and_bound import search
from distrec.recognition.reduction import Claims, reduce_claims

# What became of a point of an outline.
OWNED, TAKEN, SHARED, MISSING, BEYOND_FRAME = range(5)  # TAKEN by a rival on its side; SHARED with one across the edge


class Ownership(NamedTuple):
    """The outcome of Stage 2."""

    fate: Array  # (K,) uint8 per point of the support
    share: Floats  # (N,) float64 of each instance's points that it owns
    statistics: Ints  # (3,) int64 size of S', configurations searched, 1 if proven optimal


def assign_edges(edges: EdgeMap, support: Support, handicaps: Floats, params: Params) -> Ownership:
    """Give each contested edge to one instance.

    `handicaps` scales each instance's n, the weight of outline that it is expected to show: it is below 1 for an
    instance that other evidence speaks for.
    """
    counts, atoms = np.diff(support.offsets), len(edges.points) // ATOM_POINTS + 1
    claims = Claims(*_claim_atoms(edges, support, params.sigma_edge))
    conflicts = reduce_claims(claims, atoms, counts * support.spacing * handicaps, params)
    solution = search(conflicts, len(counts))
    fate, owned = _fates(edges, support, solution.owner)
    statistics = np.array([len(conflicts.contested), solution.searched, solution.optimal], np.int64)
    return Ownership(fate, owned / counts, statistics)


@kernel
def _claim_atoms(edges: EdgeMap, support: Support, sigma: float) -> tuple[Ints, Ints, Floats, Floats]:
    room = 0
    for instance in range(len(support.spacing)):
        for k in range(support.offsets[instance], support.offsets[instance + 1]):
            if support.edge[k] >= 0:
                first, end = atoms_of(edges, int64(support.edge[k]), support.spacing[instance])
                room += end - first
    atoms, instances, weights, errors = (
        np.zeros(room, np.int64),
        np.zeros(room, np.int64),
        np.zeros(room),
        np.zeros(room),
    )
    count = 0
    for instance in range(len(support.spacing)):
        for k in range(support.offsets[instance], support.offsets[instance + 1]):
            if support.edge[k] >= 0:
                first, end = atoms_of(edges, int64(support.edge[k]), support.spacing[instance])
                for atom in range(first, end):
                    atoms[count], instances[count] = atom, instance
                    weights[count] = support.spacing[instance] / (end - first)
                    errors[count] = support.error[k] ** 2 / (2 * sigma**2)
                    count += 1
    return atoms, instances, weights, errors


@kernel
def _fates(edges: EdgeMap, support: Support, owner: Ints) -> tuple[Array, Floats]:
    fate, owned = np.empty(len(support.edge), np.uint8), np.zeros(len(support.spacing))
    owners_heading = np.zeros(len(owner), np.complex64)
    for comparing in range(2):  # first note how the owners run along their atoms, then compare the losers with them
        for instance in range(len(owned)):
            for k in range(support.offsets[instance], support.offsets[instance + 1]):
                if support.edge[k] < 0:
                    fate[k] = MISSING if support.edge[k] == UNMATCHED else BEYOND_FRAME
                    continue
                atom = edges.root[support.edge[k]] // ATOM_POINTS
                if owner[atom] != instance:
                    fate[k] = SHARED if dot(owners_heading[atom], support.heading[k]) < 0 else TAKEN
                elif not comparing:
                    fate[k], owners_heading[atom] = OWNED, support.heading[k]
                    owned[instance] += 1
    return fate, owned
