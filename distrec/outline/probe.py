"""A quick test of a label's pose: grow a fit outwards from its site, and give up as soon as the edges disagree."""

import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.kernels import bare_kernel
from distrec.outline.edge_map import EdgeMap, atoms_of, nearest_edge
from distrec.outline.fit import SIMILARITY, TIGHT_PX, fit_step, place, residual, stride_for
from distrec.outline.limits import is_allowed
from distrec.outline.planar import dot, norm
from distrec.outline.templates import Templates

CLAIM_SPACING_PX = 3.5  # just under an atom, so that none is missed
CLEARLY_BETTER = 1.2  # factor between shares

# One row per step: the radius of the points used, in site lengths; their number at most; the reach in pixels and its
# growth with distance; and the share of them that must have an edge within reach to go on.
_SCHEDULE = np.array(
    [
        [0.45, 12, 3.0, 0.0, 0.3],
        [1.0, 24, 2.0, 0.10, 0.25],
        [np.inf, 48, 1.5, 0.06, 0.22],
        [np.inf, 48, 1.5, 0.025, 0.22],
        [np.inf, 64, 1.5, 0.0, 0.2],
    ]
)


@bare_kernel
def probe(
    edges: EdgeMap, templates: Templates, template: int, level: int, site: Floats, pose: Array, work: Floats
) -> float:
    """Improve a similarity `pose` in place, and return the share of the outline then found; 0 if it fails."""
    squared = dot(pose[1], pose[1])
    pivot = (complex(site[0], site[1]) - pose[0]) * pose[1].conjugate() * (1 / squared)
    length = norm(complex(site[2], site[3]) + 0j) / squared**0.5  # in diameters
    points = templates.offsets[template + 1] - templates.offsets[template]
    share = 0.0
    for step in range(len(_SCHEDULE)):
        radius, most = _SCHEDULE[step, 0] * length, _SCHEDULE[step, 1]
        stride = max(int(min(points, 3 * radius / templates.spacing[template]) / most), 1)
        focus, reach = (pivot, 0.4 * length, radius), (_SCHEDULE[step, 2], _SCHEDULE[step, 3])
        found, share = fit_step(
            edges, templates, template, level, pose, focus, stride, reach, np.int64(SIMILARITY), work
        )
        if found < _SCHEDULE[step, 4]:
            return 0.0
    return share if is_allowed(templates, template, pose[1]) else 0.0


@bare_kernel
def claim(
    edges: EdgeMap, templates: Templates, template: int, level: int, pose: Array, share: float, explained: Floats
) -> float:
    """Raise `explained` to `share` on a pose's edges. Returns the part of its outline that no clearly better pose has."""
    stride = stride_for(templates, template, level, pose, CLAIM_SPACING_PX - 0.5)
    length = stride * templates.spacing[template] * norm(pose[1])
    tried, own = 0, 0.0
    for index in range(templates.offsets[template], templates.offsets[template + 1], stride):
        spot, heading = place(pose, templates.points[index] + 0j, templates.tangents[index] + 0j)
        edge = nearest_edge(edges, level, spot, heading, TIGHT_PX)
        tried += 1
        if edge >= 0 and abs(residual(edges, edge, spot, heading)) < TIGHT_PX * (1 << level):
            first, end = atoms_of(edges, edge, length)
            own += explained[first] < CLEARLY_BETTER * share
            for atom in range(first, end):
                explained[atom] = max(explained[atom], share)
    return own / tried
