"""The parameter file: JSON or YAML with the fields of `Params`. A key that is left out keeps its default."""

import json
import logging
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

from distrec.core.errors import DistrecError
from distrec.core.params import RETIRED, Params, default_params
from distrec.inputs.documents import read_document
from distrec.inputs.files import Location
from distrec.recognition.score import shipped

log = logging.getLogger(__name__)

DIGITS = 5  # significant; far finer than the fits are sure


def load_params(location: Location) -> Params:
    """Read and check a parameter file."""
    defaults = asdict(default_params())
    values = read_document(location, known=[*defaults, *RETIRED])
    if not values:
        raise DistrecError(f"{location}: holds no parameters; 'distrec learn' writes such a file")
    if retired := [key for key in RETIRED if key in values]:
        log.warning(
            "%s: %s belong to an earlier score and are not used; run 'distrec learn' again.",
            location,
            ", ".join(retired),
        )
    lengths = {"calibration": [2], "score_weights": [shipped("in_scene").third.size, 0]}
    for key, value in values.items():
        if key in lengths:
            if not (isinstance(value, list) and len(value) in lengths[key] and all(map(_is_number, value))):
                raise DistrecError(f"{location}: {key} must be {lengths[key][0]} numbers, as 'distrec learn' writes")
        elif key not in RETIRED and not (_is_number(value) and value > 0):
            raise DistrecError(f"{location}: {key} must be a positive number, not {value!r:.60}")
    return Params.from_json(defaults | values)


def save_params(params: Params, path: Path) -> None:
    """Write JSON with a line for each key, which is also YAML."""
    lines = [f' "{key}": {json.dumps(_rounded(value))}' for key, value in asdict(params).items()]
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    except OSError as error:
        raise DistrecError(f"{path}: cannot be written: {error.strerror or error}") from error


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _rounded(value: Any) -> Any:
    return [*map(_rounded, value)] if isinstance(value, tuple) else float(f"{value:.{DIGITS}g}")
