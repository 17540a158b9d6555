"""Compile every kernel, by recognising a few small objects."""

import subprocess
import sys

import cv2
import numpy as np

from distrec.core.arrays import Pixels
from distrec.core.models import Model, View
from distrec.core.poses import similarity
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.features.extraction import extract
from distrec.features.pyramid import pyramid_of
from distrec.geometry.warps import similarity_warps
from distrec.likelihood.candidates import NO_CANDIDATES, VISIBLE
from distrec.matching.texture.edges import contour_edges
from distrec.matching.texture.index import CONTOUR_POINTS
from distrec.recognition.depth import layer
from distrec.recognition.energy import Energy
from distrec.recognition.matcher import Matcher
from distrec.recognition.solver import solve

_RING = np.array([[4, 4], [92, 4], [92, 44], [52, 44], [36, 92], [4, 92]], np.float64)


def warm_up() -> None:
    """Call each kernel once, with the types that real scenes give. A second process compiles half of them."""
    command = [sys.executable, "-P", "-c", f"from {__name__} import warm_up_share; warm_up_share()"]
    helper = subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        matcher, scene = _example("framed")
        matcher.find(scene)
        helper.wait()
    finally:
        helper.kill()
    _warm_up_rare_kernels()  # from here on the helper's kernels are loaded, or compiled if it failed
    matcher, scene = _example("plain", "printed")
    matcher.find(scene)


def warm_up_share() -> None:
    """The helper's share: depth order, features, both indexes and their screens."""
    _warm_up_rare_kernels()
    matcher, scene = _example("plain", "printed")
    matcher.screen(extract(scene, matcher.parts(scene.shape[1], scene.shape[0])), scene)


def _warm_up_rare_kernels() -> None:
    """Those that only an unknown occluder, a crowded scene or a turned can needs."""
    pixels, cells = np.zeros((96, 96, 1), np.uint8), np.ones((16, 3), np.float32)
    cells[:8, VISIBLE] = 0
    half_hidden = NO_CANDIDATES._replace(from_cells=similarity(0, 24)[None], grids=np.array([[4, 4]]), cells=cells)
    layer(pixels, [Shape((_RING,))], half_hidden, np.zeros(1, bool), sure=1)
    solve(Energy.of(np.ones(2), np.array([[0, 1]], np.int64), np.full(1, -2.0)), budget=0)
    warps = similarity_warps(*np.ones((2, 1), complex))
    contour_edges(pyramid_of(pixels, range(1, 2)), np.zeros((1, CONTOUR_POINTS, 4)), warps, np.ones(1))


def _example(*names: str) -> tuple[Matcher, Pixels]:
    """A matcher of the named models, and a scene with all. No index serves "framed", so it is only swept."""
    mask = cv2.fillPoly(np.zeros((96, 96), np.uint8), [_RING.astype(np.int32)], (1,)) > 0
    printed = np.random.default_rng(0).integers(0, 256, (12, 12, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    scene = np.full((160, 240, 3), 40, np.uint8)
    scene[20:116, 20:116] = printed
    scene[50:146, 100:196][mask] = 220
    square, whole = Shape((np.array([[0, 0], [96, 0], [96, 96], [0, 96]], np.float64),)), np.ones_like(mask)
    views = {
        "plain": View(Shape((_RING,)), np.full_like(printed, 220), mask),
        "printed": View(square, printed, whole, full_frame=True),
        "framed": View(square, scene[56:152, 120:216].copy(), whole, full_frame=True),
    }
    return Matcher.build([Model(name, (views[name],)) for name in names], Search(scale=(0.9, 1.1))), scene
