"""The screen's record of which edges are explained.

It has a row per atom: the greatest share of any pose that lies on it, how sure the surest of them is, and how many
weak ones there are.
"""

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import bare_kernel, inline_kernel, int64
from distrec.features.curves import PLAIN_SALIENCE, SALIENCE_STEPS
from distrec.geometry.planar import norm, unit
from distrec.matching.contour.edge_map import ATOM_POINTS, EdgeMap, along, atoms_of, nearest_edge
from distrec.matching.contour.templates import Templates

BEST, SURENESS, CLAIMS, COLUMNS = range(4)

MIN_SHARE = 0.22  # of its outline that a pose must have found, on edges that no clearly better pose explains
MIN_LENGTH_PX = 70.0  # and this much of it, for texture offers less to any small shape
SMALL_SHARE = 0.6  # which is enough however small the outline
CLAIM_SPACING_PX = 4.0  # an atom
CLAIM_REACH_PX = 1.0
RIVALRY = 0.35  # a pose of share s is clearly worse than one above s (1 + RIVALRY s): weak ones must be the best
CROWD = 16  # weak poses on an atom, past which one must be the best: any corner of a grid suits many
CROWDED_SHARE = 0.55  # a pose that finds less is weak
DOUBTFUL_SHARE, SURE_SHARE = 0.6, 0.95  # over this range a plain shape goes from settling nothing to settling its edges
SETTLED = 0.6  # share of a site on such edges at which it is passed over
SITE_SAMPLES = 6
SITE_WORTH, MAX_SALIENCE = 70.0, 8.0  # a site's salience above the plain, capped and summed over its length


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
    """Enter a pose on its edges. True if enough of them have no clearly better pose."""
    first, end = templates.offsets[template], templates.offsets[template + 1]
    step, rotor = templates.spacing[template] * norm(turn), unit(turn)
    needed = min(max(MIN_LENGTH_PX * (1 << level) / (step * (end - first)), MIN_SHARE), SMALL_SHARE)
    if share < needed:
        return False
    sureness = min((share * templates.intricacy[template] - DOUBTFUL_SHARE) / (SURE_SHARE - DOUBTFUL_SHARE), 1.0)
    stride, own = max(int(CLAIM_SPACING_PX * (1 << level) / step + 0.3), 1), 0
    for index in range(first, end, stride):
        spot, heading = centre + turn * templates.points[index], rotor * templates.tangents[index]
        edge = nearest_edge(edges, level, spot, heading, CLAIM_REACH_PX)
        if edge >= 0:
            first_atom, end_atom = atoms_of(edges, edge, stride * step)
            own += not _is_outdone(explained, first_atom, share)
            for atom in range(first_atom, end_atom):
                explained[atom, BEST] = max(explained[atom, BEST], share)
                explained[atom, SURENESS] = max(explained[atom, SURENESS], sureness)
                explained[atom, CLAIMS] += share < CROWDED_SHARE
    return own * stride >= needed * (end - first)


@inline_kernel
def is_outdone(edges: EdgeMap, span: Ints, share: float, explained: Floats) -> bool:
    """Whether better poses than one of this share have most of a site: a quick test, to spare a `claim`."""
    lost = 0
    for sample in range(SITE_SAMPLES):
        lost += _is_outdone(explained, edges.root[_sample(edges, span, sample)] // ATOM_POINTS, share)
    return lost >= SITE_SAMPLES - 1


@inline_kernel
def _is_outdone(explained: Floats, atom: int, share: float) -> bool:
    is_crowded = explained[atom, CLAIMS] > CROWD and share < CROWDED_SHARE
    return explained[atom, BEST] > share * (1.001 if is_crowded else 1 + RIVALRY * share)


@inline_kernel
def unsettled_share(edges: EdgeMap, span: Ints, explained: Floats) -> float:
    """1 for a site that no pose surely explains, down to 0. One that a pose explains in part crosses a junction."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        total += explained[edges.root[_sample(edges, span, sample)] // ATOM_POINTS, SURENESS]
    return max(1 - total / (SITE_SAMPLES * SETTLED), 0.0)


@inline_kernel
def is_claimed(edges: EdgeMap, span: Ints, explained: Floats) -> bool:
    """Whether all of a site lies on the edges of poses, however doubtful."""
    least = 1.0
    for sample in range(SITE_SAMPLES):
        least = min(least, explained[edges.root[_sample(edges, span, sample)] // ATOM_POINTS, BEST])
    return least > 0


@inline_kernel
def is_faint(edges: EdgeMap, span: Ints) -> bool:
    """Whether a site stands out too little for its length, as most of those on a textured ground do."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        total += min(edges.salience[_sample(edges, span, sample)] / SALIENCE_STEPS, MAX_SALIENCE) - PLAIN_SALIENCE
    return total * span[3] < SITE_WORTH * SITE_SAMPLES


@inline_kernel
def _sample(edges: EdgeMap, span: Ints, sample: int) -> int:
    return along(edges, int64(span[0]), span[3] * (2 * sample + 1) // (2 * SITE_SAMPLES))
