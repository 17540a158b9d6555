"""Which cells of different hypotheses lie on the same spot of the scene."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats, Ints, offsets_of
from distrec.core.kernels import kernel
from distrec.matching.texture import Hypothesis


class Overlaps(NamedTuple):
    """The C cells of all hypotheses, numbered end to end, and L links between them."""

    owner: Ints  # (C,) the hypothesis of each cell
    cell: Ints  # (L,) a cell whose centre lies in ...
    other: Ints  # (L,) ... this cell of another hypothesis


def overlaps_of(hypotheses: Sequence[Hypothesis]) -> Overlaps:
    """Link the cells of one or more hypotheses."""
    counts = [len(hypothesis.place) for hypothesis in hypotheses]
    starts, owner = offsets_of(counts), np.repeat(np.arange(len(counts)), counts)
    place = np.concatenate([hypothesis.place for hypothesis in hypotheses])
    from_grid = np.array([hypothesis.from_grid for hypothesis in hypotheses])
    shapes = np.maximum.reduceat(place, starts[:-1]).astype(np.int64) + 1
    grid_starts = offsets_of(shapes[:, 0] * shapes[:, 1])
    grids = np.full(grid_starts[-1], -1)
    grids[grid_starts[owner] + place[:, 1] * shapes[owner, 0] + place[:, 0]] = np.arange(len(place))

    corners = np.ones((len(counts), 4, 3))
    corners[..., :2] = shapes[:, None] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = corners @ from_grid.transpose(0, 2, 1)
    corners = corners[..., :2] / np.maximum(corners[..., 2:], 1e-3)
    pairs = touching(corners.min(axis=1), corners.max(axis=1))

    links = np.empty((2, np.diff(starts)[pairs[:, 0]].sum()), np.int64)
    between = np.linalg.inv(from_grid)[pairs[:, 1]] @ from_grid[pairs[:, 0]]
    count = _link(pairs, between, starts, place, shapes, grid_starts, grids, links)
    return Overlaps(owner, *links[:, :count])


def touching(low: Floats, high: Floats) -> Ints:
    """(P, 2) the boxes that intersect, in both orders; a sweep along x spares most comparisons."""
    order = np.argsort(low[:, 0])
    later = np.searchsorted(low[order, 0], high[order, 0], side="right") - np.arange(1, len(order) + 1)
    first = np.repeat(np.arange(len(order)), later)
    a, b = order[first], order[first + 1 + np.arange(len(first)) - offsets_of(later)[first]]
    pairs = np.column_stack([a, b])[(low[a, 1] < high[b, 1]) & (low[b, 1] < high[a, 1])]
    return np.concatenate([pairs, pairs[:, ::-1]])


@kernel
def _link(
    pairs: Ints, between: Floats, starts: Ints, place: Ints, shapes: Ints, grid_starts: Ints, grids: Ints, links: Ints
) -> int:
    count = 0
    for pair in range(len(pairs)):
        own, other, to = pairs[pair, 0], pairs[pair, 1], between[pair]
        for cell in range(starts[own], starts[own + 1]):
            u, v = place[cell, 0] + 0.5, place[cell, 1] + 0.5
            depth = to[2, 0] * u + to[2, 1] * v + to[2, 2]
            x, y = (to[0, 0] * u + to[0, 1] * v + to[0, 2]) / depth, (to[1, 0] * u + to[1, 1] * v + to[1, 2]) / depth
            if 0 <= x < shapes[other, 0] and 0 <= y < shapes[other, 1]:
                links[0, count], links[1, count] = cell, grids[grid_starts[other] + int(y) * shapes[other, 0] + int(x)]
                count += links[1, count] >= 0
    return count
