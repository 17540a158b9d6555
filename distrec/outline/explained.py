"""The screen's record of which edges are explained: per atom, the greatest share of any pose that lies on it."""

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import bare_kernel, inline_kernel, int64
from distrec.outline.curves import PLAIN_SALIENCE, SALIENCE_STEPS
from distrec.outline.edge_map import ATOM_POINTS, EdgeMap, along, atoms_of, nearest_edge
from distrec.outline.planar import norm, unit
from distrec.outline.templates import Templates

LEAST_SHARE = 0.25  # of its outline that a pose must have found, on edges that no clearly better pose explains
LEAST_LENGTH_PX = 70.0  # and this much of it, for texture offers less to any small shape
SMALL_SHARE = 0.6  # which is enough however small the outline
CLAIM_SPACING_PX = 4.0  # an atom
CLAIM_REACH_PX = 1.0
RIVALRY = 0.35  # a pose of share s is clearly worse than one above s (1 + RIVALRY s): weak ones must be the best
DOUBTFUL_SHARE, SURE_SHARE = 0.5, 0.85  # over this range a pose goes from settling nothing to settling its edges
SETTLED = 0.6  # share of a site on such edges at which it is passed over
SITE_SAMPLES = 6
SITE_WORTH, MOST_SALIENCE = 70.0, 8.0  # a site's salience above the plain, capped and summed over its length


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
) -> bool:
    """Raise `explained` to `share` on a pose's edges. True if enough of them have no clearly better pose."""
    first, end = templates.offsets[template], templates.offsets[template + 1]
    step, rotor = templates.spacing[template] * norm(turn), unit(turn)
    needed = min(max(LEAST_LENGTH_PX * (1 << level) / (step * (end - first)), LEAST_SHARE), SMALL_SHARE)
    if share < needed:
        return False
    stride, own = max(int(CLAIM_SPACING_PX * (1 << level) / step + 0.3), 1), 0
    for index in range(first, end, stride):
        spot, heading = centre + turn * templates.points[index], rotor * templates.tangents[index]
        edge = nearest_edge(edges, level, spot, heading, CLAIM_REACH_PX)
        if edge >= 0:
            first_atom, end_atom = atoms_of(edges, edge, stride * step)
            own += explained[first_atom] < share * (1 + RIVALRY * share)
            for atom in range(first_atom, end_atom):
                explained[atom] = max(explained[atom], share)
    return own * stride >= needed * (end - first)


@inline_kernel
def unsettled_share(edges: EdgeMap, span: Ints, explained: Floats) -> float:
    """1 for a site that no pose surely explains, down to 0. One that a pose explains in part crosses a junction."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        share = explained[edges.root[_sample(edges, span, sample)] // ATOM_POINTS]
        total += min(max((share - DOUBTFUL_SHARE) * (1 / (SURE_SHARE - DOUBTFUL_SHARE)), 0.0), 1.0)
    return max(1 - total / (SITE_SAMPLES * SETTLED), 0.0)


@inline_kernel
def is_faint(edges: EdgeMap, span: Ints) -> bool:
    """Whether a site stands out too little for its length, as most of those on a textured ground do."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        total += min(edges.salience[_sample(edges, span, sample)] / SALIENCE_STEPS, MOST_SALIENCE) - PLAIN_SALIENCE
    return total * span[3] < SITE_WORTH * SITE_SAMPLES


@inline_kernel
def _sample(edges: EdgeMap, span: Ints, sample: int) -> int:
    return along(edges, int64(span[0]), span[3] * (2 * sample + 1) // (2 * SITE_SAMPLES))
