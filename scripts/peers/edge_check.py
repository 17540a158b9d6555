"""What a skilled user adds to LINE-2D's proposals: ICP, a strict edge score, and one detection for each scene edge."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numba
import numpy as np
from harness import Array, Range, outer_ring, xy

POINTS = 160  # edge points of a model that refine and score a pose
MARGIN_PX = 8  # around a model's picture, so that its edges are not at the border
MODEL_CANNY = 20  # low threshold on a model's picture
ICP_ROUNDS = ((8.0, 64), (5.0, 64), (4.0, 64), (3.0, 64), (2.0, POINTS), (1.5, POINTS))  # reach in pixels, points
LEAST_COSINE = 0.9  # between the normals of a model's point and its scene edge
SCALE_SLACK = 0.07  # by which a refined pose may leave the scale range
USED_WEIGHT = 0.1  # of an edge that a better detection has taken


class Proposal(NamedTuple):
    model: int
    turn: complex
    shift: complex


def edges(image: Array, low: float) -> tuple[Array, Array, Array]:
    """Return Canny's edge map, sub-pixel edge points and their unit normals, from the strongest channel."""
    smooth = cv2.GaussianBlur(image, (0, 0), 1.2)
    dx, dy = (np.atleast_3d(cv2.Sobel(smooth, cv2.CV_16S, *order)) for order in ((1, 0), (0, 1)))
    found = cv2.Canny(dx, dy, low, 2 * low, L2gradient=True)
    found[[0, -1]] = found[:, [0, -1]] = 0
    x, y = cv2.findNonZero(found).reshape(-1, 2).T if found.any() else np.zeros((2, 0), int)
    channel = np.abs(dx[y, x] + 1j * dy[y, x]).argmax(axis=1)
    gradient = dx[y, x, channel] + 1j * dy[y, x, channel]
    across = (abs(gradient.real) > abs(gradient.imag)).astype(int)
    down = 1 - across
    beside = [(y + side * down, x + side * across, channel) for side in (-1, 1)]
    before, after = (np.hypot(dx[at], dy[at]) for at in beside)
    peak = np.clip((after - before) / np.maximum(4 * abs(gradient) - 2 * (before + after), 1e-6), -0.5, 0.5)
    return found, x + 1j * y + peak * (across + 1j * down), gradient / abs(gradient)


class EdgeModel:
    """One view of an object; its points are relative to the centre of its enclosing circle."""

    def __init__(self, image: Array, mask: Array, inner_edges: bool) -> None:
        shade = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) // 2 if inner_edges else 127
        picture = np.pad((mask * (128 + shade)).astype(np.uint8), MARGIN_PX)
        ring = outer_ring(picture)
        centre, self.radius = cv2.minEnclosingCircle(ring)
        self.centre = complex(*centre)
        self.outline = cv2.approxPolyDP(ring, 0.5, True)[:, 0] @ [1, 1j] - self.centre
        _, points, normals = edges(picture, MODEL_CANNY)
        order, gap = [], np.full(len(points), np.inf)
        for _ in range(POINTS):  # farthest-point order: every prefix is evenly spread
            order.append(gap.argmax())
            gap = np.minimum(gap, abs(points - points[order[-1]]))
        self.points, self.normals = points[order] - self.centre, normals[order]


