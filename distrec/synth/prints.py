"""Random colours, smooth fields and printed artwork."""

import string

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats, Pixels


def random_colour(rng: Generator, saturation: float = 1.0) -> Floats:
    """Return an RGB colour of middling brightness, in 0..255; a saturation of 0 gives a grey."""
    return (rng.uniform(60, 165) + saturation * rng.uniform(-55, 55, 3)).clip(10, 245).astype(np.float32)


def smooth_field(rng: Generator, width: int, height: int, grain_x: float, grain_y: float | None = None) -> Floats:
    """Return (height, width) float32 noise of about unit spread, whose bumps are `grain` pixels apart."""
    knots = rng.standard_normal((int(height / (grain_y or grain_x)) + 2, int(width / grain_x) + 2), np.float32)
    return np.asarray(cv2.resize(knots, (width, height), interpolation=cv2.INTER_CUBIC), np.float32)


def scribble(rng: Generator, canvas: Pixels, count: int, size_px: float) -> None:
    """Paint `count` random discs, bars, outlines and polygons of up to `size_px` on an RGB canvas."""
    for _ in range(count):
        colour = (random_colour(rng) * rng.uniform(0.3, 1.5)).tolist()
        size = size_px * rng.uniform(0.15, 1) ** 2
        points = (rng.uniform(0, canvas.shape[1::-1]) + rng.uniform(-size, size, (5, 2))).astype(np.int32)
        first, second = points[:2].tolist()
        match rng.integers(4):
            case 0:
                axes = (size * rng.uniform(0.2, 0.6, 2)).astype(int).tolist()
                cv2.ellipse(canvas, first, axes, rng.uniform(0, 180), 0, 360, colour, cv2.FILLED, cv2.LINE_AA)
            case 1:
                cv2.line(canvas, first, second, colour, int(rng.integers(1, 6)), cv2.LINE_AA)
            case 2:
                cv2.polylines(canvas, [points], False, colour, 2, cv2.LINE_AA)
            case _:
                cv2.fillPoly(canvas, [points], colour, cv2.LINE_AA)


def artwork(rng: Generator, width: int, height: int) -> Pixels:
    """Return something like a book cover: a wash of colour, figures and lines of text."""
    wash = np.dstack([smooth_field(rng, width, height, rng.uniform(30, 120)) for _ in range(3)])
    detail = rng.uniform(0, 14) * smooth_field(rng, width, height, 6)[..., None]
    canvas = (random_colour(rng) + 28 * wash + detail).clip(0, 255).astype(np.uint8)
    scribble(rng, canvas, int(rng.integers(25, 70)), min(width, height) / 2.5)
    for baseline in rng.choice(np.arange(30, height, 30), 3, replace=False):
        word = "".join(rng.choice(list(string.ascii_letters), rng.integers(5, 11)))
        ink = [int(rng.choice([15, 240]))] * 3
        start = (int(rng.integers(5, width // 4)), int(baseline))
        cv2.putText(canvas, word, start, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.5, 1), ink, 2, cv2.LINE_AA)
    return canvas
