"""A reference's edges, inner ones too, as a scene's gradient field would show them at each of several sizes."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.features.gradient import FIELD_STEPS, gradient_field, squared_gradient
from distrec.library.references import KNOWN, MASK, Picture

SIZES_PX = 8 * 2 ** (np.arange(9) / 2)  # per unit, half an octave apart like a scene's levels
MAX_ENLARGEMENT = 1.5  # of a model's picture; any more shows only its blur
MAX_POINTS = 256
FAINTEST_EDGE = 0.17  # of the strongest edges' gradient
CONTOUR_STRENGTH = 0.6  # likewise: what the contour adds, as it shows in a scene even if the picture's is faint
FRAME_STRENGTH = 0.35  # of that, where the contour is the picture's frame, which may cut through the object
MIN_CONTOUR_GRADIENT = 0.25  # of a full step's, at a point that lies on the contour

# The rows of a template: a point in units; its unit normal, outward on the contour; its weight, 0 to 1; the field's
# response there in the reference itself; and 1 on the contour, or 0 inside.
X, Y, NORMAL_X, NORMAL_Y, WEIGHT, RESPONSE, ON_CONTOUR = range(7)


class EdgeTemplates(NamedTuple):
    """The first S of SIZES_PX. Points are in farthest-point order, so that any first few are evenly spread."""

    points: Floats  # (S, 7, MAX_POINTS) float32; unused points have no weight
    counts: Ints  # (S,) int64
    radius: float  # of the farthest point, in units


@inline_kernel
def nearest_template(templates: EdgeTemplates, size_px: float) -> int:
    """The template that is nearest to a size."""
    return min(max(int(2 * math.log2(size_px / SIZES_PX[0]) + 0.5), 0), len(templates.counts) - 1)


def edge_templates(picture: Picture, cut_out: bool) -> EdgeTemplates:
    """Find the edges at each size that the picture's resolution allows."""
    sizes = SIZES_PX[: max(int(SIZES_PX.searchsorted(MAX_ENLARGEMENT * picture.size_px)), 2)]
    points = np.zeros((len(sizes), 7, MAX_POINTS), np.float32)
    counts = np.zeros(len(sizes), np.int64)
    for k, size_px in enumerate(sizes.tolist()):
        edges = _edges_of(picture.resized(size_px), cut_out)
        counts[k] = min(edges.shape[1], MAX_POINTS)
        _spread_evenly(edges, points[k, :, : counts[k]])
    return EdgeTemplates(points, counts, max(float(np.hypot(points[:, X], points[:, Y]).max()), 0.5))


def inner_edges_of(templates: EdgeTemplates) -> EdgeTemplates:
    """The same without the contour."""
    points, counts = np.zeros_like(templates.points), np.zeros_like(templates.counts)
    for k, count in enumerate(templates.counts.tolist()):
        inner = templates.points[k, :, :count].compress(templates.points[k, ON_CONTOUR, :count] == 0, axis=1)
        points[k, :, : inner.shape[1]], counts[k] = inner, inner.shape[1]
    return EdgeTemplates(points, counts, templates.radius)


def _edges_of(picture: Picture, cut_out: bool) -> Floats:
    """All sub-pixel maxima of the gradient on the object, as the columns of a template."""
    colours, mask = np.ascontiguousarray(picture.planes[..., :MASK]), picture.planes[..., MASK].copy()
    outer_rings = cv2.findContours((mask > 40).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    region = cv2.dilate(cv2.drawContours(np.zeros_like(mask), outer_rings, -1, (1,), cv2.FILLED), np.ones((3, 3))) > 0
    squares, contour = squared_gradient(colours), squared_gradient(mask[..., None]) / (3 * (4 * 255) ** 2)
    strongest = float(np.percentile(squares[:, 2][region], 97)) + 1 if region.any() else 1.0
    at_frame = cv2.erode(picture.planes[..., KNOWN].copy(), np.ones((3, 3))) < (0 if cut_out else 128)
    gain = np.where(at_frame, FRAME_STRENGTH**2, 1) * CONTOUR_STRENGTH**2 * strongest / max(contour[:, 2].max(), 1e-6)
    squares = np.ascontiguousarray(squares + contour * gain[:, None].astype(np.float32))
    magnitude = np.sqrt(squares[:, 2])
    edges = np.empty((7, int(region.sum())), np.float32)
    edges = edges[:, : _ridge_points(squares, magnitude, region, FAINTEST_EDGE * math.sqrt(strongest), edges)].copy()
    if not edges.size:
        return edges
    columns, rows = edges[[X, Y]].astype(np.int64)
    normals = edges[NORMAL_X] + 1j * edges[NORMAL_Y]
    field = gradient_field(colours)[rows, columns] @ [1, 1j]
    edges[RESPONSE] = (field * normals.conj() ** 2).real / FIELD_STEPS
    edges[WEIGHT] = np.sqrt(np.minimum(edges[WEIGHT] / np.percentile(edges[WEIGHT], 75), 1))
    edges[ON_CONTOUR] = contour[rows, 2, columns] > MIN_CONTOUR_GRADIENT**2
    inward = (cv2.Sobel(mask, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(mask, cv2.CV_32F, 0, 1))[rows, columns]
    edges[[NORMAL_X, NORMAL_Y]] *= np.where((inward * normals.conj()).real > 0, -1, 1)
    edges[[X, Y]] = (edges[[X, Y]] - picture.origin[:, None]) / picture.size_px
    return edges


@kernel
def _ridge_points(squares: Floats, magnitude: Floats, region: Ints, floor: float, edges: Floats) -> int:
    """List the maxima along the axis nearest to the gradient (Devernay), in pixels, with their magnitude as weight."""
    count = 0
    for y in range(1, magnitude.shape[0] - 1):
        for x in range(1, magnitude.shape[1] - 1):
            here = magnitude[y, x]
            if not region[y, x] or here <= floor:
                continue
            step_x = int(squares[y, 0, x] > 0)
            step_y = 1 - step_x
            before, after = magnitude[y - step_y, x - step_x], magnitude[y + step_y, x + step_x]
            if here > before and here >= after:
                shift = 0.5 * (after - before) / (2 * here - before - after)
                angle = 0.5 * math.atan2(squares[y, 1, x], squares[y, 0, x])
                edges[X, count], edges[Y, count] = x + 0.5 + shift * step_x, y + 0.5 + shift * step_y
                edges[NORMAL_X, count], edges[NORMAL_Y, count] = math.cos(angle), math.sin(angle)
                edges[WEIGHT, count] = here
                count += 1
    return count


@kernel
def _spread_evenly(edges: Floats, out: Floats) -> None:
    """Fill `out` by farthest-point sampling, in which a weak edge must lie further from the others to be taken."""
    gaps = np.full(edges.shape[1], np.float32(1e3))
    worth = np.empty(len(gaps), np.float32)
    chosen = 0
    for k in range(len(gaps)):
        if edges[WEIGHT, k] > edges[WEIGHT, chosen]:
            chosen = k
    for taken in range(out.shape[1]):
        for row in range(len(edges)):
            out[row, taken] = edges[row, chosen]
        x, y = edges[X, chosen], edges[Y, chosen]
        for k in range(len(gaps)):
            dx, dy, weight = edges[X, k] - x, edges[Y, k] - y, edges[WEIGHT, k] * edges[WEIGHT, k]
            gaps[k] = min(gaps[k], dx * dx + dy * dy)
            worth[k] = gaps[k] * weight * weight
        most = np.float32(-1)
        for k in range(len(gaps)):
            if worth[k] > most:
                most, chosen = worth[k], k
