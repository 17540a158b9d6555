"""Detections drawn over their scene."""

import math
from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Bools, Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.results.instance import Instance
from distrec.results.polygons import polygon, simplified
from distrec.results.regions import Box, Region
from distrec.results.scene_instances import SceneInstances
from distrec.results.strokes import strokes

Colour = tuple[int, int, int]

INK: Colour = (16, 18, 24)  # rims lines and writes labels, so that both read on any background
PALETTE: tuple[Colour, ...] = (  # light enough to carry dark text, and far apart from their neighbours in the list
    (255, 200, 40),
    (60, 200, 255),
    (255, 100, 140),
    (90, 230, 110),
    (190, 140, 255),
    (255, 140, 50),
    (60, 240, 210),
    (255, 130, 240),
    (205, 245, 70),
    (125, 160, 255),
    (255, 90, 80),
    (240, 215, 175),
)
ALARM: Colour = (255, 30, 30)  # of what is missing, and of strangers
SURPLUS: Colour = (255, 0, 255)  # of what is extra
TINT = 0.22  # share of its colour laid over what shows of an instance
PLAIN_SIDE_PX = 900  # pictures up to this size get the thinnest lines and smallest labels
STRANGER_STEP = 0.005  # of the scene's side: a stranger's outline is drawn without steps of this size
DASH_STEPS, GAP_STEPS = 3, 4  # a step is about one line width
SUBPIXEL_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE = 0.38  # the smallest that reads well


def colours_of(models: Iterable[str]) -> dict[str, Colour]:
    """An RGB colour for each model of a library, the same in every picture."""
    return dict(zip(dict.fromkeys(models), cycle(PALETTE)))


def reduced(pixels: Pixels, max_side: int | None) -> Pixels:
    """The picture with no side longer than `max_side`; it is never enlarged."""
    height, width = pixels.shape[:2]
    if max_side is None or max(width, height) <= max_side:
        return pixels
    zoom = max_side / max(width, height)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    smaller: Array = pixels
    while width >= 2 * size[0] and height >= 2 * size[1]:  # exact halving is five times as fast as any other averaging
        width, height = width // 2, height // 2
        smaller = cv2.resize(smaller[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(np.asarray(cv2.resize(smaller, size), np.uint8))


def draw(detections: SceneInstances, pixels: Array, max_side: int | None = None) -> Pixels:
    """Return an RGB copy of the scene with each instance outlined and named."""
    pixels = np.atleast_3d(pixels)
    if pixels.dtype != np.uint8 or pixels.shape[:2] != (detections.height, detections.width):
        raise DistrecError(
            f"draw() needs the scene as 8-bit pixels in {detections.height} rows and {detections.width} columns, "
            f"not an array of {pixels.dtype} with shape {pixels.shape}"
        )
    pixels = reduced(pixels, max_side)
    canvas = pixels[..., :3].copy() if pixels.shape[2] >= 3 else np.repeat(pixels[..., :1], 3, axis=2)
    zoom = max(canvas.shape[:2]) / max(detections.width, detections.height)
    weight = max(max(canvas.shape[:2]) / PLAIN_SIDE_PX, 1.0)
    colours, instances = colours_of(entry.model for entry in detections.catalogue), detections.bottom_up()
    patches = [_Patch.of(instance.visible_region, canvas, zoom) for instance in instances]
    for instance, patch in zip(instances, patches, strict=True):
        if patch:
            blend = np.c_[(1 - TINT) * np.eye(3), TINT * np.array(colours[instance.model])]
            under = canvas[patch.box.slices]
            np.copyto(under, cv2.transform(under, blend), where=patch.mask[..., None] > 0)
    for instance in instances:
        _outline(canvas, instance, colours[instance.model], zoom, weight)
    labelled = np.zeros(canvas.shape[:2], bool)
    for region in detections.strangers or ():
        ring = _fixed_point(simplified(polygon(region) * zoom, STRANGER_STEP * max(canvas.shape)))
        for colour, line_px in ((INK, round(weight) + 2), (ALARM, round(weight) + 1)):
            cv2.polylines(canvas, [ring], True, colour, line_px, cv2.LINE_AA, SUBPIXEL_BITS)
        if patch := _Patch.of(region, canvas, zoom):
            _label(canvas, labelled, "?", patch, ALARM, weight)
    for instance, patch in zip(instances[::-1], patches[::-1], strict=True):
        if patch:
            _label(canvas, labelled, f"{instance.model} {instance.score:.2f}", patch, colours[instance.model], weight)
    for instance in instances:
        for region, colour in ((instance.missing_region, ALARM), (instance.extra_region, SURPLUS)):
            if region.area and (patch := _Patch.of(region, canvas, zoom)):
                canvas[patch.box.slices][patch.mask > 0] = colour
    return canvas


class _Patch(NamedTuple):
    """A region in the canvas's pixels."""

    box: Box
    mask: Array  # uint8, the size of the box

    @classmethod
    def of(cls, region: Region, canvas: Pixels, zoom: float) -> "_Patch | None":
        box = Box(*(round(zoom * length) for length in region.box))
        height, width = canvas[box.slices].shape[:2]
        if not width * height:
            return None
        mask = region.mask(region.box).view(np.uint8)
        return cls(box, cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT))

    def heart(self) -> tuple[int, int]:
        """The x, y that is farthest from the region's border."""
        _, _, _, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(np.pad(self.mask, 1), cv2.DIST_L2, 3))
        return self.box.x + x, self.box.y + y


