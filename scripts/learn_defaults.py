#!/usr/bin/env python3
"""Make the shipped parameters: render labelled sets of generated models, and run `distrec learn` on all of them.

    python scripts/learn_defaults.py [--sets FOLDER]

It starts from the present defaults and rewrites distrec/core/default_params.json.
"""

import argparse
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from distrec.core.params import default_params
from distrec.core.settings import Search
from distrec.learn.examples import examples_of_set
from distrec.learn.files import save_params
from distrec.learn.fitting import fit_params
from distrec.synth import shapes
from distrec.synth.sets import write_set
from distrec.synth.sketch import Picture
from distrec.synth.styles import STYLES

DEFAULTS = Path(__file__).parent.parent / "distrec" / "core" / "default_params.json"


class Recipe(NamedTuple):
    """One labelled set."""

    families: dict[str, int | None]  # with their numbers of models
    styles: str
    scenes: int  # of each style
    withheld: float = 0.0  # share of the models that lie in the scenes and are not sought: unknown look-alikes
    distortion: float = 0.0  # of the models' pictures, in diameters, as another camera or specimen gives
    changes: Mapping[str, Any] = {}  # to each of the styles
    unscaled: int = 8  # scenes that are also searched without a scale range


SMALL = {"scale": (0.45, 0.8), "objects": (8, 14), "piling": 0.6}
TINY = {"scale": (0.2, 0.45), "objects": (12, 20), "piling": 0.2}
BUSY = {"scale": (0.85, 1.2), "objects": (6, 12), "size": (800, 600)}
HANDHELD = {"tilt": 0.06, "piling": 0.1, "objects": (7, 12), "scale": (0.85, 1.15), "grounds": ("plain",)}
ASSORTED = {"mirror": True, "objects": (7, 11), "piling": 0.2}
DULL = {"finish": "grey", "shadow": 0.45, "piling": 0.6, "blur": (0.6, 1.3), "objects": (7, 12), "jpeg": 80}


RECIPES = [
    Recipe({"jigsaw": 12}, "plain backlit heap shadows", 14, withheld=0.33),
    Recipe({"jigsaw": 16}, "heap backlit textured plain", 14, withheld=0.5),
    Recipe({"jigsaw": 16}, "blurred noisy jpeg cut faint thick negative", 6, withheld=0.25),
    Recipe({"jigsaw": 400}, "plain heap textured backlit negative", 8, withheld=0.25),
    Recipe({"parts": None}, "tray", 20),
    Recipe({"parts": None}, "plain backlit heap textured cluttered cut faint", 8),
    Recipe({"parts": None}, "thick shiny shadows blurred noisy unknown negative", 8),
    Recipe({"parts": 6}, "shiny thick backlit negative", 12, distortion=0.005),
    Recipe({"parts": 6, "jigsaw": 3}, "large", 3),
    Recipe({"blobs": 40, "polygons": 25, "jigsaw": 10}, "textured heap cluttered faint negative", 12, withheld=0.2),
    Recipe({"blobs": 3, "polygons": 3}, "thick shiny backlit textured blurred unknown negative", 6, distortion=0.006),
    Recipe({"blobs": 150, "polygons": 150}, "textured plain cluttered negative", 6),
    Recipe({"tiles": 8}, "plain shadows backlit heap thick negative", 8, withheld=0.25),
    Recipe({"tiles": 3, "parts": 3}, "plain shadows shiny thick negative", 10, distortion=0.005),
    Recipe({"jigsaw": 8}, "heap backlit", 15),
    Recipe({"parts": None}, "plain textured faint shadows", 12, changes=SMALL),
    Recipe({"figures": 50, "blobs": 10}, "textured faint plain heap", 14, withheld=0.1, changes=DULL),
    Recipe({"figures": 20}, "textured faint shadows thick", 12, withheld=0.1, changes=DULL | SMALL),
    Recipe({"jigsaw": 10}, "heap faint noisy", 14, withheld=0.1, changes={"shadow": 0.45, "jpeg": 70}),
    Recipe({"parts": None}, "textured faint heap", 14, changes=DULL),
    Recipe({"figures": 3}, "shiny thick negative shiny", 14, distortion=0.006),
    Recipe({"parts": None}, "plain backlit clean", 12, changes={"mirror": True, "objects": (5, 8)}),
    Recipe({"parts": 8, "jigsaw": 4, "figures": 4}, "plain backlit clean textured", 10, withheld=0.15, changes=TINY),
    Recipe({"bars": 3, "tiles": 2, "sheets": 5}, "plain thick shiny faint shadows", 12, distortion=0.003, changes=BUSY),
    Recipe({"bars": 2, "figures": 1, "sheets": 8}, "shiny thick plain shiny", 12, distortion=0.003, changes=BUSY),
    Recipe({"bars": 3, "parts": 3, "cards": 6}, "plain thick faint", 10, changes=BUSY),
    Recipe({"jigsaw": 1000}, "plain shadows heap", 16, withheld=0.3, unscaled=0),
    Recipe({"tiles": 4}, "plain shadows backlit", 16, distortion=0.008, changes=HANDHELD),
    Recipe({"tiles": 2, "bars": 2, "blobs": 2}, "plain shiny thick", 14, distortion=0.008, changes=HANDHELD),
    Recipe({"parts": None}, "backlit plain clean backlit", 20, withheld=0.5, changes=ASSORTED),
    Recipe({"parts": None, "bars": 4}, "backlit plain clean faint", 20, withheld=0.6, changes=ASSORTED),
]
NEVER_SOUGHT = ("sheet", "card")  # they stand for furniture and print in a scene
WAVES = 4  # across a picture, in its distortion


