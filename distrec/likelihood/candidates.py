"""Hypotheses that have been compared with their model's picture: all that Stage 2 knows of them."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.core.kernels import kernel
from distrec.features.levels import Levels
from distrec.geometry.warps import BENDS, WARP_SIZE, homographies, linear_part, similarities_of
from distrec.library.patches import CELL_PX
from distrec.library.references import Reference
from distrec.likelihood.edge_measures import EDGE_MEASURES, edge_measures
from distrec.likelihood.network import Verdicts, gate, judge
from distrec.likelihood.picture_measures import PICTURE_MEASURES, picture_measures
from distrec.likelihood.side_measures import SIDE_MEASURES
from distrec.matching.crops import crops_of
from distrec.matching.hypotheses import BY_CONTOUR, Hypotheses
from distrec.matching.templates import MIN_INNER_EDGES, templates_of

MAX_ENLARGEMENT = 1.5  # a patch may be this much finer than the instance, and than the model's picture
LARGEST_PATCH_ODDS, LARGEST_PATCH_CELLS = 0.5, 6.0  # the quick network's log odds, or aligned cells, that earn it
MAX_ODDS = 9.0  # the network's log odds say no more beyond this

MEASURES = (
    "coarse_odds",  # the quick network's log odds, on the smallest patch
    "odds",  # the thorough one's, on the largest that the instance allows
    "patch",  # which that is, from 0
    "in_frame",  # fraction of the object
    "shown",  # fraction of that which shows
    "worst_difference",  # the network's log odds that the worst cell differs
    "difference",  # log of the fraction that differs
    *(f"{size}_{name}" for size in ("loose", "fine") for name in EDGE_MEASURES.names or ()),
    *(SIDE_MEASURES.names or ()),
    *(PICTURE_MEASURES.names or ()),
    "size",  # log of the pixels per unit
    "stretch",
    "perspective",
    "bend",
    "beyond_range",  # log of the factor by which its size misses the range
    "free_scale",  # 1 without a scale range
    "smaller",  # without a range, the log of the factor by which it is smaller than the model's picture
    "larger",
    "by_contour",  # 1 if the contour index proposed it
    "votes",  # log of 1 + the keypoints' votes
    "aligned",  # log of 1 + the cells of texture that agreed when it was aligned
    "agreement",  # of its edges after the final fit
    "inner_edges",  # fraction of the reference's edges
    "edge_length",  # log of their length in units
    "shape_only",
)
MEASURE_TYPE = np.dtype([(name, np.float32) for name in MEASURES])
_HAND_MADE = slice(MEASURES.index("loose_found"), MEASURES.index("size"))

# The planes of a candidate's cells: how much of each is object and in the frame, and the probabilities that it shows
# the object, and that it shows something else than the model has there; then the fractions of all its edges that are
# found there, and that are missing there.
WEIGHT, VISIBLE, DIFFERS, EDGES_FOUND, EDGES_MISSING, PLANES = range(6)


class Candidates(NamedTuple):
    """N candidates with C cells altogether."""

    reference: Ints  # (N,) int64
    warps: Floats  # (N, WARP_SIZE) see `Hypotheses`, as for the next two
    outlines: Floats  # (N, WARP_SIZE)
    proposers: Ints  # (N,) int64
    measures: Array  # (N,) MEASURE_TYPE
    error_px: Floats  # (N,) root mean square distance of the edges found, in scene pixels
    from_cells: Floats  # (N, 3, 3) from the grid in which a cell is a unit square, to the scene
    grids: Ints  # (N, 2) int64 rows and columns of that grid
    cells: Floats  # (C, PLANES) float32, row by row
    cut_short: Ints = np.zeros(0, np.int64)  # (R,) the references whose budget ran out, so that more may be there

    @property
    def cell_offsets(self) -> Ints:
        """(N + 1,) where each candidate's cells start."""
        return offsets_of(self.grids[:, 0] * self.grids[:, 1])

    def take(self, which: Ints) -> "Candidates":
        """Select by index."""
        offsets = self.cell_offsets.tolist()
        cells = np.concatenate([self.cells[:0], *(self.cells[offsets[k] : offsets[k + 1]] for k in which.tolist())])
        return Candidates._make([*(column[which] for column in self[:-2]), cells, self.cut_short])


