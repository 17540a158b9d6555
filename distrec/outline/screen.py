"""The screen: look sites up among all models' labels, and keep the labels whose pose the edges bear out.

Long sites go first. Sites on edges that a pose already explains well are passed over, so the work goes where the
scene is not yet understood.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import kernel
from distrec.outline.edge_map import ATOM_POINTS, EdgeMap
from distrec.outline.explained import claim, settled_share
from distrec.outline.limits import is_allowed
from distrec.outline.line_map import LineMap, build_line_map
from distrec.outline.probe import new_scratch, probe
from distrec.outline.sites import SITE_LENGTHS_PX, Segments
from distrec.outline.templates import Templates
from distrec.outline.tree import Pairings, Tree, look_up
from distrec.outline.votes import VOTE_CELLS, cell_key, count_votes

NEAREST = 10  # labels per site
REACH = 200.0  # squared distance between invariants, in their steps, beyond which a label is not the site's
MIN_SHARE = 0.2  # of its outline that a pose must have found, on edges that no clearly better pose explains
STRETCH_PX = 32  # of a curve, whose sites of one length share a budget of probes
TUNE = np.array([16.0, 0.6, 0.3, 8.0, 2.0])


class Shortlist(NamedTuple):
    """M labels that passed the screen; a label here is a template and a pose of it."""

    site: Ints  # (M,) int64 numbered over all levels
    template: Ints  # (M,) int64
    level: Ints  # (M,) int64
    distance: Floats  # (M,) float64 squared, between the site's and the label's invariants
    share: Floats  # (M,) float64 of the outline found at the pose; 0 if the pose is only the label's
    centre: Array  # (M,) complex128
    turn: Array  # (M,) complex128


class Progress(NamedTuple):
    """What the screen has learned of a scene so far."""

    explained: Floats  # (atoms,) float32 the greatest share of any pose that claims the atom
    verdicts: Ints  # (cells,) int8 by a pose's hash: 1 if a probe passed, else minus the number that failed


def screen(tree: Tree, templates: Templates, edges: EdgeMap, sites: dict[int, Segments]) -> Shortlist:
    """Return the labels worth matching, sorted by site."""
    cells = 1 << (VOTE_CELLS * sum(len(one.spans) for one in sites.values()) + 1024).bit_length()
    progress = Progress(np.zeros(len(edges.points) // ATOM_POINTS + 1, np.float32), np.zeros(cells, np.int8))
    votes, scratch = np.zeros(cells, np.float32), new_scratch()
    parts, numbered = [], 0
    for level in sorted(sites, reverse=True):
        lines = build_line_map(edges, level)
        ends = np.searchsorted(-sites[level].spans[:, 3], np.negative(SITE_LENGTHS_PX), side="right").tolist()
        for start, end in zip([0, *ends[:-1]], ends, strict=True):
            chosen = _unsettled(edges, sites[level].spans, start, end, progress.explained, TUNE)
            pairings = look_up(tree, templates, sites[level], chosen, level, NEAREST, REACH)
            priority = count_votes(pairings, templates.symmetry, REACH, votes)
            queue = pairings, priority, np.argsort(-priority)
            shares = _probe_in_order(edges, lines, templates, sites[level], level, *queue, progress, scratch, TUNE)
            kept = np.flatnonzero(shares >= 0)
            site, template, distance, centre, turn = (column[kept] for column in pairings)
            parts.append((site + numbered, template, np.full(len(kept), level), distance, shares[kept], centre, turn))
        numbered += len(sites[level].spans)
    kinds = (np.int64, np.int64, np.int64, np.float64, np.float64, np.complex128, np.complex128)
    found = Shortlist(
        *(np.concatenate(one, dtype=kind) for one, kind in zip(zip(*parts, strict=True), kinds, strict=True))
    )
    _drop_outdone(edges, templates, found, progress.explained)
    kept = np.flatnonzero(np.isin(found.template, found.template[found.share > 0]) & (found.share >= 0))
    kept = kept[np.argsort(found.site[kept], kind="stable")]
    return Shortlist(*(column[kept] for column in found))


@kernel
def _unsettled(edges: EdgeMap, spans: Ints, start: int, end: int, explained: Floats, tune: Floats) -> Ints:
    chosen, count = np.empty(end - start, np.int32), 0
    for site in range(start, end):
        chosen[count] = site
        count += settled_share(edges, spans[site], explained) < tune[1]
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
    progress: Progress,
    scratch: Floats,
    tune: Floats,
) -> Floats:
    """Probe the pairings, replacing the poses of those that pass.

    Returns each one's share: negative to drop it, and 0 if it was not probed because it repeats a pose that passed.
    """
    shares, pixel = np.full(len(order), -1.0), float(1 << level)
    spent = np.zeros((len(edges.points) // STRETCH_PX + 1, 2))  # probes so far, and the priority of the first
    for k in order:
        site, template = pairings.site[k], np.int64(pairings.template[k])
        centre, turn = pairings.centre[k] + 0j, pairings.turn[k] + 0j
        stretch, frame = sites.spans[site, 1] // STRETCH_PX, sites.frames[site]
        spent[stretch, 1] = max(spent[stretch, 1], priority[k])
        if spent[stretch, 0] >= tune[0]:
            continue
        cell = cell_key(template, templates.symmetry[template], centre, turn) & (len(progress.verdicts) - 1)
        if progress.verdicts[cell] > 0:
            shares[k] = 0.0
            continue
        is_rival = priority[k] > tune[2] * spent[stretch, 1] and spent[stretch, 0] < tune[3]
        if progress.verdicts[cell] <= -tune[4] or not (
            is_rival
            or spent[stretch, 0] < tune[0] * (1 - settled_share(edges, sites.spans[site], progress.explained) / tune[1])
        ):
            continue
        spent[stretch, 0] += 1
        progress.verdicts[cell] -= 1
        middle, length = complex(frame[0], frame[1]) * (1 / pixel), float(sites.spans[site, 3])
        share, centre, turn = probe(
            lines, templates.samples[template], middle, length, centre * (1 / pixel), turn * (1 / pixel), scratch
        )
        centre, turn = centre * pixel, turn * pixel
        if (
            share >= MIN_SHARE
            and is_allowed(templates, template, turn)
            and claim(edges, templates, template, level, centre, turn, share, progress.explained) >= MIN_SHARE
        ):
            shares[k], pairings.centre[k], pairings.turn[k] = share, centre, turn
            progress.verdicts[cell] = 1
    return shares


@kernel
def _drop_outdone(edges: EdgeMap, templates: Templates, found: Shortlist, explained: Floats) -> None:
    """Give a negative share to the poses whose edges later, better ones have taken."""
    for k in range(len(found.share)):
        template, level, share = found.template[k], found.level[k], found.share[k]
        if (
            share > 0
            and claim(edges, templates, template, level, found.centre[k], found.turn[k], share, explained) < MIN_SHARE
        ):
            found.share[k] = -1.0
