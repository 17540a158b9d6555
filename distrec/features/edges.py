"""Sub-pixel edge points: maxima of the colour gradient that stand out from their surroundings."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, Pixels
from distrec.core.kernels import inline_kernel, int64, kernel

MIN_NOISE = 0.3  # grey levels per pixel; what rounding and JPEG leave even in a clean picture
NOISE_PATCHES = 14  # along each side of the picture
NOISE_QUANTILE = 0.15  # of the patches: low enough to land on calm ones in a busy picture
MAX_HUE_WEIGHT = 6.0  # JPEG keeps hue at half the resolution, so it must not outweigh a clear step in brightness
MIN_GRADIENT = 2.4  # in units of the noise; pure noise passes it at few pixels, and those do not link up
MIN_SALIENCE = 1.5  # gradient over that of the calmer side; drops most of a textured ground
NEAR_SIDE_PX, FAR_SIDE_PX = 4, 7  # where a side's calm is sampled: past the edge's own blur
RING_ROWS = 16  # rows of gradient kept at a time: a power of two above 2 * FAR_SIDE_PX + 1
GRADIENT_UNIT = 512.0  # the blur's gain of 256, times the two pixels of a central difference


class EdgePoints(NamedTuple):
    """E edge points in raster order."""

    point: Array  # (E,) complex64
    tangent: Array  # (E,) complex64 unit; its sign means nothing
    salience: Floats  # (E,) float32 gradient over that of the calmer side
    pixel: Ints  # (E, 2) int32 row within the band, column


class Noise(NamedTuple):
    """What the camera and the file's compression add to a picture."""

    level: float  # the gradient that noise alone gives, in grey levels per pixel
    hue_weight: float  # of squared changes of hue against those of brightness, which evens out their noise


def measure_noise(pixels: Pixels) -> Noise:
    """Estimate the noise from the calmer parts of a picture."""
    squares = _patch_gradients(pixels)
    rank = int(NOISE_QUANTILE * len(squares))
    brightness, hue = np.partition(squares, rank, axis=0)[rank].tolist()
    least = MIN_NOISE**2
    weight = min(max(2 * (brightness + least) / (hue + least), 1.0), MAX_HUE_WEIGHT)  # hue has two dimensions
    return Noise(math.sqrt(max(brightness + weight * hue, least)), weight)


def find_edge_points(pixels: Pixels, noise: Noise, top: int, bottom: int) -> EdgePoints:
    """Find the edge points of rows `top` to `bottom` of a picture of at least 8 x 8 pixels."""
    height, width, channels = pixels.shape
    room = (bottom - top) * width
    found = EdgePoints(
        np.empty(room, np.complex64),
        np.empty(room, np.complex64),
        np.empty(room, np.float32),
        np.empty((room, 2), np.int32),
    )
    count = _scan_rows(pixels.reshape(height, -1), channels, noise, top, bottom, found)
    return EdgePoints(*(column[:count] for column in found))