NO_CANDIDATES = Candidates(
    np.zeros(0, np.int64),
    np.zeros((0, WARP_SIZE)),
    np.zeros((0, WARP_SIZE)),
    np.zeros(0, np.int64),
    np.zeros(0, MEASURE_TYPE),
    np.zeros(0),
    np.zeros((0, 3, 3)),
    np.zeros((0, 2), np.int64),
    np.zeros((0, PLANES), np.float32),
)


def join_candidates(parts: Sequence[Candidates]) -> Candidates:
    """Put lists end to end."""
    parts = [part for part in parts if len(part.reference) or len(part.cut_short)] or [NO_CANDIDATES]
    if len(parts) == 1:
        return parts[0]
    plain = (part._replace(measures=part.measures.view(np.float32)) for part in parts)  # named fields join slowly
    joined = Candidates(*map(np.concatenate, zip(*plain, strict=True)))
    return joined._replace(measures=joined.measures.view(MEASURE_TYPE))


def coarse_odds(levels: Levels, reference: Reference, warps: Floats) -> Floats:
    """The quick network's log odds on the smallest patch, which is enough to rule most hypotheses out."""
    patch = templates_of(reference).patches[0]
    return gate(patch, crops_of(levels, patch, warps), reference.shape_only) if len(warps) else np.zeros(0)


def compare(levels: Levels, number: int, reference: Reference, hypotheses: Hypotheses, odds: Floats) -> Candidates:
    """Compare each hypothesis on the largest patch that says more, given its `coarse_odds`."""
    templates = templates_of(reference)
    patches = templates.patches[: 2 + (templates.inner_edges >= MIN_INNER_EDGES)]  # a plain one needs no more
    limits, size_px = [patch.size_px / MAX_ENLARGEMENT for patch in patches[1:]], reference.size_px
    sizes = abs(similarities_of(hypotheses.warps)[1]).tolist()
    is_earned = (odds >= LARGEST_PATCH_ODDS) | (hypotheses.aligned >= LARGEST_PATCH_CELLS)
    members = defaultdict(list)
    for k, (size, earned) in enumerate(zip(sizes, is_earned.tolist(), strict=True)):
        members[min(bisect_left(limits, min(size, size_px)), 1 + earned)].append(k)
    parts = []
    for patch, some in sorted(members.items()):
        which = np.array(some) if len(members) > 1 else slice(None)
        parts.append(_compare_on(levels, number, reference, hypotheses.take(which), odds[which], patch))
    return join_candidates(parts)


class _Traits(NamedTuple):
    """What the measures need of a reference and its patch."""

    patch: int
    unit: float
    sizes: tuple[float, float]
    free_scale: bool
    inner_edges: float
    edge_length: float
    shape_only: bool


