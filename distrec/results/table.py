"""The two tables of a run: a row per instance, and a row per scene."""

from typing import Any

import numpy as np

from distrec.core.findings import Catalogue
from distrec.results.calibration import Calibration, Units
from distrec.results.instance import Instance
from distrec.results.scene_instances import SceneInstances

SCENE_COLUMNS = ["scene", "status", "count", "error", "strangers", "cut_short"]
FLAG_OR_NONE = bool | None  # the type of a column; those of floats may always hold None

_COLUMN_TYPES: dict[str, type] = {
    "scene": str,
    "instance": int,
    "model": str,
    "score": float,
    "x": float,
    "y": float,
    "angle_deg": float,
    "scale": float,
    "mirrored": bool,
    "visible": float,
    "occluded_by": tuple,
    "cut_by_frame": bool,
    "area": float,
    "coverage": float,
    "fit_error": float,
    "symmetry": int,
    "cues": str,
    "view": int,
    "runner_up": str,
    "overlaps": tuple,
    "missing": float,
    "extra": float,
}
_METRIC_COLUMN_TYPES: dict[str, type] = {"x_mm": float, "y_mm": float, "area_mm2": float}
_FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts so, even after blanks


def column_types(units: Units = None, catalogue: Catalogue = ()) -> dict[str, Any]:
    """The instance table's columns in order, each with the type of its values in `records`."""
    types: dict[str, Any] = _COLUMN_TYPES | (_METRIC_COLUMN_TYPES if units else {})
    if isinstance(units, Calibration):
        types["plane_angle_deg"] = float
    for name in _point_names(catalogue):
        types |= {f"{name}_x": float, f"{name}_y": float, f"{name}_shows": FLAG_OR_NONE}
        types |= {f"{name}_x_mm": float, f"{name}_y_mm": float} if units else {}
    return types


def columns(units: Units = None, catalogue: Catalogue = ()) -> list[str]:
    """The header of detections.csv."""
    return list(column_types(units, catalogue))


def records(detections: SceneInstances, units: Units = None) -> list[list[Any]]:
    """One list of typed values per instance, rounded to well below the accuracy of a fit."""
    point_names = _point_names(detections.catalogue) if len(detections) else []
    is_measured = can_measure(detections, units)
    table = []
    for instance in detections:
        record: list[Any] = [
            detections.scene,
            instance.index,
            instance.model,
            instance.score,
            round(instance.x, 3),
            round(instance.y, 3),
            _rounded_angle(instance.angle_deg),
            round(instance.scale, 5),
            instance.mirrored,
            round(instance.visible, 4),
            instance.occluded_by,
            instance.cut_by_frame,
            round(instance.area, 1),
            round(instance.coverage, 3),
            round(instance.fit_error, 3),
            instance.symmetry,
            instance.cues,
            instance.view,
            instance.runner_up or "",
            instance.overlaps,
            None if instance.missing is None else round(instance.missing, 4),
            None if instance.extra is None else round(instance.extra, 4),
        ]
        if units:
            record += _in_millimetres(instance, units) if is_measured else [None] * 4
        for name in point_names:
            point = instance.points.get(name)
            record += [round(point.x, 3), round(point.y, 3), point.shows] if point else [None] * 3
            if units:
                record += _point_in_millimetres(point.x, point.y, units) if point and is_measured else [None] * 2
        table.append(record)
    return table


def can_measure(detections: SceneInstances, units: Units) -> bool:
    """False for a scene of another size than its calibration's, which gets no millimetres."""
    return not isinstance(units, Calibration) or units.fits(detections.width, detections.height)


def rows(detections: SceneInstances, units: Units = None) -> list[list[Any]]:
    """The rows of detections.csv, for `csv.writer`."""
    return [
        [_AS_CELL[type(value)](value) if type(value) in _AS_CELL else value for value in record]
        for record in records(detections, units)
    ]


def scene_row(
    scene: str, status: str, count: int | None, error: str = "", strangers: int | None = None, cut_short: bool = False
) -> list[Any]:
    """A row under `SCENE_COLUMNS`. Only a scene that is done has a count, so a failure never reads as "none found"."""
    if status != "done":
        return [as_text(scene), status, "", as_text(error), None, None]
    return [as_text(scene), status, count, as_text(error), strangers, _AS_CELL[bool](cut_short)]


def _point_names(catalogue: Catalogue) -> list[str]:
    return list(dict.fromkeys(name for entry in catalogue for name, _, _ in entry.points))


def _rounded_angle(degrees: float) -> float:
    degrees = round(degrees, 3) + 0.0  # adding zero turns -0.0 into 0.0
    return 180.0 if degrees == -180.0 else degrees


def _in_millimetres(instance: Instance, units: float | Calibration) -> list[float]:
    if not isinstance(units, Calibration):
        return _by_digits(instance.x * units, instance.y * units, instance.area * units**2)
    *lengths, angle_deg = units.measure(instance)
    return [*_by_digits(*lengths), _rounded_angle(angle_deg)]


def _point_in_millimetres(x: float, y: float, units: float | Calibration) -> list[float]:
    place = np.array([[x, y]])
    return _by_digits(*(units.to_plane(place) if isinstance(units, Calibration) else units * place)[0])


def _by_digits(*values: float) -> list[float]:
    """Rounded so, as a pixel may be a micron or a metre."""
    return [float(f"{value:.8g}") for value in values]


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = text.replace("\r", "\n")  # csv.writer quotes only its own line ending, and a bare return would start a row
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


_AS_CELL: dict[type, Any] = {
    str: as_text,
    bool: lambda flag: "true" if flag else "false",
    tuple: lambda numbers: " ".join(map(str, numbers)),
}
