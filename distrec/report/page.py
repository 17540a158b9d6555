"""A run's report: one HTML page and its pictures, which open from disk."""

import os
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.settings import DEFAULT_MIN_SCORE
from distrec.export.destination import output_folder
from distrec.export.selection import Selection
from distrec.report.census import Census, gallery_scenes, take_census
from distrec.report.gallery import write_gallery
from distrec.report.options import GALLERY_SCENES
from distrec.report.paths import ICON_SIDE, UNITS_PER_PX, icon_path
from distrec.results.drawing import colours_of
from distrec.store.layout import SCENES_TABLE
from distrec.store.reader import Run
from distrec.version import __version__

FOLDER = "report"
PAGE = "index.html"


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
        models = _models(run, census)
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("distrec.report"), autoescape=True, undefined=jinja2.StrictUndefined
        )
        templates.filters["count"] = "{:,}".format
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        page = templates.get_template("page.html").render(
            title=run.folder.name,
            version=__version__,
            threshold=_threshold(run, min_score),
            tally=selection.tally,
            census=census,
            models=models,
            icon_side=ICON_SIDE,
            scene_table=SCENES_TABLE,
            shown_instances=sum(len(scene["instances"]) for scene in scenes),
            data={
                "models": [{key: model[key] for key in ("name", "colour")} for model in models],
                "kept": census.kept.tolist(),
                "dropped": census.dropped.tolist(),
                "unitsPerPx": UNITS_PER_PX,
                "scenes": scenes,
            },
        )
        folder.file(PAGE).write_text(page, encoding="utf-8", errors="replace")
    return Path(target, PAGE)


def _threshold(run: Run, min_score: float | None) -> str:
    if chosen := min_score or run.min_score:
        return f"{chosen:g}"
    some_have_their_own = any(entry.min_score is not None for entry in run.catalogue)
    return f"{DEFAULT_MIN_SCORE:g}" + (", or the model's own" if some_have_their_own else "")


def _models(run: Run, census: Census) -> list[dict[str, Any]]:
    shapes = {entry.model: entry.shape for entry in reversed(run.catalogue)}
    colours = colours_of(run.model_names)
    order = np.argsort(census.model, kind="stable")
    groups = np.split(order, census.kept.sum(axis=1).cumsum()[:-1])
    return [
        {
            "index": index,
            "name": name,
            "colour": "#{:02x}{:02x}{:02x}".format(*colours[name]),
            "icon": icon_path(shapes[name]),
            "instances": len(group),
            "scenes": len(np.unique(census.scene[group])),
            "lowest_score": f"{census.score[group].min():.2f}" if len(group) else "",
        }
        for index, (name, group) in enumerate(zip(run.model_names, groups, strict=True))
    ]
