"""The screen: look sites up among all models' labels, and keep the labels whose pose the edges bear out.

Long sites go first. Sites on edges that a pose already explains well are passed over, so the work goes where the
scene is not yet understood.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import int64, kernel
from distrec.features.sites import SITE_LENGTHS_PX, Segments
from distrec.matching.contour.coarse_icp import new_scratch, probe
from distrec.matching.contour.edge_map import ATOM_POINTS, EdgeMap
from distrec.matching.contour.limits import is_allowed
from distrec.matching.contour.line_map import LineMap, build_line_map
from distrec.matching.contour.suppression import (
    BEST,
    COLUMNS,
    MIN_SHARE,
    SURENESS,
    claim,
    is_claimed,
    is_faint,
    is_outdone,
    unsettled_share,
)
from distrec.matching.contour.templates import Templates
from distrec.matching.contour.tree import Pairings, Tree, look_up
from distrec.matching.contour.votes import VOTE_CELLS, cell_key, count_votes

STRETCH_PX = 32  # of a curve, whose sites of one length share a budget of probes
RIVAL_PRIORITY = 0.3  # a label with this share of the priority of a stretch's first may be a look-alike's
RIVAL_PROBES = 0.6  # of the budget, which those get even if the first has settled the stretch
FAILURES = 2  # of probes from about the same pose, after which no more are made
WHOLE_SHARE = 0.85  # only a pose that finds this much settles edges for finer levels, whose models have had no try yet


class Shortlist(NamedTuple):
    """M labels that passed the screen; a label here is a template and a pose of it."""

    site: Ints  # (M,) int64 numbered over all levels
    template: Ints  # (M,) int64
    level: Ints  # (M,) int64
    distance: Floats  # (M,) float64 squared, between the site's and the label's invariants
    share: Floats  # (M,) float64 of the outline found at the pose; 0 if the pose is only the label's
    centre: Array  # (M,) complex128
    turn: Array  # (M,) complex128

    def take(self, which: Array | slice) -> "Shortlist":
        """Select by index, mask or slice."""
        return Shortlist(*(column[which] for column in self))


class Progress(NamedTuple):
    """What the screen has learned of a scene so far."""

    explained: Floats  # (atoms, COLUMNS) float32 see `explained`
    verdicts: Ints  # (cells,) int8 by a pose's hash: 1 if a probe passed, else minus the number that failed
    scratch: Floats  # for `probe`


_KINDS = (np.int64, np.int64, np.int64, np.float64, np.float64, np.complex128, np.complex128)


def screen(tree: Tree, templates: Templates, edges: EdgeMap, sites: dict[int, Segments]) -> Shortlist:
    """Return the labels worth matching, sorted by site."""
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
            pairings = look_up(tree, templates, some, _promising(edges, some.spans, start, end, explained), level)
            priority = count_votes(pairings, some.invariants, templates.symmetry, votes)
            queue = pairings, priority, np.argsort(-priority), tree.nearest
            shares = _probe_in_order(edges, lines, templates, some, level, *queue, progress)
            kept = np.flatnonzero(shares >= 0)
            site, template, distance, centre, turn = (column[kept] for column in pairings)
            parts.append((site + numbered, template, np.full(len(kept), level), distance, shares[kept], centre, turn))
        explained[:, SURENESS] *= explained[:, BEST] > WHOLE_SHARE
        numbered += len(some.spans)
    columns = zip(zip(*parts, strict=True), _KINDS, strict=True)
    found = Shortlist(*(np.concatenate(column, dtype=kind) for column, kind in columns))
    _drop_outdone(edges, templates, found, explained)
    has_pose = np.bincount(found.template[found.share > 0], minlength=len(templates.entry)) > 0
    kept = np.flatnonzero(has_pose[found.template] & (found.share >= 0))
    return found.take(kept[np.argsort(found.site[kept], kind="stable")])


@kernel
def _promising(edges: EdgeMap, spans: Ints, start: int, end: int, explained: Floats) -> Ints:
    chosen, count = np.empty(end - start, np.int32), 0
    for site in range(start, end):
        chosen[count] = site
        count += not is_faint(edges, spans[site]) and unsettled_share(edges, spans[site], explained) > 0
    return chosen[:count]


@kernel
def _probe_in_order(
    edges: EdgeMap,
    lines: LineMap,
    templates: Templates,
    sites: Segments,
    level: int,
    pairings: Pairings,
    priority: Floats,
    order: Ints,
    budget: int,
    progress: Progress,
) -> Floats:
    """Probe the pairings, at most `budget` on each stretch, replacing the poses of those that pass.

    Returns each one's share: negative to drop it, and 0 if it was not probed because it repeats a pose that passed.
    """
    shares, shrink = np.empty(len(order)), 1.0 / (1 << level)
    spent = np.zeros((len(edges.points) // STRETCH_PX + 1, 2))  # probes so far, and the priority of the first
    for k in order:
        site, template, shares[k] = pairings.site[k], int64(pairings.template[k]), -1.0
        centre, turn, span = pairings.centre[k] + 0j, pairings.turn[k] + 0j, sites.spans[site]
        stretch = span[1] // STRETCH_PX
        spent[stretch, 1], used = max(spent[stretch, 1], priority[k]), spent[stretch, 0] / budget
        if used >= 1:
            continue
        cell = cell_key(template, templates.symmetry[template], centre, turn) & (len(progress.verdicts) - 1)
        if progress.verdicts[cell] <= -FAILURES:
            continue
        if progress.verdicts[cell] > 0:
            shares[k] = 0.0
            if is_claimed(edges, span, progress.explained):  # else the pose that passed may be a little off
                continue
        is_rival = priority[k] > RIVAL_PRIORITY * spent[stretch, 1] and used < RIVAL_PROBES
        if not is_rival and used >= unsettled_share(edges, span, progress.explained):
            continue
        spent[stretch, 0] += 1
        progress.verdicts[cell] -= progress.verdicts[cell] <= 0
        middle, samples = complex(sites.frames[site, 0], sites.frames[site, 1]), templates.samples[template]
        share, centre, turn = probe(
            lines, samples, middle * shrink, float(span[3]), centre * shrink, turn * shrink, progress.scratch
        )
        centre, turn = centre * (1 / shrink), turn * (1 / shrink)
        if (
            share >= MIN_SHARE
            and is_allowed(templates, template, turn)
            and not is_outdone(edges, span, share, progress.explained)
            and claim(edges, templates, template, level, centre, turn, share, progress.explained)
        ):
            shares[k], pairings.centre[k], pairings.turn[k], progress.verdicts[cell] = share, centre, turn, 1
    return shares


@kernel
def _drop_outdone(edges: EdgeMap, templates: Templates, found: Shortlist, explained: Floats) -> None:
    """Give a negative share to the poses whose edges later, better ones have taken."""
    for k in range(len(found.share)):
        template, level, share = found.template[k], found.level[k], found.share[k]
        if share > 0 and not claim(edges, templates, template, level, found.centre[k], found.turn[k], share, explained):
            found.share[k] = -1.0
