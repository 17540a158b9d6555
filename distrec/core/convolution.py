"""One convolution of one picture, in whole numbers, which is twice as fast as in floats.

Pictures are flat (H, W, C) arrays. Sums are int32, and each multiplies two int16 inputs at a time.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Ints, Record
from distrec.core.kernels import inline_kernel, int64
from distrec.core.simd import FLOAT_LANES, add, dot_add, load, multiply, scaled, splat, store, subtract, where_greater

INPUT_STEPS = 4095
PLACES = 6  # pixels or tiles whose sums are kept in registers together; AVX2 has room for no more

# Winograd's F(2 x 2, 3 x 3), after Lavin and Gray: a tile of four outputs takes 16 products for each input, not 36.
TILE_TAPS = 16
_TO_TILES = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])  # twice their G, so that it stays whole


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

    @property
    def is_tiled(self) -> bool:
        return self.side == 3 and self.stride == 1 and self.inputs % FLOAT_LANES == 0


class Filters(NamedTuple):
    """The weights of one layer, or of several end to end."""

    words: Ints  # int32, each of two inputs' int16 weights: by block of FLOAT_LANES outputs, tap, inputs, and output
    steps: Floats  # (outputs,) float32 the weight that 1 stands for
    bias: Floats  # (outputs,) float32

    @classmethod
    def of(cls, form: Convolution, weight: Floats, bias: Floats) -> "Filters":
        """From (side, side, inputs, outputs), as finely as no output can overflow. Partial sums may, and wrap back."""
        gain, growth = (4, 9) if form.is_tiled else (1, 1)  # of the outputs, and of the greatest weight
        sizes = abs(weight.astype(float)).reshape(-1, len(bias))
        steps = np.maximum(gain * sizes.sum(axis=0) * INPUT_STEPS / 2e9, growth * sizes.max(axis=0) / 32000) + 1e-12
        whole = np.rint(weight / steps)
        if form.is_tiled:
            whole = np.einsum("ay,yxio,bx->abio", _TO_TILES, whole, _TO_TILES, optimize=True)
        pairs = whole.astype(np.int16).reshape(-1, 2, len(bias) // FLOAT_LANES, FLOAT_LANES).transpose(2, 0, 3, 1)
        return cls(pairs.ravel().view(np.int32), (steps / gain).astype(float32), bias.astype(float32))


class Scratch(NamedTuple):
    """Work space for `convolve`."""

    padded: Ints  # int16 the rounded input, with its border
    tiles: Ints  # int16 (PLACES, TILE_TAPS, inputs)
    sums: Ints  # int32 (PLACES, TILE_TAPS, FLOAT_LANES)
    starts: Ints  # (PLACES,) int64 the first word of input of each place

    @classmethod
    def of(cls, values: int, inputs: int) -> "Scratch":
        """For pictures of at most so many `inputs`, and `values` with three more rows and columns."""
        sums, starts = np.empty(PLACES * TILE_TAPS * FLOAT_LANES, np.int32), np.empty(PLACES, np.int64)
        return cls(np.empty(values, np.int16), np.empty(PLACES * TILE_TAPS * inputs, np.int16), sums, starts)


@inline_kernel
def convolve(planes: Floats, bias: Floats, layer: Record, filters: Filters, scratch: Scratch, out: Floats) -> None:
    """`layer` is a step of a program, see `layers.STEP`. `bias` counts if that has a second operand."""
    margin, inputs = (layer.side - 1) // 2, layer.channels
    line = (layer.width + 2 * margin + layer.is_tiled) * inputs  # a tile may reach beyond an odd side
    padded = scratch.padded[: (layer.height + 2 * margin + layer.is_tiled) * line]
    for k in range(len(padded)):
        padded[k] = 0
    step = _round_into(planes, layer.height, layer.width * inputs, padded[margin * (line + inputs) :], line)
    if layer.is_tiled:
        _by_tiles(layer, line, step, filters, scratch, bias, out)
    else:
        _by_pixels(layer, line, step, filters, scratch, bias, out)


@inline_kernel
def _round_into(planes: Floats, height: int, size: int, out: Ints, line: int) -> float32:
    """Round rows of `size` values to INPUT_STEPS of the greatest magnitude, and return the step."""
    most, bits = float32(1e-6).view(np.int32), planes.view(np.int32)
    for k in range(height * size):  # magnitudes order as their bits do, whose maximum vectorises
        most = max(most, np.int32(bits[k] & np.int32(0x7FFFFFFF)))
    gain = float32(INPUT_STEPS) / np.int32(most).view(float32)
    for y in range(height):
        source, target = planes[y * size :], out[y * line :]
        for i in range(size):
            target[i] = np.int32(np.rint(source[i] * gain))
    return float32(1) / gain


@inline_kernel
def _by_pixels(
    layer: Record, line: int, step: float32, filters: Filters, scratch: Scratch, bias: Floats, out: Floats
) -> None:
    columns, taps = layer.width // layer.stride, layer.side * layer.channels // 2
    pixels, words = layer.height // layer.stride * columns, scratch.padded.view(np.int32)
    for first in range(0, pixels, PLACES):
        for k in range(PLACES):
            pixel = min(first + k, pixels - 1)  # the last is repeated to fill its group
            scratch.starts[k] = layer.stride * (pixel // columns * line + pixel % columns * layer.channels) // 2
        for output in range(0, layer.outputs, FLOAT_LANES):
            weights = filters.words[layer.first_word + output * layer.side * taps :]
            _sum_places(words, scratch.starts, layer.side, line // 2, taps, weights, scratch.sums)
            for k in range(min(PLACES, pixels - first)):
                total = load(scratch.sums, k * TILE_TAPS * FLOAT_LANES)
                _activate(total, layer, filters, step, first + k, output, bias, out)


@inline_kernel
def _by_tiles(
    layer: Record, line: int, step: float32, filters: Filters, scratch: Scratch, bias: Floats, out: Floats
) -> None:
    across, inputs, taps = (layer.width + 1) // 2, layer.channels, layer.channels // 2
    tiles, words = (layer.height + 1) // 2 * across, scratch.tiles.view(np.int32)
    for first in range(0, tiles, PLACES):
        count = min(PLACES, tiles - first)
        for k in range(PLACES):
            scratch.starts[k] = min(k, count - 1) * TILE_TAPS * taps
        for k in range(count):
            corner = 2 * ((first + k) // across * line + (first + k) % across * inputs)
            _spread_tile(scratch.padded[corner:], line, inputs, scratch.tiles[k * TILE_TAPS * inputs :])
        for output in range(0, layer.outputs, FLOAT_LANES):
            for tap in range(TILE_TAPS):
                weights = filters.words[layer.first_word + (output * TILE_TAPS + tap * FLOAT_LANES) * taps :]
                sums = scratch.sums[tap * FLOAT_LANES :]
                _sum_places(words[tap * taps :], scratch.starts, int64(1), taps, taps, weights, sums)
            for k in range(count):
                top, left = (first + k) // across * 2, (first + k) % across * 2
                for corner, total in enumerate(_folded_tile(scratch.sums[k * TILE_TAPS * FLOAT_LANES :])):
                    y, x = top + corner // 2, left + corner % 2
                    if y < layer.height and x < layer.width:
                        _activate(total, layer, filters, step, y * layer.width + x, output, bias, out)


@inline_kernel
def _sum_places(words: Ints, starts: Ints, rows: int, line: int, taps: int, weights: Ints, sums: Ints) -> None:
    """One block of outputs at six places, each over `rows` of `taps` words."""
    a = b = c = d = e = f = splat(np.int32(0))
    for row in range(rows):
        for tap in range(taps):
            weight, at = load(weights, (row * taps + tap) * FLOAT_LANES), row * line + tap
            a = dot_add(a, words, starts[0] + at, weight)
            b = dot_add(b, words, starts[1] + at, weight)
            c = dot_add(c, words, starts[2] + at, weight)
            d = dot_add(d, words, starts[3] + at, weight)
            e = dot_add(e, words, starts[4] + at, weight)
            f = dot_add(f, words, starts[5] + at, weight)
    for place, total in enumerate((a, b, c, d, e, f)):
        store(sums, place * TILE_TAPS * FLOAT_LANES, total)


@inline_kernel
def _activate(
    total: Array, layer: Record, filters: Filters, step: float32, pixel: int, output: int, bias: Floats, out: Floats
) -> None:
    """Store one block of a pixel's outputs."""
    gain, floor = multiply(load(filters.steps, layer.first_output + output), splat(step)), splat(layer.floor)
    value, at = scaled(total, gain, load(filters.bias, layer.first_output + output)), pixel * layer.outputs + output
    if layer.second != layer.first:
        value = add(value, load(bias, at))
    store(out, at, where_greater(value, floor, value, floor))


