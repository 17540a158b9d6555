"""Hypotheses that have been compared with their model's picture: all that Stage 2 knows of them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.features.levels import Levels
from distrec.geometry.warps import BENDS, WARP_SIZE, homographies, similarities_of
from distrec.library.patches import CELL_PX, Patch
from distrec.library.references import Reference
from distrec.likelihood.edge_measures import EDGE_MEASURES, edge_measures
from distrec.likelihood.network import gate, judge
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
    sizes = np.minimum(abs(similarities_of(hypotheses.warps)[1]), reference.size_px)
    finest = np.searchsorted([patch.size_px for patch in patches[1:]], MAX_ENLARGEMENT * sizes)
    finest[(odds < LARGEST_PATCH_ODDS) & (hypotheses.aligned < LARGEST_PATCH_CELLS) & (finest > 1)] = 1
    parts = []
    for patch in np.unique(finest).tolist():
        part = _compare_on(levels, number, reference, hypotheses.take(finest == patch), patches[patch])
        part.measures["patch"] = patch
        part.measures["coarse_odds"] = odds[finest == patch].clip(-MAX_ODDS, MAX_ODDS)
        parts.append(part)
    return join_candidates(parts)


def _compare_on(levels: Levels, number: int, reference: Reference, hypotheses: Hypotheses, patch: Patch) -> Candidates:
    templates, warps, count = templates_of(reference), hypotheses.warps, len(hypotheses.warps)
    crops = crops_of(levels, patch, warps)
    verdicts = judge(patch, crops, reference.shape_only)
    cells = np.empty((*verdicts.visible.shape, PLANES), np.float32)
    cells[..., WEIGHT] = patch.cell_weights * (crops[:, CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX, 3] > 0)
    cells[..., VISIBLE] = visible = _probability(verdicts.visible)
    cells[..., DIFFERS] = _probability(verdicts.differs)
    area = cells[..., WEIGHT].sum(axis=(1, 2)) + 1e-3
    edges, sides, pixels, cells[..., EDGES_FOUND:] = edge_measures(
        levels, templates.edges, patch, warps, crops, visible
    )
    pictures = picture_measures(patch, crops, visible)
    _, similarities, stretches = similarities_of(hypotheses.outlines)
    size = np.log(abs(similarities) * np.sqrt(abs(1 - abs(stretches) ** 2)))
    is_free, scale = reference.scale is None, size - math.log(reference.unit)

    measures = np.zeros(count, MEASURE_TYPE)
    measures["odds"] = verdicts.same.clip(-MAX_ODDS, MAX_ODDS)
    measures["in_frame"] = area / (patch.cell_weights.sum() + 1e-3)
    measures["shown"] = (cells[..., WEIGHT] * visible).sum(axis=(1, 2)) / area
    measures["worst_difference"] = verdicts.differs.max(axis=(1, 2)).clip(-MAX_ODDS, MAX_ODDS)
    measures["difference"] = np.log(cells[..., DIFFERS].sum(axis=(1, 2)) / area + 1e-3)
    table, first = measures.view(np.float32).reshape(count, -1), MEASURES.index("loose_found")
    table[:, first : MEASURES.index("size")] = np.hstack(
        [one.view(np.float32).reshape(count, -1) for one in (edges, sides, pictures)]
    )
    measures["size"] = size
    measures["stretch"] = abs(stretches)
    measures["perspective"] = np.hypot(warps[:, 6], warps[:, 7])
    measures["bend"] = np.linalg.norm(warps[:, BENDS:], axis=1)
    measures["beyond_range"] = abs(size - size.clip(*np.log(reference.sizes)))
    measures["free_scale"] = is_free
    measures["smaller"] = is_free * np.maximum(-scale, 0)
    measures["larger"] = is_free * np.maximum(scale, 0)
    measures["by_contour"] = hypotheses.proposers & BY_CONTOUR
    measures["votes"] = np.log1p(hypotheses.votes)
    measures["aligned"] = np.log1p(hypotheses.aligned)
    measures["agreement"] = hypotheses.agreement
    measures["inner_edges"] = templates.inner_edges
    measures["edge_length"] = math.log(templates.edge_length)
    measures["shape_only"] = reference.shape_only
    return Candidates(
        np.full(count, number),
        warps,
        hypotheses.outlines,
        hypotheses.proposers,
        measures,
        edges["error_px"][:, 1] * pixels,
        homographies(warps) @ patch.from_cells,
        np.tile(patch.cell_weights.shape, (count, 1)),
        cells.reshape(-1, PLANES),
    )


def _probability(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
