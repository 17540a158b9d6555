"""``models.yaml``: what the pictures cannot say about their models."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, get_args

from distrec.core.errors import DistrecError
from distrec.core.settings import SCORE_FLOOR
from distrec.inputs.documents import checked_keys, read_document
from distrec.inputs.files import typed_path
from distrec.inputs.models.pictures import Background

FILE_NAMES = ("models.yaml", "models.yml")


@dataclass(frozen=True)
class ModelSettings:
    """One model's entry."""

    scale: tuple[float, float] | None = None
    min_score: float | None = None
    picture: str | None = None  # a path from the models' folder, or a URL
    box: tuple[float, ...] | None = None  # x, y, width, height in `picture`
    polygon: tuple[tuple[float, ...], ...] | None = None  # x, y points in `picture`
    background: Background = "auto"
    holes: bool = True
    pixels_per_unit: float | None = None  # of a drawing
    layers: tuple[str, ...] | None = None  # of a DXF drawing


def read_settings(url: str) -> dict[str, ModelSettings]:
    """Read the entries by model name."""
    known = [field.name for field in fields(ModelSettings)]
    settings = {}
    for name, entry in read_document(url).items():
        where = f"{url}, model {name!r}"
        if name in known and not isinstance(entry, dict):
            raise DistrecError(f"{url}: {name!r} belongs under a model's name, indented")
        values = {}
        for key, value in checked_keys(entry, known, where).items():
            parse, expected = _PARSERS[key]
            try:
                values[key] = parse(value)
            except (TypeError, ValueError) as error:
                raise DistrecError(f"{where}: {key} must be {expected}, not {value!r:.60}") from error
        if "box" in values and "polygon" in values:
            raise DistrecError(f"{where}: give a box or a polygon, not both")
        settings[name] = ModelSettings(**values)
    return settings


def _require(condition: bool, value: Any) -> Any:
    if not condition:
        raise ValueError(value)
    return value


def _number(value: Any) -> float:
    return _require(not isinstance(value, bool) and math.isfinite(float(value)), float(value))


def _numbers(value: Any, count: int) -> tuple[float, ...]:
    return _require(isinstance(value, list) and len(value) == count, tuple(map(_number, value)))


def _scale(value: Any) -> tuple[float, float]:
    low, high = _numbers(value.split(":") if isinstance(value, str) else value, 2)
    return _require(0 < low <= high, (low, high))


def _box(value: Any) -> tuple[float, ...]:
    box = _numbers(value.split(",") if isinstance(value, str) else value, 4)
    return _require(min(box[2:]) >= 1, box)


def _polygon(value: Any) -> tuple[tuple[float, ...], ...]:
    if not any(isinstance(point, list) for point in value):  # flat, as COCO has them
        value = [value[start : start + 2] for start in range(0, len(value), 2)]
    return _require(len(value) >= 3, tuple(_numbers(point, 2) for point in value))


def _background(value: Any) -> str:
    choice = "none" if value is False else str(value).lower()  # YAML reads "no" as false
    return _require(value is not None and choice in get_args(Background), choice)


_PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "scale": (_scale, "[MIN, MAX] with 0 < MIN <= MAX"),
    "min_score": (lambda value: _require(SCORE_FLOOR <= _number(value) <= 1, float(value)), f"from {SCORE_FLOOR} to 1"),
    "picture": (lambda value: _require(isinstance(value, str), typed_path(str(value))), "a file's path"),
    "box": (_box, "[X, Y, WIDTH, HEIGHT] in pixels"),
    "polygon": (_polygon, "three or more points, [[X, Y], [X, Y], ...]"),
    "background": (_background, "auto, light, dark or none"),
    "holes": (lambda value: _require(isinstance(value, bool), value), "true or false"),
    "pixels_per_unit": (lambda value: _require(_number(value) > 0, float(value)), "a positive number"),
    "layers": (lambda value: tuple(map(str, value if isinstance(value, list) else [value])), "a list of names"),
}
