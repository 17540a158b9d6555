"""The numbers that `distrec learn` fits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Params:
    """Parameters of the energies and of the score. `dataclasses.asdict` gives plain JSON values."""

    v10: float = 1.0
    v20: float = 0.7


def default_params() -> Params:
    """Return the shipped parameters."""
    return Params()
