"""From a picture to a view of an object."""

from typing import Any

import cv2
import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.models import Model, View
from distrec.core.shapes import Shape, signed_area
from distrec.inputs.images import as_channels


def model_from_picture(name: str, picture: Any) -> Model:
    """Make a model from an array, a path or a PIL image."""
    return Model(name, (view_from_picture(name, picture),))


def view_from_picture(name: str, picture: Any) -> View:
    """Find the object in a picture."""
    from skimage.measure import find_contours

    channels = as_channels(picture)
    pixels = np.ascontiguousarray(channels[..., :3])
    height, width, _ = pixels.shape
    if channels.shape[2] == 4 and channels[..., 3].min() < 128:
        cover = channels[..., 3] / 255
    else:
        border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).astype(np.float32)
        contrast = np.linalg.norm(pixels - np.median(border, axis=0), axis=2)
        level, _ = cv2.threshold(contrast.clip(0, 255).astype(np.uint8), 0, 1, cv2.THRESH_OTSU)
        if contrast.max() < 8:
            raise DistrecError(f"{name}: the picture is blank")
        cover = (contrast / np.median(contrast[contrast > level])).clip(0, 1)
        count, _ = cv2.connectedComponents((cover > 0.5).astype(np.uint8))
        if count > 40 and (cover[3:-3, 3:-3] > 0.5)[np.r_[:8, -8:0]].any():
            frame = np.array([[0, 0], [width, 0], [width, height], [0, height]], float)
            return View(Shape((frame,)), pixels, np.ones((height, width), bool), full_frame=True)
    rings = [ring[:-1, ::-1] - 0.5 for ring in find_contours(np.pad(cover, 1), 0.5)]
    rings = [cv2.approxPolyDP(ring.astype(np.float32), 0.05, True)[:, 0].astype(float) for ring in rings]
    rings.sort(key=lambda ring: -abs(signed_area(ring)))
    largest = signed_area(rings[0])
    rings = [ring[:: 1 if largest > 0 else -1] for ring in rings if abs(signed_area(ring)) > 0.005 * abs(largest)]
    return View(Shape(tuple(rings)), pixels, cover > 0.5)
