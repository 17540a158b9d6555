"""A run's report: one HTML page and its pictures, which open from disk."""

import colorsys
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.core.settings import DEFAULT_MIN_SCORE
from distrec.export.destination import output_folder
from distrec.export.selection import Selection
from distrec.report.census import Census, gallery_scenes, take_census
from distrec.report.gallery import write_gallery
from distrec.report.model_pictures import entries_of, write_model_pictures
from distrec.report.options import GALLERY_SCENES
from distrec.report.paths import ICON_SIDE, UNITS_PER_PX, icon_path
from distrec.report.rendering import PAGE, write_page
from distrec.results.drawing import PALETTE
from distrec.store.layout import SCENES_TABLE
from distrec.store.reader import Run

FOLDER = "report"
PICTURED_MODELS = 200  # in the table; of the others, those that the gallery lacks get only their outline
GOLDEN_TURN = 0.381966  # hues that follow each other by this never meet


def write_report(
    run: Run,
    out: str | os.PathLike[str] | None = None,
    *,
    min_score: float | None = None,
    gallery: int = GALLERY_SCENES,
    overwrite: bool = False,
) -> Path:
    """Write the report into the folder `out`, by default ``report`` in the run, and return the page's path.

    Counts and histograms cover the whole run; pictures are made of at most `gallery` scenes.
    """
    if out is None and "://" in run.url:
        raise DistrecError(f"{run.url} is not on a disk: name a local folder for the report with -o")
    target = Path(run.url, FOLDER) if out is None else out
    selection = Selection(run, min_score)
    with output_folder(target, FOLDER, overwrite) as folder:
        census = take_census(selection, folder.file(SCENES_TABLE))
        scenes = write_gallery(selection, gallery_scenes(census, gallery), folder)
        entries = entries_of(run)
        firsts = [entries[name, 0] for name in run.model_names]
        shown = {instance["entry"] for scene in scenes for instance in scene["instances"]}
        views = write_model_pictures(run, shown.union(firsts[:PICTURED_MODELS]), folder)
        models = _models(run, census, [views.get(entry, {}).get("picture") for entry in firsts])
        write_page(
            folder,
            "page.html",
            title=run.folder.name,
            date=time.strftime("%Y-%m-%d %H:%M"),
            threshold=_threshold(run, min_score),
            tally=selection.tally,
            census=census,
            models=models,
            icon_side=ICON_SIDE,
            scene_table=SCENES_TABLE,
            shown_instances=sum(len(scene["instances"]) for scene in scenes),
            data={
                "key": digest_of(run.url, run.state.results),
                "models": [{key: model[key] for key in ("name", "colour", "threshold")} for model in models],
                "views": views,
                "steps": census.steps(),
                "empty": len(census.empty),
                "unitsPerPx": UNITS_PER_PX,
                "scenes": scenes,
            },
        )
    return Path(target, PAGE)


def _threshold(run: Run, min_score: float | None) -> str:
    if chosen := min_score or run.min_score:
        return f"{chosen:g}"
    some_have_their_own = any(entry.min_score is not None for entry in run.catalogue)
    return f"{DEFAULT_MIN_SCORE:g}" + (", or the model's own" if some_have_their_own else "")


def _models(run: Run, census: Census, pictures: list[str | None]) -> list[dict[str, Any]]:
    shapes = {entry.model: entry.shape for entry in reversed(run.catalogue)}
    kept = np.flatnonzero(census.is_kept)
    order = kept[np.argsort(census.model[kept], kind="stable")]
    groups = np.split(order, np.bincount(census.model[kept], minlength=len(pictures)).cumsum()[:-1])
    return [
        {
            "index": index,
            "name": name,
            "colour": _colour(index),
            "threshold": census.thresholds[index],
            "picture": pictures[index],
            "icon": icon_path(shapes[name]),
            "instances": len(group),
            "scenes": len(np.unique(census.scene[group])),
            "lowest_score": f"{census.score[group].min():.2f}" if len(group) else "",
        }
        for index, (name, group) in enumerate(zip(run.model_names, groups, strict=True))
    ]


def _colour(model: int) -> str:
    """That of the overlay pictures, and beyond their palette a new one for each model."""
    if model < len(PALETTE):
        return "#{:02x}{:02x}{:02x}".format(*PALETTE[model])
    parts = colorsys.hls_to_rgb(model * GOLDEN_TURN % 1, 0.5 + 0.14 * (model % 3), 0.85)
    return "#" + "".join(f"{round(255 * part):02x}" for part in parts)
