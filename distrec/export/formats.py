"""The export formats by name."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import Truth
from distrec.export import coco, labelme, rasters, tables, yolo
from distrec.export.destination import OutputFolder, output_file, output_folder
from distrec.export.options import Format, Masks
from distrec.export.selection import Selection, Tally
from distrec.store.reader import Run


def export(
    run: Run,
    format: str,
    path: str | os.PathLike[str],
    *,
    masks: str = Masks.visible,
    min_score: float | None = None,
    images: bool = True,
    ids: Truth | None = None,
    overwrite: bool = False,
) -> Tally:
    """Write a run's results to a file or folder, and say how much was written.

    The arguments are the options of ``distrec export``; `ids` is a truth file from `evaluate.truth.read_truth`.
    """
    files: dict[str, Callable[[Selection, Path], None]] = {
        Format.coco: coco.write_data_set,
        Format.coco_results: partial(coco.write_results, ids=ids),
        Format.csv: tables.write_csv,
        Format.parquet: tables.write_parquet,
        Format.scenes: tables.write_scenes,
    }
    folders: dict[str, Callable[[Selection, OutputFolder], None]] = {
        Format.yolo: partial(yolo.write_segments, images=images),
        Format.yolo_obb: partial(yolo.write_oriented_boxes, images=images),
        Format.labelme: partial(labelme.write_labelme, images=images),
        Format.labels: rasters.write_label_images,
        Format.cutouts: rasters.write_cutouts,
    }
    for name, value, choices in (("format", format, Format), ("masks", masks, Masks)):
        if value not in list(choices):
            raise DistrecError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if ids and format != Format.coco_results:
        raise DistrecError("--ids-from applies only to --format coco-results")

    selection = Selection(run, min_score, Masks(masks))
    if format in files:
        with output_file(path, overwrite) as file:
            files[format](selection, file)
    else:
        with output_folder(path, format, overwrite) as folder:
            folders[format](selection, folder)
    return selection.tally
