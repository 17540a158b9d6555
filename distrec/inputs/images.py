"""Decoding pictures."""

import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from distrec.core.arrays import Array, Pixels
from distrec.core.errors import DistrecError

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")


def as_channels(picture: Any) -> Array:
    """Return (H, W, C) uint8, alpha included."""
    if isinstance(picture, str | os.PathLike):
        try:
            with Image.open(picture) as image:
                return as_channels(image)
        except OSError as error:
            raise DistrecError(f"{picture}: {error}") from error
    if isinstance(picture, Image.Image):
        picture = ImageOps.exif_transpose(picture)
        picture = picture if picture.mode in ("L", "RGB", "RGBA") else picture.convert("RGBA")
    return np.atleast_3d(np.array(picture, np.uint8))


def as_pixels(picture: Any) -> Pixels:
    """Turn an array, a path or a PIL image into upright 8-bit pixels."""
    return np.ascontiguousarray(as_channels(picture)[..., :3])
