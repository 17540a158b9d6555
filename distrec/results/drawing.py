"""Detections drawn over their scene."""

import colorsys
import math
import zlib
from typing import TYPE_CHECKING

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.results.instance import Instance
from distrec.results.strokes import strokes

if TYPE_CHECKING:
    from distrec.results.detections import Detections

Colour = tuple[int, int, int]

INK: Colour = (16, 18, 24)  # rims lines and writes labels, so that both read on any background
GOLDEN_TURN = 0.381966  # hues this share of a turn apart stay distinct however many there are
PLAIN_SIDE_PX = 900  # pictures up to this size get the thinnest lines and smallest labels
DASH_STEPS, GAP_STEPS = 3, 3  # in steps of one line width
SUBPIXEL_BITS = 4
FONT = cv2.FONT_HERSHEY_SIMPLEX


def colour_of(model: str) -> Colour:
    """A bright RGB colour that depends on the name alone, so that it is the same in every picture and run."""
    name = model.encode(errors="replace")
    # The last character steps the hue, which keeps numbered models far apart.
    hue = (zlib.crc32(name[:-1]) / 2**32 + GOLDEN_TURN * sum(name[-1:])) % 1
    red, green, blue = (round(255 * share) for share in colorsys.hls_to_rgb(hue, 0.62, 1.0))
    return red, green, blue


def reduced(pixels: Pixels, max_side: int | None) -> Pixels:
    """The picture with no side longer than `max_side`; it is never enlarged."""
    height, width = pixels.shape[:2]
    if max_side is None or max(width, height) <= max_side:
        return pixels
    zoom = max_side / max(width, height)
    size = max(round(width * zoom), 1), max(round(height * zoom), 1)
    return np.atleast_3d(np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8))


def draw(detections: "Detections", pixels: Array, max_side: int | None = None) -> Pixels:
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
    instances = detections.bottom_up()
    for instance in instances:
        _outline(canvas, instance, zoom, weight)
    for instance in instances:
        _label(canvas, instance, zoom, weight)
    return canvas


def _outline(canvas: Pixels, instance: Instance, zoom: float, weight: float) -> None:
    size_px = math.sqrt(instance.area) * zoom
    thickness = max(round(min(2 * weight, size_px / 20)), 1)  # a small object must not drown in its line
    solid, dashes = [], []
    for stroke in strokes(instance, (thickness + 0.5) / zoom):
        points = _fixed_point(stroke.points * zoom)
        if stroke.hidden:
            dashes += [points[k : k + DASH_STEPS] for k in range(0, len(points) - 1, DASH_STEPS + GAP_STEPS - 1)]
        else:
            solid.append(points)
    for lines, line_px in ((dashes, (thickness + 1) // 2), (solid, thickness)):
        cv2.polylines(canvas, lines, False, INK, line_px + 1, cv2.LINE_AA, SUBPIXEL_BITS)
        cv2.polylines(canvas, lines, False, colour_of(instance.model), line_px, cv2.LINE_AA, SUBPIXEL_BITS)


def _fixed_point(points: Floats) -> Array:
    """OpenCV's drawing coordinates, in which a pixel's centre is a whole number."""
    return np.rint(np.clip(points - 0.5, -(2**20), 2**20) * 2**SUBPIXEL_BITS).astype(np.int32)


def _label(canvas: Pixels, instance: Instance, zoom: float, weight: float) -> None:
    """Write the name and score in the middle of what shows, unless that would bury a small object."""
    text = f"{instance.model.encode(errors='replace').decode()} {instance.score:.2f}"
    font_scale, stroke_px, margin = 0.42 * weight, max(int(weight), 1), round(3 * weight)
    (width, height), _ = cv2.getTextSize(text, FONT, font_scale, stroke_px)
    region = instance.visible_region if instance.visible_region.area else instance.whole_region
    box = region.box
    if width * height > box.width * box.height * zoom**2:
        return
    x = round(max(min((box.x + box.width / 2) * zoom - width / 2, canvas.shape[1] - width - margin), margin))
    y = round(max(min((box.y + box.height / 2) * zoom + height / 2, canvas.shape[0] - margin), height + margin))
    corners = (x - margin, y - height - margin // 2), (x + width + margin, y + margin)
    cv2.rectangle(canvas, *corners, colour_of(instance.model), cv2.FILLED)
    cv2.putText(canvas, text, (x, y), FONT, font_scale, INK, stroke_px, cv2.LINE_AA)
