"""The gradient field: at each pixel, how much of an edge there is and which way it runs. Nothing is thresholded.

A gradient is squared as a complex number, so that its polarity drops out, the channels add up, and clutter averages to
zero. It is divided by its local strength, so that faint edges count like clear ones. Half of its local mean is taken
off, so that stripes and text agree less with any one edge.
"""

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Pixels
from distrec.core.kernels import inline_kernel, kernel

FIELD_STEPS = 120.0  # int8 steps per unit
HUE_WEIGHT = 3.0  # of squared changes of hue against those of brightness, which shadows and shading also cause
NOISE = 0.6  # grey levels per pixel: a gradient this weak counts half
SURROUND = 0.5  # fraction of the local mean that is taken off
RADIUS = 3  # of the square over which strength and mean are local
RING = 8  # rows kept at a time: a power of two above 2 * RADIUS
SOBEL_GAIN = 8.0
REAL, IMAGINARY, POWER = range(3)


def gradient_field(pixels: Pixels, out: Array | None = None) -> Array:
    """Return the (H, W, 2) int8 field of a picture: real and imaginary part, in 1 / FIELD_STEPS."""
    height, width, channels = pixels.shape
    field = np.empty((height, width, 2), np.int8) if out is None else out
    _fill_field(_rows_of(pixels), channels, field.reshape(height, -1))
    return field


def squared_gradient(pixels: Pixels) -> Floats:
    """Return (H, 3, W) float32 before normalisation: the real and imaginary part, and the power."""
    height, width, channels = pixels.shape
    squares = np.empty((height, 3, width + 2 * RADIUS), float32)
    _fill_squares(_rows_of(pixels), channels, squares)
    return squares[..., RADIUS:-RADIUS]


def _rows_of(pixels: Pixels) -> Array:
    rows = np.ascontiguousarray(pixels).reshape(len(pixels), -1).view()
    rows.flags.writeable = False  # kernels then see one type of array, and compile once
    return rows


@kernel
def _fill_squares(rows: Array, channels: int, squares: Floats) -> None:
    scratch = np.empty((4, rows.shape[1] + 2 * channels), float32)
    for y in range(len(rows)):
        _square_row(rows, y, channels, scratch, squares[y])


@kernel
def _fill_field(rows: Array, channels: int, field: Array) -> None:
    """Work row by row, so that all three passes stay in the cache."""
    height, width = rows.shape[0], rows.shape[1] // channels
    scratch = np.empty((4, rows.shape[1] + 2 * channels), float32)
    squares = np.zeros((RING, 3, width + 2 * RADIUS), float32)
    normalised = np.zeros((RING, 2, width + 2 * RADIUS), float32)
    column_sums = np.empty(width + 2 * RADIUS, float32)
    means = np.empty((2, width), float32)
    floor = float32(3 * (SOBEL_GAIN * NOISE) ** 2)
    for y in range(-2 * RADIUS, height + 2 * RADIUS):
        _square_row(rows, y, channels, scratch, squares[y % RING])
        middle = y - RADIUS
        _box_mean(squares, POWER, middle, column_sums, means[0])
        square = squares[middle % RING]
        real, imaginary, power = square[REAL, RADIUS:], square[IMAGINARY, RADIUS:], square[POWER, RADIUS:]
        out_real, out_imaginary = normalised[middle % RING, 0, RADIUS:], normalised[middle % RING, 1, RADIUS:]
        for x in range(width):
            gain = float32(1.3 * FIELD_STEPS) / (power[x] + means[0, x] + floor)
            out_real[x] = real[x] * gain
            out_imaginary[x] = imaginary[x] * gain
        last = middle - RADIUS
        if last >= 0:
            _box_mean(normalised, REAL, last, column_sums, means[0])
            _box_mean(normalised, IMAGINARY, last, column_sums, means[1])
            real, imaginary, out = normalised[last % RING, 0, RADIUS:], normalised[last % RING, 1, RADIUS:], field[last]
            for x in range(width):
                out[2 * x] = _as_byte(real[x] - float32(SURROUND) * means[0, x])
                out[2 * x + 1] = _as_byte(imaginary[x] - float32(SURROUND) * means[1, x])


