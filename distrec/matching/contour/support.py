"""Extend each instance's labelling to every edge: walk its outline and note the edge under each point."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.core.kernels import kernel
from distrec.matching.contour.edge_map import EdgeMap, nearest_edge
from distrec.matching.contour.fit import place, residual
from distrec.matching.contour.matches import Matches
from distrec.matching.contour.templates import Templates

SPACING_PX = 2.6  # between points, in the level's pixels; rounding keeps it under an atom
TOLERANCE_PX = 1.8  # an edge further from the outline does not support it
UNMATCHED = -1


class Support(NamedTuple):
    """The outlines of N instances, K points altogether."""

    offsets: Ints  # (N + 1,) int64
    spacing: Floats  # (N,) float64 between an instance's points, in scene pixels
    spot: Array  # (K,) complex64 in the scene
    heading: Array  # (K,) complex64 unit tangent, with the object on the right as seen
    edge: Ints  # (K,) int32 the curve point there, UNMATCHED, or -2 outside the frame
    error: Floats  # (K,) float32 its distance, in the level's pixels


def find_support(edges: EdgeMap, templates: Templates, matches: Matches) -> Support:
    """Walk the outlines of all matches."""
    step = templates.spacing[matches.template] * np.abs(matches.pose[:, 1])
    strides = np.maximum(np.rint(SPACING_PX * 2.0**matches.level / step), 1).astype(np.int64)
    offsets = offsets_of(-((templates.offsets[matches.template] - templates.offsets[matches.template + 1]) // strides))
    columns = (np.empty(offsets[-1], kind) for kind in (np.complex64, np.complex64, np.int32, np.float32))
    support = Support(offsets, step * strides, *columns)
    _walk(edges, templates, matches, strides, support)
    return support


@kernel
def _walk(edges: EdgeMap, templates: Templates, matches: Matches, strides: Ints, support: Support) -> None:
    for instance in range(len(strides)):
        level, pose = matches.level[instance], matches.pose[instance]
        index = templates.offsets[matches.template[instance]]
        for k in range(support.offsets[instance], support.offsets[instance + 1]):
            spot, heading = place(pose, templates.points[index] + 0j, templates.tangents[index] + 0j)
            edge = nearest_edge(edges, level, spot, heading, TOLERANCE_PX)
            error = abs(residual(edges, edge, spot, heading)) / (1 << level) if edge >= 0 else 0.0
            support.spot[k], support.heading[k], support.error[k] = spot, heading, error
            support.edge[k] = edge if error < TOLERANCE_PX else UNMATCHED
            index += strides[instance]
