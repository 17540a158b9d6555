"""A reference as the comparison sees it: a small picture along its own axes, at each of three resolutions."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.poses import apply, similarity
from distrec.library.references import MASK, Picture

SIDES_PX = (32, 56, 96)  # of a square of each patch's area
CELL_PX = 4  # the comparison gives one verdict for each square of this side
SIDE_STEP_PX = 8  # the network halves a patch three times
MARGIN = 0.11  # units of surroundings
MIN_SAVING = 0.25  # of its area, for which a patch is turned; turning blurs it


@dataclass(frozen=True, eq=False)
class Patch:
    """One resolution."""

    planes: Array  # (H, W, 5) uint8 as in a `Picture`
    to_units: Floats  # (3, 3) from its pixels
    size_px: float  # pixels per unit
    cell_weights: Floats  # (H / CELL_PX, W / CELL_PX) float32 how much of each cell is object

    @cached_property
    def from_cells(self) -> Floats:
        """(3, 3) from the grid in which a cell is a unit square, to units."""
        return self.to_units @ similarity(0, CELL_PX)

    @cached_property
    def to_cells(self) -> Floats:
        return np.linalg.inv(self.from_cells)

    @cached_property
    def from_units(self) -> Floats:
        return np.linalg.inv(self.to_units)


def patches_of(picture: Picture, hull: Floats) -> tuple[Patch, ...]:
    """Cut the patches around a (K, 2) convex hull in units. None is taller than it is wide."""
    _, extent, angle = cv2.minAreaRect(hull.astype(np.float32))
    angle = angle if math.prod(extent) < (1 - MIN_SAVING) * np.ptp(hull, axis=0).prod() else 0.0
    if np.ptp(apply(similarity(angle, 1), hull), axis=0).argmax():
        angle += 90
    turned = apply(similarity(angle, 1), hull)
    middle, sides = (turned.min(axis=0) + turned.max(axis=0)) / 2, np.ptp(turned, axis=0) + 2 * MARGIN
    patches = []
    for side_px in SIDES_PX:
        steps = np.maximum(np.rint(sides * side_px / math.sqrt(sides.prod()) / SIDE_STEP_PX), (2, 1))
        width, height = (SIDE_STEP_PX * steps).astype(int).tolist()
        size_px = float(min(width / sides[0], 1.1 * height / sides[1]))
        to_patch = similarity(0, size_px, width / 2, height / 2) @ similarity(0, 1, *-middle) @ similarity(angle, 1)
        source = picture.resized(size_px) if size_px < picture.size_px else picture
        # OpenCV counts from the centre of the first pixel.
        matrix = similarity(0, 1, -0.5, -0.5) @ to_patch @ np.linalg.inv(source.to_pixels) @ similarity(0, 1, 0.5, 0.5)
        planes = np.dstack(
            [
                cv2.warpAffine(np.ascontiguousarray(some), matrix[:2], (width, height), borderMode=cv2.BORDER_REPLICATE)
                for some in (source.planes[..., :MASK], source.planes[..., MASK:])
            ]
        )
        cells = cv2.resize(
            planes[..., MASK] / np.float32(255), None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA
        )
        patches.append(Patch(planes, np.linalg.inv(to_patch), size_px, cells))
    return tuple(patches)
