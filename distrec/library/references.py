"""Reference views: each picture of a model, or its mirror image, as matching uses it.

A reference has its own frame, with the origin at the centroid. One unit is the side of a square as large as its convex
hull. Tolerances are stated in units, so that none depends on the size of the model's picture.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats
from distrec.core.models import View
from distrec.core.poses import apply, similarity
from distrec.core.settings import SMALLEST_OBJECT_PX, Search
from distrec.core.shapes import Shape, signed_area
from distrec.geometry.raster import coverage

MAX_LENGTH = 4.0  # units; a thin object's unit follows its length, which bounds its pictures
MASTER_SIZE_PX = 182.0  # per unit; a larger picture is reduced to this, as no use of it is finer
MARGIN = 0.3  # units of surroundings that are kept
MIN_MARGIN_PX = 6
OWN_SIZE_SLACK = 0.85  # without a scale range, even the smallest model is sought down to this scale
CONTRAST = 90  # grey levels between a cut-out and the background that is painted behind it

# The planes of a picture, after red, green and blue.
MASK, KNOWN = 3, 4


class Picture(NamedTuple):
    """A reference at one resolution."""

    planes: Array  # (H, W, 5) uint8 red, green, blue; how much of the pixel is object; how much the user's file shows
    size_px: float  # pixels per unit
    origin: Floats  # (2,) x, y of the centroid

    def resized(self, size_px: float) -> "Picture":
        """The same at another resolution, blurred as a scene's pyramid is."""
        planes, zoom = self.planes, size_px / self.size_px
        while zoom < 0.55:
            planes = cv2.resize(planes, None, fx=0.5, fy=0.5)
            zoom *= 2
        return Picture(cv2.resize(planes, None, fx=zoom, fy=zoom), size_px, self.origin * size_px / self.size_px)

    def mirrored(self) -> "Picture":
        """Flipped left to right."""
        origin = np.array([self.planes.shape[1] - self.origin[0], self.origin[1]])
        return Picture(np.ascontiguousarray(self.planes[:, ::-1]), self.size_px, origin)

    @property
    def to_pixels(self) -> Floats:
        """(3, 3) from units to this picture."""
        return similarity(0, self.size_px, *self.origin)


@dataclass(frozen=True, eq=False)
class Reference:
    """A view, or its mirror image, and the poses at which it is sought."""

    entry: int  # in the catalogue
    shape: Shape  # in the model's picture
    packed: Array  # uint8 a PNG file of the picture's planes, one under another; a large library stays small so
    size_px: float  # of that picture
    origin: tuple[float, float]
    mirrored: bool
    symmetry: int  # as in the catalogue
    contour_symmetry: int  # likewise, whatever is inside the contour
    scale: tuple[float, float] | None  # None: any
    angle_window: tuple[float, float]  # middle and reach in radians, clockwise as seen
    cut_out: bool  # see `View`
    full_frame: bool
    shape_only: bool  # its colours and inner edges do not count
    drawn: bool = False  # its picture is a mask or a drawing, so its contour is exact and all that there is

    @classmethod
    def of(
        cls, entry: int, view: View, picture: Picture, mirrored: bool, symmetries: tuple[int, int], search: Search
    ) -> "Reference":
        """`picture` is the view's, not yet mirrored, and `search` has the model's own settings."""
        picture = picture.mirrored() if mirrored else picture
        stacked = picture.planes.transpose(2, 0, 1).reshape(-1, picture.planes.shape[1])
        middle, reach = search.angle_window
        shape_only = search.cues == "outline"
        return cls(
            entry,
            view.shape,
            cv2.imencode(".png", stacked)[1],
            picture.size_px,
            tuple(picture.origin.tolist()),
            mirrored,
            *symmetries,
            search.scale,
            (-math.radians(middle), math.radians(reach)),
            view.cut_out or shape_only,
            view.full_frame,
            shape_only,
        )

    def picture(self) -> Picture:
        stacked = np.asarray(cv2.imdecode(self.packed, cv2.IMREAD_GRAYSCALE))
        planes = stacked.reshape(KNOWN + 1, -1, stacked.shape[1]).transpose(1, 2, 0)
        return Picture(np.ascontiguousarray(planes), self.size_px, np.array(self.origin))

    @cached_property
    def unit(self) -> float:
        """In the pixels of the model's picture; so also its size in a scene at scale 1."""
        return unit_of(self.shape)

    @cached_property
    def from_picture(self) -> Floats:
        """(3, 3) from the model's picture to this frame."""
        return to_units(self.shape, self.mirrored)

    @cached_property
    def sizes(self) -> tuple[float, float]:
        """The least and the greatest size that is sought, in scene pixels per unit."""
        low, high = self.scale or (min(SMALLEST_OBJECT_PX / self.shape.diameter, OWN_SIZE_SLACK), math.inf)
        return low * self.unit, high * self.unit


def unit_of(shape: Shape) -> float:
    """One unit in the pixels of the model's picture."""
    return max(math.sqrt(signed_area(shape.hull)), shape.diameter / MAX_LENGTH)


def to_units(shape: Shape, mirrored: bool = False) -> Floats:
    """(3, 3) from the model's picture to the reference's frame."""
    return similarity(0, 1 / unit_of(shape), mirrored=mirrored) @ similarity(0, 1, *-shape.centroid)


def picture_of(view: View, shape_only: bool = False) -> Picture:
    """Cut a view out of its picture, with a margin. With `shape_only` it is white on black."""
    size_px = unit_of(view.shape) * view.zoom
    zoom = min(MASTER_SIZE_PX / size_px, 1.0)
    pixels = view.pixels if zoom == 1 else cv2.resize(view.pixels, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    pixels = np.atleast_3d(pixels)
    size_px *= zoom
    hull = view.shape.hull * view.zoom * zoom
    margin = max(MARGIN * size_px, MIN_MARGIN_PX)
    left, top = np.floor(hull.min(axis=0) - margin).astype(int)
    right, bottom = np.ceil(hull.max(axis=0) + margin).astype(int)
    to_planes = similarity(0, view.zoom * zoom, -left, -top)
    mask = coverage(view.shape.placed(to_planes).rings, right - left, bottom - top)

    rows, columns = np.arange(top, bottom), np.arange(left, right)
    height, width = pixels.shape[:2]
    planes = np.empty((*mask.shape, 5), np.uint8)
    planes[..., :MASK] = pixels.take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
    planes[..., MASK] = np.rint(255 * mask)
    planes[..., KNOWN] = 255 * np.outer((rows >= 0) & (rows < height), (columns >= 0) & (columns < width))
    if shape_only:
        planes[...] = planes[..., MASK, None]
    elif view.cut_out:
        planes[..., KNOWN] = planes[..., MASK]
        planes[..., :MASK] = _on_plain_background(planes[..., :MASK], mask)
    return Picture(planes, size_px, apply(to_planes, view.shape.centroid))


def _on_plain_background(colours: Array, mask: Floats) -> Array:
    """Paint a grey behind a cut-out, so that its contour shows as it would in a scene."""
    tone = float(np.average(colours.mean(axis=2), weights=mask))
    background = tone - CONTRAST if tone > 128 else tone + CONTRAST
    return np.rint(background + mask[..., None] * (colours - np.float32(background)))
