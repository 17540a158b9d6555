"""A scene's features for both cues. They depend on the scene and on the names of the parts, never on a library."""

from collections import defaultdict
from typing import Any

import numpy as np

from distrec.core.arrays import Features, Pixels
from distrec.core.settings import Region
from distrec.features import contours as outline
from distrec.features import jets as appearance

EXTRACTION_VERSION = 2  # part of the stored features' key: raise it when a part's content changes
WITHIN = "-in-"  # joins a part's name and the region that it is limited to


def extract(pixels: Pixels, parts: tuple[str, ...]) -> Features:
    """Extract the named parts. Those of a region are in that region's coordinates."""
    by_region: dict[Any, list[str]] = defaultdict(list)
    for part in parts:
        by_region[region_of(part)].append(part.partition(WITHIN)[0])
    features: Features = {}
    for region, names in by_region.items():
        window = crop(pixels, region)
        found = outline.extract(window, tuple(name for name in names if name.startswith(outline.PART_PREFIX)))
        if others := tuple(name for name in names if name not in found):
            found |= appearance.extract(window, others)
        features |= {within(name, region): arrays for name, arrays in found.items()}
    return features


def within(part: str, region: Region | None) -> str:
    """Name a part as extracted from a region alone."""
    return part + WITHIN + "_".join(map(str, region)) if region else part


def region_of(part: str) -> tuple[int, ...] | None:
    """Undo `within`."""
    numbers = part.partition(WITHIN)[2]
    return tuple(map(int, numbers.split("_"))) if numbers else None


def crop(pixels: Pixels, region: Region | None) -> Pixels:
    """The pixels of a region, read-only and contiguous as kernels expect; one pixel if it lies outside the frame."""
    if region:
        x, y, width, height = region
        pixels = pixels[y : y + height, x : x + width] if y < len(pixels) and x < pixels.shape[1] else pixels[:1, :1]
    window = np.ascontiguousarray(pixels).view()
    window.flags.writeable = False
    return window
