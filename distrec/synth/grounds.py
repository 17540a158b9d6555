"""What the objects lie on. Each pattern is an (H, W) float32 map of brightness around 1."""

import string
from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.synth.prints import scribble, smooth_field
from distrec.synth.stock import FONT_PX, Stock, fitted, lettering, word

INK = 0.85  # share of the paper's brightness that print takes


def _plain(rng: Generator, width: int, height: int) -> Floats:
    return np.ones((height, width), np.float32)


def _gravel(rng: Generator, width: int, height: int) -> Floats:
    seeds = rng.random((height, width), np.float32) > 1 / rng.uniform(12, 35) ** 2
    distance, stone = cv2.distanceTransformWithLabels(seeds.astype(np.uint8), cv2.DIST_L2, 5)
    shades = rng.normal(1, 0.08, stone.max() + 1).astype(np.float32)
    return cv2.GaussianBlur(shades[stone] - 0.08 * (distance / distance.mean() - 1).clip(-1, 2), (0, 0), 0.8)


def _bricks(rng: Generator, width: int, height: int) -> Floats:
    across, down = _turned_axes(rng, width, height)
    course_px = rng.uniform(22, 50)
    row = down / course_px
    column = across / (2.4 * course_px) + np.floor(row) / 2
    shades = rng.normal(1, 0.08, (16, 16)).astype(np.float32)
    brick = shades[np.floor(row).astype(int) % 16, np.floor(column).astype(int) % 16]
    mortar = np.maximum(_rules(row, course_px, 3), _rules(column, 2.4 * course_px, 3))
    return brick + (0.65 - brick) * mortar + 0.03 * smooth_field(rng, width, height, 3)


def _straw(rng: Generator, width: int, height: int) -> Floats:
    canvas = np.full((height, width), 105, np.uint8)
    starts = rng.uniform(0, (width, height), (width * height // 200, 2))
    for ends in np.stack([starts, starts + rng.normal(0, 28, starts.shape)], axis=1).astype(int).tolist():
        cv2.line(canvas, ends[0], ends[1], (int(rng.integers(95, 160)),), int(rng.integers(1, 4)), cv2.LINE_AA)
    return canvas.astype(np.float32) / 128


def _wood(rng: Generator, width: int, height: int) -> Floats:
    years = np.arange(height, dtype=np.float32)[:, None] / rng.uniform(9, 25)
    years = years + 1.2 * smooth_field(rng, width, height, 400, 90)
    return 1.06 - 0.2 * (years % 1) ** 2 + 0.04 * smooth_field(rng, width, height, 40, 2)


def _grid(rng: Generator, width: int, height: int) -> Floats:
    pitch_px, line_px = rng.uniform(10, 60), rng.uniform(1, 3)
    across, down = (_rules(axis / pitch_px, pitch_px, line_px) for axis in _turned_axes(rng, width, height))
    return 1.05 - 0.45 * np.maximum(across, down)


def _clutter(rng: Generator, width: int, height: int) -> Floats:
    canvas = np.full((height, width, 3), 128, np.uint8)
    scribble(rng, canvas, width * height // 2000, 110)
    return 0.5 + cv2.cvtColor(canvas, cv2.COLOR_RGB2GRAY).astype(np.float32) / 256


def _steel(rng: Generator, width: int, height: int) -> Floats:
    """A ribbed tray that mirrors lamps and a dark room."""
    ribs = np.tanh(4 * np.sin(_turned_axes(rng, width, height)[0] / rng.uniform(9, 22)))
    room = smooth_field(rng, width, height, 170) + 0.45 * ribs + 0.1 * smooth_field(rng, width, height, 3, 60)
    return 0.85 + 0.65 * np.tanh(1.6 * room)


def _text(rng: Generator, width: int, height: int) -> Floats:
    """A page of running text."""
    ink, size_px = np.zeros((height, width), np.float32), rng.uniform(11, 20)
    words = _words(rng, 40, size_px)
    for top in range(height // 20, height - height // 20, round(size_px * rng.uniform(1.3, 2))):
        left, right = width // 15, width * (0.85 if rng.random() < 0.8 else rng.uniform(0, 0.7))
        while left < right:
            mask = words[rng.integers(len(words))]
            _stamp(ink, mask, left, top)
            left += mask.shape[1] + round(size_px / 3)
    return 1 - INK * ink


def _wires(rng: Generator, width: int, height: int) -> Floats:
    """A schematic drawing: lines that bend at right angles, and tags."""
    lines, count = np.zeros((height, width), np.uint8), 2 + (width + height) // 100
    for x, y, next_x, next_y in rng.integers(0, (width, height) * 2, (count, 4)).tolist():
        path = np.array([[x, y], [next_x, y], [next_x, next_y]], np.int32)
        cv2.polylines(lines, [path], False, (255,), int(rng.integers(1, 3)))
    ink = lines / np.float32(255)
    for mask in _words(rng, count, rng.uniform(11, 18)):
        _stamp(ink, mask, int(rng.integers(width)), int(rng.integers(height)))
    return 1 - INK * ink


def _words(rng: Generator, count: int, size_px: float) -> list[Floats]:
    font = Stock().font(rng)
    texts = (word(rng, 2) for _ in range(count))
    lowest = font.getbbox(string.ascii_letters)[3]  # padded down to this, all words stand on one line
    masks = (np.pad(lettering(text, font), [(0, lowest - font.getbbox(text)[3]), (0, 0)]) for text in texts)
    return [fitted(mask, mask.shape[1] * size_px / FONT_PX, mask.shape[0] * size_px / FONT_PX) for mask in masks]


def _stamp(ink: Floats, mask: Floats, left: int, bottom: int) -> None:
    part = ink[max(bottom - len(mask), 0) : bottom, left : left + mask.shape[1]]
    np.maximum(part, mask[len(mask) - len(part) :, : part.shape[1]], out=part)


def _turned_axes(rng: Generator, width: int, height: int) -> tuple[Floats, Floats]:
    y, x = np.indices((height, width), np.float32)
    angle = np.float32(rng.uniform(0, np.pi))
    return x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)


def _rules(phase: Floats, pitch_px: float, line_px: float) -> Floats:
    """How much of each pixel is covered by lines drawn where `phase` is a whole number."""
    return (line_px / 2 + 0.5 - np.abs(phase - np.rint(phase)) * pitch_px).clip(0, 1)


GROUNDS: dict[str, Callable[[Generator, int, int], Floats]] = {
    "plain": _plain,
    "gravel": _gravel,
    "bricks": _bricks,
    "straw": _straw,
    "wood": _wood,
    "grid": _grid,
    "clutter": _clutter,
    "steel": _steel,
    "text": _text,
    "wires": _wires,
}
