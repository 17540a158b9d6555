"""The screen: look sites up among all models' labels, and keep the labels whose pose the edges bear out.

Long sites go first. Sites on edges that a pose already explains well are passed over, so the work goes where the
scene is not yet understood.
"""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.outline.edge_map import ATOM_POINTS, EdgeMap, along
from distrec.outline.fit import POSE_SIZE, new_workspace
from distrec.outline.probe import claim, probe
from distrec.outline.sites import SITE_LENGTHS_PX, Segments
from distrec.outline.templates import Templates
from distrec.outline.tree import Pairings, Tree, look_up
from distrec.outline.votes import VOTE_CELLS, cell_key, count_votes

NEAREST = 10  # labels per site
REACH = 200.0  # squared distance between invariants, in their steps, beyond which a label is not the site's
MIN_SHARE = 0.2  # of its outline that a pose must have found, on edges that no clearly better pose explains
EXPLAINED = 0.8  # a pose with this share settles its edges
PROBES_PER_ATOM = 6.0  # that an edge no pose explains may start, for each length of site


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
    spent: Floats  # (atoms,) float32 probes that sites on the atom have started
    verdicts: Ints  # (cells,) int32 by a pose's hash: 0 untried, -1 failed, 1 passed


def screen(tree: Tree, templates: Templates, edges: EdgeMap, sites: dict[int, Segments]) -> Shortlist:
    """Return the labels worth matching, sorted by site."""
    atoms = len(edges.points) // ATOM_POINTS + 1
    cells = 1 << (VOTE_CELLS * sum(len(one.spans) for one in sites.values()) + 1024).bit_length()
    progress = Progress(np.zeros(atoms, np.float32), np.zeros(atoms, np.float32), np.zeros(cells, np.int8))
    votes, work = np.zeros(cells, np.float32), new_workspace()
    parts, numbered = [], 0
    for level in sorted(sites, reverse=True):
        ends = np.searchsorted(-sites[level].spans[:, 3], np.negative(SITE_LENGTHS_PX), side="right").tolist()
        for start, end in zip([0, *ends[:-1]], ends, strict=True):
            chosen = _unexplained(edges, sites[level].spans, start, end, progress.explained)
            pairings = look_up(tree, templates, sites[level], chosen, level, NEAREST, REACH)
            order = np.argsort(-count_votes(pairings, templates.symmetry, REACH, votes), kind="stable")
            shares = _probe_in_order(edges, templates, sites[level], level, pairings, order, progress, work)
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
def _unexplained(edges: EdgeMap, spans: Ints, start: int, end: int, explained: Floats) -> Ints:
    chosen, count = np.empty(end - start, np.int32), 0
    for site in range(start, end):
        chosen[count] = site
        count += _explained_share(edges, spans[site], explained) < EXPLAINED
    return chosen[:count]


@inline_kernel
def _explained_share(edges: EdgeMap, span: Ints, explained: Floats) -> float:
    """The best share that explains all of a site, but for one atom at a time."""
    least, previous = 1.0, 1.0
    for step in range(0, span[3], ATOM_POINTS):
        point = along(edges, np.int64(span[0]), step)
        here = explained[edges.root[point] // ATOM_POINTS] if point >= 0 else 1.0
        least, previous = min(least, max(here, previous)), here
        if least == 0:
            break
    return least


@kernel
def _probe_in_order(
    edges: EdgeMap,
    templates: Templates,
    sites: Segments,
    level: int,
    pairings: Pairings,
    order: Ints,
    progress: Progress,
    work: Floats,
) -> Floats:
    """Probe the pairings, replacing the poses of those that pass.

    Returns each one's share: negative to drop it, and 0 if it was not probed because it repeats a pose that passed.
    """
    shares, pose = np.full(len(order), -1.0), np.zeros(POSE_SIZE, np.complex128)
    tries = np.zeros(len(sites.spans), np.int32)
    for k in order:
        site, template = pairings.site[k], np.int64(pairings.template[k])
        centre, turn = pairings.centre[k] + 0j, pairings.turn[k] + 0j
        cell = cell_key(template, templates.symmetry[template], centre, turn) & (len(progress.verdicts) - 1)
        if progress.verdicts[cell] > 0:
            shares[k] = 0.0
            continue
        known = _explained_share(edges, sites.spans[site], progress.explained)
        if (known >= EXPLAINED and tries[site] == 0) or tries[site] >= PROBES_PER_ATOM * (1.2 - known):
            continue
        tries[site] += 1
        pose[0], pose[1] = centre, turn
        share = probe(edges, templates, template, level, sites.frames[site], pose, work)
        if (
            share >= MIN_SHARE
            and claim(edges, templates, template, level, pose, share, progress.explained) >= MIN_SHARE
        ):
            shares[k], pairings.centre[k], pairings.turn[k] = share, pose[0], pose[1]
            progress.verdicts[cell] = 1
    return shares


@kernel
def _drop_outdone(edges: EdgeMap, templates: Templates, found: Shortlist, explained: Floats) -> None:
    """Give a negative share to the poses whose edges later, better ones have taken."""
    pose = np.zeros(POSE_SIZE, np.complex128)
    for k in range(len(found.share)):
        pose[0], pose[1] = found.centre[k], found.turn[k]
        if (
            found.share[k] > 0
            and claim(edges, templates, found.template[k], found.level[k], pose, found.share[k], explained) < MIN_SHARE
        ):
            found.share[k] = -1.0
