"""Scenes laid out shape by shape, and the depth step's answer for them at the true poses."""

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from distrec.core.findings import OUTLINE_CUE, CatalogueEntry, Findings
from distrec.core.poses import apply, similarity
from distrec.core.shapes import Shape
from distrec.geometry.raster import coverage
from distrec.likelihood.candidates import NO_CANDIDATES
from distrec.recognition.depth import layer
from distrec.results.detections import Detections
from tests.recognition.grids import candidates_on

CELLS = 16  # across a shape
WIDTH, HEIGHT = 320, 240
GROUND, RED, GREEN, BLUE, BLACK = (215, 210, 200), (190, 60, 50), (60, 160, 80), (50, 80, 180), (20, 20, 20)


def box(left, top, right, bottom):
    return Shape((np.array([[left, top], [right, top], [right, bottom], [left, bottom]], float),))


def disc(x, y, radius, hole=0):
    angles = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return Shape((circle * radius + (x, y), *([circle[::-1] * hole + (x, y)] if hole else [])))


def mask(shape):
    return coverage(shape.rings, WIDTH, HEIGHT) > 0.5


def paint(*layers, zoom=1):
    """Photograph pairs of a shape and its colour or (H, W, 3) print, lowest first."""
    canvas = np.full((HEIGHT * zoom, WIDTH * zoom, 3), GROUND, np.float32)
    for shape, colour in layers:
        share = coverage([ring * zoom for ring in shape.rings], WIDTH * zoom, HEIGHT * zoom)[..., None]
        canvas += share * (np.asarray(colour, np.float32) - canvas)
    noise = 2 * np.random.default_rng(0).standard_normal(canvas.shape, np.float32)
    return (cv2.GaussianBlur(canvas, (0, 0), 0.7 * zoom) + noise).clip(0, 255).astype(np.uint8)


def verdicts_on(shapes, shown=None):
    """Candidates for shapes, with what the network would say if each shows in one of the masks `shown`.

    Its cells are coarse, and blur into each other. Without masks it has no opinion.
    """
    grids = []
    for number, shape in enumerate(shapes):
        side = shape.diameter / CELLS
        to_scene = similarity(0, side, *(shape.hull.min(axis=0) - side))
        weights = coverage(shape.placed(np.linalg.inv(to_scene)).rings, CELLS + 2, CELLS + 2)
        visible = np.full(weights.shape, 0.5)
        if shown is not None:
            whole = coverage(shape.rings, *shown[number].shape[::-1])
            rows, columns = np.indices(weights.shape) + 0.5
            x, y = np.moveaxis(apply(to_scene, np.dstack([columns, rows])), 2, 0) - 0.5
            seen, all_of_it = (
                map_coordinates(cv2.GaussianBlur(one, (0, 0), side / 2), [y, x], order=1, mode="nearest") + 1e-6
                for one in (whole * shown[number], whole)
            )
            visible = 0.02 + 0.96 * seen / all_of_it
        grids.append((weights, visible, to_scene))
    return candidates_on(grids) if grids else NO_CANDIDATES


def layered(pixels, shapes, shown=None, doubtful=0, textured=False):
    """The instances as a user gets them; the last `doubtful` shapes score under the default threshold."""
    count, sure = len(shapes), len(shapes) - doubtful
    ones = np.ones(count, np.float32)
    findings = Findings(
        np.array(pixels.shape[1::-1]),
        np.arange(count, dtype=np.int32),
        np.tile(np.eye(3), (count, 1, 1)),
        np.where(np.arange(count) < sure, ones, 0.3),
        ones,
        ones,
        np.full(count, OUTLINE_CUE, np.uint8),
        *layer(pixels, shapes, verdicts_on(shapes, shown), np.full(count, textured), sure),
        np.zeros(3, np.int64),
    )
    return Detections(findings, tuple(CatalogueEntry("part", 0, shape, 1, OUTLINE_CUE, None) for shape in shapes))


def iou(first, second):
    return (first & second).sum() / (first | second).sum()
