"""Compile every kernel, by recognising one plain and one printed object."""

import subprocess
import sys

import cv2
import numpy as np

from distrec.core.models import Model, View
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.recognition.matcher import Matcher

_RING = np.array([[4, 4], [92, 4], [92, 44], [52, 44], [36, 92], [4, 92]], np.float64)


def warm_up() -> None:
    """Call each kernel once, with the types that real scenes give. A second process compiles a third of them."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import warm_up_prints; warm_up_prints()"]
    helper = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        _recognize("plain")
        helper.wait()
    finally:
        helper.kill()
    _recognize("plain", "printed")  # the helper's kernels are loaded, or compiled if it failed


def warm_up_prints() -> None:
    """The helper's share: the texture proposer."""
    _recognize("printed")


def _recognize(*names: str) -> None:
    mask = cv2.fillPoly(np.zeros((96, 96), np.uint8), [_RING.astype(np.int32)], (1,)) > 0
    printed = np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    plain = np.full_like(printed, 220)
    square = Shape((np.array([[0, 0], [96, 0], [96, 96], [0, 96]], np.float64),))
    models = [
        Model("plain", (View(Shape((_RING,)), plain, mask),)),
        Model("printed", (View(square, printed, np.ones_like(mask), full_frame=True),)),
    ]
    scene = np.full((160, 240, 3), 40, np.uint8)
    scene[20:116, 20:116] = printed
    scene[50:146, 100:196][mask] = 220
    Matcher.build([model for model in models if model.name in names], Search(scale=(0.9, 1.1))).find(scene)
