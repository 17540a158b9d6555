"""Bringing samples of any depth, channel count and orientation to upright 8-bit pixels."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from distrec.core.arrays import Array, Pixels

MAX_MEGAPIXELS = 250  # as RGB these take 750 MB, which leaves room to search them within 4 GB
MAX_SAMPLE_GB = 3.0  # before reduction to 8 bits; this much and the result just fit in 4 GB
STRIP_PIXELS = 1 << 21  # large pictures are converted this much at a time, so that temporaries stay small
OVERSHOOT = 1.25  # filters push floating-point samples this far past their nominal white
NARROW_RANGE = 1 / 8  # samples within this share of the full range, such as a thermal camera's, are stretched
ROUND_DOWN = 1 / 512 - 1 / 2  # added before OpenCV rounds, so that 16 bits give their high byte
GLANCE_SIDE = 128  # rows and columns that are enough to judge a band by
TOO_LARGE = f"more than the limit of {MAX_MEGAPIXELS} megapixels; crop or reduce it"


class Refused(ValueError):
    """A picture that is sound, but not one that can be searched."""


def check_size(width: int, height: int, bytes_per_pixel: int = 1) -> None:
    """Refuse, before anything is decoded, a picture that is empty or past the limits."""
    if min(width, height) < 1:
        raise Refused("the image has no pixels")
    if width * height > MAX_MEGAPIXELS * 1e6:
        raise Refused(f"{width} x {height} is {TOO_LARGE}")
    if width * height * bytes_per_pixel > MAX_SAMPLE_GB * 1e9:
        raise Refused(f"its samples take more than the limit of {MAX_SAMPLE_GB:g} GB; save it with 8 or 16 bits")


def strips(height: int, width: int) -> Iterator[slice]:
    """Divide a picture's rows into runs of about STRIP_PIXELS."""
    step = max(1, STRIP_PIXELS // width)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


def first_three(bands: Array) -> Array:
    """Grey or RGB from (H, W, C) bands of which none is alpha. Two bands, such as two stains, become red and green."""
    return np.dstack([bands, np.zeros_like(bands[..., 0])]) if bands.shape[2] == 2 else bands[..., :3]


def is_alpha(band: Array) -> bool:
    """Whether a band is mostly clear or opaque. Programs call any fourth band alpha, an infrared one too."""
    glance = band[:: max(1, band.shape[0] // GLANCE_SIDE), :: max(1, band.shape[1] // GLANCE_SIDE)]
    return bool(((glance == 0) | (glance == glance.max())).mean() >= 0.5)


def eight_bit(samples: Array) -> Pixels:
    """Scale (H, W, C) samples by the number of bits that they really use; alpha, if any, by its own."""
    if samples.dtype == np.uint8:
        return samples
    result = np.empty(samples.shape, np.uint8)
    colours = 1 if samples.shape[2] < 3 else 3
    _scale(samples[..., :colours], result[..., :colours], *_black_and_white(samples[..., :colours]))
    if samples.shape[2] > colours:
        _scale(samples[..., colours:], result[..., colours:], 0.0, float(np.nanmax(samples[..., colours:])) or 1.0)
    return result


def _scale(samples: Array, result: Pixels, black: float, white: float) -> None:
    gain = 256 / (white - black)
    for rows in strips(*samples.shape[:2]):
        strip = _finite(samples[rows], black)
        result[rows] = np.atleast_3d(cv2.addWeighted(strip, gain, strip, 0, ROUND_DOWN - black * gain, dtype=cv2.CV_8U))


def _finite(samples: Array, missing: float) -> Array:
    """The samples in a type that OpenCV takes, with `missing` for those that are not numbers or infinite."""
    if samples.dtype == np.uint16:
        return samples
    return np.where(np.isfinite(samples), samples.astype(np.float32, copy=False), np.float32(missing))


def _black_and_white(samples: Array) -> tuple[float, float]:
    """The values that become 0 and 256."""
    if samples.dtype == np.bool_:
        return 0.0, 1.0
    low, high = _range_without_outliers(samples)
    if samples.dtype.kind == "f":
        white = next((nominal for nominal in (1.0, 256.0) if high <= nominal * OVERSHOOT), None)
        white = white or 2.0 ** math.ceil(math.log2(high))
        least_span = 0.0
    else:
        white = 2.0 ** max(8, int(max(high, 0)).bit_length())
        least_span = 256.0  # whole numbers gain nothing from being spread out
    negative = low < -(OVERSHOOT - 1) * high
    if high > low and (negative or high - low < NARROW_RANGE * white):
        return (0.0, white) if white == least_span and not negative else (low, max(high, low + least_span))
    return 0.0, white


def _range_without_outliers(samples: Array) -> tuple[float, float]:
    """The least and greatest level that a whole 2 x 2 block reaches, which no hot or dead pixel or column does."""
    low, high = math.inf, -math.inf
    block = np.ones((2, 2), np.uint8)
    for rows in strips(*samples.shape[:2]):
        strip = samples[max(rows.start - 1, 0) : rows.stop]
        inner = np.s_[min(1, strip.shape[0] - 1) :, min(1, strip.shape[1] - 1) :]  # blocks that the frame does not cut
        low = min(low, float(cv2.dilate(_finite(strip, math.inf), block)[inner].min()))
        high = max(high, float(cv2.erode(_finite(strip, -math.inf), block)[inner].max()))
    return (low, high) if math.isfinite(high - low) else (0.0, 0.0)


def upright(pixels: Pixels, orientation: int) -> Pixels:
    """Undo an EXIF orientation, 1 to 8, of (H, W, C) pixels."""
    if not 2 <= orientation <= 8:
        return pixels
    turned = cv2.transpose(pixels) if is_sideways(orientation) else np.require(pixels, requirements=("C", "W"))
    axis = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(orientation)  # as cv2.flip counts: -1 is both
    return np.atleast_3d(turned if axis is None else cv2.flip(turned, axis, turned))


def is_sideways(orientation: int) -> bool:
    """Whether an EXIF orientation swaps width and height."""
    return 5 <= orientation <= 8


def split_alpha(channels: Pixels) -> tuple[Pixels, Pixels | None]:
    """Separate (H, W, 1 to 4) channels into colours and an (H, W) alpha; None if all is opaque.

    Beside an alpha, the colours are a copy that the caller may change.
    """
    if channels.shape[2] in (1, 3):
        return channels, None
    colours: Array = cv2.cvtColor(channels, cv2.COLOR_RGBA2RGB) if channels.shape[2] == 4 else channels[..., :1].copy()
    alpha = channels[..., -1]
    return colours, None if alpha.min() == 255 else alpha


def flattened(channels: Pixels) -> Pixels:
    """Lay what is transparent on white, or on black if the rest is light, and keep one channel of three equal ones."""
    colours, alpha = split_alpha(channels)
    if alpha is not None and alpha.any():  # some programs write a fourth channel of zeros and mean nothing by it
        parts = list(strips(*alpha.shape))
        lightness = sum(np.vdot(colours[rows].mean(axis=2, dtype=np.float32) - 128, alpha[rows]) for rows in parts)
        for rows in parts:
            colours[rows] = laid_on(0 if lightness > 0 else 255, channels[rows])
    return compact(colours)


def laid_on(backdrop: Array | int, channels: Pixels) -> Pixels:
    """Blend colours with a backdrop, by the alpha in their last channel."""
    opacity = channels[..., -1:] / np.float32(255)
    return (channels[..., :-1] * opacity + backdrop * (1 - opacity) + 0.5).astype(np.uint8)


def compact(colours: Pixels) -> Pixels:
    """Return contiguous pixels, with one channel if all three are equal."""
    colours = np.require(colours, requirements=("C", "W"))
    glance = colours[::16, ::16]  # settles nearly every colour picture in microseconds
    if colours.shape[2] == 3 and (glance[..., 0] == glance[..., 1]).all():
        grey: Array = np.atleast_3d(cv2.extractChannel(colours, 0))
        if not any(
            cv2.norm(cv2.merge([grey[rows]] * 3), colours[rows], cv2.NORM_INF) for rows in strips(*grey.shape[:2])
        ):
            return grey
    return colours
