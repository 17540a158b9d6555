"""The screen's record of which edges are explained.

It has a row per atom: the greatest inlier ratio of any pose that lies on it, how sure the surest of them is, and how
many weak ones there are.
"""

import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, int64
from distrec.features.curves import PLAIN_SALIENCE, SALIENCE_STEPS
from distrec.features.sites import SITE_LENGTHS_PX
from distrec.geometry.planar import norm, unit
from distrec.matching.contour.edge_map import ATOM_POINTS, EdgeMap, along, atoms_of, nearest_edge
from distrec.matching.contour.templates import Templates

BEST, SURENESS, CLAIMS, COLUMNS = range(4)

MIN_RATIO = 0.22  # of its outline that a pose must have found, on edges that no clearly better pose explains
MIN_LENGTH_PX = 70.0  # and this much of it, for texture offers less to any small shape
SMALL_RATIO = 0.6  # which is enough however small the outline
CLAIM_SPACING_PX = 4.0  # an atom
CLAIM_REACH_PX = 1.0
RIVALRY = 0.35  # a pose of inlier ratio s is clearly worse than one above s (1 + RIVALRY s): weak ones must be the best
CROWD = 16  # weak poses on an atom, past which one must be the best: any corner of a grid suits many
CROWDED_RATIO = 0.55  # a pose that finds less is weak
DOUBTFUL_RATIO, SURE_RATIO = 0.6, 0.95  # over this range a plain shape goes from settling nothing to settling its edges
SETTLED = 0.6  # fraction of a site on such edges at which it is passed over
SITE_SAMPLES = 6
SITE_WORTH, MAX_SALIENCE = 70.0, 8.0  # a site's salience above the plain, capped and summed over its length


def explained_fraction(edges: EdgeMap, explained: Floats) -> float:
    """Of the curves long enough for a site, weighted by salience: what lies on a pose that is not weak."""
    salience = np.clip(edges.salience / SALIENCE_STEPS, PLAIN_SALIENCE, MAX_SALIENCE) - PLAIN_SALIENCE
    weights = salience * (abs(edges.curves[edges.curve, 1]) >= min(SITE_LENGTHS_PX))
    return float(weights @ (explained[edges.root // ATOM_POINTS, BEST] > CROWDED_RATIO) / (weights.sum() + 1))


@inline_kernel
def claim(
    edges: EdgeMap,
    templates: Templates,
    template: int,
    level: int,
    centre: complex,
    similarity: complex,
    inlier_ratio: float,
    explained: Floats,
) -> bool:
    """Enter a pose on its edges. True if enough of them have no clearly better pose."""
    first, end = templates.offsets[template], templates.offsets[template + 1]
    step, rotor = templates.spacing[template] * norm(similarity), unit(similarity)
    needed = min(max(MIN_LENGTH_PX * (1 << level) / (step * (end - first)), MIN_RATIO), SMALL_RATIO)
    if inlier_ratio < needed:
        return False
    sureness = min((inlier_ratio * templates.intricacy[template] - DOUBTFUL_RATIO) / (SURE_RATIO - DOUBTFUL_RATIO), 1.0)
    stride, own = max(int(CLAIM_SPACING_PX * (1 << level) / step + 0.3), 1), 0
    for index in range(first, end, stride):
        spot, heading = centre + similarity * templates.points[index], rotor * templates.tangents[index]
        edge = nearest_edge(edges, level, spot, heading, CLAIM_REACH_PX)
        if edge >= 0:
            first_atom, end_atom = atoms_of(edges, edge, stride * step)
            own += not _is_suppressed(explained, first_atom, inlier_ratio)
            for atom in range(first_atom, end_atom):
                explained[atom, BEST] = max(explained[atom, BEST], inlier_ratio)
                explained[atom, SURENESS] = max(explained[atom, SURENESS], sureness)
                explained[atom, CLAIMS] += inlier_ratio < CROWDED_RATIO
    return own * stride >= needed * (end - first)


@inline_kernel
def is_suppressed(edges: EdgeMap, span: Ints, inlier_ratio: float, explained: Floats) -> bool:
    """Whether better poses than one of this inlier ratio have most of a site: a quick test, to spare a `claim`."""
    lost = 0
    for sample in range(SITE_SAMPLES):
        lost += _is_suppressed(explained, edges.root[_sample(edges, span, sample)] // ATOM_POINTS, inlier_ratio)
    return lost >= SITE_SAMPLES - 1


@inline_kernel
def _is_suppressed(explained: Floats, atom: int, inlier_ratio: float) -> bool:
    is_crowded = explained[atom, CLAIMS] > CROWD and inlier_ratio < CROWDED_RATIO
    return explained[atom, BEST] > inlier_ratio * (1.001 if is_crowded else 1 + RIVALRY * inlier_ratio)


@inline_kernel
def unexplained_fraction(edges: EdgeMap, span: Ints, explained: Floats) -> float:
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
    """Whether a site stands out too little for its length, as most of those on a textured background do."""
    total = 0.0
    for sample in range(SITE_SAMPLES):
        total += min(edges.salience[_sample(edges, span, sample)] / SALIENCE_STEPS, MAX_SALIENCE) - PLAIN_SALIENCE
    return total * span[3] < SITE_WORTH * SITE_SAMPLES


@inline_kernel
def _sample(edges: EdgeMap, span: Ints, sample: int) -> int:
    return along(edges, int64(span[0]), span[3] * (2 * sample + 1) // (2 * SITE_SAMPLES))
