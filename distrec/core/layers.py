"""The layers of distrec's small convolutional networks, on (N, H, W, C) float32 arrays.

A network is a function of such layers. It is traced once into a program, which one kernel runs for picture after
picture. Training runs the same function on another backend.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats, Record, offsets_of
from distrec.core.convolution import Convolution, Filters, Scratch, convolve
from distrec.core.kernels import inline_kernel, kernel
from distrec.core.simd import FLOAT_LANES, add, load, multiply, splat, store, subtract, where_greater

GIVEN, CONVOLVE, ADD, CONTRAST, DOUBLE, POOL = range(6)
_LAYER = ("outputs", "side", "stride", "is_tiled", "first_word", "first_output")
# One operation: where its operands and its result lie in the work space, the first operand's shape, and its layer.
# A step without a layer has the second operand's size as its `outputs`.
STEP = np.dtype(
    [(name, np.int64) for name in ("operation", "first", "second", "result", "height", "width", "channels", *_LAYER)]
    + [("floor", float32)],
    align=True,
)

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Planes:
    """While a function is traced, this stands for the (H, W, C) values of one picture."""

    shape: Shape
    operation: int = GIVEN
    operands: tuple["Planes", ...] = ()
    layer: str = ""

    def __add__(self, other: "Planes") -> "Planes":
        """`other` has the same shape, or one pixel."""
        return Planes(self.shape, ADD, (self, other))


class Program(NamedTuple):
    """A traced function. The work space holds its inputs first, and its outputs last."""

    steps: Array  # STEP
    size: int  # of the work space
    outputs: list[Shape]
    scratch_sizes: tuple[int, int]


class Network:
    """A network's weights, and the operations that its function may use. All but `convolve` need whole vectors."""

    def __init__(self, forms: Mapping[str, Convolution], package: str, file: str) -> None:
        with files(package).joinpath(file).open("rb") as stream, np.load(stream) as stored:
            each = [Filters.of(form, stored[f"{name}.weight"], stored[f"{name}.bias"]) for name, form in forms.items()]
        self._forms, self._filters = forms, Filters(*map(np.concatenate, zip(*each, strict=True)))
        firsts = offsets_of([len(one.words) for one in each]), offsets_of([len(one.bias) for one in each])
        self._layers = {
            name: (form.outputs, form.side, form.stride, form.is_tiled, word, output, 0 if form.relu else -np.inf)
            for (name, form), word, output in zip(forms.items(), *firsts, strict=False)
        }
        self._program = cache(self._traced)

    def convolve(self, name: str, planes: Planes, bias: Planes | None = None) -> Planes:
        """`bias` is added before the ReLU, besides the layer's own."""
        form, (height, width, _) = self._forms[name], planes.shape
        shape = height // form.stride, width // form.stride, form.outputs
        return Planes(shape, CONVOLVE, (planes, bias) if bias else (planes,), name)

    def contrasted(self, first: Planes, second: Planes) -> Planes:
        """The second's planes and the absolute difference, side by side."""
        return Planes((*first.shape[:2], 2 * first.shape[2]), CONTRAST, (first, second))

    def doubled(self, planes: Planes) -> Planes:
        """Repeat each pixel in a square of four."""
        return Planes((2 * planes.shape[0], 2 * planes.shape[1], planes.shape[2]), DOUBLE, (planes,))

    def pooled(self, planes: Planes) -> Planes:
        """(1, 1, 2 C) the mean and the maximum of each plane."""
        return Planes((1, 1, 2 * planes.shape[2]), POOL, (planes,))

    def run(self, function: Callable[..., tuple[Any, ...]], pictures: Floats, *shared: Floats) -> list[Floats]:
        """`function(self, pictures, *shared)`. The `shared` inputs are (H, W, C), and serve all N pictures."""
        shapes = pictures.shape[1:], *(one.shape for one in shared)
        program = self._program(function, *shapes)
        count, space, sizes = len(pictures), np.empty(program.size, float32), list(map(math.prod, program.outputs))
        first = pictures[0].size
        for one in shared:
            space[first : first + one.size] = one.ravel()
            first += one.size
        rows, scratch = np.empty((count, sum(sizes)), float32), Scratch.of(*program.scratch_sizes)
        _run(program.steps, self._filters, pictures.reshape(count, -1), space, scratch, rows)
        return [
            rows[:, sum(sizes[:k]) : sum(sizes[: k + 1])].reshape(count, *shape)
            for k, shape in enumerate(program.outputs)
        ]

    def _traced(self, function: Callable[..., tuple[Planes, ...]], *shapes: Shape) -> Program:
        """List the steps that the outputs depend on, operands first."""
        inputs = [Planes(shape) for shape in shapes]
        outputs, needed = function(self, *inputs), dict.fromkeys(inputs)

        def visit(planes: Planes) -> None:
            if planes not in needed:
                for operand in planes.operands:
                    visit(operand)
                needed[planes] = None

        for output in outputs:
            visit(output)
        placed = [*(planes for planes in needed if planes not in outputs), *outputs]
        offsets = offsets_of([math.prod(planes.shape) for planes in placed]).tolist()
        at, steps = dict(zip(placed, offsets, strict=False)), []
        for planes in list(needed)[len(inputs) :]:
            first, second = planes.operands[0], planes.operands[-1]
            layer = self._layers.get(planes.layer) or (math.prod(second.shape), *[0] * len(_LAYER))
            steps.append((planes.operation, at[first], at[second], at[planes], *first.shape, *layer))
        padded = max((height + 3) * (width + 3) * channels for height, width, channels in (one.shape for one in needed))
        scratch_sizes = padded, max(planes.shape[2] for planes in needed)
        return Program(np.array(steps, STEP), offsets[-1], [planes.shape for planes in outputs], scratch_sizes)


@kernel
def _run(steps: Array, filters: Filters, pictures: Floats, space: Floats, scratch: Scratch, rows: Floats) -> None:
    for n in range(len(pictures)):
        _copy(pictures[n], space, pictures.shape[1])
        for k in range(len(steps)):
            _take_step(steps[k], filters, space, scratch)
        _copy(space[len(space) - rows.shape[1] :], rows[n], rows.shape[1])


@inline_kernel
def _copy(source: Floats, target: Floats, count: int) -> None:
    for k in range(count):
        target[k] = source[k]


@inline_kernel
def _take_step(step: Record, filters: Filters, space: Floats, scratch: Scratch) -> None:
    first, second, out = space[step.first :], space[step.second :], space[step.result :]
    if step.operation == CONVOLVE:
        convolve(first, second, step, filters, scratch, out)
        return
    channels, pixels = step.channels, step.height * step.width
    for pixel in range(pixels):
        for c in range(0, channels, FLOAT_LANES):
            a = load(first, pixel * channels + c)
            if step.operation == ADD:
                store(out, pixel * channels + c, add(a, load(second, pixel * channels * (step.outputs > channels) + c)))
            elif step.operation == CONTRAST:
                b = load(second, pixel * channels + c)
                for part, value in enumerate((b, where_greater(a, b, subtract(a, b), subtract(b, a)))):
                    store(out, (2 * pixel + part) * channels + c, value)
            elif step.operation == DOUBLE:
                corner = 2 * (pixel + pixel // step.width * step.width)
                for place in (corner, corner + 1, corner + 2 * step.width, corner + 2 * step.width + 1):
                    store(out, place * channels + c, a)
            else:
                share, most = multiply(a, splat(float32(1 / pixels))), load(out, channels + c) if pixel else a
                store(out, c, add(load(out, c), share) if pixel else share)
                store(out, channels + c, where_greater(a, most, a, most))
