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
from distrec.core.simd import FLOAT_LANES, dot_add, load, scaled, splat, store, subtract, where_greater

INPUT_STEPS = 4095  # a convolution multiplies whole numbers, which is twice as fast
PLACES = 6  # output pixels whose sums are kept in registers together; AVX2 has room for no more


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
            self._filters = {name: _Filters.of(stored[f"{name}.weight"], stored[f"{name}.bias"]) for name in forms}

    def convolve(self, name: str, planes: Floats) -> Floats:
        form, (count, height, width, _) = self._forms[name], planes.shape
        out = np.empty((count, height // form.stride, width // form.stride, form.outputs), float32)
        floor = float32(0 if form.relu else -np.inf)
        _convolve(planes, self._filters[name], form.stride, form.padding, floor, out)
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


class _Filters(NamedTuple):
    """A layer's weights in whole numbers."""

    words: Ints  # (blocks of outputs, side, side * inputs / 2, FLOAT_LANES) int32, each of two inputs' int16 weights
    steps: Floats  # (outputs,) float32 the weight that 1 stands for
    bias: Floats  # (outputs,) float32

    @classmethod
    def of(cls, weight: Floats, bias: Floats) -> "_Filters":
        """From (side, side, inputs, outputs), as finely as no sum can overflow."""
        sizes = abs(weight.astype(float)).reshape(-1, len(bias))
        steps = np.maximum(sizes.sum(axis=0) * INPUT_STEPS / 2**30, sizes.max(axis=0) / 32000) + 1e-12
        pairs = (
            np.rint(weight / steps).astype(np.int16).reshape(len(weight), -1, 2, len(bias) // FLOAT_LANES, FLOAT_LANES)
        )
        words = np.ascontiguousarray(pairs.transpose(3, 0, 1, 4, 2)).view(np.int32)[..., 0]
        return cls(words, steps.astype(float32), bias.astype(float32))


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
def _convolve(planes: Floats, filters: _Filters, stride: int, padding: int, floor: float32, out: Floats) -> None:
    count, height, width, inputs = planes.shape
    rows, columns, outputs = out.shape[1:]
    padded = np.zeros((height + 2 * padding, (width + 2 * padding) * inputs), np.int16)
    words, pixels = padded.view(np.int32), rows * columns
    starts, ends = np.empty(pixels + PLACES, np.int64), np.empty(pixels + PLACES, np.int64)
    for k in range(len(starts)):
        pixel = min(k, pixels - 1)  # the last is repeated to fill its group
        starts[k] = stride * (pixel // columns * words.shape[1] + pixel % columns * inputs // 2)
        ends[k] = pixel * outputs
    lines, gains = planes.reshape(count, height, width * inputs), np.empty(outputs, float32)
    bits = planes.reshape(count, -1).view(np.int32)
    for n in range(count):
        step = _round_into(lines[n], bits[n], padded[padding:], padding * inputs)
        for output in range(outputs):
            gains[output] = step * filters.steps[output]
        for block in range(len(filters.words)):
            first = block * FLOAT_LANES
            gain, bias, lowest = load(gains, first), load(filters.bias, first), splat(floor)
            for k in range(0, pixels, PLACES):
                for place, total in enumerate(_sums_at(words, starts[k:], filters.words[block])):
                    value = scaled(total, gain, bias)
                    store(out[n], ends[k + place] + first, where_greater(value, lowest, value, lowest))


@inline_kernel
def _round_into(lines: Floats, bits: Ints, out: Ints, first: int) -> float32:
    """Round one picture to INPUT_STEPS of its greatest magnitude, and return the step. `bits` are its own."""
    most = float32(1e-6).view(np.int32)
    for k in range(len(bits)):  # magnitudes order as their bits do, whose maximum vectorises
        most = max(most, np.int32(bits[k] & np.int32(0x7FFFFFFF)))
    gain = float32(INPUT_STEPS) / np.int32(most).view(float32)
    for y in range(len(lines)):
        source, target = lines[y], out[y, first:]
        for i in range(len(source)):
            target[i] = np.int32(np.rint(source[i] * gain))
    return float32(1) / gain


@inline_kernel
def _sums_at(words: Ints, starts: Ints, weights: Ints) -> tuple[Ints, ...]:
    """One block of outputs at six pixels."""
    a = b = c = d = e = f = splat(np.int32(0))
    for row in range(weights.shape[0]):
        line = words[row]
        for tap in range(weights.shape[1]):
            weight = load(weights[row], tap * FLOAT_LANES)
            a = dot_add(a, line, starts[0] + tap, weight)
            b = dot_add(b, line, starts[1] + tap, weight)
            c = dot_add(c, line, starts[2] + tap, weight)
            d = dot_add(d, line, starts[3] + tap, weight)
            e = dot_add(e, line, starts[4] + tap, weight)
            f = dot_add(f, line, starts[5] + tap, weight)
    return a, b, c, d, e, f
