"""The two tables of a run: a row per instance, and a row per scene."""

from typing import Any

from distrec.results.scene_instances import SceneInstances

SCENE_COLUMNS = ["scene", "status", "count", "error"]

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
}
_METRIC_COLUMN_TYPES: dict[str, type] = {"x_mm": float, "y_mm": float, "area_mm2": float}
_FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts so, even after blanks


def column_types(pixel_size_mm: float | None = None) -> dict[str, type]:
    """The instance table's columns in order, each with the type of its values in `records`."""
    return _COLUMN_TYPES | (_METRIC_COLUMN_TYPES if pixel_size_mm else {})


def columns(pixel_size_mm: float | None = None) -> list[str]:
    """The header of detections.csv."""
    return list(column_types(pixel_size_mm))


def records(detections: SceneInstances, pixel_size_mm: float | None = None) -> list[list[Any]]:
    """One list of typed values per instance, rounded to well below the accuracy of a fit."""
    table = []
    for instance in detections:
        angle_deg = round(instance.angle_deg, 3) + 0.0  # adding zero turns -0.0 into 0.0
        record = [
            detections.scene,
            instance.index,
            instance.model,
            instance.score,
            round(instance.x, 3),
            round(instance.y, 3),
            180.0 if angle_deg == -180.0 else angle_deg,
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
        ]
        if pixel_size_mm:
            metric = instance.x * pixel_size_mm, instance.y * pixel_size_mm, instance.area * pixel_size_mm**2
            record += [float(f"{value:.8g}") for value in metric]  # by digits: a pixel may be a micron or a metre
        table.append(record)
    return table


def rows(detections: SceneInstances, pixel_size_mm: float | None = None) -> list[list[Any]]:
    """The rows of detections.csv, for `csv.writer`."""
    table = records(detections, pixel_size_mm)
    for row in table:
        for column, as_cell in _CELL_WRITERS:
            row[column] = as_cell(row[column])
    return table


def scene_row(scene: str, status: str, count: int | None, error: str = "") -> list[Any]:
    """A row under `SCENE_COLUMNS`. Only a scene that is done has a count, so a failure never reads as "none found"."""
    return [as_text(scene), status, count if status == "done" else "", as_text(error)]


def as_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    text = text.replace("\r", "\n")  # csv.writer quotes only its own line ending, and a bare return would start a row
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


_AS_CELL: dict[type, Any] = {
    str: as_text,
    bool: lambda flag: "true" if flag else "false",
    tuple: lambda numbers: " ".join(map(str, numbers)),
}
_CELL_WRITERS = [(column, _AS_CELL[kind]) for column, kind in enumerate(_COLUMN_TYPES.values()) if kind in _AS_CELL]
