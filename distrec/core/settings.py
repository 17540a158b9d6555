"""What to search for. Everything here changes what is found, so all of it is part of a result's key."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from distrec.core.errors import DistrecError
from distrec.core.params import Params, default_params

Cues = Literal["auto", "outline", "appearance"]
Region = tuple[int, int, int, int]  # x, y, width, height in scene pixels

DEFAULT_MIN_SCORE = 0.5  # scores are probabilities, so this reports what is more likely there than not
SCORE_FLOOR = 0.05  # instances are stored down to this score; a threshold only filters them
SMALLEST_OBJECT_PX = 24.0  # without a scale range, objects from this diameter up to the frame's are searched


@dataclass(frozen=True)
class Search:
    """The poses and cues to try."""

    scale: tuple[float, float] | None = None  # size in the scene over size in the model's picture; None: any
    angle: tuple[float, float] | None = None  # degrees, counter-clockwise from the first to the second; None: any
    mirror: bool = False
    cues: Cues = "auto"
    region: Region | None = None  # None: everywhere
    params: Params = field(default_factory=default_params)

    def __post_init__(self) -> None:
        if self.scale and not 0 < self.scale[0] <= self.scale[1] < math.inf:
            raise DistrecError(f"scale must be MIN:MAX with 0 < MIN <= MAX, not {self.scale[0]:g}:{self.scale[1]:g}")
        if self.angle and not all(map(math.isfinite, self.angle)):
            raise DistrecError(f"angle must be MIN:MAX in degrees, not {self.angle[0]:g}:{self.angle[1]:g}")
        if self.cues not in ("auto", "outline", "appearance"):
            raise DistrecError(f"cues must be auto, outline or appearance, not {self.cues!r}")
        if self.region and (min(self.region[:2]) < 0 or min(self.region[2:]) < 1):
            raise DistrecError(f"region must be X,Y,WIDTH,HEIGHT with X, Y >= 0 and a positive size, not {self.region}")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Search":
        """Undo `dataclasses.asdict` and a trip through JSON."""
        ranges: dict[str, Any] = {name: tuple(value) for name, value in values.items() if isinstance(value, list)}
        ranges["params"] = Params.from_json(values["params"])
        return cls(**values | ranges)

    @property
    def angle_window(self) -> tuple[float, float]:
        """The middle of the allowed angles and how far they reach to either side, in degrees (180: all)."""
        if self.angle is None or abs(self.angle[1] - self.angle[0]) >= 360:
            return 0.0, 180.0
        reach = (self.angle[1] - self.angle[0]) % 360 / 2
        return self.angle[0] + reach, reach
