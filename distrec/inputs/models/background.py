"""The plain background of a photograph: its colour everywhere, under uneven light."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Bools, Floats
from distrec.inputs.models.pieces import border_of, grown, is_cropped_to

Tone = Literal["light", "dark"]

MIN_TOLERANCE = 6.0  # grey levels by which even a noiseless background may miss its fit; JPEG alone costs a few
NOISE_SIGMAS = 3.5
MAD_TO_SIGMA = 1.48  # for Gaussian noise
DEEPEST_SHADOW = 0.4  # share of the light that is left in a shadow on a lit table
BRIGHTEST_PATCH = 1.12  # share of the fitted light that a sheen on the background may reach
FIT_GRID = 48  # samples along each side; the fit has only six terms
RIDGE = 1e-3  # keeps the fit level where there are no samples


class PlainBackground(NamedTuple):
    """What the picture would show without the object."""

    colours: Floats  # (H, W, C)
    tolerance: float  # in grey levels: how far the background's own pixels are from `colours`


def distance(difference: Floats) -> Floats:
    """Root mean square over the last axis, so that grey and colour pictures share one unit."""
    if difference.shape[-1] == 1:
        return np.abs(difference[..., 0])
    return np.sqrt(np.einsum("...c,...c->...", difference, difference) / np.float32(difference.shape[-1]))


def unlike_shade(image: Floats, background: Floats) -> Floats:
    """How far each colour is from all that shadow or sheen could make of the background's."""
    light = np.einsum("...c,...c->...", image, background) / (np.einsum("...c,...c->...", background, background) + 1)
    return distance(image - background * light.clip(DEEPEST_SHADOW, BRIGHTEST_PATCH)[..., None])


def stronger_part(contrast: Floats) -> Bools:
    """Otsu's split of a map of grey levels."""
    levels = contrast.clip(0, 255).astype(np.uint8)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(np.bool_)


def fit_background(image: Floats, tone: Tone | None = None) -> PlainBackground:
    """Fit a quadratic to the border of an (H, W, C) image, then to all that agrees with it."""
    height, width, _ = image.shape
    y, x = np.meshgrid(*(np.linspace(-1, 1, size, dtype=np.float32) for size in (height, width)), indexing="ij")
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], axis=2)
    rim_terms, rim = border_of(terms), border_of(image)
    seeds = _seeds(image, tone)
    misses = distance(rim - np.median(rim[seeds], axis=0))
    agrees = seeds & (misses <= max(MIN_TOLERANCE, 2 * float(np.median(misses[seeds]))))
    for _ in range(5):
        weights = _solve(rim_terms[agrees], rim[agrees])
        misses = distance(rim - rim_terms @ weights)
        tolerance = max(MIN_TOLERANCE, NOISE_SIGMAS * MAD_TO_SIGMA * float(np.median(misses[agrees])))
        agrees = misses <= tolerance
    grid = np.s_[:: max(1, height // FIT_GRID), :: max(1, width // FIT_GRID)]
    for _ in range(2):
        inner = distance(image[grid] - terms[grid] @ weights) <= tolerance
        weights = _solve(
            np.vstack([rim_terms[agrees], terms[grid][inner]]), np.vstack([rim[agrees], image[grid][inner]])
        )
    return PlainBackground((terms @ weights.astype(np.float32)).clip(0, 255), tolerance)


def _seeds(image: Floats, tone: Tone | None) -> Bools:
    """Which of the border's pixels show the background."""
    if tone:
        lightness = image.mean(axis=2)
        area = stronger_part(lightness if tone == "light" else 255 - lightness)
    else:
        rim = border_of(image)
        usual = rim[np.argsort(rim.sum(axis=1))[len(rim) // 2]]
        other = stronger_part(distance(image - usual))
        area = other if is_cropped_to(~other) else ~other
    seeds = border_of(grown(area, -2))  # clear of the blur around an object that touches the frame
    return seeds if seeds.any() else ~seeds


def _solve(terms: Floats, colours: Floats) -> Floats:
    terms = terms.astype(np.float64)
    return np.linalg.solve(terms.T @ terms + np.diag([1e-9, *[RIDGE * len(terms)] * 5]), terms.T @ colours)
