"""The numbers that `distrec learn` fits."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class Params:
    """Parameters of the energies and of the score. `dataclasses.asdict` gives plain JSON values."""

    v10: float  # cost of a NULL site, in (3)
    v20: float  # cost of a pair with a NULL site, in (3)
    sigma1: float  # of a site's invariants around its true label's, in their steps; in (5)
    sigma2: float  # of the poses that two true labels imply, in diameters; in (6)
    sigma_edge: float  # of an edge around its instance's outline, in a level's pixels; in Stage 2
    outline_score: tuple[float, ...]  # the weights of `recognition.score.ScoreNetwork`
    appearance_score: tuple[float, ...]  # slope and offset that calibrate the belief network's log odds

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Params":
        """Undo `dataclasses.asdict` and a trip through JSON."""
        hashable: dict[str, Any] = {name: tuple(one) if isinstance(one, list) else one for name, one in values.items()}
        return cls(**hashable)


@cache
def default_params() -> Params:
    """Return the shipped parameters, which ``scripts/learn_defaults.py`` makes."""
    return Params.from_json(json.loads(files("distrec.core").joinpath("default_params.json").read_text("utf-8")))
