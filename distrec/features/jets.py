"""Gabor jets at interest points: the evidence G of Chen et al."""

import math

import cv2
import numpy as np

from distrec.core.arrays import Array, Arrays, Features, Floats, Pixels
from distrec.core.kernels import kernel
from distrec.features.keypoints import BLOCK_PX, find_points
from distrec.features.pyramid import PART_PREFIX, grey_levels, zoom_of

BLUR_PX = 1.3  # sigma; sets the size of the blobs that become points
PATCH_RADIUS_PX = 12.5
SAMPLE_STEP_PX = 1.5  # the blur leaves nothing that a finer grid would see
MARGIN_PX = 18  # a patch and the blur's reach
SCENE_POINTS_PER_BLOCK = 1
STRIP_PIXELS = 1 << 20  # a large level is worked through in strips of about this size
ORIENTATIONS = 4
# Rings of Gabor centres: count, distance from the point, envelope sigma, wavelength; all in pixels.
RINGS = ((1, 0.0, 2.4, 7.0), (6, 5.5, 2.4, 7.0), (1, 0.0, 4.0, 14.0), (4, 7.5, 3.7, 12.0))
JET_SIZE = 2 * ORIENTATIONS * sum(ring[0] for ring in RINGS)  # real parts, then imaginary parts
JET_LENGTH = 400.0  # of a stored jet; its largest entries then just fit in an int8
# A scene's jets are rounded to multiples of this. They then compress to a third, and lose about 4% of their votes.
SCENE_JET_STEP = 30


def _gabor_bank() -> tuple[Floats, Floats]:
    """Return the (2, S) sample offsets of a patch and the (S, JET_SIZE) filters on them."""
    steps = np.arange(-int(PATCH_RADIUS_PX / SAMPLE_STEP_PX), int(PATCH_RADIUS_PX / SAMPLE_STEP_PX) + 1)
    grid = SAMPLE_STEP_PX * (steps + 1j * steps[:, None]).ravel()
    grid = grid[abs(grid) <= PATCH_RADIUS_PX]
    filters = []
    for count, distance, sigma, wavelength in RINGS:
        for centre in distance * np.exp(2j * np.pi * np.arange(count) / count):
            envelope = np.exp(-(abs(grid - centre) ** 2) / (2 * sigma**2))
            for turn in np.exp(-1j * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS):
                wave = np.exp(2j * np.pi * ((grid - centre) * turn).real / wavelength)
                wave -= np.average(wave, weights=envelope)  # blind to brightness
                filters.append(envelope * wave / envelope.sum())
    bank = np.transpose(filters)
    return np.array([grid.real, grid.imag], np.float32), np.hstack([bank.real, bank.imag]).astype(np.float32, order="C")


_OFFSETS, _BANK = _gabor_bank()
_ROUNDED = (SCENE_JET_STEP * np.rint(np.arange(256, dtype=np.uint8).view(np.int8) / SCENE_JET_STEP)).astype(np.int8)


def extract(pixels: Pixels, parts: tuple[str, ...]) -> Features:
    """Describe a scene at the levels that `parts` name; parts of other cues are passed over.

    Each part has ``points``, (N, 3) float32 x, y in scene pixels and direction in radians (clockwise as seen),
    and ``jets``, (N, JET_SIZE) int8.
    """
    levels = levels_in(parts)
    features = {}
    for (part, level), grey in zip(levels.items(), grey_levels(pixels, levels.values()), strict=True):
        features[part] = describe(grey, SCENE_POINTS_PER_BLOCK, directions=1)
        features[part]["points"][:, :2] /= zoom_of(level)
        features[part]["jets"] = _ROUNDED.take(features[part]["jets"].view(np.uint8))
    return features


def levels_in(parts: tuple[str, ...]) -> dict[str, int]:
    """The level of each part that belongs to this cue."""
    return {part: int(part.removeprefix(PART_PREFIX)) for part in parts if part.startswith(PART_PREFIX)}


def describe(grey: Array, per_block: int, directions: int) -> Arrays:
    """Find the points of an (H, W) uint8 picture and their jets."""
    height, width = grey.shape
    rows = BLOCK_PX * max(8, STRIP_PIXELS // (BLOCK_PX * width))
    all_points, all_jets = [], []
    for top in range(0, height, rows):
        bottom = min(top + rows, height)
        above, below = min(MARGIN_PX, top), min(MARGIN_PX, height - bottom)
        borders = (MARGIN_PX - above, MARGIN_PX - below, MARGIN_PX, MARGIN_PX)
        strip = cv2.copyMakeBorder(grey[top - above : bottom + below], *borders, cv2.BORDER_REPLICATE)
        smooth = cv2.sepFilter2D(strip, cv2.CV_32F, _BLUR, _BLUR)
        points = find_points(smooth, MARGIN_PX, per_block, directions)
        patches = np.empty((len(points), _OFFSETS.shape[1]), np.float32)
        _turned_patches(smooth.ravel(), smooth.shape[1], points, _OFFSETS, patches)
        jets = np.empty((len(points), JET_SIZE), np.int8)
        _compress(patches @ _BANK, jets)
        points[:, :2] += (0.5 - MARGIN_PX, 0.5 - MARGIN_PX + top)
        all_points.append(points)
        all_jets.append(jets)
    return {"points": np.concatenate(all_points), "jets": np.concatenate(all_jets)}


_BLUR = cv2.getGaussianKernel(2 * math.ceil(2.5 * BLUR_PX) + 1, BLUR_PX, cv2.CV_32F)


@kernel
def _turned_patches(smooth: Floats, width: int, points: Floats, offsets: Floats, patches: Floats) -> None:
    """Sample the flattened picture at `offsets` around each point, turned to the point's direction.

    The nearest pixel will do, as each filter averages dozens. Addresses come first, in a loop that vectorises.
    """
    at = np.empty(offsets.shape[1], np.uint32)
    for point in range(len(points)):
        cos, sin = np.cos(points[point, 2]), np.sin(points[point, 2])
        x, y = points[point, 0] + np.float32(0.5), points[point, 1] + np.float32(0.5)
        for i in range(len(at)):
            column = np.int32(x + cos * offsets[0, i] - sin * offsets[1, i])
            at[i] = np.int32(y + sin * offsets[0, i] + cos * offsets[1, i]) * np.int32(width) + column
        for i in range(len(at)):
            patches[point, i] = smooth[at[i]]


@kernel
def _compress(responses: Floats, jets: Array) -> None:
    """Take the square root of each magnitude, keeping its phase, so that no one edge rules; then fix the length."""
    half = JET_SIZE // 2
    for point in range(len(jets)):
        response, total = responses[point], np.float32(1e-9)
        for i in range(half):
            magnitude = np.sqrt(response[i] * response[i] + response[half + i] * response[half + i] + np.float32(1e-9))
            total += magnitude
            response[i] /= np.sqrt(magnitude)
            response[half + i] /= np.sqrt(magnitude)
        gain = np.float32(JET_LENGTH) / np.sqrt(total)
        for i in range(JET_SIZE):
            jets[point, i] = np.int32(min(max(np.rint(gain * response[i]), np.float32(-127)), np.float32(127)))
