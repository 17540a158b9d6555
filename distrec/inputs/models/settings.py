"""``models.yaml``: what the pictures cannot say about their models."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import Any, get_args

from distrec.core.errors import DistrecError
from distrec.core.settings import SCORE_FLOOR, Cues
from distrec.core.shapes import NamedPoint
from distrec.inputs.documents import checked_keys, read_document
from distrec.inputs.files import typed_path
from distrec.inputs.models.pictures import Background
from distrec.library.likeness import MAX_ORDER

FILE_NAMES = ("models.yaml", "models.yml")
SYMMETRY_NAMES = {"none": 1, "false": 1, "round": 0}  # YAML reads "no" as false


@dataclass(frozen=True)
class ViewSettings:
    """Where one view of a model is, and how to read it."""

    picture: str | None = None  # a path from the models' folder, or a URL
    box: tuple[float, ...] | None = None  # x, y, width, height in `picture`
    polygon: tuple[tuple[float, ...], ...] | None = None  # x, y points in `picture`
    background: Background = "auto"
    holes: bool = True
    pixels_per_unit: float | None = None  # of a drawing
    layers: tuple[str, ...] | None = None  # of a DXF drawing
    points: tuple[NamedPoint, ...] = ()  # in `picture`, or in a drawing's own coordinates
    counter_example: bool = False


@dataclass(frozen=True)
class ModelSettings:
    """One model's entry. The first seven fields are those of `Model`."""

    scale: tuple[float, float] | None = None
    min_score: float | None = None
    angle: tuple[float, float] | None = None
    mirror: bool | None = None
    cues: Cues | None = None
    symmetry: int | None = None
    calibration: tuple[tuple[str, float], ...] = ()
    reading: ViewSettings = ViewSettings()  # of the model's own files, or of its `picture`
    views: tuple[ViewSettings, ...] = ()  # each with what it takes over from `reading`


_VIEW_KEYS = [field.name for field in fields(ViewSettings)]
_MODEL_KEYS = [*(field.name for field in fields(ModelSettings) if field.name != "reading"), *_VIEW_KEYS]


def read_settings(url: str) -> dict[str, ModelSettings]:
    """Read the entries by model name."""
    settings = {}
    for name, entry in read_document(url).items():
        where = f"{url}, model {name!r}"
        if name in _MODEL_KEYS and not isinstance(entry, dict):
            raise DistrecError(f"{url}: {name!r} belongs under a model's name, indented")
        values = _parsed(entry, _MODEL_KEYS, where)
        reading = ViewSettings(**{key: values.pop(key) for key in _VIEW_KEYS if key in values})
        if "views" in values and (reading.box or reading.polygon):
            raise DistrecError(f"{where}: with views, each box or polygon belongs in their list")
        views = tuple(
            replace(replace(reading, points=()), **_parsed(view, _VIEW_KEYS, f"{where}, view {number}"))
            for number, view in enumerate(values.pop("views", ()))
        )
        settings[name] = ModelSettings(**values, reading=reading, views=views)
    return settings


def _parsed(entry: Any, known: Collection[str], where: str) -> dict[str, Any]:
    values = {}
    for key, value in checked_keys(entry, known, where).items():
        parse, expected = _PARSERS[key]
        try:
            values[key] = parse(value)
        except (TypeError, ValueError) as error:
            raise DistrecError(f"{where}: {key} must be {expected}, not {value!r:.60}") from error
    if "box" in values and "polygon" in values:
        raise DistrecError(f"{where}: give a box or a polygon, not both")
    return values


def _require(condition: bool, value: Any) -> Any:
    if not condition:
        raise ValueError(value)
    return value


def _number(value: Any) -> float:
    return _require(not isinstance(value, bool) and math.isfinite(float(value)), float(value))


def _numbers(value: Any, count: int) -> tuple[float, ...]:
    return _require(isinstance(value, list) and len(value) == count, tuple(map(_number, value)))


def _range(value: Any) -> tuple[float, ...]:
    return _numbers(value.split(":") if isinstance(value, str) else value, 2)


def _flag(value: Any) -> bool:
    return _require(isinstance(value, bool), value)


def _symmetry(value: Any) -> int:
    turns = SYMMETRY_NAMES.get(str(value).lower(), value)
    return _require(type(turns) is int and 0 <= turns <= MAX_ORDER, turns)


def _views(value: Any) -> list[dict[str, Any]]:
    _require(isinstance(value, list) and len(value) > 0 and all(isinstance(one, list | dict) for one in value), value)
    return [one if isinstance(one, dict) else {"box": one} for one in value]


def _calibration(value: Any) -> tuple[tuple[str, float], ...]:
    return tuple((term, _number(weight)) for term, weight in _require(isinstance(value, dict), value).items())


def _scale(value: Any) -> tuple[float, float]:
    low, high = _range(value)
    return _require(0 < low <= high, (low, high))


def _box(value: Any) -> tuple[float, ...]:
    box = _numbers(value.split(",") if isinstance(value, str) else value, 4)
    return _require(min(box[2:]) >= 1, box)


def _polygon(value: Any) -> tuple[tuple[float, ...], ...]:
    if not any(isinstance(point, list) for point in value):  # flat, as COCO has them
        value = [value[start : start + 2] for start in range(0, len(value), 2)]
    return _require(len(value) >= 3, tuple(_numbers(point, 2) for point in value))


def _points(value: Any) -> tuple[NamedPoint, ...]:
    _require(isinstance(value, dict) and all(re.fullmatch(r"\w[\w-]*", name) for name in value), value)
    return tuple((name, x, y) for name, place in value.items() for x, y in [_numbers(place, 2)])


def _background(value: Any) -> str:
    choice = "none" if value is False else str(value).lower()  # YAML reads "no" as false
    return _require(value is not None and choice in get_args(Background), choice)


_PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "scale": (_scale, "[MIN, MAX] with 0 < MIN <= MAX"),
    "min_score": (lambda value: _require(SCORE_FLOOR <= _number(value) <= 1, float(value)), f"from {SCORE_FLOOR} to 1"),
    "angle": (_range, "[MIN, MAX] in degrees"),
    "mirror": (_flag, "true or false"),
    "cues": (lambda value: _require(value in get_args(Cues), value), "auto, outline or appearance"),
    "symmetry": (_symmetry, f"none, round or a number of turns up to {MAX_ORDER}"),
    "views": (_views, "a list of boxes, [[X, Y, WIDTH, HEIGHT], ...], or of entries with a picture and a box"),
    "picture": (lambda value: _require(isinstance(value, str), typed_path(str(value))), "a file's path"),
    "box": (_box, "[X, Y, WIDTH, HEIGHT] in pixels"),
    "polygon": (_polygon, "three or more points, [[X, Y], [X, Y], ...]"),
    "points": (_points, "words with their places, such as {grip: [X, Y]}"),
    "background": (_background, "auto, light, dark or none"),
    "calibration": (_calibration, "weights by name, such as {offset: 1.5}"),
    "counter_example": (_flag, "true or false"),
    "holes": (_flag, "true or false"),
    "pixels_per_unit": (lambda value: _require(_number(value) > 0, float(value)), "a positive number"),
    "layers": (lambda value: tuple(map(str, value if isinstance(value, list) else [value])), "a list of names"),
}
