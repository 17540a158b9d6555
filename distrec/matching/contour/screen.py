"""The screen: look sites up among all models' labels, and keep the labels whose pose the edges bear out.

Long sites go first. Sites on edges that a pose already explains well are passed over, so the work goes where the
scene is not yet understood.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import int64, kernel
from distrec.features.sites import SITE_LENGTHS_PX, Segments
from distrec.matching.contour.coarse_icp import coarse_icp, new_scratch
from distrec.matching.contour.edge_map import ATOM_POINTS, EdgeMap
from distrec.matching.contour.limits import is_allowed
from distrec.matching.contour.line_map import LineMap, build_line_map
from distrec.matching.contour.suppression import (
    BEST,
    COLUMNS,
    MIN_RATIO,
    SURENESS,
    claim,
    explained_fraction,
    is_claimed,
    is_faint,
    is_suppressed,
    unexplained_fraction,
)
from distrec.matching.contour.templates import Templates
from distrec.matching.contour.tree import Correspondences, Tree, look_up
from distrec.matching.contour.votes import VOTE_CELLS, cell_key, count_votes

TILE_PX = 768  # of a level, so that the part of the line map that is being read stays in the cache
STRETCH_PX = 32  # of a curve, whose sites of one length share a budget of fits
RIVAL_PRIORITY = 0.3  # a label with this fraction of the priority of a stretch's first may be a look-alike's
RIVAL_FITS = 0.6  # of the budget, which those get even if the first has settled the stretch
FAILURES = 2  # of fits from about the same pose, after which no more are made
WHOLE_RATIO = 0.85  # only a pose that finds this much settles edges for finer levels, whose models have had no try yet


class Shortlist(NamedTuple):
    """M labels that passed the screen; a label here is a template and a pose of it."""

    site: Ints  # (M,) int64 numbered over all levels
    template: Ints  # (M,) int64
    level: Ints  # (M,) int64
    distance: Floats  # (M,) float64 squared, between the site's and the label's invariants
    inlier_ratio: Floats  # (M,) float64 of the outline found at the pose; 0 if the pose is only the label's
    centre: Array  # (M,) complex128
    similarity: Array  # (M,) complex128

    def take(self, which: Array | slice) -> "Shortlist":
        """Select by index, mask or slice."""
        return Shortlist(*(column[which] for column in self))


class Progress(NamedTuple):
    """What the screen has learned of a scene so far."""

    explained: Floats  # (atoms, COLUMNS) float32 see `explained`
    verdicts: Ints  # (cells,) int8 by a pose's hash: 1 if a coarse ICP passed, else minus the number that failed
    scratch: Floats  # for `coarse_icp`


_KINDS = (np.int64, np.int64, np.int64, np.float64, np.float64, np.complex128, np.complex128)


def screen(tree: Tree, templates: Templates, edges: EdgeMap, sites: dict[int, Segments]) -> tuple[Shortlist, float]:
    """Return the labels worth matching, sorted by site, and the fraction of clear edges that they explain."""
    cells = 1 << (VOTE_CELLS * tree.nearest * sum(len(one.spans) for one in sites.values()) + 1024).bit_length()
    explained, votes = (
        np.zeros((len(edges.points) // ATOM_POINTS + 1, COLUMNS), np.float32),
        np.zeros(cells, np.uint8),
    )
    progress = Progress(explained, np.zeros(cells, np.int8), new_scratch())
    parts, numbered = [], 0
    for level in sorted(sites, reverse=True):
        lines, some = build_line_map(edges, level), sites[level]
        ends = np.searchsorted(-some.spans[:, 3], np.negative(SITE_LENGTHS_PX), side="right").tolist()
        for start, end in zip([0, *ends[:-1]], ends, strict=True):
            correspondences = look_up(
                tree, templates, some, _promising(edges, some.spans, start, end, explained), level
            )
            priority = count_votes(correspondences, some.invariants, templates.symmetry, votes)
            order = _in_tiles(some.frames[correspondences.site], level, priority)
            inlier_ratios = _fit_in_order(
                edges, lines, templates, some, level, correspondences, priority, order, tree.nearest, progress
            )
            kept = np.flatnonzero(inlier_ratios >= 0)
            site, template, distance, centre, similarity = (column[kept] for column in correspondences)
            parts.append(
                (
                    site + numbered,
                    template,
                    np.full(len(kept), level),
                    distance,
                    inlier_ratios[kept],
                    centre,
                    similarity,
                )
            )
        explained[:, SURENESS] *= explained[:, BEST] > WHOLE_RATIO
        numbered += len(some.spans)
    columns = zip(zip(*parts, strict=True), _KINDS, strict=True)
    found = Shortlist(*(np.concatenate(column, dtype=kind) for column, kind in columns))
    _drop_suppressed(edges, templates, found, explained)
    has_pose = np.bincount(found.template[found.inlier_ratio > 0], minlength=len(templates.reference)) > 0
    kept = np.flatnonzero(has_pose[found.template] & (found.inlier_ratio >= 0))
    return found.take(kept[np.argsort(found.site[kept], kind="stable")]), explained_fraction(edges, explained)


def _in_tiles(frames: Floats, level: int, priority: Floats) -> Ints:
    """The order of the fits: tile by tile, and best first in each."""
    column, row = (frames[:, :2] * (1 / (TILE_PX << level))).astype(np.int64).T
    return ((row * (column.max(initial=0) + 1) + column) * float(priority.max(initial=0) + 1) - priority).argsort()


@kernel
def _promising(edges: EdgeMap, spans: Ints, start: int, end: int, explained: Floats) -> Ints:
    chosen, count = np.empty(end - start, np.int32), 0
    for site in range(start, end):
        chosen[count] = site
        count += not is_faint(edges, spans[site]) and unexplained_fraction(edges, spans[site], explained) > 0
    return chosen[:count]


@kernel
def _fit_in_order(
    edges: EdgeMap,
    lines: LineMap,
    templates: Templates,
    sites: Segments,
    level: int,
    correspondences: Correspondences,
    priority: Floats,
    order: Ints,
    budget: int,
    progress: Progress,
) -> Floats:
    """Fit the correspondences, at most `budget` on each stretch, replacing the poses of those that pass.

    Returns each one's inlier ratio: negative to drop it, and 0 if it only repeats a pose that passed.
    """
    inlier_ratios, shrink = np.empty(len(order)), 1.0 / (1 << level)
    spent = np.zeros((len(edges.points) // STRETCH_PX + 1, 2))  # fits so far, and the priority of the first
    for k in order:
        site, template, inlier_ratios[k] = correspondences.site[k], int64(correspondences.template[k]), -1.0
        centre, similarity, span = correspondences.centre[k] + 0j, correspondences.similarity[k] + 0j, sites.spans[site]
        stretch = span[1] // STRETCH_PX
        spent[stretch, 1], used = max(spent[stretch, 1], priority[k]), spent[stretch, 0] / budget
        if used >= 1:
            continue
        cell = cell_key(template, templates.symmetry[template], centre, similarity) & (len(progress.verdicts) - 1)
        if progress.verdicts[cell] <= -FAILURES:
            continue
        if progress.verdicts[cell] > 0:
            inlier_ratios[k] = 0.0
            if is_claimed(edges, span, progress.explained):  # else the pose that passed may be a little off
                continue
        is_rival = priority[k] > RIVAL_PRIORITY * spent[stretch, 1] and used < RIVAL_FITS
        if not is_rival and used >= unexplained_fraction(edges, span, progress.explained):
            continue
        spent[stretch, 0] += 1
        progress.verdicts[cell] -= progress.verdicts[cell] <= 0
        middle, samples = complex(sites.frames[site, 0], sites.frames[site, 1]), templates.samples[template]
        inlier_ratio, centre, similarity = coarse_icp(
            lines, samples, middle * shrink, float(span[3]), centre * shrink, similarity * shrink, progress.scratch
        )
        centre, similarity = centre * (1 / shrink), similarity * (1 / shrink)
        if (
            inlier_ratio >= MIN_RATIO
            and is_allowed(templates, template, similarity)
            and not is_suppressed(edges, span, inlier_ratio, progress.explained)
            and claim(edges, templates, template, level, centre, similarity, inlier_ratio, progress.explained)
        ):
            inlier_ratios[k], correspondences.centre[k], correspondences.similarity[k], progress.verdicts[cell] = (
                inlier_ratio,
                centre,
                similarity,
                1,
            )
    return inlier_ratios


@kernel
def _drop_suppressed(edges: EdgeMap, templates: Templates, found: Shortlist, explained: Floats) -> None:
    """Give a negative inlier ratio to the poses whose edges later, better ones have taken."""
    for k in range(len(found.inlier_ratio)):
        template, level, inlier_ratio = found.template[k], found.level[k], found.inlier_ratio[k]
        if inlier_ratio > 0 and not claim(
            edges, templates, template, level, found.centre[k], found.similarity[k], inlier_ratio, explained
        ):
            found.inlier_ratio[k] = -1.0