@inline_kernel
def _as_byte(value: float32) -> np.int32:
    return np.int32(np.rint(min(max(value, float32(-127)), float32(127))))


@inline_kernel
def _box_mean(ring: Floats, plane: int, y: int, column_sums: Floats, out: Floats) -> None:
    """The mean over 7 x 7 pixels around row `y` of one plane of a ring of rows."""
    a, b, c = ring[(y - 3) % RING, plane], ring[(y - 2) % RING, plane], ring[(y - 1) % RING, plane]
    d, e = ring[y % RING, plane], ring[(y + 1) % RING, plane]
    f, g = ring[(y + 2) % RING, plane], ring[(y + 3) % RING, plane]
    for x in range(len(column_sums)):
        column_sums[x] = a[x] + b[x] + c[x] + d[x] + e[x] + f[x] + g[x]
    for x in range(len(out)):
        left = column_sums[x] + column_sums[x + 1] + column_sums[x + 2]
        right = column_sums[x + 4] + column_sums[x + 5] + column_sums[x + 6]
        out[x] = (left + column_sums[x + 3] + right) * float32(1 / 49)


@inline_kernel
def _square_row(rows: Array, y: int, channels: int, scratch: Floats, out: Floats) -> None:
    """Sobel's gradient of one row, squared and summed over the channels. The picture's border repeats."""
    last, size = len(rows) - 1, rows.shape[1]
    above, here, below = rows[min(max(y - 1, 0), last)], rows[min(max(y, 0), last)], rows[min(max(y + 1, 0), last)]
    smooth, change = scratch[0, channels:], scratch[1, channels:]
    for i in range(size):
        smooth[i] = float32(above[i]) + float32(2) * float32(here[i]) + float32(below[i])
        change[i] = float32(below[i]) - float32(above[i])
    for row in range(2):
        for channel in range(channels):
            scratch[row, channel] = scratch[row, channels + channel]
            scratch[row, size + channels + channel] = scratch[row, size + channel]
    smooth_right, change_right = scratch[0, 2 * channels :], scratch[1, 2 * channels :]
    dx, dy = scratch[2], scratch[3]
    for i in range(size):
        dx[i] = smooth_right[i] - scratch[0, i]
        dy[i] = scratch[1, i] + float32(2) * change[i] + change_right[i]
    real, imaginary, power = out[REAL, RADIUS:], out[IMAGINARY, RADIUS:], out[POWER, RADIUS:]
    if channels == 3:  # a literal stride lets the loop vectorise
        for x in range(size // 3):
            xx, xy, yy = _colour_products(dx, dx, x), _colour_products(dx, dy, x), _colour_products(dy, dy, x)
            real[x], imaginary[x], power[x] = xx - yy, xy + xy, xx + yy
    else:
        for x in range(size):
            xx, xy, yy = float32(3) * dx[x] * dx[x], float32(3) * dx[x] * dy[x], float32(3) * dy[x] * dy[x]
            real[x], imaginary[x], power[x] = xx - yy, xy + xy, xx + yy


@inline_kernel
def _colour_products(first: Floats, second: Floats, x: int) -> float32:
    """The scalar product of two RGB changes, with their parts in hue weighted by HUE_WEIGHT."""
    i = 3 * x
    whole = first[i] * second[i] + first[i + 1] * second[i + 1] + first[i + 2] * second[i + 2]
    brightness = (first[i] + first[i + 1] + first[i + 2]) * (second[i] + second[i + 1] + second[i + 2])
    return float32(HUE_WEIGHT) * whole - float32((HUE_WEIGHT - 1) / 3) * brightness
