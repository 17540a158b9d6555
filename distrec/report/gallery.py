"""The pictures and outlines of the scenes that a report shows."""

import logging
from functools import partial
from typing import Any

import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.core.settings import SCORE_FLOOR
from distrec.export.destination import OutputFolder
from distrec.export.pictures import Originals, is_plain, save
from distrec.export.selection import Selection
from distrec.export.threads import picture_threads
from distrec.inputs import files
from distrec.inputs.scenes.refs import SceneRef
from distrec.labels.shapes import bounds_around
from distrec.report.model_pictures import entries_of, svg_matrix
from distrec.report.paths import body_path, outline_paths, regions_path
from distrec.results.detections import Detections
from distrec.results.drawing import STRANGER_STEP, reduced
from distrec.results.instance import Instance
from distrec.results.regions import Box

log = logging.getLogger(__name__)

PICTURE_SIDE_PX = 1600  # fills most screens
CARD_SIDE_PX = 320  # a card on a dense screen
BLURRED_CARD_PX = 160  # a card that would get fewer pixels from the reduced scene gets a picture of its own
CARD_MARGIN = 1.3  # a card's side over the object's
DEFECT_STEP_PX = 0.8  # just over the steps of a mask
JPEG_QUALITY = 85  # enough to judge an outline by

Json = dict[str, Any]


def write_gallery(selection: Selection, numbers: set[int], out: OutputFolder) -> list[Json]:
    """Write the pictures of the numbered scenes, and return what the page's script needs to show them."""
    run, originals, scenes = selection.run, Originals(), []
    index_of, entries = {name: index for index, name in enumerate(run.model_names)}, entries_of(run)
    with picture_threads() as submit:
        for number, entry in enumerate(run.entries(), start=1):
            if number in numbers:
                detections = run.detections(run.record(entry), selection.min_score)
                instances = _instances(detections, index_of, entries)
                size = {"width": detections.width, "height": detections.height}
                border = regions_path(detections.strangers or (), STRANGER_STEP * max(size.values()))
                strangers = {"strangers": detections.stranger_count, "strangerPath": border}
                scenes.append({"name": entry.ref.name, **size, **strangers, "instances": instances})
                submit(detections, partial(add_pictures, scenes[-1], entry.ref, originals, f"pictures/{number}", out))
    if notes := [scene["note"] for scene in scenes if "note" in scene]:
        log.warning("the report has no picture of %s of its scenes, such as %s", f"{len(notes):,}", notes[0])
    return scenes


def window_around(bounds: Floats) -> list[int]:
    """The x, y, width and height of the square that a card shows of an object."""
    side = round(CARD_MARGIN * float((bounds[2:] - bounds[:2]).max())) + 1
    return [*np.rint((bounds[:2] + bounds[2:] - side) / 2).astype(int).tolist(), side, side]


def _instances(detections: Detections, index_of: dict[str, int], entries: dict[tuple[str, int], int]) -> list[Json]:
    """All that are stored, lowest first. Those that are kept are as the tables have them, hidden by no others.

    An instance's `row` is its place among all, and its `index` that among the kept.
    """
    stored = detections.at(SCORE_FLOOR)
    kept: dict[int, Instance] = {}
    if len(stored) == len(detections):
        stored = detections
    for row, name_and_score in enumerate(stored.models_and_scores()):
        if len(kept) < len(detections) and name_and_score == (detections[len(kept)].model, detections[len(kept)].score):
            kept[row] = detections[len(kept)]
    rows, described = list(kept), []
    for any_instance in stored.bottom_up():
        row = any_instance.index
        instance = kept.get(row, any_instance)
        row_of = rows if row in kept else range(len(stored))
        numbers = {
            "row": row,
            "index": instance.index if row in kept else None,
            "model": index_of[instance.model],
            "entry": entries[instance.model, instance.view],
            "under": [row_of[upper] for upper in instance.occluded_by],
            "overlaps": [row_of[other] for other in instance.overlaps],
        }
        described.append(numbers | _described(instance))
    return described


def _described(instance: Instance) -> Json:
    bounds = bounds_around(np.concatenate(instance.shape.rings))
    size_px = float((bounds[2:] - bounds[:2]).max())
    shown, hidden = outline_paths(instance, size_px)
    return {
        "score": instance.score,
        "visible": round(instance.visible, 2),
        "pose": [round(instance.x, 1), round(instance.y, 1), round(instance.angle_deg, 1), round(instance.scale, 3)],
        "fit": [round(instance.coverage, 2), round(instance.fit_error, 2)],
        "cues": instance.cues,
        "runnerUp": instance.runner_up or "",
        "mirrored": instance.mirrored,
        "cut": instance.cut_by_frame,
        "box": np.append(bounds[:2], bounds[2:] - bounds[:2]).round(1).tolist(),
        "window": window_around(bounds),
        "matrix": svg_matrix(instance),
        "body": body_path(instance.shape.rings, size_px),
        "shown": shown,
        "hidden": hidden,
        "defects": {
            kind: {"share": round(share, 4), "path": regions_path([region], DEFECT_STEP_PX)}
            for kind, share, region in (
                ("missing", instance.missing, instance.missing_region),
                ("extra", instance.extra, instance.extra_region),
            )
            if share
        },
    }


def add_pictures(scene: Json, ref: SceneRef, originals: Originals, stem: str, out: OutputFolder) -> None:
    """A scene that has gone or changed keeps its outlines, and says why it has no picture."""
    zoom = PICTURE_SIDE_PX / max(scene["width"], scene["height"])
    name = f"{stem}.jpg"
    path = out.file(name)
    try:
        if zoom >= 1 and is_plain(ref):
            originals.copy(ref, path)
        else:
            pixels = originals.pixels(ref)
            save(path, reduced(pixels, PICTURE_SIDE_PX), JPEG_QUALITY)
    except DistrecError as error:
        if out.would_drop(f"{stem}."):
            raise DistrecError(
                f"{error}. The earlier report is kept, as it has the picture; --overwrite replaces it"
            ) from error
        scene["note"] = str(error).replace(
            files.printable(ref.url), ref.name
        )  # the page is sent on, and paths are private
        return
    scene["picture"] = name
    for instance in scene["instances"]:
        if zoom < 1 and zoom * instance["window"][2] < BLURRED_CARD_PX:
            _add_close_up(instance, pixels, f"{stem}-{instance['row']}.jpg", out)


def _add_close_up(instance: Json, pixels: Pixels, name: str, out: OutputFolder) -> None:
    x, y, side, _ = instance["window"]
    left, top = max(x, 0), max(y, 0)
    box = Box(left, top, min(x + side, pixels.shape[1]) - left, min(y + side, pixels.shape[0]) - top)
    if box.width > 0 and box.height > 0:
        save(out.file(name), reduced(pixels[box.slices], CARD_SIDE_PX), JPEG_QUALITY)
        instance["closeUp"] = {"picture": name, "box": box}
