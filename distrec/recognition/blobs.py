"""What the searches for defects and for strangers share: a part of the scene as a coarse grid, and masks on it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.shapes import Shape

FRACTION_BITS = 4  # of OpenCV's fixed-point coordinates
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Window(NamedTuple):
    """Cells over a rectangle of the scene. Its masks are (rows, columns) uint8, and 0 or 1."""

    colours: Pixels  # (rows, columns, 1 or 3)
    corner: Floats  # (2,) x, y in the scene
    cell_px: Floats  # (2,) width and height of a cell

    @classmethod
    def of(cls, pixels: Pixels, bounds: Sequence[int], max_side: int) -> "Window":
        """Cells of at least a pixel, at a cost that does not grow with the rectangle."""
        left, top, right, bottom = bounds
        part = pixels[top:bottom, left:right]
        size = np.array(part.shape[1::-1])
        cells = np.maximum(size * max_side // max(size.max(), max_side), 1)
        return cls(np.atleast_3d(cv2.resize(part, cells.tolist())), np.array([left, top]), size / cells)

    def mask_of(self, shapes: Iterable[Shape]) -> Array:
        """The cells that any of the shapes touches."""
        mask = np.zeros(self.colours.shape[:2], np.uint8)
        stretch = 2**FRACTION_BITS / self.cell_px
        start = self.corner + self.cell_px / 2  # OpenCV counts from the first cell's centre
        for shape in shapes:
            rings = [((ring - start) * stretch).astype(np.int32) for ring in shape.rings]
            cv2.fillPoly(mask, rings, (1,), cv2.LINE_8, FRACTION_BITS)
        return mask

    def rings_of(self, mask: Array, with_holes: bool = True) -> list[Floats]:
        """(K, 2) rings in the scene, along the borders of the mask's cells."""
        doubled = mask.repeat(2, axis=0).repeat(2, axis=1)  # a contour joins centres, and these round to corners
        contours = cv2.findContours(
            doubled, cv2.RETR_LIST if with_holes else cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        return [self.corner + self.cell_px * ((ring[:, 0] + 1) // 2) for ring in contours[0]]


def grown(mask: Array, steps: int = 1) -> Array:
    """Dilate by so many cells, or erode if that is negative."""
    return (cv2.dilate if steps > 0 else cv2.erode)(mask, _NEIGHBOURS, iterations=abs(steps))


def near(colours: Array, colour: Floats, levels: float) -> Array:
    """The mask of the cells that are within so many grey levels of a colour, in every channel."""
    low, high = (colour.astype(np.float64) + sign * levels for sign in (-1, 1))
    return np.asarray(cv2.inRange(colours, low, high), np.uint8) & 1


def joined(rings: list[Floats]) -> Floats:
    """The stored form of rings' points."""
    return np.concatenate([np.empty((0, 2)), *rings], dtype=np.float32)
