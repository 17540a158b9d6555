"""The export formats by name."""

import logging
import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import Truth
from distrec.export import coco, labelme, rasters, tables, yolo
from distrec.export.destination import OutputFolder, output_file, output_folder
from distrec.export.options import VALIDATION_SHARE, Format, Masks
from distrec.export.selection import Selection, Tally
from distrec.store.reader import Run

log = logging.getLogger(__name__)


def export(
    run: Run,
    format: str,
    path: str | os.PathLike[str],
    *,
    masks: str = Masks.visible,
    min_score: float | None = None,
    models: Collection[str] = (),
    max_points: int | None = None,
    images: bool = True,
    ids: Truth | None = None,
    split: float | None = None,
    overwrite: bool = False,
) -> Tally:
    """Write a run's results to a file or folder, and say how much was written.

    The arguments are the options of ``distrec export``; `ids` is a truth file from `evaluate.truth.read_truth`.
    """
    share = VALIDATION_SHARE if split is None else split
    files: dict[str, Callable[[Selection, Path], None]] = {
        Format.coco: coco.write_data_set,
        Format.coco_results: partial(coco.write_results, ids=ids),
        Format.csv: tables.write_csv,
        Format.parquet: tables.write_parquet,
        Format.scenes: tables.write_scenes,
        Format.counts: tables.write_counts,
    }
    folders: dict[str, Callable[[Selection, OutputFolder], None]] = {
        Format.yolo: partial(yolo.write_segments, images=images, split=share),
        Format.yolo_obb: partial(yolo.write_oriented_boxes, images=images, split=share),
        Format.yolo_boxes: partial(yolo.write_boxes, images=images, split=share),
        Format.labelme: partial(labelme.write_labelme, images=images),
        Format.labels: rasters.write_label_images,
        Format.cutouts: rasters.write_cutouts,
    }
    for name, value, choices in (("format", format, Format), ("masks", masks, Masks)):
        if value not in list(choices):
            raise DistrecError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    if ids and format != Format.coco_results:
        raise DistrecError("--ids-from applies only to --format coco-results")
    if split is not None and format not in (Format.yolo, Format.yolo_obb, Format.yolo_boxes):
        raise DistrecError("--split applies only to --format yolo, yolo-obb and yolo-boxes")
    if max_points is not None and format not in (Format.coco, Format.yolo, Format.labelme):
        raise DistrecError("--max-points applies only to --format coco, yolo and labelme")
    if not 0 <= share < 1:
        raise DistrecError(f"--split is the share of the scenes for validation, from 0 to under 1, not {share:g}")

    selection = Selection(run, min_score, Masks(masks), [models] if isinstance(models, str) else models, max_points)
    if format == Format.coco and images and not all(entry.ref.is_whole_file for entry in run.entries()):
        folder_path = Path(path).with_name(f"{Path(path).stem}-images")
        with output_file(path, overwrite) as file, output_folder(folder_path, format, overwrite) as folder:
            coco.write_data_set_with_pictures(selection, file, folder)
        log.info(
            "Other tools cannot open a page, frame or member by its name, so the data set's pictures are in %s",
            folder_path,
        )
    elif format in files:
        with output_file(path, overwrite) as file:
            files[format](selection, file)
    else:
        with output_folder(path, format, overwrite) as folder:
            folders[format](selection, folder)
    return selection.tally
