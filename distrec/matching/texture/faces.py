"""A face is one view of a model, or its mirror image, in units of its own size.

Face units have their origin at the centroid, and one unit is the face's `size`, about the side of a square of the
same area. All tolerances of this cue are stated in them, so none depends on the size of the model's picture.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.models import View
from distrec.core.poses import apply, similarity

LONGEST_FACE = 4.0  # face units; a thin object's size follows its length, which bounds its pictures
MASTER_SIZE_PX = 256.0  # a larger picture is reduced to this once; no use of it is finer than two thirds of that
CONTOUR_POINTS = 48


def size_of(view: View) -> float:
    """One face unit in the pixels of the model's picture."""
    return max(math.sqrt(view.shape.area), view.shape.diameter / LONGEST_FACE)


class Drawing(NamedTuple):
    """A face at one resolution."""

    pixels: Array  # (H, W, 4) uint8 red, green and blue, all weighted by the fourth: the share that is object
    size_px: float  # pixels per face unit
    origin: Floats  # (2,) x, y of the centroid

    def resized(self, size_px: float) -> "Drawing":
        """The same at another resolution."""
        pixels, zoom = self.pixels, size_px / self.size_px
        while zoom < 0.6 and min(pixels.shape[:2]) > 3:
            pixels, zoom = cv2.resize(pixels, None, fx=0.5, fy=0.5), 2 * zoom
        pixels = cv2.copyMakeBorder(pixels, 0, 1, 0, 1, cv2.BORDER_CONSTANT)  # never resized to nothing
        return Drawing(cv2.resize(pixels, None, fx=zoom, fy=zoom), size_px, self.origin * size_px / self.size_px)


class Face(NamedTuple):
    """What the index is built from."""

    drawing: Drawing
    from_picture: Floats  # (3, 3) the model's picture to face units
    contour: Floats  # (CONTOUR_POINTS, 4) evenly spaced x, y on the outer outline, and the unit normal there


def face_of(view: View, mirrored: bool = False) -> Face:
    """Cut a view out of its picture."""
    size = size_of(view)
    from_picture = similarity(0, 1 / size, mirrored=mirrored) @ similarity(0, 1, *-view.shape.centroid)
    mask = view.mask.astype(np.uint8)
    left, top, width, height = cv2.boundingRect(mask)
    box = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    pixels = cv2.cvtColor(view.pixels[box], cv2.COLOR_GRAY2RGBA if view.pixels.shape[2] == 1 else cv2.COLOR_RGB2RGBA)
    pixels = cv2.bitwise_and(pixels, pixels, mask=mask[box])
    origin = view.shape.centroid * view.zoom - (left, top)
    if mirrored:
        pixels, origin = cv2.flip(pixels, 1), np.array([pixels.shape[1] - origin[0], origin[1]])
    drawing = Drawing(pixels, size * view.zoom, origin)
    if drawing.size_px > MASTER_SIZE_PX:
        drawing = drawing.resized(MASTER_SIZE_PX)
    return Face(drawing, from_picture, _contour(apply(from_picture, view.shape.rings[0])))


def _contour(ring: Floats) -> Floats:
    closed = np.append(ring, ring[:1], axis=0) @ [1, 1j]
    arc = np.concatenate([[0], np.cumsum(abs(np.diff(closed)))])
    thirds = np.interp((np.arange(3 * CONTOUR_POINTS) + 0.5) * arc[-1] / (3 * CONTOUR_POINTS), arc, closed)
    points, normals = thirds[1::3], np.exp(1j * (np.angle(thirds[2::3] - thirds[::3]) - np.pi / 2))
    return np.column_stack([points.real, points.imag, normals.real, normals.imag])


def filled_grey(drawing: Drawing, margin: int) -> tuple[Floats, Floats]:
    """Return float32 brightness, continued smoothly past the outline, and the share that is object, with a margin."""
    pixels = cv2.copyMakeBorder(drawing.pixels, margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGBA2GRAY).astype(np.float32)
    share = pixels[..., 3] * np.float32(1 / 255)
    mean = float(grey.sum()) / max(float(share.sum()), 1e-6)
    around = (cv2.blur(grey, (7, 7)) + 0.01 * mean) / (cv2.blur(share, (7, 7)) + 0.01)
    return grey + (1 - share) * around, share
