"""The numbers that `distrec learn` fits."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

# Keys in the stores and parameter files of release 0.1.0, which belong to scores that no longer exist.
RETIRED = ("sigma_edge", "outline_score", "appearance_score")


@dataclass(frozen=True)
class Params:
    """Parameters of the energies and of the score. `dataclasses.asdict` gives plain JSON values."""

    v10: float  # cost of a NULL site, in (3)
    v20: float  # cost of a pair with a NULL site, in (3)
    sigma1: float  # of a site's invariants around its true label's, in their steps; in (5)
    sigma2: float  # of the poses that two true labels imply, in diameters; in (6)
    calibration: tuple[float, ...]  # slope and offset that are applied to every instance's log odds
    score_weights: tuple[float, ...]  # of the last stage of the score, if it was trained again; else empty

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Params":
        """Undo `dataclasses.asdict` and a trip through JSON. The keys of `RETIRED` are passed over."""
        hashable: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in values.items()}
        known = {name: value for name, value in hashable.items() if name not in RETIRED}
        known.setdefault("calibration", (1.0, 0.0))
        known.setdefault("score_weights", ())
        return cls(**known)


@cache
def default_params() -> Params:
    """Return the shipped parameters."""
    return Params.from_json(json.loads(files("distrec.core").joinpath("default_params.json").read_text("utf-8")))
