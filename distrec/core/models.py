"""An object to look for, as its pictures show it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from distrec.core.arrays import Pixels
from distrec.core.settings import Cues, Search
from distrec.core.shapes import NamedPoint, Shape


@dataclass(frozen=True, eq=False)
class View:
    """One picture of an object."""

    shape: Shape  # in the picture's own pixels, to a fraction of one
    pixels: Pixels  # the picture, reduced by `zoom`; colours outside `mask` mean nothing
    mask: NDArray[np.bool_]  # (H, W) like `pixels`: where the object is
    zoom: float = 1.0  # size of `pixels` over the size of the picture; below 1 for a very large one
    full_frame: bool = False  # the object fills its picture, so `shape` is only the frame
    cut_out: bool = False  # the shape was given, as alpha, a polygon or a drawing; nothing is known outside it
    points: tuple[NamedPoint, ...] = ()  # in the picture's own pixels
    counter_example: bool = False  # it shows a look-alike, which is sought like any view and never reported


@dataclass(frozen=True, eq=False)
class Model:
    """A named object, with the settings that are its own."""

    name: str
    views: tuple[View, ...]
    scale: tuple[float, float] | None = None  # replaces the search's range
    min_score: float | None = None  # replaces the run's threshold
    angle: tuple[float, float] | None = None  # replaces the search's range
    mirror: bool | None = None  # replaces the search's choice
    cues: Cues | None = None  # likewise
    symmetry: int | None = None  # replaces the one that is found: 1 for none, n for n-fold, 0 for round
    calibration: tuple[tuple[str, float], ...] = ()  # weights by term; see `recognition.calibration`

    def narrowed(self, search: Search) -> Search:
        """The search with this model's own settings in it."""
        own = {"scale": self.scale, "angle": self.angle, "mirror": self.mirror, "cues": self.cues}
        given: dict[str, Any] = {name: value for name, value in own.items() if value is not None}
        return replace(search, **given)
