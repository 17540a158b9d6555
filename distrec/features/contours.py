"""A scene's outline features, per pyramid level: its curves. No library has a say in them."""

import cv2
import numpy as np

from distrec.core.arrays import Arrays, Features, Pixels, offsets_of
from distrec.features.curves import Curves, link_curves
from distrec.features.edges import find_edge_points, measure_noise

PART_PREFIX = "outline-"
BAND_PIXELS = 1 << 24  # a larger picture is traced in bands, which bounds the memory; curves end at a band's edge
MIN_SIDE_PX = 8  # a level any thinner has no edges
STEPS_PER_PX = 32  # of a stored point; an edge's own noise is several times as large


def part_name(level: int) -> str:
    """Name the features of the scene reduced `level` times by half."""
    return f"{PART_PREFIX}{level}"


def extract(pixels: Pixels, parts: tuple[str, ...]) -> Features:
    """Extract the named parts. Their coordinates are in the pixels of their own level."""
    levels = [int(part.removeprefix(PART_PREFIX)) for part in parts]
    features = {}
    for level in range(max(levels, default=-1) + 1):
        height, width, channels = pixels.shape
        if level and min(height, width) >= 2:
            even = pixels[: height // 2 * 2, : width // 2 * 2]
            halved = cv2.resize(even, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
            pixels = np.asarray(halved, np.uint8).reshape(height // 2, width // 2, channels)
            pixels.flags.writeable = False  # like the scene, so that the kernels are compiled once
        if level in levels:
            features[part_name(level)] = _extract_level(pixels)
    return features


def _extract_level(pixels: Pixels) -> Arrays:
    height, width = pixels.shape[:2]
    bands = [Curves(np.zeros(0, np.complex64), np.zeros(0, np.uint8), np.zeros(0, np.int32))]
    if min(height, width) >= MIN_SIDE_PX:
        noise, rows = measure_noise(pixels), max(BAND_PIXELS // width, 1)
        for top in range(0, height, rows):
            bottom = min(top + rows, height)
            bands.append(link_curves(find_edge_points(pixels, noise, top, bottom), bottom - top, width))
    return _packed(Curves(*map(np.concatenate, zip(*bands, strict=True))))


def _packed(curves: Curves) -> Arrays:
    """A chain code: neighbours on a curve are a pixel apart, so the step between them fits in two bytes."""
    grid_points = np.rint(curves.points.view(np.float32).reshape(-1, 2) * STEPS_PER_PX).astype(np.int32)
    steps, firsts = np.diff(grid_points, axis=0, prepend=np.int32(0)), offsets_of(abs(curves.sizes))[:-1]
    jumps = steps[firsts]
    steps[firsts] = 0
    return {"steps": steps.astype(np.int8), "jumps": jumps, "salience": curves.salience, "curve_sizes": curves.sizes}


def curves_of(part: Arrays) -> Curves:
    """Unpack a part."""
    steps = part["steps"].astype(np.int32)
    steps[offsets_of(abs(part["curve_sizes"]))[:-1]] = part["jumps"]
    points = np.cumsum(steps, axis=0, dtype=np.int32).astype(np.float32) / STEPS_PER_PX
    return Curves(points.view(np.complex64)[:, 0], part["salience"], part["curve_sizes"])