@inline_kernel
def _spread_tile(corner: Ints, line: int, inputs: int, out: Ints) -> None:
    """B^T d B of the 4 x 4 pixels from `corner` on, as (TILE_TAPS, inputs)."""
    for channel in range(0, inputs, FLOAT_LANES):
        for x in range(4):
            _spread(corner, x * inputs + channel, line, out, 4 * inputs)
        for y in range(4):
            _spread(out, 4 * y * inputs + channel, inputs, out, inputs)


@inline_kernel
def _spread(source: Ints, first: int, stride: int, out: Ints, out_stride: int) -> None:
    a, b = load(source, first), load(source, first + stride)
    c, d = load(source, first + 2 * stride), load(source, first + 3 * stride)
    for k, value in enumerate((subtract(a, c), add(b, c), subtract(c, b), subtract(b, d))):
        store(out, first + k * out_stride, value)


@inline_kernel
def _folded_tile(sums: Ints) -> tuple[Array, ...]:
    """A^T m A of (TILE_TAPS, FLOAT_LANES) sums: the tile's four outputs, row by row."""
    a, b = _folded_row(sums), _folded_row(sums[4 * FLOAT_LANES :])
    c, d = _folded_row(sums[8 * FLOAT_LANES :]), _folded_row(sums[12 * FLOAT_LANES :])
    left, right = _folded(a[0], b[0], c[0], d[0]), _folded(a[1], b[1], c[1], d[1])
    return left[0], right[0], left[1], right[1]


@inline_kernel
def _folded_row(sums: Ints) -> tuple[Array, Array]:
    return _folded(load(sums, 0), load(sums, FLOAT_LANES), load(sums, 2 * FLOAT_LANES), load(sums, 3 * FLOAT_LANES))


@inline_kernel
def _folded(a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array]:
    return add(add(a, b), c), subtract(subtract(b, c), d)
