"""Draw docs/result.png again: three generated scenes, and what distrec finds in them at its default threshold."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import distrec
from distrec.core.arrays import Pixels
from distrec.synth import shapes
from distrec.synth.scenes import render
from distrec.synth.styles import Style

TARGET = Path(__file__).resolve().parent.parent / "docs" / "result.png"
SIDE_PX, GUTTER_PX = 480, 8
COLOURS = 255  # a palette makes the file a third of the size

PANEL = Style(size=(SIDE_PX, SIDE_PX), scale=(0.8, 1.15), piling=0.5, inset=0.5, noise=(1.5, 1.5))
# Family of models: the scene's style, and a seed chosen for a layout that reads well.
PANELS = {
    "jigsaw": (replace(PANEL, objects=(9, 9)), 1),
    "parts": (replace(PANEL, objects=(11, 11), finish="grey"), 4),
    "cards": (replace(PANEL, objects=(6, 6), scale=(0.6, 0.85), tilt=0.06, grounds=("wood",)), 5),
}


def panel(family: str, style: Style, seed: int) -> Pixels:
    """Render a scene, recognise it and draw the result."""
    models = shapes.models(family)
    pixels, truth = render(models, np.random.default_rng(seed), style)
    found = distrec.recognize(pixels, distrec.Library(models), scale=style.scale)
    print(f"{family}: {len(found)} detections for {len(truth)} objects")
    return found.draw()


if __name__ == "__main__":
    sheet = Image.new("RGB", (len(PANELS) * (SIDE_PX + GUTTER_PX) - GUTTER_PX, SIDE_PX), "white")
    for number, (family, (style, seed)) in enumerate(PANELS.items()):
        sheet.paste(Image.fromarray(panel(family, style, seed)), (number * (SIDE_PX + GUTTER_PX), 0))
    palette = sheet.quantize(COLOURS, Image.Quantize.MAXCOVERAGE, kmeans=4)
    sheet.quantize(palette=palette).save(TARGET, optimize=True)  # only a given palette is dithered
    print(f"{TARGET}: {TARGET.stat().st_size / 1000:.0f} kB")
