"""The comparison network: is this crop the model, where does it show, and where does it differ?

Both pictures pass through the same two convolutions, and the rest looks at them side by side. It is trained on
generated pictures alone, by ``scripts/train.py``.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy import float32

from distrec.core.arrays import Array, Floats
from distrec.core.convolution import Convolution
from distrec.core.kernels import int64, kernel
from distrec.core.layers import Network
from distrec.library.patches import Patch
from distrec.library.references import KNOWN, MASK


def _forms(stem: int, cells: int, wide: int, refined: int) -> dict[str, Convolution]:
    return {
        "stem1": Convolution(8, stem, side=4, stride=2),
        "stem2": Convolution(stem, stem),
        "expect": Convolution(stem, cells, stride=2, relu=False),
        "fuse": Convolution(2 * stem, cells, stride=2),
        "cells": Convolution(cells, cells),
        "down": Convolution(cells, wide, stride=2),
        "wide": Convolution(wide, wide),
        "whole": Convolution(2 * wide, wide, side=1),
        "informed": Convolution(wide, wide),
        "summary": Convolution(2 * wide, wide, side=1),
        "same": Convolution(wide, 16, side=1, relu=False),  # its first output
        "up": Convolution(wide, cells, side=1),
        "refined": Convolution(cells, refined),
        "maps": Convolution(refined, 16, side=1, relu=False),  # its first two outputs
    }


QUICK = _forms(16, 32, 64, 16)  # a gate, which knows only the smallest patch
THOROUGH = _forms(32, 48, 96, 16)
NOISE = 3.0  # grey levels added to a picture's contrast before it is divided by that
KEPT_PATCHES = 512  # whose stems one process keeps, of 24 to 400 kB each
PIXELS_AT_ONCE = 1 << 15  # so that the input planes stay in the cache
_RUN = 128  # values that are scaled in one loop


class Verdicts(NamedTuple):
    """Log odds for N crops, of h x w cells each."""

    same: Floats  # (N,) that the crop shows the model, however much of it is hidden
    # (2, N, h, w) that a cell shows the object, if that is there; and that it shows something else than the model has
    # there, and no occluder
    cells: Floats


def network(layers: Any, model: Any, crops: Any) -> tuple[Any, Any, Any]:
    """From the `input_planes` of one or N models and of N crops to `same` and both planes of `Verdicts.cells`."""
    same, maps = _compared(layers, crops, *_expected(layers, model))
    return same[:, 0, 0, 0], maps[..., 0], maps[..., 1]


def _stem(layers: Any, planes: Any) -> Any:
    return layers.convolve("stem2", layers.convolve("stem1", planes))


def _expected(layers: Any, model: Any) -> tuple[Any, Any]:
    """All that depends on the model alone."""
    stem = _stem(layers, model)
    return stem, layers.convolve("expect", stem)


def _compared(layers: Any, crops: Any, stem: Any, expected: Any) -> tuple[Any, Any]:
    cells = layers.convolve("fuse", layers.contrasted(stem, _stem(layers, crops)), bias=expected)
    cells = cells + layers.convolve("cells", cells)
    wide = layers.convolve("down", cells)
    wide = wide + layers.convolve("wide", wide)
    wide = layers.convolve("informed", wide + layers.convolve("whole", layers.pooled(wide)))
    same = layers.convolve("same", layers.convolve("summary", layers.pooled(wide)))
    maps = layers.convolve("maps", layers.convolve("refined", cells + layers.doubled(layers.convolve("up", wide))))
    return same, maps


def _same(layers: Any, crops: Any, *expected: Any) -> tuple[Any]:
    return _compared(layers, crops, *expected)[:1]


def gate(patch: Patch, crops: Array, shape_only: bool) -> Floats:
    """The quick network's `same` for one or more crops and a reference's smallest patch."""
    return _outputs(_same, patch, crops, shape_only, False)[0][:, 0, 0, 0].astype(float)


def judge(patch: Patch, crops: Array, shape_only: bool) -> Verdicts:
    """The thorough network's verdicts on one or more crops."""
    same, maps = _outputs(_compared, patch, crops, shape_only, True)
    return Verdicts(same[:, 0, 0, 0].copy(), maps.transpose(3, 0, 1, 2)[:2].copy())


def _outputs(function: Any, patch: Patch, crops: Array, shape_only: bool, thorough: bool) -> list[Floats]:
    mask, expected = _prepared(patch, shape_only, thorough)
    step = max(PIXELS_AT_ONCE // mask.size, 1)
    parts = [
        _network(thorough).run(function, input_planes(crops[first : first + step], mask, np.zeros(1, bool)), *expected)
        for first in range(0, len(crops), step)
    ]
    return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))


@lru_cache(maxsize=KEPT_PATCHES)
def _prepared(patch: Patch, shape_only: bool, thorough: bool) -> tuple[Array, list[Floats]]:
    """A patch's mask, and its half of the network."""
    mask = np.ascontiguousarray(patch.planes[None, ..., MASK])
    planes = input_planes(patch.planes[None].take([0, 1, 2, KNOWN], axis=3), mask, np.array([shape_only]))
    return mask, [one[0] for one in _network(thorough).run(_expected, planes)]


def input_planes(pictures: Array, masks: Array, colourless: Array) -> Floats:
    """From (N, H, W, 4) uint8 colours and validity to (N, H, W, 8) float32.

    The planes are the colours about their mean over the contrast; the colours as they are, unless `colourless`; the
    validity; and the mask. `masks` and `colourless` have one row or N.
    """
    planes = np.empty((*pictures.shape[:3], 8), float32)
    count = len(pictures)
    _fill_planes(pictures.reshape(count, -1), masks.reshape(len(masks), -1), colourless, planes.reshape(count, -1))
    return planes


@kernel
def _fill_planes(pictures: Array, masks: Array, colourless: Array, planes: Floats) -> None:
    """Each pixel's eight bytes are first put into one word, so that every loop vectorises."""
    pixels, words = masks.shape[1], np.empty(masks.shape[1], np.int64)
    gains, offsets = np.empty(_RUN, float32), np.empty(_RUN, float32)
    for n in range(len(pictures)):
        picture, mask = pictures[n].view(np.int32), masks[n % len(masks)]
        red = green = blue = squares = 0
        for k in range(pixels):
            r, g, b = picture[k] & 255, picture[k] >> 8 & 255, picture[k] >> 16 & 255
            red, green, blue = red + r, green + g, blue + b
            squares += int64(np.int32(r * r + g * g + b * b))
            words[k] = picture[k] & 0xFFFFFF | (picture[k] & 0xFFFFFFFF) << 24 | int64(mask[k]) << 56
        variance = (squares * pixels - red * red - green * green - blue * blue) / (3 * pixels * pixels)
        gain, raw = 1 / (np.sqrt(variance) + NOISE), 0.0 if colourless[n % len(colourless)] else 1 / 64
        for k in range(_RUN):
            plane = k % 8
            gains[k] = gain if plane < 3 else raw if plane < 6 else 1 / 128
            offsets[k] = (red, green, blue)[plane] / pixels if plane < 3 else 128.0
        for first in range(0, 8 * pixels, _RUN):
            values, out = words.view(np.uint8)[first : first + _RUN], planes[n, first:]
            for k in range(len(values)):
                out[k] = (float32(values[k]) - offsets[k]) * gains[k]


@cache
def _network(thorough: bool) -> Network:
    return Network(THOROUGH, __package__, "thorough.npz") if thorough else Network(QUICK, __package__, "quick.npz")
