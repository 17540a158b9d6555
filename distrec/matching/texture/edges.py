"""Whether edges run along a contour, which tells how far a can is rolled."""

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.kernels import kernel
from distrec.features.pyramid import Pyramid
from distrec.geometry.warps import frame_at
from distrec.matching.texture.index import CONTOUR_POINTS
from distrec.matching.texture.sampling import grid, level_for, sample_patch

EDGE_STEP = 5.0  # grey levels across two pixels that count as half an edge
EDGE_REACH_PX = 2.5  # an edge may lie this far from the contour
UNEVEN_STEP = 4.0  # weight of a step's change along the contour: texture has steps too, but short ones

_PROFILE = grid(np.arange(-EDGE_REACH_PX - 1, EDGE_REACH_PX + 2), np.array([-2, 0, 2]))  # across, at three places


def contour_edges(pyramid: Pyramid, contours: Floats, warps: Floats, size_px: Floats) -> Floats:
    """(N, CONTOUR_POINTS) how surely an edge follows each of N warped contours at each of its points, 0 to 1."""
    edges = np.zeros((len(warps), CONTOUR_POINTS))
    _contour_edges(*pyramid, contours, warps, size_px, edges)
    return edges


@kernel
def _contour_edges(
    grey: Array, layout: Ints, first_zoom: float, contours: Floats, warps: Floats, size_px: Floats, edges: Floats
) -> None:
    words, patch = np.empty(_PROFILE.shape[1], np.uint32), np.empty((2, _PROFILE.shape[1]), np.float32)
    profiles, length = patch[0], len(words) // 3
    for n in range(len(warps)):
        level, zoom = level_for(warps[n], size_px[n], first_zoom, len(layout))
        for point in range(CONTOUR_POINTS):
            at = contours[n, point]
            frame = frame_at(warps[n], at[0], at[1], at[2] / size_px[n], at[3] / size_px[n], zoom)
            if not sample_patch(grey, layout[level], frame, _PROFILE, words, patch):
                continue
            for i in range(length - 2):
                a = profiles[i + 2] - profiles[i]
                b = profiles[length + i + 2] - profiles[length + i]
                c = profiles[2 * length + i + 2] - profiles[2 * length + i]
                step, uneven = (a + b + c) * (a + b + c) / 9, (a - b) * (a - b) + (b - c) * (b - c) + (a - c) * (a - c)
                sure = step / (step + UNEVEN_STEP * uneven + EDGE_STEP * EDGE_STEP)
                edges[n, point] = max(edges[n, point], sure * sure)