def _compare_on(
    levels: Levels, number: int, reference: Reference, hypotheses: Hypotheses, odds: Floats, patch_number: int
) -> Candidates:
    templates, warps, count = templates_of(reference), hypotheses.warps, len(hypotheses.warps)
    patch, shape_only = templates.patches[patch_number], reference.shape_only
    crops = crops_of(levels, patch, warps)
    verdicts = judge(patch, crops, shape_only)
    chances = 0.5 + 0.5 * np.tanh(0.5 * verdicts.cells)
    cells, measures = np.empty((*chances.shape[1:], PLANES), np.float32), np.empty(count, MEASURE_TYPE)
    edges, sides, pixels, cells[..., EDGES_FOUND:] = edge_measures(
        levels, templates.edges, patch, warps, crops, chances[0]
    )
    parts = [
        one.view(np.float32).reshape(count, -1) for one in (edges, sides, picture_measures(patch, crops, chances[0]))
    ]
    np.concatenate(parts, axis=1, out=measures.view(np.float32).reshape(count, -1)[:, _HAND_MADE])
    _measure_cells(patch.cell_weights, crops, verdicts, chances, cells, measures)
    is_free = reference.scale is None
    traits = _Traits(
        patch_number, reference.unit, reference.sizes, is_free, templates.inner_edges, templates.edge_length, shape_only
    )
    _measure_hypotheses(hypotheses, odds, traits, measures)
    return Candidates(
        np.full(count, number),
        warps,
        hypotheses.outlines,
        hypotheses.proposers,
        measures,
        edges["error_px"][:, 1] * pixels,
        homographies(warps) @ patch.from_cells,
        np.full((count, 2), patch.cell_weights.shape),
        cells.reshape(-1, PLANES),
    )


@kernel
def _measure_cells(
    weights: Floats, crops: Array, verdicts: Verdicts, chances: Floats, cells: Floats, measures: Array
) -> None:
    """Fill the first planes of the cells, and sum them up. `chances` are the probabilities of `verdicts.cells`."""
    for n in range(len(crops)):
        whole = area = 1e-3
        shown, differing, worst, out = 0.0, 0.0, -MAX_ODDS, measures[n]
        for row in range(weights.shape[0]):
            for column in range(weights.shape[1]):
                in_frame = crops[n, row * CELL_PX + CELL_PX // 2, column * CELL_PX + CELL_PX // 2, 3] > 0
                cell = cells[n, row, column]
                cell[WEIGHT] = weights[row, column] * in_frame
                cell[VISIBLE], cell[DIFFERS] = chances[0, n, row, column], chances[1, n, row, column]
                whole, area = whole + weights[row, column], area + cell[WEIGHT]
                shown, differing = shown + cell[WEIGHT] * cell[VISIBLE], differing + cell[DIFFERS]
                worst = max(worst, verdicts.cells[1, n, row, column])
        out.odds, out.worst_difference = min(max(verdicts.same[n], -MAX_ODDS), MAX_ODDS), min(worst, MAX_ODDS)
        out.in_frame, out.shown, out.difference = area / whole, shown / area, math.log(differing / area + 1e-3)


@kernel
def _measure_hypotheses(hypotheses: Hypotheses, odds: Floats, traits: _Traits, measures: Array) -> None:
    for n in range(len(odds)):
        warp, out = hypotheses.warps[n], measures[n]
        x, y, stretch_x, stretch_y = linear_part(hypotheses.outlines[n])
        stretch = stretch_x * stretch_x + stretch_y * stretch_y
        size = 0.5 * math.log((x * x + y * y) * abs(1 - stretch))
        scale = traits.free_scale * (size - math.log(traits.unit))
        out.coarse_odds, out.patch = min(max(odds[n], -MAX_ODDS), MAX_ODDS), traits.patch
        out.size, out.stretch, out.perspective = size, math.sqrt(stretch), math.hypot(warp[6], warp[7])
        out.bend = math.hypot(math.hypot(warp[BENDS], warp[BENDS + 1]), math.hypot(warp[BENDS + 2], warp[BENDS + 3]))
        out.beyond_range = max(math.log(traits.sizes[0]) - size, size - math.log(traits.sizes[1]), 0.0)
        out.free_scale, out.smaller, out.larger = traits.free_scale, max(-scale, 0.0), max(scale, 0.0)
        out.by_contour, out.agreement = hypotheses.proposers[n] & BY_CONTOUR, hypotheses.agreement[n]
        out.votes, out.aligned = math.log1p(hypotheses.votes[n]), math.log1p(hypotheses.aligned[n])
        out.inner_edges, out.edge_length = traits.inner_edges, math.log(traits.edge_length)
        out.shape_only = traits.shape_only
