"""The peer for printed objects: RootSIFT, one FLANN index over all models, Hough clustering and RANSAC."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from harness import Array, Detection, Library, change_from_ground, command_line, outer_ring, serve, xy

OBJECT_RADIUS_PX = 150  # scenes are resized to this, unless --zoom says otherwise
NEIGHBOURS = 3  # most matches of a scene point
LEAST_MATCHES = 3  # of a pose
MOST_SEEDS = 600  # matches of a view that may start a cluster
MOST_FAILURES = 5  # clusters without a pose, after which a view is given up
TOLERANCE = 0.02  # RANSAC's threshold, in object radii
THUMB_PX, BLOCKS = 32, 4  # side of the thumbnails that check a pose, and blocks along it


class View(NamedTuple):
    outline: Array
    centre: complex
    radius: float
    thumbnail: Array  # colours and mask
    size: tuple[int, int]  # height, width


class Matches(NamedTuple):
    source: Array  # in a view
    target: Array  # in the scene
    turn: Array  # change of size and direction
    weight: Array
    spot: Array  # equal for the keypoints that SIFT repeats, once for each direction


class Candidate(NamedTuple):
    view: int
    transform: Array
    likeness: float
    inliers: Array  # indices into the matches


class Sift:
    """Finds the objects of some pictures in scenes."""

    def __init__(self, library: Library, settings: argparse.Namespace) -> None:
        pictures, self.models, scales = library
        self.scales, self.settings, self.views, described = scales, settings, [], []
        self.sift = cv2.SIFT_create(contrastThreshold=settings.contrast, enable_precise_upscale=True)
        usual_radius = np.median([np.hypot(*picture.shape[:2]) / 2 for picture in pictures]) * np.sqrt(np.prod(scales))
        self.zoom = settings.zoom or float(np.clip(OBJECT_RADIUS_PX / usual_radius, 0.5, 2))
        for number, picture in enumerate(pictures):
            image, mask = picture[..., :3].copy(), _mask_of(picture)
            ring = outer_ring(mask)
            centre, radius = cv2.minEnclosingCircle(ring)
            outline = cv2.approxPolyDP(ring, 1, True)[:, 0] @ [1, 1j] + 0.5 + 0.5j
            self.views.append(
                View(outline, complex(*centre), radius, _thumb(np.dstack([image, 255 * mask])), mask.shape)
            )
            points, frames, rows = self._describe(image, min(1, scales[1] * self.zoom), mask)
            described.append((points, frames, rows, np.full(len(rows), number)))
        self.points, self.frames, self.rows, self.view_of = map(np.concatenate, zip(*described, strict=True))
        self.index = cv2.flann_Index(self.rows, {"algorithm": 1, "trees": 4})

    def __call__(self, scene: Array) -> Iterator[Detection]:
        points, frames, rows = self._describe(scene, self.zoom)
        if len(rows) < LEAST_MATCHES:
            return
        matches, by_view = self._match(points, frames, rows)
        candidates = [found for view, own in by_view.items() for found in self._cluster(view, own, matches, scene)]
        free, kept = np.ones(len(points), bool), []
        candidates.sort(key=lambda found: -matches.weight[found.inliers].sum() * found.likeness)
        for view, transform, likeness, inliers in candidates:
            inliers = inliers[free[matches.spot[inliers]]]  # a scene point supports one detection only
            inliers = inliers[np.unique(matches.spot[inliers], return_index=True)[1]]
            hull, model = cv2.convexHull(xy(_project(transform, self.views[view].outline))), self.models[view]
            repeated = (_iou(hull, other) > (0.5 if model == other_model else 0.8) for other_model, other in kept)
            if len(inliers) < LEAST_MATCHES or any(repeated):
                continue
            free[matches.spot[inliers]] = False
            kept.append((model, hull))
            spanned = cv2.contourArea(cv2.convexHull(xy(matches.target[inliers]))) / max(cv2.contourArea(hull), 1)
            score = matches.weight[inliers].sum() * min(1, np.sqrt(spanned) + 0.05) * likeness
            yield Detection(view, float(score), transform)

    def _describe(self, image: Array, zoom: float, mask: Array | None = None) -> tuple[Array, Array, Array]:
        """Return the keypoints' places, their sizes and directions as complex numbers, and RootSIFT descriptors."""
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        if zoom != 1:
            method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
            grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=method)
            mask = None if mask is None else cv2.resize(mask, grey.shape[::-1])
        keys, rows = self.sift.detectAndCompute(grey, mask)
        rows = np.zeros((0, 128), np.float32) if rows is None else rows
        x, y, size, angle = np.reshape([(*key.pt, key.size, key.angle) for key in keys], (-1, 4)).T
        rows = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1))
        return (x + 1j * y + 0.5 + 0.5j) / zoom, size / zoom * np.exp(1j * np.radians(angle)), rows

    def _match(self, points: Array, frames: Array, rows: Array) -> tuple[Matches, dict[int, list[int]]]:
        """Match scene to models, so that instances never compete; the ratio test is against the last neighbour."""
        near, distance = self.index.knnSearch(rows, NEIGHBOURS + 1, params={"checks": self.settings.checks})
        lead = self.settings.ratio - np.sqrt(distance / np.maximum(distance[:, -1:], 1e-9))
        query, rank = np.nonzero(lead > 0)
        turn = frames[query] / self.frames[near[query, rank]]
        fits = (0.6 * self.scales[0] < abs(turn)) & (abs(turn) < 1.6 * self.scales[1])
        query, rank, turn = query[fits], rank[fits], turn[fits]
        known, weight = near[query, rank], np.minimum(1, 0.2 + 3 * lead[query, rank])
        by_view = defaultdict(list)
        for match, view in enumerate(self.view_of[known].tolist()):
            by_view[view].append(match)
        spot = np.unique(points.round(), return_inverse=True)[1][query]
        return Matches(self.points[known], points[query], turn, weight, spot), by_view

    def _cluster(self, number: int, members: list[int], matches: Matches, scene: Array) -> Iterator[Candidate]:
        """Hough without bins: take the matches that predict nearly the same pose, and fit one, again and again."""
        if len(members) < LEAST_MATCHES:
            return
        view, own = self.views[number], np.array(members)[np.argsort(-matches.weight[members])]
        source, target, turn, weight, spot = (column[own] for column in matches)
        centre, reach, seeds = target + turn * (view.centre - source), abs(turn) * view.radius, np.s_[:MOST_SEEDS, None]
        agree = (abs(centre[seeds] - centre) < 0.4 * reach[seeds]) & (abs(turn / turn[seeds] - 1) < 0.45)
        live, failures = np.ones(len(own), bool), 0
        while failures < MOST_FAILURES:
            cluster = agree[(agree @ (weight * live)).argmax()] & live
            if cluster.sum() < LEAST_MATCHES:
                break
            tolerance = max(3 / self.zoom, TOLERANCE * np.median(reach[cluster]))
            if fitted := self._pose(view, source[cluster], target[cluster], tolerance):
                transform, fitted_turn = fitted
                inliers = abs(_project(transform, source) - target) < tolerance
                inliers &= live & (abs(turn / fitted_turn - 1) < 0.5)
                if len(set(spot[inliers])) >= LEAST_MATCHES:
                    yield Candidate(number, transform, _likeness(view, transform, scene) ** 2, own[inliers])
                    live &= ~inliers
                    continue
            live &= ~cluster
            failures += 1

    def _pose(self, view: View, source: Array, target: Array, tolerance: float) -> tuple[Array, complex] | None:
        """Return the simplest plausible transform that explains a cluster, and its change of size and direction."""
        pairs = xy(source), xy(target)
        fitted, inliers = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=tolerance, maxIters=200)
        if fitted is None:
            return None
        best, count = np.vstack([fitted, [0, 0, 1]]), inliers.sum()
        if len(source) >= 10:
            fitted, inliers = cv2.findHomography(*pairs, cv2.RANSAC, tolerance, maxIters=300)
            if fitted is not None and inliers.sum() >= (count + 2 if count < 25 else count):
                quad = xy(_project(fitted, view.centre + view.radius * 1j ** np.arange(4)))
                sides = np.linalg.norm(quad - np.roll(quad, 1, axis=0), axis=1)
                if cv2.isContourConvex(quad) and cv2.contourArea(quad, True) > 0.3 * sides.max() ** 2:
                    best = fitted
        here, right, below = _project(best, source.mean() + np.array([0, 1, 1j]))
        turn = (right - here - 1j * (below - here)) / 2
        return (best, turn) if 0.75 * self.scales[0] < abs(turn) < 1.3 * self.scales[1] else None


