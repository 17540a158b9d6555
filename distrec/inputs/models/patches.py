"""A part of a model's picture at the resolution that suits it, and the view that is made of it."""

from dataclasses import dataclass

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.models import View
from distrec.core.shapes import Shape
from distrec.inputs import samples
from distrec.inputs.models.rings import trace

VIEW_OBJECT_PX = 640  # a view's pixels are reduced until the object is no larger; matching uses far fewer
VIEW_SIDE_PX = 2048  # ...and until the whole picture is no larger, however much of it is margin


@dataclass(frozen=True)
class Patch:
    """Where an array lies in a picture."""

    density: float = 1.0  # the array's pixels per pixel of the picture
    left: float = 0.0  # of the array, in the picture's pixels
    top: float = 0.0

    def to_picture(self, points: Floats) -> Floats:
        """Map (..., 2) points of the array to the picture."""
        return points / self.density + (self.left, self.top)

    def pasted(self, array: Array, zoom: float, size: tuple[int, int]) -> Array:
        """The array on an empty canvas of `size`, width first, that shows the picture at `zoom`."""
        factor = zoom / self.density
        shrunk = resized(array, min(factor, 1))
        if factor <= 1 and not self.left and not self.top and shrunk.shape[1::-1] == size:
            return shrunk
        stretch = max(factor, 1)
        shift = np.array([self.left, self.top]) * zoom + (stretch - 1) / 2  # OpenCV counts from a pixel's centre
        return np.atleast_3d(cv2.warpAffine(shrunk, np.column_stack([stretch * np.eye(2), shift]), size))


def resized(array: Array, factor: float) -> Array:
    """Reduce by exactly `factor` about the top-left corner, to (H, W, C)."""
    if factor != 1:
        size = None if min(array.shape[:2]) * factor >= 1 else scaled_size(array.shape[1::-1], factor)
        array = cv2.resize(array, size, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    return np.atleast_3d(array)


def scaled_size(size: tuple[float, ...], factor: float) -> tuple[int, int]:
    """Width and height after scaling."""
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def make_view(size: tuple[float, float], colours: Pixels, colours_at: Patch, cover: Floats, cover_at: Patch) -> View:
    """Trace a coverage map, and bring it and the colours to one reduced picture; `size` is width and height."""
    shape = Shape(tuple(cover_at.to_picture(ring) for ring in trace(cover).rings))
    bounds = np.concatenate(shape.rings)
    zoom = zoom_for(float(np.ptp(bounds, axis=0).max()), max(size))
    canvas = scaled_size(size, zoom)
    cover = cover_at.pasted(cover.astype(np.float32), zoom, canvas)[..., 0]
    pixels = samples.compact(colours_at.pasted(colours, zoom, canvas))
    return View(shape, pixels, cover > cover.max() / 2, zoom)


def frame_view(colours: Pixels, box: tuple[float, float, float, float] | None = None) -> View:
    """The view of an object that fills its picture, or the `box` in it: left, top, right, bottom."""
    height, width, _ = colours.shape
    left, top, right, bottom = box or (0, 0, width, height)
    zoom = zoom_for(max(right - left, bottom - top), max(width, height))
    pixels = samples.compact(resized(colours, zoom))
    mask = np.zeros(pixels.shape[:2], bool)
    mask[round(top * zoom) : max(1, round(bottom * zoom)), round(left * zoom) : max(1, round(right * zoom))] = True
    ring = np.array([[left, top], [right, top], [right, bottom], [left, bottom]], np.float64)
    return View(Shape((ring,)), pixels, mask, zoom, full_frame=True)


def zoom_for(object_side: float, picture_side: float) -> float:
    """How far a view's pixels are reduced."""
    return min(1.0, VIEW_OBJECT_PX / object_side, VIEW_SIDE_PX / picture_side)