def render_sets(folder: Path) -> list[Path]:
    """Render those of the sets that are not in the folder yet."""
    paths = [folder / f"set-{seed:02}" for seed in range(len(RECIPES))]
    for seed, (path, recipe) in enumerate(zip(paths, RECIPES, strict=True)):
        if not path.exists():
            render_set(path, recipe, seed)
    return paths


def render_set(path: Path, recipe: Recipe, seed: int) -> None:
    pictures = {k: v for name, count in recipe.families.items() for k, v in shapes.pictures(name, count, seed).items()}
    styles = [replace(STYLES[style], **recipe.changes) for style in recipe.styles.split()]
    write_set(path, pictures, styles, recipe.scenes * len(styles), seed)
    rng = np.random.default_rng(seed)
    for number, name in enumerate(rng.permutation(list(pictures))):
        file = path / "models" / f"{name}.png"
        if number < recipe.withheld * len(pictures) or name.startswith(NEVER_SOUGHT):
            file.unlink()
        elif recipe.distortion:
            Image.fromarray(distorted(pictures[name], recipe.distortion, rng)).save(file)


def distorted(picture: Picture, spread: float, rng: np.random.Generator) -> Picture:
    height, width = picture.shape[:2]
    shifts = rng.normal(0, spread * max(height, width), (WAVES, WAVES, 2))
    places = np.dstack(np.indices((height, width))[::-1]) + cv2.resize(shifts, (width, height))
    return cv2.remap(picture, places.astype(np.float32), None, cv2.INTER_LINEAR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=Path, help="keep the rendered sets in this folder, and reuse them")
    with tempfile.TemporaryDirectory() as scratch:
        scenes = []
        for folder, recipe in zip(render_sets(parser.parse_args().sets or Path(scratch)), RECIPES, strict=True):
            scenes += examples_of_set(folder, Search())
            scenes += islice(examples_of_set(folder, Search(), use_scale=False), recipe.unscaled)
    save_params(fit_params(scenes, default_params(), retrain=True), DEFAULTS)


if __name__ == "__main__":
    main()