def verify(
    models: list[EdgeModel], scene: Array, proposals: list[Proposal], scales: Range, canny: float, least_score: float
) -> Iterator[tuple[Proposal, float]]:
    """Refine the proposals, and yield the best with their scores; an edge counts fully for only one of them."""
    found, points, normals = edges(scene, canny)
    if not len(points):
        return
    nearest = cv2.distanceTransformWithLabels(~found, cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL)[1] - 1
    support, weight = np.zeros((len(proposals), POINTS), np.int32), np.zeros((len(proposals), POINTS), np.float32)
    poses = [proposal[1:] for proposal in proposals]

    def refine(which: list[int]) -> None:
        for i in which:
            model = models[proposals[i].model]
            poses[i] = _fit(model.points, model.normals, *poses[i], nearest, points, normals, support[i], weight[i])

    refine(list(range(len(proposals))))
    refine(np.argsort(-weight.mean(axis=1))[: 50 + len(proposals) // 10].tolist() * 2)  # the best go on, twice
    queue = [(-score, i) for i, score in enumerate(weight.mean(axis=1).tolist()) if score > least_score]
    heapq.heapify(queue)
    free, pixels = np.ones(len(points), np.float32), np.flatnonzero(found)
    while queue:
        _, i = heapq.heappop(queue)
        score, (turn, shift) = float(weight[i] @ free[support[i]]) / POINTS, poses[i]
        if score < least_score or not (1 - SCALE_SLACK) * scales[0] < abs(turn) < (1 + SCALE_SLACK) * scales[1]:
            continue
        if queue and score < -queue[0][0] - 1e-6:
            heapq.heappush(queue, (-score, i))
            continue
        yield Proposal(proposals[i].model, turn, shift), score
        taken, outline = np.zeros(found.shape, np.uint8), turn * models[proposals[i].model].outline + shift
        cv2.polylines(taken, [xy(outline).round().astype(np.int32)], True, 1, 3)
        free[taken.ravel()[pixels] > 0] = USED_WEIGHT
        free[support[i][weight[i] > 0.3]] = USED_WEIGHT


@numba.njit(fastmath=True, inline="always")
def _edge_near(at: complex, normal: complex, reach: float, nearest: Array, points: Array, normals: Array) -> int:
    """Return the scene's edge point for a placed model point, or -1."""
    height, width = nearest.shape
    for side in (0.0, 0.6, -0.6):  # the nearest edge may be clutter: while far off, look to both sides as well
        probe = at + side * reach * normal
        if 0 <= probe.real < width - 1 and 0 <= probe.imag < height - 1:
            k = nearest[int(probe.imag + 0.5), int(probe.real + 0.5)]
            gap, parallel = points[k] - at, abs((normals[k].conjugate() * normal).real) > LEAST_COSINE
            if parallel and gap.real**2 + gap.imag**2 < (reach + 2) ** 2:
                return k
        if reach < 3:
            break
    return -1


@numba.njit(fastmath=True, cache=True)
def _fit(
    points: Array,
    normals: Array,
    turn: complex,
    shift: complex,
    nearest: Array,
    edge_points: Array,
    edge_normals: Array,
    support: Array,
    weight: Array,
) -> tuple[complex, complex]:
    """Point-to-line ICP; fills in each point's edge and its weight, which stay 0 if the fit is lost."""
    start, system, row = abs(turn), np.zeros((4, 5)), np.zeros(5)
    support[:], weight[:] = 0, 0
    for reach, count in ICP_ROUNDS:
        system[:] = 0
        rotation, used = turn / abs(turn), 0
        for i in range(count):
            arm = turn * points[i]
            k = _edge_near(arm + shift, normals[i] * rotation, reach, nearest, edge_points, edge_normals)
            if k < 0:
                continue
            used += 1
            across = edge_normals[k].conjugate()
            error, lever = ((edge_points[k] - arm - shift) * across).real, arm * across
            trust = 1 / (1 + (2 * error / reach) ** 2) ** 2
            row[0], row[1], row[2], row[3], row[4] = across.real, -across.imag, lever.real, -lever.imag, error
            for a in range(4):
                for b in range(5):
                    system[a, b] += trust * row[a] * row[b]
        if used < count // 8:
            return turn, shift
        for a in range(4):  # damped Gauss-Jordan
            system[a, a] += 0.1 if a < 2 else 100
            for b in range(4):
                factor = system[b, a] / system[a, a] if b != a else 0.0
                for c in range(5):
                    system[b, c] -= factor * system[a, c]
        shift += complex(system[0, 4] / system[0, 0], system[1, 4] / system[1, 1])
        turn *= complex(1 + system[2, 4] / system[2, 2], system[3, 4] / system[3, 3])
    if 0.8 < abs(turn) / start < 1.25:
        rotation = turn / abs(turn)
        for i in range(POINTS):
            at = turn * points[i] + shift
            k = _edge_near(at, normals[i] * rotation, 0.0, nearest, edge_points, edge_normals)
            if k >= 0:
                error = ((edge_points[k] - at) * edge_normals[k].conjugate()).real
                support[i], weight[i] = k, np.exp(-0.5 * error**2)
    return turn, shift
