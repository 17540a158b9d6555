"""One k-d tree over the labels of all models, so that a site's look-up costs about the same in any library."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, int64, kernel
from distrec.features.sites import INVARIANTS, Segments
from distrec.matching.contour.labels import FAMILIES, FRAME_STEPS, Labels
from distrec.matching.contour.limits import is_sought
from distrec.matching.contour.templates import Templates

LEAF = 64  # labels per leaf at most; their invariants lie side by side, for vector instructions
REACH = 200.0  # squared distance between invariants, in their steps, beyond which a label is not the site's
# More labels lie as near as a site's true one in a larger library, so the search grows with the tree's depth.
DEPTHS = (10, 13, 17)  # about 10, 100 and 1,000 models
NEAREST = (12, 14, 22)  # labels per site
LEAVES_VISITED = (5, 10, 30)
SAMPLE = 32  # labels from which a node picks its widest invariant


class Tree(NamedTuple):
    """A complete binary tree of N leaves of n labels each; node k has the children 2k and 2k + 1, and 1 is the root."""

    axes: Ints  # (N,) uint8 the invariant that a node splits
    splits: Array  # (N,) int8 where
    invariants: Array  # (N, INVARIANTS, n) int8
    frames: Ints  # (N * n, 4) int16 as in `Labels`
    owners: Ints  # (N * n,) int32

    @property
    def nearest(self) -> int:
        """How many labels a site gets at most."""
        return _at_depth(len(self.axes), NEAREST)


@cache
def _at_depth(leaves: int, values: tuple[int, ...]) -> int:
    return round(np.interp(math.log2(leaves), DEPTHS, values))


class Correspondences(NamedTuple):
    """M labels that sites may take, and the pose z = centre + similarity * p that each implies."""

    site: Ints  # (M,) int32
    template: Ints  # (M,) int32
    distance: Floats  # (M,) float32 squared, between the invariants, in their steps
    centre: Array  # (M,) complex64
    similarity: Array  # (M,) complex64; its size is the object's diameter


def build_tree(labels: Labels) -> Tree:
    """Split at medians, a whole depth at a time. A few labels are repeated to fill the leaves."""
    count = len(labels.frames)
    leaves = 2 ** max(math.ceil(math.log2(max(count, 1) / LEAF)), 0)
    order = np.arange(leaves * -(-count // leaves), dtype=np.int32) % max(count, 1)
    packed = labels.invariants.view(np.int64)[order, 0]  # one word a label moves faster than a row
    axes, splits = np.zeros(leaves, np.uint8), np.zeros(leaves, np.int8)
    for nodes in (2**depth for depth in range(leaves.bit_length() - 1)):
        values = packed.view(np.int8).reshape(nodes, -1, INVARIANTS)
        sample = values[:, :: max(values.shape[1] // SAMPLE, 1)]
        axes[nodes : 2 * nodes] = np.concatenate([_widest(some) for some in np.array_split(sample, nodes // 4096 + 1)])
        _halve(values, packed.reshape(nodes, -1), order.reshape(nodes, -1), axes[nodes:], splits[nodes:])
    invariants = packed.view(np.int8).reshape(leaves, len(order) // leaves, INVARIANTS).transpose(0, 2, 1).copy()
    return Tree(axes, splits, invariants, labels.frames.take(order, axis=0), labels.owners[order])


def _widest(values: Array) -> Ints:
    """Of (nodes, labels, INVARIANTS) values, the invariant with the greatest variance in each node."""
    wide = values.astype(np.float32)
    return (np.einsum("nli,nli->ni", wide, wide) - np.einsum("nli->ni", wide) ** 2 / wide.shape[1]).argmax(axis=1)


@kernel
def _halve(values: Array, packed: Ints, order: Ints, axes: Ints, splits: Array) -> None:
    """Sort each node's labels along its axis by counting, and note the median. `values` is a view of `packed`."""
    size = order.shape[1]
    moved, starts = np.empty((size, 2), np.int64), np.empty(257, np.int64)
    for node in range(len(order)):
        along = values[node, :, axes[node]]
        for value in range(257):
            starts[value] = 0
        for k in range(size):
            starts[along[k] + 129] += 1
        for value in range(256):
            starts[value + 1] += starts[value]
        for k in range(size):
            place = starts[along[k] + 128]
            moved[place, 0], moved[place, 1], starts[along[k] + 128] = packed[node, k], order[node, k], place + 1
        for k in range(size):
            packed[node, k], order[node, k] = moved[k, 0], moved[k, 1]
        splits[node] = along[size // 2]


def look_up(tree: Tree, templates: Templates, sites: Segments, chosen: Ints, level: int) -> Correspondences:
    """Pair each chosen site with its nearest labels, one of each family."""
    most, visits = tree.nearest, _at_depth(len(tree.axes), LEAVES_VISITED)
    room = len(chosen) * most
    found = Correspondences(
        *(np.empty(room, kind) for kind in (np.int32, np.int32, np.float32, np.complex64, np.complex64))
    )
    count = _look_up(tree, templates, sites, chosen, level, most, visits, found)
    return Correspondences(*(column[:count] for column in found))


@kernel
def _look_up(
    tree: Tree,
    templates: Templates,
    sites: Segments,
    chosen: Ints,
    level: int,
    most: int,
    visits: int,
    found: Correspondences,
) -> int:
    leaves, size = len(tree.axes), tree.invariants.shape[2]
    pending = np.empty((2, visits * 32), np.int32)  # bounds and nodes of the branches not taken
    distances, nearest = np.empty(size, np.int32), np.empty((2, most), np.int32)  # distances and labels, ascending
    count = 0
    for site in chosen:
        query, frame = sites.invariants[site], sites.frames[site]
        pending[0, 0], pending[1, 0] = 0, 1
        waiting, held, worst = int64(1), int64(0), REACH
        for _ in range(visits):
            leaf, waiting = _next_leaf(tree, query, pending, waiting, worst)
            if leaf < 0:
                break
            _leaf_distances(tree.invariants[leaf - leaves], query, distances)
            for k in range(size):
                if distances[k] < worst:
                    label = (leaf - leaves) * size + k
                    if is_sought(
                        templates, tree.owners[label] // FAMILIES, level, _similarity(frame, tree.frames[label])
                    ):
                        held = _keep_nearest(tree.owners, label, distances[k], nearest, held)
                        worst = nearest[0, most - 1] if held == most else REACH
        for k in range(held):
            label = nearest[1, k]
            similarity = _similarity(frame, tree.frames[label])
            found.site[count], found.template[count], found.distance[count] = (
                site,
                tree.owners[label] // FAMILIES,
                nearest[0, k],
            )
            middle = complex(tree.frames[label, 0], tree.frames[label, 1]) * (1 / FRAME_STEPS)
            found.centre[count] = complex(frame[0], frame[1]) - similarity * middle
            found.similarity[count] = similarity
            count += 1
    return count


@inline_kernel
def _similarity(site: Floats, label: Ints) -> complex:
    x, y = float(label[2]), float(label[3])
    return complex(site[2], site[3]) * complex(x, -y) * (FRAME_STEPS / (x * x + y * y))


@inline_kernel
def _next_leaf(tree: Tree, query: Array, pending: Ints, waiting: int, worst: float) -> tuple[int, int]:
    """Descend from the nearest pending branch. Returns the leaf (-1 if none is near enough) and the number pending."""
    best = 0
    for k in range(1, waiting):
        if pending[0, k] < pending[0, best]:
            best = k
    if waiting == 0 or pending[0, best] >= worst:
        return -1, waiting
    bound, node = pending[0, best], int64(pending[1, best])
    waiting -= 1
    pending[0, best], pending[1, best] = pending[0, waiting], pending[1, waiting]
    while node < len(tree.axes):
        gap = query[tree.axes[node]] - tree.splits[node]
        node = 2 * node + (gap >= 0)
        pending[0, waiting], pending[1, waiting] = bound + gap * gap, node ^ 1
        waiting += bound + gap * gap < worst
    return node, waiting


@inline_kernel
def _leaf_distances(leaf: Array, query: Array, distances: Ints) -> None:
    for k in range(len(distances)):
        total = np.int32(0)
        for axis in range(INVARIANTS):
            gap = np.int32(leaf[axis, k] - query[axis])
            total = np.int32(total + np.int32(gap * gap))
        distances[k] = total


@inline_kernel
def _keep_nearest(owners: Ints, label: int, distance: int, nearest: Ints, held: int) -> int:
    """Insert a label in order, in place of a farther one of its family or else of the farthest. Returns the count."""
    slot = 0
    while slot < held and owners[nearest[1, slot]] != owners[label]:
        slot += 1
    if slot < held and nearest[0, slot] <= distance:
        return held
    if slot == held:
        held = min(held + 1, nearest.shape[1])
        slot = held - 1
    while slot > 0 and nearest[0, slot - 1] > distance:
        nearest[0, slot], nearest[1, slot] = nearest[0, slot - 1], nearest[1, slot - 1]
        slot -= 1
    nearest[0, slot], nearest[1, slot] = distance, label
    return held
