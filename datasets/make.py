"""Render the project's own labelled sets again, in place of the stored ones: ``python datasets/make.py``."""

import shutil
from dataclasses import replace
from pathlib import Path

from distrec.demo import JIGSAW_SET
from distrec.synth.sets import write_set
from distrec.synth.shapes import pictures
from distrec.synth.styles import STYLES

HERE = Path(__file__).resolve().parent
JPEG_QUALITY = 85  # keeps the repository and the wheel small

# Folder: family of models, styles taken in turn, number of scenes.
SETS = {
    JIGSAW_SET: ("jigsaw", ("plain", "backlit", "textured", "heap"), 8),
    HERE / "parts": ("parts", ("textured", "thick", "cluttered", "tray"), 4),
    HERE / "cards": ("cards", ("covers",), 3),
}

if __name__ == "__main__":
    for folder, (family, styles, scenes) in SETS.items():
        shutil.rmtree(folder, ignore_errors=True)
        compact = [replace(STYLES[name], jpeg=JPEG_QUALITY) for name in styles]
        instances, _ = write_set(folder, pictures(family), compact, scenes)
        print(f"{folder}: {scenes} scenes, {instances} objects")
