"""Make tests/store/format-N.zip, a small run that every later distrec must open.

    python scripts/make_store_fixture.py

Run it once for each new format; it never replaces a fixture. The run has both cues, overlapping objects, the pages of
a TIFF file, an empty scene, a failed one, a stranger, a named point and a name outside ASCII, and its scenes have been
moved.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from PIL import Image

import distrec
from distrec.store.layout import FORMAT_VERSION, WORK
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES

FIXTURE = Path(__file__).parents[1] / "tests" / "store" / f"format-{FORMAT_VERSION}.zip"
STYLE = replace(STYLES["plain"], size=(400, 300), objects=(3, 4), unknown=(1, 1), scale=(0.6, 0.9))


def main(scratch: Path) -> None:
    if FIXTURE.exists():
        sys.exit(f"{FIXTURE} exists, and must stay as it is")
    write_set(scratch, pictures("jigsaw", 2) | pictures("cards", 1), [STYLE], 3)
    scenes, out = scratch / "scenes", scratch / "run"
    (scratch / "models" / "models.yaml").write_text("jigsaw-1: {points: {grip: [60, 60]}}")
    _, second, third = sorted(scenes.iterdir())
    second.rename(scenes / "Würfel 100%.jpg")
    Image.open(third).save(scenes / "pages.tif", save_all=True, append_images=[Image.new("RGB", STYLE.size)])
    third.write_bytes(b"")
    for place in ("scenes", "moved"):
        scenes = scenes.rename(scratch / place)
        distrec.run(scratch / "models", scenes, out, scale=STYLE.scale, pixel_size_mm=0.25)
    shutil.rmtree(out / WORK)
    shutil.make_archive(str(FIXTURE.with_suffix("")), "zip", out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
