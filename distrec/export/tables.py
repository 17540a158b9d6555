"""The instance table as CSV or Parquet, and the tables by scene."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from distrec.core.errors import DistrecError
from distrec.export.selection import SelectedScene, Selection
from distrec.results import table

ROW_GROUP_ROWS = 50_000  # about 40 MB while they are Python values


@contextmanager
def csv_writer(path: Path, header: Sequence[str], selection: Selection) -> Iterator[Any]:
    """A `csv.writer` that has written the header."""
    with path.open("w", encoding=selection.table_encoding, errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        yield writer


def scene_row(scene: SelectedScene) -> list[Any]:
    """A scene's row in the scene table."""
    found = scene.detections
    if found is None:
        return table.scene_row(scene.ref.name, scene.status, None, scene.error)
    return table.scene_row(scene.ref.name, scene.status, len(found), scene.error, found.stranger_count, found.cut_short)


def write_csv(selection: Selection, path: Path) -> None:
    """A row per instance, as in a run's detections.csv."""
    run = selection.run
    with csv_writer(path, table.columns(run.units, run.catalogue) + run.time_columns, selection) as writer:
        for scene in selection:
            if scene.detections:
                writer.writerows(run.timed(scene.ref, table.rows(scene.detections, run.units)))


def write_scenes(selection: Selection, path: Path) -> None:
    """A row per scene, failed and empty ones too."""
    with csv_writer(path, table.SCENE_COLUMNS + selection.run.time_columns, selection) as writer:
        for scene in selection:
            writer.writerows(selection.run.timed(scene.ref, [scene_row(scene)]))


def write_counts(selection: Selection, path: Path) -> None:
    """A row per scene and a column per model. A scene that is not done has empty cells, not zeros."""
    run, models = selection.run, selection.model_names
    header = ["scene", "status", *map(table.as_text, models), "strangers", *run.time_columns]
    with csv_writer(path, header, selection) as writer:
        for scene in selection:
            counts: list[int | None] = [None] * (len(models) + 1)
            if scene.detections is not None:
                found = Counter(model for model, _ in scene.detections.models_and_scores())
                counts = [*(found[model] for model in models), scene.detections.stranger_count]
            writer.writerows(run.timed(scene.ref, [[table.as_text(scene.ref.name), scene.status, *counts]]))


def write_parquet(selection: Selection, path: Path) -> None:
    """The instance table with typed columns, and with names exactly as they are."""
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError as error:
        raise DistrecError("Parquet needs pyarrow: pip install pyarrow") from error
    arrow_types = {
        str: pyarrow.string(),
        int: pyarrow.int64(),
        float: pyarrow.float64(),
        bool: pyarrow.bool_(),
        table.FLAG_OR_NONE: pyarrow.bool_(),
        tuple: pyarrow.list_(pyarrow.int64()),
    }
    units, catalogue = selection.run.units, selection.run.catalogue
    types = table.column_types(units, catalogue) | dict.fromkeys(selection.run.time_columns, float)
    schema = pyarrow.schema({name: arrow_types[kind] for name, kind in types.items()})
    records = (
        row
        for scene in selection
        if scene.detections
        for row in selection.run.timed(scene.ref, table.records(scene.detections, units))
    )
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while group := list(islice(records, ROW_GROUP_ROWS)):
            writer.write_table(pyarrow.table(list(map(list, zip(*group, strict=True))), schema=schema))
