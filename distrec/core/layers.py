"""The layers of distrec's small convolutional networks, on (N, H, W, C) float32 arrays.

A network is a function of such layers. Training runs the same function on another backend.
"""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy import float32

from distrec.core.arrays import Floats, Ints
from distrec.core.kernels import inline_kernel, kernel
from distrec.core.simd import FLOAT_LANES, load, multiply_add, splat, store, subtract, where_greater

PLACES = 8  # output pixels whose sums are kept in registers together


class Convolution(NamedTuple):
    """A layer's form. It keeps the size of its input, divided by its stride."""

    inputs: int
    outputs: int  # a multiple of FLOAT_LANES
    side: int = 3
    stride: int = 1
    relu: bool = True

    @property
    def padding(self) -> int:
        return (self.side - 1) // 2


class Layers:
    """A network's weights, and the operations that its function may use."""

    def __init__(self, forms: Mapping[str, Convolution], package: str, file: str) -> None:
        self._forms = forms
        with files(package).joinpath(file).open("rb") as stream, np.load(stream) as stored:
            self._biases = {name: stored[f"{name}.bias"].astype(float32) for name in forms}
            self._weights = {name: _in_blocks(stored[f"{name}.weight"]) for name in forms}

    def convolve(self, name: str, planes: Floats) -> Floats:
        form, (count, height, width, _) = self._forms[name], planes.shape
        out = np.empty((count, height // form.stride, width // form.stride, form.outputs), float32)
        floor = float32(0 if form.relu else -np.inf)
        _convolve(planes, self._weights[name], self._biases[name], form.stride, form.padding, floor, out)
        return out

    def contrasted(self, first: Floats, second: Floats) -> Floats:
        """The planes of both and their absolute difference, side by side; `first` has one picture or N."""
        count, channels = len(second), second.shape[3]
        out = np.empty((*second.shape[:3], 3 * channels), float32)
        _contrast(
            first.reshape(len(first), -1, channels),
            second.reshape(count, -1, channels),
            out.reshape(count, -1, 3, channels),
        )
        return out

    def doubled(self, planes: Floats) -> Floats:
        """Repeat each pixel in a square of four."""
        return planes.repeat(2, axis=1).repeat(2, axis=2)

    def pooled(self, planes: Floats) -> Floats:
        """(N, 1, 1, 2 C) the mean and the maximum of each plane."""
        out = np.empty((len(planes), 1, 1, 2 * planes.shape[3]), float32)
        _pool(planes.reshape(len(planes), -1, planes.shape[3]), out.reshape(len(planes), 2, -1))
        return out


def _in_blocks(weight: Floats) -> Floats:
    """From (side, side, inputs, outputs) to (blocks of outputs, side, side * inputs, FLOAT_LANES)."""
    side = len(weight)
    blocks = weight.reshape(side, -1, weight.shape[3] // FLOAT_LANES, FLOAT_LANES)
    return np.ascontiguousarray(blocks.transpose(2, 0, 1, 3), float32)


@kernel
def _contrast(first: Floats, second: Floats, out: Floats) -> None:
    zero = splat(float32(0))
    for n in range(len(second)):
        one, other, target = first[n % len(first)], second[n], out[n]
        for pixel in range(second.shape[1]):
            for c in range(0, second.shape[2], FLOAT_LANES):
                a, b = load(one[pixel], c), load(other[pixel], c)
                store(target[pixel, 0], c, a)
                store(target[pixel, 1], c, b)
                store(target[pixel, 2], c, where_greater(subtract(a, b), zero, subtract(a, b), subtract(b, a)))


@kernel
def _pool(planes: Floats, out: Floats) -> None:
    for n in range(len(planes)):
        for c in range(planes.shape[2]):
            out[n, 0, c], out[n, 1, c] = 0, planes[n, 0, c]
        for pixel in range(planes.shape[1]):
            for c in range(planes.shape[2]):
                out[n, 0, c] += planes[n, pixel, c] * float32(1 / planes.shape[1])
                out[n, 1, c] = max(out[n, 1, c], planes[n, pixel, c])


@kernel
def _convolve(
    planes: Floats, weights: Floats, bias: Floats, stride: int, padding: int, floor: float32, out: Floats
) -> None:
    count, height, width, inputs = planes.shape
    rows, columns, outputs = out.shape[1:]
    padded = np.zeros((height + 2 * padding, (width + 2 * padding) * inputs), float32)
    pixels = rows * columns
    starts, ends = np.empty(pixels + PLACES, np.int64), np.empty(pixels + PLACES, np.int64)
    for k in range(len(starts)):
        pixel = min(k, pixels - 1)  # the last is repeated to fill its group
        starts[k] = stride * (pixel // columns * padded.shape[1] + pixel % columns * inputs)
        ends[k] = pixel * outputs
    lines = planes.reshape(count, height, width * inputs)
    for n in range(count):
        for y in range(height):
            source, target = lines[n, y], padded[y + padding, padding * inputs :]
            for i in range(len(source)):
                target[i] = source[i]
        for block in range(len(weights)):
            first = block * FLOAT_LANES
            for k in range(0, pixels, PLACES):
                _convolve_places(padded, starts[k:], weights[block], bias[first:], floor, out[n], ends[k:], first)


@inline_kernel
def _convolve_places(
    padded: Floats, starts: Ints, weights: Floats, bias: Floats, floor: float32, out: Floats, ends: Ints, first: int
) -> None:
    """One block of outputs at eight pixels."""
    a = b = c = d = e = f = g = h = load(bias, 0)
    for row in range(weights.shape[0]):
        line = padded[row]
        for tap in range(weights.shape[1]):
            weight = load(weights[row], tap * FLOAT_LANES)
            a = multiply_add(a, line, starts[0] + tap, weight)
            b = multiply_add(b, line, starts[1] + tap, weight)
            c = multiply_add(c, line, starts[2] + tap, weight)
            d = multiply_add(d, line, starts[3] + tap, weight)
            e = multiply_add(e, line, starts[4] + tap, weight)
            f = multiply_add(f, line, starts[5] + tap, weight)
            g = multiply_add(g, line, starts[6] + tap, weight)
            h = multiply_add(h, line, starts[7] + tap, weight)
    lowest = splat(floor)
    for place, total in enumerate((a, b, c, d, e, f, g, h)):
        store(out, ends[place] + first, where_greater(total, lowest, total, lowest))
