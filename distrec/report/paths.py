"""Outlines as SVG paths."""

from collections.abc import Iterable

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.core.shapes import Shape
from distrec.results.instance import Instance
from distrec.results.polygons import pixel_rings, simplified
from distrec.results.regions import Region
from distrec.results.strokes import strokes

UNITS_PER_PX = 8  # paths hold whole numbers, which are short and quick to write
STEPS_PER_SIZE = 200  # an outline is followed to this share of the object's size: about a pixel of its card
BODY_STEPS = 80
ICON_SIDE = 200  # in path units


def outline_paths(instance: Instance, size_px: float) -> tuple[str, str]:
    """The stretches of an instance's outline that show, and those that are hidden."""
    step_px = max(size_px / STEPS_PER_SIZE, 0.5)
    lines: tuple[list[Floats], list[Floats]] = [], []
    for stroke in strokes(instance, step_px):
        # OpenCV opens a line that ends where it starts, so the last point is kept from it.
        kept = cv2.approxPolyDP(stroke.points[:-1].astype(np.float32), step_px / 3, closed=False)
        lines[stroke.hidden].append(np.concatenate([kept.reshape(-1, 2), stroke.points[-1:]]) * UNITS_PER_PX)
    return _path(lines[False]), _path(lines[True])


def body_path(rings: Iterable[Floats], size_px: float) -> str:
    """Coarse closed rings."""
    return "".join(f"{_path([simplified(ring, size_px / BODY_STEPS) * UNITS_PER_PX])}z" for ring in rings)


def regions_path(regions: Iterable[Region], tolerance_px: float) -> str:
    """The borders of some regions, as closed rings."""
    rings = (simplified(ring, tolerance_px) for region in regions if region.area for ring in pixel_rings(region))
    return "".join(f"{_path([ring * UNITS_PER_PX])}z" for ring in rings)


def icon_path(shape: Shape) -> str:
    """A shape fitted into a square of `ICON_SIDE`."""
    points = np.concatenate(shape.rings)
    middle, side = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0).max()
    return _path(simplified(((ring - middle) / side + 0.5) * ICON_SIDE, 2.0) for ring in shape.rings)


def _path(lines: Iterable[Floats]) -> str:
    commands = []
    for line in lines:
        moves = np.rint(line).astype(np.int64)
        moves[1:] -= moves[:-1].copy()
        x, y, *rest = moves.ravel().tolist()
        commands.append(f"M{x} {y}l{' '.join(map(str, rest))}")
    return "".join(commands)
