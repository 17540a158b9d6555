"""Pictures of what a short trial run found."""

import cv2

from distrec.inputs.scenes.listing import NAME_SUFFIX, read_scene
from distrec.store.reader import Run

PREVIEW = "preview"  # the folder in the run
LONGEST_SIDE_PX = 2000  # fills a screen
LONGEST_NAME = 60  # characters of a scene's name; a file name holds 255 bytes


def write_preview(run: Run) -> None:
    """Draw each scene's instances on it, in place of any earlier preview."""
    run.folder.remove(PREVIEW)
    for number, record in enumerate(run, start=1):
        if record.findings is not None:
            picture = run.detections(record).draw(read_scene(record.ref), max_side=LONGEST_SIDE_PX)
            encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR))[1]
            name = NAME_SUFFIX.sub("", record.ref.name).replace("/", "_")[-LONGEST_NAME:]
            run.folder.write(f"{PREVIEW}/{number:0{len(str(len(run)))}}-{name}.jpg", encoded.tobytes())
