"""The colours of the ground and of each object's face, as float32 RGB in 0..255."""

from functools import lru_cache

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.core.models import View
from distrec.core.poses import similarity
from distrec.synth.grounds import GROUNDS
from distrec.synth.prints import random_colour, smooth_field
from distrec.synth.styles import Style

FLAT_GREY_LEVELS = 6  # a silhouette's channels stay this close to one grey, on average
MARK_LEVELS = 40  # a pixel that differs by this much belongs to a mark...
MARK_SHARE = 0.002  # ...and a surface with more of them is printed
BACKLIT_GREY = 22
PAPER_GREY = 238
INK_GREY = (15, 60)
DARK_GROUND_SHARE = 0.25  # of scenes with coloured objects
FAINT_GROUND_GREY = 130
FAINT_CONTRAST = (12, 40)  # grey levels between a faint object and its ground
GLARE_ONSET = 0.9  # of a unit-spread field: about a sixth of the surface shines


@lru_cache(maxsize=256)
def is_silhouette(view: View) -> bool:
    """Whether a view is one flat grey, and so says nothing of how the object looks."""
    gaps = np.abs(view.pixels - np.float32(np.median(view.pixels[view.mask])))
    return float(gaps[view.mask].mean()) < FLAT_GREY_LEVELS and not has_marks(view, gaps)


def has_marks(view: View, gaps: Floats) -> bool:
    """Whether (H, W, C) differences of colour amount to a mark, away from the view's soft rim."""
    inner = gaps[cv2.erode(view.mask.view(np.uint8), np.ones((7, 7), np.uint8)) > 0]
    return bool(np.count_nonzero(inner.max(axis=1) > MARK_LEVELS) > MARK_SHARE * len(inner))


def paint_ground(rng: Generator, style: Style) -> Floats:
    """Return the (H, W, 3) scene before any object lies in it."""
    greys = {"faint": FAINT_GROUND_GREY, "shiny": rng.uniform(110, 170), "ink": PAPER_GREY}
    grey = greys.get(style.finish, rng.uniform(195, 225))
    if style.finish == "colour" and rng.random() < DARK_GROUND_SHARE:
        grey = rng.uniform(25, 45)
    pattern = 1 + style.texture * (GROUNDS[rng.choice(style.grounds)](rng, *style.size) - 1)
    tint = 1 if style.finish in ("faint", "ink") else rng.uniform(0.95, 1.05, 3)
    return pattern[..., None] * np.full(3, grey * tint, np.float32)


def paint_face(view: View, pose: Floats, width: int, height: int, rng: Generator, style: Style) -> Floats:
    """Return the (height, width, 3) colours of a view under a pose; they go on past its outline."""
    if style.finish == "backlit":
        return np.full((height, width, 3), BACKLIT_GREY, np.float32)
    size = max(width, height)
    if is_silhouette(view):
        face = _paint(rng, style) * (1 + style.mottle * smooth_field(rng, width, height, size / 12))[..., None]
    else:
        face = _warp(view, pose, width, height) * np.float32(rng.uniform(0.8, 1.1))
    if style.finish == "shiny":  # it mirrors lamps and a dark room, so it is now lighter, now darker than the ground
        face *= 1 + 0.8 * np.tanh(1.5 * smooth_field(rng, width, height, size / 2.5))[..., None]
    if style.glare:
        highlight = (2 * (smooth_field(rng, width, height, size / 4) - GLARE_ONSET)).clip(0, 1)
        face += style.glare * highlight[..., None] * (255 - face)
    return face


def _paint(rng: Generator, style: Style) -> Floats:
    if style.finish == "faint":
        return np.full(3, FAINT_GROUND_GREY + rng.choice([-1, 1]) * rng.uniform(*FAINT_CONTRAST), np.float32)
    if style.finish == "ink":
        return np.full(3, rng.uniform(*INK_GREY), np.float32)
    return random_colour(rng) if style.finish == "colour" else 0.85 * random_colour(rng, saturation=0)


def _warp(view: View, pose: Floats, width: int, height: int) -> Floats:
    # Colours are weighted by the mask, since those outside it mean nothing and must not bleed in.
    weight = view.mask[..., None].astype(np.float32)
    weighted = np.dstack([np.broadcast_to(view.pixels, (*view.mask.shape, 3)) * weight, weight])
    zoom = np.sqrt(view.shape.placed(pose).area / view.shape.area) / view.zoom
    if zoom < 1:  # what the smaller picture cannot hold would alias
        weighted = cv2.GaussianBlur(weighted, (0, 0), 0.5 * np.sqrt(zoom**-2 - 1))
    # OpenCV counts from the centre of the first pixel.
    matrix = similarity(0, 1, -0.5, -0.5) @ pose @ similarity(0, 1 / view.zoom) @ similarity(0, 1, 0.5, 0.5)
    warped = cv2.warpPerspective(weighted, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    mean_colour, trace = weighted[..., :3].sum(axis=(0, 1)) / weight.sum(), np.float32(1e-3)
    return (warped[..., :3] + trace * mean_colour) / (warped[..., 3:] + trace)