@kernel
def _patch_gradients(pixels: Pixels) -> Floats:
    """Mean square gradient in brightness and in hue of 8 x 8 patches on a regular grid, from 2 x 2 blocks."""
    height, width, channels = pixels.shape
    squares = np.zeros((NOISE_PATCHES * NOISE_PATCHES, 2))
    for patch in range(len(squares)):
        top = (height - 8) * (2 * (patch // NOISE_PATCHES) + 1) // (2 * NOISE_PATCHES)
        left = (width - 8) * (2 * (patch % NOISE_PATCHES) + 1) // (2 * NOISE_PATCHES)
        for step in range(18):
            y, x, down = top + 2 * (step % 3), left + 2 * (step // 3 % 3), 2 * (step // 9)
            mean = mean_square = 0.0
            for c in range(channels):
                change = 0.0
                for corner in range(4):
                    row, column = y + corner // 2, x + corner % 2
                    change += float(pixels[row + down, column + 2 - down, c]) - float(pixels[row, column, c])
                change /= 16  # as white noise would show after the blur
                mean, mean_square = mean + change / channels, mean_square + change**2 / channels
            squares[patch, 0] += mean**2 / 9
            squares[patch, 1] += (mean_square - mean**2) / 9
    return squares


@kernel
def _scan_rows(rows: Array, channels: int, noise: Noise, top: int, bottom: int, found: EdgePoints) -> int:
    """Blur, differentiate and thin row by row, so that the work stays in the cache. Returns the number found."""
    height, width = rows.shape[0], rows.shape[1] // channels
    padded = np.zeros((width + 6) * channels, np.uint16)
    smooth = np.zeros((RING_ROWS, (width + 2) * channels), np.uint16)
    changes = np.zeros((2, width * channels), np.float32)
    magnitude = np.zeros((RING_ROWS, width), np.float32)
    upright = np.zeros((RING_ROWS, width), np.uint8)
    peaks = np.zeros(width, np.uint8)
    count, hue_weight = 0, np.float32(noise.hue_weight)
    for y in range(top - FAR_SIDE_PX - 1, bottom + FAR_SIDE_PX + 1):
        _blur_row(rows, y, channels, padded, smooth[y % RING_ROWS])
        _gradient_row(
            smooth, y - 1, channels, hue_weight, changes, magnitude[(y - 1) % RING_ROWS], upright[(y - 1) % RING_ROWS]
        )
        row = y - 1 - FAR_SIDE_PX
        if max(top, 1) <= row < min(bottom, height - 1):
            _mark_peaks(magnitude, upright[row % RING_ROWS], row, np.float32(MIN_GRADIENT * noise.level), peaks)
            for x in range(1, width - 1):
                if peaks[x]:
                    salience = _salience(magnitude, upright[row % RING_ROWS, x], row, x, noise.level)
                    if salience > MIN_SALIENCE:
                        found.point[count] = _summit(magnitude, upright[row % RING_ROWS, x], row, x)
                        found.tangent[count] = _tangent(smooth, row, x, channels, noise.hue_weight)
                        found.salience[count] = salience
                        found.pixel[count, 0], found.pixel[count, 1] = row - top, x
                        count += 1
    return count


@inline_kernel
def _blur_row(rows: Array, y: int, channels: int, padded: Array, out: Array) -> None:
    """Binomial 5 x 5 blur (sigma 1) times 256, with one extra pixel at each end; the border repeats."""
    last, size = len(rows) - 1, rows.shape[1]
    a, b, c = rows[min(max(y - 2, 0), last)], rows[min(max(y - 1, 0), last)], rows[min(max(y, 0), last)]
    d, e = rows[min(max(y + 1, 0), last)], rows[min(max(y + 2, 0), last)]
    inner = padded[3 * channels :]
    for i in range(size):
        inner[i] = a[i] + e[i] + 4 * (b[i] + d[i]) + 6 * c[i]
    for i in range(3 * channels):
        padded[i] = inner[i % channels]
        inner[size + i] = inner[size - channels + i % channels]
    left, middle, right, far = padded[channels:], padded[2 * channels :], padded[3 * channels :], padded[4 * channels :]
    for i in range(len(out)):
        out[i] = padded[i] + far[i] + 4 * (left[i] + right[i]) + 6 * middle[i]


@inline_kernel
def _gradient_row(
    smooth: Array, y: int, channels: int, hue_weight: np.float32, changes: Array, magnitude: Array, upright: Array
) -> None:
    """Root mean square gradient over the channels, and whether the edge runs more up than across."""
    left, right = smooth[y % RING_ROWS], smooth[y % RING_ROWS][2 * channels :]
    above, below = smooth[(y - 1) % RING_ROWS][channels:], smooth[(y + 1) % RING_ROWS][channels:]
    across, down = changes[0], changes[1]
    for i in range(len(across)):
        across[i], down[i] = np.float32(right[i]) - np.float32(left[i]), np.float32(below[i]) - np.float32(above[i])
    unit = np.float32(1 / (channels * GRADIENT_UNIT**2))
    if channels == 3:  # a literal stride lets the loop vectorise
        for x in range(len(magnitude)):
            xx = _weighed_square(across[3 * x], across[3 * x + 1], across[3 * x + 2], hue_weight)
            yy = _weighed_square(down[3 * x], down[3 * x + 1], down[3 * x + 2], hue_weight)
            magnitude[x], upright[x] = math.sqrt((xx + yy) * unit), xx > yy
    else:
        for x in range(len(magnitude)):
            xx, yy = across[x] * across[x], down[x] * down[x]
            magnitude[x], upright[x] = math.sqrt((xx + yy) * unit), xx > yy


@inline_kernel
def _weighed_square(red: np.float32, green: np.float32, blue: np.float32, hue_weight: np.float32) -> np.float32:
    brightness = (red + green + blue) * (red + green + blue) * np.float32(1 / 3)
    return brightness + hue_weight * (red * red + green * green + blue * blue - brightness)


@inline_kernel
def _mark_peaks(magnitude: Array, upright: Array, y: int, floor: np.float32, peaks: Array) -> None:
    """Mark maxima along the axis nearest to the gradient, which locates an edge without bias (Devernay)."""
    left, here, right = magnitude[y % RING_ROWS], magnitude[y % RING_ROWS][1:], magnitude[y % RING_ROWS][2:]
    above, below = magnitude[(y - 1) % RING_ROWS][1:], magnitude[(y + 1) % RING_ROWS][1:]
    sideways, out = upright[1:], peaks[1:]
    for x in range(len(right)):
        in_row = (here[x] > left[x]) & (here[x] >= right[x])
        in_column = (here[x] > above[x]) & (here[x] >= below[x])
        out[x] = (here[x] > floor) & ((in_row & (sideways[x] != 0)) | (in_column & (sideways[x] == 0)))


@inline_kernel
def _beside(magnitude: Array, upright: int, y: int, x: int, step: int) -> float:
    if upright:
        return magnitude[y % RING_ROWS, min(max(x + step, 0), magnitude.shape[1] - 1)]
    return magnitude[(y + step) % RING_ROWS, x]


@inline_kernel
def _salience(magnitude: Array, upright: int, y: int, x: int, noise: float) -> float:
    calm = np.inf
    for side in range(-1, 2, 2):
        near = _beside(magnitude, upright, y, x, side * NEAR_SIDE_PX)
        calm = min(calm, (near + _beside(magnitude, upright, y, x, side * FAR_SIDE_PX)) / 2)
    return magnitude[y % RING_ROWS, x] / (calm + noise / 2)


@inline_kernel
def _summit(magnitude: Array, upright: int, y: int, x: int) -> complex:
    """The top of the parabola through a peak and its two neighbours."""
    here, step = magnitude[y % RING_ROWS, x], int64(1)
    before, after = _beside(magnitude, upright, y, x, -step), _beside(magnitude, upright, y, x, step)
    shift = 0.5 * (after - before) / (2 * here - before - after)
    return complex(x + 0.5 + shift, y + 0.5) if upright else complex(x + 0.5, y + 0.5 + shift)


@inline_kernel
def _tangent(smooth: Array, y: int, x: int, channels: int, hue_weight: float) -> complex:
    """Sum the channels' gradients as doubled angles, in which opposite contrasts agree; then halve the angle."""
    doubled = total = 0j
    for i in range((x + 1) * channels, (x + 2) * channels):
        dx = float(smooth[y % RING_ROWS, i + channels]) - float(smooth[y % RING_ROWS, i - channels])
        along = complex(float(smooth[(y - 1) % RING_ROWS, i]) - float(smooth[(y + 1) % RING_ROWS, i]), dx)
        doubled, total = doubled + along * along, total + along
    doubled = hue_weight * doubled + (1 - hue_weight) / channels * total * total
    size = math.sqrt(doubled.real**2 + doubled.imag**2)
    half = (
        complex(size + doubled.real, doubled.imag) if doubled.real > 0 else complex(doubled.imag, size - doubled.real)
    )
    return half * (1 / math.sqrt(half.real**2 + half.imag**2 + 1e-12))