def _outline(canvas: Pixels, instance: Instance, colour: Colour, zoom: float, weight: float) -> None:
    size_px = math.sqrt(instance.area) * zoom
    thickness = max(round(min(1.4 * weight, size_px / 30)), 1)  # a small object must not drown in its line
    lines = []
    for stroke in strokes(instance, (thickness + 0.5) / zoom):
        points = _fixed_point(stroke.points * zoom)
        dash_starts = range(0, len(points) - 1, DASH_STEPS + GAP_STEPS)
        lines += [points[start : start + DASH_STEPS + 1] for start in dash_starts] if stroke.hidden else [points]
    for line_colour, line_px in ((INK, thickness + 1), (colour, thickness), (colour, 1)):
        cv2.polylines(canvas, lines, False, line_colour, line_px, cv2.LINE_AA, SUBPIXEL_BITS)


def _fixed_point(points: Floats) -> Array:
    """OpenCV's drawing coordinates, in which a pixel's centre is a whole number."""
    return np.rint(np.clip(points - 0.5, -(2**20), 2**20) * 2**SUBPIXEL_BITS).astype(np.int32)


def _label(canvas: Pixels, labelled: Bools, text: str, patch: _Patch, colour: Colour, weight: float) -> None:
    """Write on what shows of an object, unless that would bury a small one or cover another label."""
    text = text.encode(errors="replace").decode()  # a file's name need not be valid Unicode
    font_scale, stroke_px, margin = FONT_SCALE * weight, int(weight), round(2 * weight)
    (text_width, text_height), _ = cv2.getTextSize(text, FONT, font_scale, stroke_px)
    width, height = text_width + 2 * margin, text_height + 2 * margin
    if 2 * width * height > patch.mask.size:
        return
    x, y = patch.heart()
    left = max(min(x - width // 2, canvas.shape[1] - width), 0)
    for lines_down in (0, 1, -1):
        top = max(min(y - height // 2 + lines_down * (height + 1), canvas.shape[0] - height), 0)
        place = Box(left, top, width, height).slices
        if not labelled[place].any():
            labelled[place], canvas[place] = True, colour
            origin = left + margin, top + height - margin - stroke_px
            cv2.putText(canvas, text, origin, FONT, font_scale, INK, stroke_px, cv2.LINE_AA)
            return
