"""One vocabulary of jets, shared by all models: a two-level tree whose search time hardly grows with the library."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.core.kernels import kernel
from distrec.features.jets import JET_SIZE

DESCRIPTOR_SIZE = 32  # principal components kept of a jet
DESCRIPTOR_LENGTH = 200.0  # of a descriptor; its largest entries then just fit in an int8
LEAF_SIZE = 32  # descriptors in an average leaf
BRANCHES_PROBED = 3
LEAVES_PROBED = 6
NEIGHBOURS = 10
SAMPLES_PER_CENTRE = 100  # k-means learns from no more
KMEANS_ROUNDS = 5
PLACE_BITS = 14  # a candidate's key holds its likeness above its place among the candidates
BATCH = 1 << 14  # jets projected at once, which bounds memory


class Vocabulary(NamedTuple):
    """Nodes 0 .. B are branches, the next L are leaves, and the rest are the models' descriptors in leaf order."""

    mean: Floats  # (JET_SIZE,) float32
    axes: Floats  # (JET_SIZE, DESCRIPTOR_SIZE) float32
    nodes: Array  # (B + L + W, DESCRIPTOR_SIZE) int8
    children: Ints  # (B + L + 1,) int64: the children of node n are children[n] .. children[n + 1]

    def nearest(self, jets: Array) -> tuple[Ints, Floats]:
        """Return the (N, NEIGHBOURS) nearest descriptors found, nearest first, and their squared distances, 0 to 4.

        Where there are fewer, the rest are negative descriptors at the distance of unrelated jets, 2.
        """
        found = np.empty((len(jets), NEIGHBOURS), np.int64)
        likeness = np.empty((len(jets), NEIGHBOURS), np.int32)
        _search(self.nodes, self.children, _descriptors(jets, self.mean, self.axes), found, likeness)
        return found - (len(self.children) - 1), np.maximum(2 - likeness * (2 / DESCRIPTOR_LENGTH**2), 0.01)


def build_vocabulary(jets: Array) -> tuple[Vocabulary, Ints]:
    """Arrange (W, JET_SIZE) jets in a tree; also returns which jet each descriptor is."""
    sample = jets[:: 1 + len(jets) // BATCH].astype(np.float32)
    mean = sample.sum(axis=0) / np.float32(max(len(sample), 1))
    axes = np.linalg.eigh((sample - mean).T @ (sample - mean))[1][:, JET_SIZE - DESCRIPTOR_SIZE :].copy()
    descriptors = _descriptors(jets, mean, axes)
    branches, by_branch = _cluster(descriptors, math.ceil(math.sqrt(2 * len(descriptors) / LEAF_SIZE)))
    leaves, leaf_counts, members = [], [], []
    for branch in by_branch:
        centres, by_leaf = _cluster(descriptors[branch], math.ceil(len(branch) / LEAF_SIZE))
        leaves.append(centres)
        leaf_counts.append(len(centres))
        members += [branch[leaf] for leaf in by_leaf]
    order = np.concatenate([np.zeros(0, np.int64), *members])
    children = len(branches) + offsets_of(leaf_counts + [len(leaf) for leaf in members])
    return Vocabulary(mean, axes, np.concatenate([branches, *leaves, descriptors[order]]), children), order


def _descriptors(jets: Array, mean: Floats, axes: Floats) -> Array:
    descriptors = np.empty((len(jets), DESCRIPTOR_SIZE), np.int8)
    for start in range(0, len(jets), BATCH):
        descriptors[start : start + BATCH] = _at_descriptor_length((jets[start : start + BATCH] - mean) @ axes)
    return descriptors


def _at_descriptor_length(vectors: Floats) -> Floats:
    gain = DESCRIPTOR_LENGTH / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-9)
    return np.rint(vectors * gain[:, None]).clip(-127, 127)


def _cluster(descriptors: Array, count: int) -> tuple[Array, list[Ints]]:
    """Spherical k-means from evenly spaced descriptors: up to `count` int8 centres, and the members of each."""
    if not len(descriptors):
        return descriptors, []
    sample = descriptors[:: 1 + len(descriptors) // (SAMPLES_PER_CENTRE * count)].astype(np.float32)
    centres = sample[np.linspace(0, len(sample) - 1, count).astype(int)]
    for _ in range(KMEANS_ROUNDS):
        belongs = (sample @ centres.T).argmax(axis=1) == np.arange(count)[:, None]
        centres = _at_descriptor_length(belongs.astype(np.float32) @ sample)
    batches = np.split(descriptors, range(BATCH, len(descriptors), BATCH))
    labels = np.concatenate([(batch.astype(np.float32) @ centres.T).argmax(axis=1) for batch in batches])
    used, sizes = np.unique(labels, return_counts=True)
    return centres[used].astype(np.int8), np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])


@intrinsic
def _dot(_: Any, nodes: Any, node: Any, descriptors: Any, descriptor: Any) -> Any:
    """`nodes[node] @ descriptors[descriptor]` in vector instructions; Numba unrolls a loop into scalar ones."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow, wide = (ir.VectorType(ir.IntType(bits), DESCRIPTOR_SIZE) for bits in (8, 32))
        rows = []
        for at in (0, 2):
            data = context.make_array(signature.args[at])(context, builder, arguments[at]).data
            row = builder.gep(builder.bitcast(data, narrow.as_pointer()), [arguments[at + 1]])
            rows.append(builder.sext(builder.load(row, align=1), wide))
        name = f"llvm.vector.reduce.add.v{DESCRIPTOR_SIZE}i32"
        total = cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), [wide]), name)
        return builder.call(total, [builder.mul(*rows)])

    return types.int32(nodes, types.int64, descriptors, types.int64), generate


@kernel
def _search(nodes: Array, children: Ints, descriptors: Array, found: Ints, likeness: Ints) -> None:
    """Descend the tree for each descriptor, keeping the few nodes most like it at each depth."""
    room = 1 << PLACE_BITS
    keys, candidates = np.empty(room, np.int32), np.empty(room, np.int64)
    for query in range(len(descriptors)):
        for depth in range(3):
            count = 0
            for rank in range(1 if depth == 0 else BRANCHES_PROBED if depth == 1 else LEAVES_PROBED):
                parent = found[query, rank]
                if depth == 0 or parent >= 0:
                    first, stop = (0, children[0]) if depth == 0 else (children[parent], children[parent + 1])
                    for node in range(first, min(stop, first + room - count)):
                        alike: int = _dot(nodes, node, descriptors, query)  # type: ignore[call-arg]
                        keys[np.uint64(count)] = alike << PLACE_BITS | count
                        candidates[np.uint64(count)] = node
                        count += 1
            # One pass for each of the best has no branch to mispredict, which makes it faster than sorting them in.
            padded = min((count + 63) & -64, room)
            for place in range(count, padded):
                keys[place] = 0
            for rank in range(BRANCHES_PROBED if depth == 0 else LEAVES_PROBED if depth == 1 else NEIGHBOURS):
                best = np.int32(0)
                for place in range(padded):
                    best = max(best, keys[place])
                keys[best % room] = 0
                found[query, rank] = candidates[best % room] if best else -1
                likeness[query, rank] = best >> PLACE_BITS
