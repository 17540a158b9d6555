"""The pictures and outlines of the scenes that a report shows."""

import logging
from functools import partial
from typing import Any

import numpy as np

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.export.destination import OutputFolder
from distrec.export.pictures import Originals, is_plain, save
from distrec.export.selection import Selection
from distrec.export.threads import picture_threads
from distrec.inputs import files
from distrec.inputs.scenes.refs import SceneRef
from distrec.report.paths import outline_paths
from distrec.results.drawing import reduced
from distrec.results.instance import Instance
from distrec.results.regions import Box

log = logging.getLogger(__name__)

PICTURE_SIDE_PX = 1600  # fills most screens
CARD_SIDE_PX = 320  # a card on a dense screen
BLURRED_CARD_PX = 160  # a card that would get fewer pixels from the reduced scene gets a picture of its own
CARD_MARGIN = 1.3  # a card's side over the object's
JPEG_QUALITY = 85  # enough to judge an outline by

Json = dict[str, Any]


def write_gallery(selection: Selection, numbers: set[int], out: OutputFolder) -> list[Json]:
    """Write the pictures of the numbered scenes, and return what the page's script needs to show them."""
    run, originals, scenes = selection.run, Originals(), []
    index_of = {name: index for index, name in enumerate(run.model_names)}
    with picture_threads() as submit:
        for number, entry in enumerate(run.entries(), start=1):
            if number in numbers:
                detections = run.detections(run.record(entry), selection.min_score)
                instances = [_described(instance, index_of[instance.model]) for instance in detections.bottom_up()]
                size = {"width": detections.width, "height": detections.height}
                scenes.append({"name": entry.ref.name, **size, "instances": instances})
                submit(detections, partial(_add_pictures, scenes[-1], entry.ref, originals, f"pictures/{number}", out))
    if notes := [scene["note"] for scene in scenes if "note" in scene]:
        log.warning("the report has no picture of %s of its scenes, such as %s", f"{len(notes):,}", notes[0])
    return scenes


def _described(instance: Instance, model: int) -> Json:
    low, high = instance.outline.min(axis=0), instance.outline.max(axis=0)
    size_px = float((high - low).max())
    side = round(CARD_MARGIN * size_px) + 1
    shown, hidden = outline_paths(instance, size_px)
    return {
        "index": instance.index,
        "model": model,
        "score": instance.score,
        "visible": round(instance.visible, 2),
        "pose": [round(instance.x, 1), round(instance.y, 1), round(instance.angle_deg, 1), round(instance.scale, 3)],
        "fit": [round(instance.coverage, 2), round(instance.fit_error, 2)],
        "cues": instance.cues,
        "mirrored": instance.mirrored,
        "cut": instance.cut_by_frame,
        "under": instance.occluded_by,
        "window": [*np.rint((low + high - side) / 2).astype(int).tolist(), side, side],
        "shown": shown,
        "hidden": hidden,
    }


def _add_pictures(scene: Json, ref: SceneRef, originals: Originals, stem: str, out: OutputFolder) -> None:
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
            _add_close_up(instance, pixels, f"{stem}-{instance['index']}.jpg", out)


def _add_close_up(instance: Json, pixels: Pixels, name: str, out: OutputFolder) -> None:
    x, y, side, _ = instance["window"]
    left, top = max(x, 0), max(y, 0)
    box = Box(left, top, min(x + side, pixels.shape[1]) - left, min(y + side, pixels.shape[0]) - top)
    if box.width > 0 and box.height > 0:
        save(out.file(name), reduced(pixels[box.slices], CARD_SIDE_PX), JPEG_QUALITY)
        instance["closeUp"] = {"picture": name, "box": box}
