"""Where the object is in a user's picture, roughly: a small U-Net, trained on generated crops and snapshots.

It copes with the shadows, neighbours and busy backgrounds that defeat a cut-out by colour, but it is not exact.
"""

from functools import cache
from typing import Any

import cv2
import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.convolution import Convolution
from distrec.core.layers import Network

SIDE_PX = 64  # a picture is squeezed to a square of this
WEIGHTS_FILE = "locator.npz"
FORMS = {
    "down0": Convolution(8, 16),
    "down1": Convolution(16, 32, stride=2),
    "down2": Convolution(32, 48, stride=2),
    "mix2": Convolution(48, 48),
    "down3": Convolution(48, 64, stride=2),
    "down4": Convolution(64, 64, stride=2),
    "whole": Convolution(128, 64, side=1),
    "mix4": Convolution(64, 64),
    "up3": Convolution(64, 48),
    "up2": Convolution(48, 32),
    "up1": Convolution(32, 16),
    "object": Convolution(16, 16, side=1, relu=False),  # its first output is the log odds
}


def network(layers: Any, planes: Any) -> tuple[Any]:
    """From (N, SIDE_PX, SIDE_PX, 8) `input_planes` to planes of which the first is the log odds of being object."""
    full = layers.convolve("down0", planes)
    half = layers.convolve("down1", full)
    quarter = layers.convolve("mix2", layers.convolve("down2", half))
    eighth = layers.convolve("down3", quarter)
    features = layers.convolve("down4", eighth)
    features = features + layers.convolve("whole", layers.pooled(features))
    features = layers.convolve("mix4", features)
    for name, skip in (("up3", eighth), ("up2", quarter), ("up1", half)):
        features = layers.convolve(name, layers.doubled(features) + skip)
    return (layers.convolve("object", layers.doubled(features) + full),)


def squeezed(pixels: Pixels) -> Pixels:
    """(SIDE_PX, SIDE_PX, 3) of any picture."""
    small = np.atleast_3d(cv2.resize(pixels, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA))
    return np.broadcast_to(small, (SIDE_PX, SIDE_PX, 3))


def input_planes(squares: Pixels) -> Floats:
    """From (N, SIDE_PX, SIDE_PX, 3) pictures: their colours, those about their mean, and two coordinates."""
    colours = squares.astype(np.float32)
    changes = colours - colours.mean(axis=(1, 2), keepdims=True)
    changes /= changes.std(axis=(1, 2, 3), keepdims=True) + 4
    outward = np.abs(np.linspace(-1, 1, SIDE_PX, dtype=np.float32))
    places = np.broadcast_to(np.stack(np.meshgrid(outward, outward), axis=2), (*squares.shape[:3], 2))
    return np.concatenate([colours / 128 - 1, changes, places], axis=3)


def object_probability(pixels: Pixels) -> Floats:
    """(H, W) float32 probability that each pixel lies within the object's outer outline."""
    square = squeezed(pixels)
    flips = (np.s_[:], np.s_[::-1], np.s_[:, ::-1], np.s_[::-1, ::-1])
    log_odds = _network().run(network, input_planes(np.stack([square[flip] for flip in flips])))[0][..., 0]
    mean = np.mean([one[flip] for one, flip in zip(log_odds, flips, strict=True)], axis=0)
    return 0.5 + 0.5 * np.tanh(cv2.resize(mean, pixels.shape[1::-1]) / 2)


@cache
def _network() -> Network:
    return Network(FORMS, __package__, WEIGHTS_FILE)