def _mask_of(picture: Array) -> Array:
    """The alpha channel, else all but a plain background, else the whole picture."""
    if picture.shape[2] == 4:
        return (picture[..., 3] > 127).astype(np.uint8)
    change, rim = change_from_ground(picture)
    level, differs = cv2.threshold(change, 0, 1, cv2.THRESH_OTSU)
    if differs.any() and (rim < level).mean() > 0.99:
        mask = cv2.fillPoly(np.zeros_like(differs), [outer_ring(differs)], 1)
        if differs[mask > 0].sum() >= 0.9 * differs.sum():  # else it is in pieces: print on a pale object
            return mask
    return np.ones_like(differs)


def _likeness(view: View, transform: Array, scene: Array) -> float:
    """Colour correlation of model and scene from 0 to 1, by blocks so that hidden parts do little harm."""
    side, (height, width) = 4 * THUMB_PX, view.size
    warp = transform @ np.diag([width / side, height / side, 1])
    seen = cv2.warpPerspective(scene, warp, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    both = np.dstack([view.thumbnail, _thumb(seen)]).astype(np.float32)  # 3 colours, the mask, 3 colours
    blocks = both.reshape(BLOCKS, THUMB_PX // BLOCKS, BLOCKS, -1, 7).swapaxes(1, 2).reshape(BLOCKS**2, -1, 7)
    inside = blocks[..., 3:4] > 250
    means = (blocks * inside).sum(axis=1, keepdims=True) / np.maximum(inside.sum(axis=1, keepdims=True), 1)
    blocks = inside * (blocks - means)
    expected, found = blocks[..., :3], blocks[..., 4:]
    match = (expected * found).sum((1, 2)) / np.sqrt((expected**2).sum((1, 2)) * (found**2).sum((1, 2)) + 1e6)
    return float(np.average(match.clip(0) ** 2, weights=inside.mean((1, 2)) + 1e-6))


def _thumb(image: Array) -> Array:
    return cv2.resize(image, (THUMB_PX, THUMB_PX), interpolation=cv2.INTER_AREA)


def _project(transform: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(xy(points)[None], transform)[0] @ [1, 1j]


def _iou(hull: Array, other: Array) -> float:
    shared = cv2.intersectConvexConvex(hull, other)[0]
    return shared / max(cv2.contourArea(hull) + cv2.contourArea(other) - shared, 1)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--zoom", type=float, help="resize scenes first (default: to objects 300 pixels across)")
    parser.add_argument("--contrast", type=float, default=0.01, help="SIFT's contrast threshold")
    parser.add_argument("--checks", type=int, default=32, help="FLANN leaves visited")
    parser.add_argument("--ratio", type=float, default=0.9, help="of the ratio test")
    serve(parser.parse_args(), Sift)
