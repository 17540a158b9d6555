"""Pictures of what a short trial run found."""

import re
from collections.abc import Iterable

import cv2

from distrec.inputs.scenes.listing import read_scene
from distrec.inputs.scenes.refs import NAME_SUFFIX, SceneRef
from distrec.store.own_files import OwnFiles
from distrec.store.reader import Run

PREVIEW = "preview"  # the folder in the run
LONGEST_SIDE_PX = 2000  # fills a screen
LONGEST_NAME = 60  # characters of a scene's name; a file name holds 255 bytes


def write_preview(run: Run, scenes: Iterable[SceneRef], out: OwnFiles) -> None:
    """Draw each scene's instances on it. `scenes` are the run's as they were listed, with their URLs' secrets."""
    for number, (record, ref) in enumerate(zip(run, scenes, strict=True), start=1):
        if record.findings is not None:
            picture = run.detections(record).draw(read_scene(ref), max_side=LONGEST_SIDE_PX)
            name = re.sub(r"[/?]", "_", NAME_SUFFIX.sub("", ref.name))[-LONGEST_NAME:]
            with out.writing(f"{PREVIEW}/{number:0{len(str(len(run)))}}-{name}.jpg") as file:
                file.write(cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1].tobytes())
