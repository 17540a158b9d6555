"""Compile every kernel, by recognising a few small objects."""

import subprocess
import sys
from contextlib import ExitStack

import cv2
import numpy as np

from distrec.core.arrays import Pixels
from distrec.core.models import Model, View
from distrec.core.poses import similarity
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.features.extraction import extract
from distrec.features.levels import Levels
from distrec.features.pyramid import pyramid_of
from distrec.geometry.warps import similarity_warps
from distrec.library.edge_templates import MAX_POINTS, EdgeTemplates
from distrec.library.patches import Patch
from distrec.likelihood.candidates import NO_CANDIDATES, VISIBLE
from distrec.likelihood.edge_measures import edge_measures
from distrec.likelihood.network import gate
from distrec.likelihood.picture_measures import picture_measures
from distrec.matching.contour.proposals import propose
from distrec.matching.texture.edges import contour_edges
from distrec.matching.texture.index import CONTOUR_POINTS
from distrec.recognition.depth import layer
from distrec.recognition.energy import Energy
from distrec.recognition.matcher import Matcher
from distrec.recognition.solver import solve

_RING = np.array([[4, 4], [92, 4], [92, 44], [52, 44], [36, 92], [4, 92]], np.float64)


def warm_up(cores: int) -> None:
    """Call each kernel once, with the types that real scenes give. Other processes compile the `SHARES` meanwhile."""
    count = min(max(cores - 1, 1), len(SHARES))
    names = [share.__name__ for share in SHARES[: max(count, FEWEST_SHARES)]]
    with ExitStack() as stack:
        helpers = []
        for first in range(count):
            program = f"import {__name__} as module; " + "; ".join(f"module.{name}()" for name in names[first::count])
            command = [sys.executable, "-P", "-c", program]
            helpers.append(subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
            stack.callback(helpers[-1].kill)
        matcher, scene = _example("framed")
        matcher.find(scene)
        for helper in helpers:
            helper.wait()
    _rare_kernels()  # from here on the helpers' kernels are loaded, or compiled if one failed
    matcher, scene = _example("plain", "printed")
    matcher.find(scene)


def _contour_kernels() -> None:
    _screen("plain")


def _texture_kernels() -> None:
    _screen("printed")


def _screen(name: str) -> None:
    matcher, scene = _example(name)
    _, screened = matcher.screen(extract(scene, matcher.parts(scene.shape[1], scene.shape[0])), scene)
    if labels := screened[0][0].labels:
        propose(matcher.indexes.references[0], labels, matcher.search.params)


def _comparison_kernels() -> None:
    """The network, and the measures of a blank picture."""
    patch = Patch(np.zeros((8, 8, 5), np.uint8), np.eye(3), 8.0, np.ones((2, 2), np.float32))
    crops, visible = np.zeros((1, 8, 8, 4), np.uint8), np.ones((1, 2, 2), np.float32)
    gate(patch, crops, False)
    picture_measures(patch, crops, visible)
    levels = Levels(np.zeros(64, np.uint8), np.zeros(64, np.int16), np.array([[0, 8, 8]]), 0, 1)
    edges = EdgeTemplates(np.zeros((1, 7, MAX_POINTS), np.float32), np.zeros(1, np.int64), 1.0)
    edge_measures(levels, edges, patch, similarity_warps(*np.ones((2, 1), complex)), crops, visible)


def _rare_kernels() -> None:
    """Those that only an unknown occluder, a crowded scene or a turned can needs."""
    pixels, cells = np.zeros((96, 96, 1), np.uint8), np.ones((16, 3), np.float32)
    cells[:8, VISIBLE] = 0
    half_hidden = NO_CANDIDATES._replace(from_cells=similarity(0, 24)[None], grids=np.array([[4, 4]]), cells=cells)
    layer(pixels, [Shape((_RING,))], half_hidden, np.zeros(1, bool), sure=1)
    solve(Energy.of(np.ones(2), np.array([[0, 1]], np.int64), np.full(1, -2.0)), budget=0)
    warps = similarity_warps(*np.ones((2, 1), complex))
    contour_edges(pyramid_of(pixels, range(1, 2)), np.zeros((1, CONTOUR_POINTS, 4)), warps, np.ones(1))


SHARES = (_rare_kernels, _contour_kernels, _texture_kernels, _comparison_kernels)
FEWEST_SHARES = 3  # that even one helper takes, which is half of the work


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
