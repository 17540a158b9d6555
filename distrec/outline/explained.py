"""The screen's record of which edges are explained: per atom, the greatest share of any pose that lies on it."""

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import bare_kernel, inline_kernel
from distrec.outline.edge_map import ATOM_POINTS, EdgeMap, along, atoms_of, nearest_edge
from distrec.outline.planar import norm, unit
from distrec.outline.templates import Templates

CLAIM_SPACING_PX = 4.0  # an atom
CLAIM_REACH_PX = 1.0
CLEARLY_BETTER = 1.2  # factor between shares
DOUBTFUL_SHARE, SURE_SHARE = 0.35, 0.65  # over this range a pose goes from settling nothing to settling its edges
SITE_SAMPLES = 6


@bare_kernel
def claim(
    edges: EdgeMap,
    templates: Templates,
    template: int,
    level: int,
    centre: complex,
    turn: complex,
    share: float,
    explained: Floats,
) -> float:
    """Raise `explained` to `share` on a pose's edges. Returns the part of its outline that no clearly better one has."""
    step, rotor = templates.spacing[template] * norm(turn), unit(turn)
    stride = max(int(CLAIM_SPACING_PX * (1 << level) / step + 0.3), 1)
    tried, own = 0, 0.0
    for index in range(templates.offsets[template], templates.offsets[template + 1], stride):
        spot, heading = centre + turn * templates.points[index], rotor * templates.tangents[index]
        edge = nearest_edge(edges, level, spot, heading, CLAIM_REACH_PX)
        tried += 1
        if edge >= 0:
            first, end = atoms_of(edges, edge, stride * step)
            own += explained[first] < CLEARLY_BETTER * share
            for atom in range(first, end):
                explained[atom] = max(explained[atom], share)
    return own / tried


@inline_kernel
def settled_share(edges: EdgeMap, span: Ints, explained: Floats) -> float:
    """How much of a site lies on edges that a pose surely explains. One that does so in part crosses a junction."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        point = along(edges, np.int64(span[0]), span[3] * (2 * sample + 1) // (2 * SITE_SAMPLES))
        share = explained[edges.root[point] // ATOM_POINTS]
        total += min(max((share - DOUBTFUL_SHARE) * (1 / (SURE_SHARE - DOUBTFUL_SHARE)), 0.0), 1.0)
    return total / SITE_SAMPLES
