"""The raw material of designs: lettering, emblems, illustrations and photographs.

This stock is drawn from nothing but Pillow's own font. Training uses a subclass with real fonts and pictures.
"""

import string
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from distrec.core.arrays import Array, Floats
from distrec.synth.prints import artwork

FONT_PX = 96
LETTER_FREQUENCIES = "eeeeetttaaaoooiiinnnsssrrhhlldcumfpgwybvk"


class Stock:
    """Masks are (H, W) float32 from 0 to 1, cropped to their ink."""

    def font(self, rng: Generator) -> Any:
        """A font of FONT_PX."""
        return ImageFont.load_default(FONT_PX)

    def emblem(self, rng: Generator) -> Floats:
        """The mask of a compact symbol."""
        return lettering(str(rng.choice(list(string.ascii_uppercase + string.digits + "&@#%?"))), self.font(rng), 3)

    def illustration(self, rng: Generator) -> Floats:
        """(H, W, 4) float32 RGB in 0..255 and alpha in 0..1."""
        alpha = self.emblem(rng)
        return np.dstack([self.photograph(rng, *alpha.shape[::-1]), alpha])

    def photograph(self, rng: Generator, width: int, height: int) -> Floats:
        """(height, width, 3) float32 RGB in 0..255."""
        return fitted(artwork(rng, 200, 200), width, height).astype(np.float32)


def lettering(text: str, font: Any, boldness: int = 0) -> Floats:
    """The mask of a line of text."""
    left, top, right, bottom = font.getbbox(text, stroke_width=boldness)
    canvas = Image.new("L", (max(int(right - left), 1), max(int(bottom - top), 1)))
    ImageDraw.Draw(canvas).text((-left, -top), text, 255, font, stroke_width=boldness)
    return np.asarray(canvas, np.float32) / 255


def word(rng: Generator, shortest: int = 3, longest: int = 9) -> str:
    """Random letters, in one of three cases."""
    letters = "".join(rng.choice(list(LETTER_FREQUENCIES), rng.integers(shortest, longest + 1)))
    return (letters, letters.upper(), letters.title())[rng.integers(3)]


def fitted(picture: Array, width: float, height: float) -> Array:
    """Resize to exactly this size."""
    size = max(round(width), 1), max(round(height), 1)
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if size[0] < picture.shape[1] else cv2.INTER_LINEAR)


def placed(picture: Array, shape: tuple[int, ...], x: float, y: float, max_width: float, max_height: float) -> Array:
    """An empty canvas of `shape`, with the picture centred on (x, y) and as large as fits."""
    zoom = min(max_width / picture.shape[1], max_height / picture.shape[0])
    small = fitted(picture, picture.shape[1] * zoom, picture.shape[0] * zoom)
    shift = np.array([[1, 0, round(x - small.shape[1] / 2)], [0, 1, round(y - small.shape[0] / 2)]], np.float32)
    return cv2.warpAffine(small, shift, (shape[1], shape[0]), flags=cv2.INTER_NEAREST)
