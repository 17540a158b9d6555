"""Models drawn from `designs`, in groups whose members differ in one trait. No two are the same, even when turned."""

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.synth.designs import DESIGNS, Design, Traits
from distrec.synth.sketch import MARGIN_PX, Picture
from distrec.synth.stock import Stock

EMBOSSING = 0.22  # change of brightness for a slope of one
MAX_TRIES = 25  # for one look-alike, and for one group
MIN_AREA_PX = 1200
MIN_GAP = 0.06  # between two signatures: about a hole of a tenth of the model's width
RADII, ANGLES, HARMONICS = 32, 256, 24  # of a signature


def designed(family: str, count: int, rng: Generator, group: int = 1) -> list[Picture]:
    """Draw `count` cut-outs of a family in `DESIGNS`. Each `group` in a row are look-alikes of their first."""
    pictures: list[Picture] = []
    signatures: list[Floats] = []
    for _ in range(0, count, group):
        groups = (_group(family, group, rng, signatures) for _ in range(MAX_TRIES))
        members = next(filter(None, groups), None)
        if members is None:
            raise DistrecError(f"only {len(pictures)} different {family} could be drawn; ask for fewer look-alikes")
        pictures += [picture for picture, _ in members]
        signatures += [signature for _, signature in members]
    return pictures[:count]


def _group(family: str, size: int, rng: Generator, taken: list[Floats]) -> list[tuple[Picture, Floats]]:
    """Pictures with their signatures; none if the first is taken, or its traits change too little."""
    first = Traits(int(rng.integers(1 << 62)))
    members: list[tuple[Picture, Floats]] = []
    for _ in range(MAX_TRIES * size):
        design = DESIGNS[family](first.look_alike(rng) if members else first, Stock())
        if design.alpha.sum() >= MIN_AREA_PX:
            picture = _cut_out(design)
            signature = _signature(picture)
            others = [*taken, *(other for _, other in members)]
            if all(np.abs(signature - other).sum(axis=1).max() > MIN_GAP for other in others):
                members.append((picture, signature))
        if len(members) in (0, size):
            return members
    return []


def _cut_out(design: Design) -> Picture:
    """The design under a lamp at its top left, cropped to a clear margin."""
    colours = design.colours
    if design.relief is not None:
        down, across = np.gradient(cv2.GaussianBlur(design.relief, (0, 0), 1))
        colours = colours * (1 + EMBOSSING * (down + across))[..., None]
    picture = np.rint(np.dstack([colours, 255 * design.alpha])).clip(0, 255).astype(np.uint8)
    left, top, width, height = cv2.boundingRect(picture[..., 3].copy())
    return np.pad(picture[top : top + height, left : left + width], [(MARGIN_PX,), (MARGIN_PX,), (0,)])


def _signature(picture: Picture) -> Floats:
    """(RADII, HARMONICS, 4) amplitudes of the print and the shape along circles, which no turn or zoom changes.

    The mean colour plays no part, as scenes paint a plain model in any.
    """
    alpha = picture[..., 3:] / np.float32(255)
    colours = picture[..., :3] / np.float32(255)
    planes = np.dstack([alpha * (colours - (alpha * colours).sum(axis=(0, 1)) / alpha.sum()), alpha])
    y, x = np.nonzero(alpha[..., 0] > 0.5)
    reach = 1.05 * np.hypot(x - x.mean(), y - y.mean()).max()
    smooth = cv2.GaussianBlur(planes, (0, 0), reach / RADII / 2)
    circles = cv2.warpPolar(
        smooth, (RADII, ANGLES), (x.mean(), y.mean()), reach, cv2.INTER_LINEAR | cv2.WARP_FILL_OUTLIERS
    )
    return np.abs(np.fft.rfft(circles, axis=0))[:HARMONICS].swapaxes(0, 1) / ANGLES
