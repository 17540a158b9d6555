"""An object to look for, as its pictures show it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from distrec.core.arrays import Pixels
from distrec.core.shapes import Shape


@dataclass(frozen=True, eq=False)
class View:
    """One picture of an object."""

    shape: Shape  # in the picture's own pixels, to a fraction of one
    pixels: Pixels  # the picture, reduced by `zoom`; colours outside `mask` mean nothing
    mask: NDArray[np.bool_]  # (H, W) like `pixels`: where the object is
    zoom: float = 1.0  # size of `pixels` over the size of the picture; below 1 for a very large one
    full_frame: bool = False  # the object fills its picture, so `shape` is only the frame


@dataclass(frozen=True, eq=False)
class Model:
    """A named object, with the settings that are its own."""

    name: str
    views: tuple[View, ...]
    scale: tuple[float, float] | None = None  # replaces the search's range
    min_score: float | None = None  # replaces the run's threshold
