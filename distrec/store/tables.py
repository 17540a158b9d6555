"""``detections.csv`` and ``scenes.csv``.

A row needs the instance's masks, which cost about a millisecond a scene. So workers make the rows as they go, and
they are kept beside the store, a file for each batch; the driver only puts them in order.
"""

import csv
import io
import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

from distrec.core.digests import digest_of
from distrec.results import table
from distrec.results.calibration import Units
from distrec.results.detections import Detections
from distrec.store.folders import Folder
from distrec.store.layout import DETECTIONS_TABLE, SCENES_TABLE, WORK, State
from distrec.store.own_files import OwnFiles
from distrec.store.reader import OPEN_BATCHES, Run, SceneEntry

log = logging.getLogger(__name__)


class Rows(NamedTuple):
    """One scene's part of ``detections.csv``."""

    scene: str
    text: str
    models: list[str]  # of each row
    strangers: int | None = None
    is_measured: bool = True  # False if the calibration is for another size of picture
    cut_short: bool = False


def rows_of(detections: Detections, units: Units) -> Rows:
    models = [model for model, _ in detections.models_and_scores()]
    text = _as_csv(table.rows(detections, units))
    is_measured = table.can_measure(detections, units)
    return Rows(detections.scene, text, models, detections.stranger_count, is_measured, detections.cut_short)


def keep_rows(folder: Folder, state: State, batch: str, rows: Mapping[int, Rows]) -> None:
    """Keep the rows of a batch's scenes, given by their row in it."""
    folder.write(_kept_path(state, batch), json.dumps(rows).encode())


def write_tables(run: Run, out: OwnFiles, subfolder: str = "") -> dict[str, int]:
    """Write both tables, and return the number of instances of each model."""
    counts = Counter(dict.fromkeys(run.model_names, 0))
    unmeasured, cut_short = [], 0
    start = "".encode(table_encoding(run))
    with out.writing(subfolder + SCENES_TABLE) as scenes, out.writing(subfolder + DETECTIONS_TABLE) as detections:
        detections.write(start + _encoded(_as_csv([table.columns(run.units, run.catalogue) + run.time_columns])))
        scenes.write(start + _encoded(_as_csv([table.SCENE_COLUMNS + run.time_columns])))
        for entry, rows in _rows_by_scene(run):
            text = _as_csv(run.timed(entry.ref, csv.reader(io.StringIO(rows.text)))) if run.time_columns else rows.text
            detections.write(_encoded(text))
            counts.update(rows.models)
            row = table.scene_row(
                rows.scene, entry.status, len(rows.models), entry.error, rows.strangers, rows.cut_short
            )
            scenes.write(_encoded(_as_csv(run.timed(entry.ref, [row]))))
            cut_short += rows.cut_short
            if not rows.is_measured:
                unmeasured.append(rows.scene)
    if cut_short:
        log.warning(
            "%s of the scenes repeat a pattern so often that their search was cut short; see cut_short in %s",
            f"{cut_short:,}",
            SCENES_TABLE,
        )
    if unmeasured:
        log.warning(
            "the calibration is for another size of picture, so %s of the scenes have no millimetres, such as %s",
            f"{len(unmeasured):,}",
            unmeasured[0],
        )
    return dict(counts)


def instance_counts(run: Run) -> dict[str, int]:
    """What `write_tables` would return."""
    counts = Counter(model for _, rows in _rows_by_scene(run) for model in rows.models)
    return {model: counts[model] for model in run.model_names}


def table_encoding(run: Run) -> str:
    """UTF-8, with the byte order mark if there is more than ASCII: without it, Excel garbles such text."""
    texts = chain(
        run.model_names, table.columns(None, run.catalogue), (entry.ref.name + entry.error for entry in run.entries())
    )
    return "utf-8" if all(text.isascii() for text in texts) else "utf-8-sig"


def _rows_by_scene(run: Run) -> Iterator[tuple[SceneEntry, Rows]]:
    kept = lru_cache(OPEN_BATCHES)(partial(_kept_rows, run))
    for entry in run.entries():
        rows: Rows | None = Rows(entry.ref.name, "", [])
        if entry.status == "done" and entry.place:
            rows = kept(entry.place.batch).get(entry.place.row)
        if rows is None or rows.scene != entry.ref.name:
            rows = rows_of(run.detections(run.record(entry)), run.units)
        yield entry, rows


def _kept_rows(run: Run, batch: str) -> dict[int, Rows]:
    try:
        kept = json.loads(run.folder.read(_kept_path(run.state, batch)) or b"")
    except ValueError:
        return {}
    return {int(row): Rows(*rows) for row, rows in kept.items()}


def _kept_path(state: State, batch: str) -> str:
    form = digest_of(state.min_score, state.pixel_size_mm, state.calibration, state.distrec_version, table.columns())
    return f"{WORK}/rows/{form}/{batch}.json"


def _as_csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a file's name need not be valid UTF-8
