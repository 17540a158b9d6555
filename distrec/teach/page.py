"""The page on which examples are marked and named."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.export.destination import OutputFolder, output_folder
from distrec.export.pictures import save
from distrec.inputs.scenes.listing import read_scene
from distrec.inputs.scenes.refs import SceneRef
from distrec.report.rendering import PAGE, write_page
from distrec.results.drawing import reduced
from distrec.teach.options import SHOWN_SCENES

log = logging.getLogger(__name__)

PICTURE_SIDE_PX = 6000  # small objects in a scan can still be marked, and a phone still decodes it
JPEG_QUALITY = 90


def write_teaching_page(
    scenes: Sequence[SceneRef], out: str | os.PathLike[str], most: int = SHOWN_SCENES, overwrite: bool = False
) -> Path:
    """Write the page with up to `most` scenes from all over the collection, and return its path."""
    shown, faults = [], []
    with output_folder(out, "teach", overwrite) as folder:
        for number in np.linspace(0, len(scenes), min(most, len(scenes)), endpoint=False).astype(int).tolist():
            folder.protect(scenes[number].url)
            try:
                shown.append(_scene(scenes[number], number + 1, folder, Path(out).expanduser().resolve()))
            except DistrecError as error:
                faults.append(error)
        if not shown:
            raise faults[0]
        data = {"key": digest_of(scenes[0].url), "scenes": shown}
        write_page(folder, "teach.html", __package__, data=data, scene_count=len(scenes))
    for fault in faults:
        log.warning("left out: %s", fault)
    return Path(out, PAGE)


def _scene(ref: SceneRef, number: int, folder: OutputFolder, out: Path) -> dict[str, Any]:
    """`source` is the file that models are cut from. A page of a stack has none, so it gets a copy."""
    pixels, source, picture = read_scene(ref), ref.url, f"pictures/{number}.jpg"
    save(folder.file(picture), reduced(pixels, PICTURE_SIDE_PX), JPEG_QUALITY)
    if ref.page is not None or ref.secret_url or not ref.url.isprintable():
        copy = f"pictures/{number}.png"
        save(folder.file(copy), pixels)
        source = (out / copy).as_posix()
    return {"name": ref.name, "width": pixels.shape[1], "height": pixels.shape[0], "picture": picture, "source": source}
