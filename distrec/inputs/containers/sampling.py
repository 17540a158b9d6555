"""Which pictures are taken from a video or a PDF."""

import math
from dataclasses import dataclass

from distrec.core.errors import DistrecError

DEFAULT_EVERY_S = 1.0
DEFAULT_DPI = 200.0  # a centimetre has 79 pixels, and an A4 page four million


@dataclass(frozen=True)
class Sampling:
    every_s: float = DEFAULT_EVERY_S
    dpi: float = DEFAULT_DPI

    def __post_init__(self) -> None:
        if not 0 <= self.every_s < math.inf:
            raise DistrecError(f"the time between frames must be seconds, or 0 for all frames, not {self.every_s:g}")
        if not 1 <= self.dpi < math.inf:
            raise DistrecError(f"the resolution of PDF pages must be at least 1 dpi, not {self.dpi:g}")
