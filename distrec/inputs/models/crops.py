"""A model that is a box or a polygon in a larger picture."""

import math

import cv2
import numpy as np

from distrec.core.arrays import Pixels
from distrec.inputs import samples

SUPERSAMPLED_SIDE_PX = 4096  # a polygon is drawn this fine, then averaged down to its coverage


def cropped(channels: Pixels, box: tuple[float, ...]) -> Pixels:
    """Cut out x, y, width, height; what reaches past the picture is left out."""
    height, width, _ = channels.shape
    left, top = max(0, round(box[0])), max(0, round(box[1]))
    right, bottom = min(width, round(box[0] + box[2])), min(height, round(box[1] + box[3]))
    if right <= left or bottom <= top:
        raise ValueError(f"the box or polygon lies outside the picture, which is {width} x {height}")
    return channels[top:bottom, left:right].copy()


def cut_along(channels: Pixels, polygon: tuple[tuple[float, ...], ...]) -> Pixels:
    """Cut out a polygon's bounding box and a clear margin of one pixel, with the polygon as alpha."""
    points = np.array(polygon)
    start = np.maximum(np.floor(points.min(axis=0)), 0)
    colours = samples.flattened(cropped(channels, (*start, *(np.ceil(points.max(axis=0)) - start))))
    height, width, _ = colours.shape
    factor = min(16, max(1, SUPERSAMPLED_SIDE_PX // max(height, width)))
    fine = np.zeros((height * factor, width * factor), np.uint8)
    cv2.fillPoly(fine, [np.round((points - start) * factor - 0.5).astype(np.int32)], 255)
    alpha = cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)
    return np.pad(np.dstack([colours, alpha]), ((1, 1), (1, 1), (0, 0)))


def origin_of(box: tuple[float, ...] | None, polygon: tuple[tuple[float, ...], ...] | None) -> tuple[int, int]:
    """Where the result of `cropped` or `cut_along` starts in the picture."""
    if polygon:
        left, top = (max(0, math.floor(min(axis))) - 1 for axis in zip(*polygon, strict=True))
        return left, top
    return (max(0, round(box[0])), max(0, round(box[1]))) if box else (0, 0)
