"""Labelled sets from `distrec synth`: exact piles of near twins, which the generated worlds hold too few of."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distrec.synth import shapes
from distrec.synth.sets import write_set
from distrec.synth.styles import STYLES


class Recipe(NamedTuple):
    """One labelled set."""

    families: dict[str, int | None]  # with their numbers of models
    styles: str
    scenes: int  # of each style
    withheld: float = 0.0  # fraction of the models that lie in the scenes and are not sought: unknown look-alikes
    changes: dict | None = None  # to each of the styles
    look_alikes: int = 1  # models in a row that differ in one trait


DULL = {"finish": "grey", "shadow": 0.45, "piling": 0.6, "blur": (0.6, 1.3), "objects": (7, 12), "jpeg": 80}
ASSORTED = {"mirror": True, "objects": (7, 11), "piling": 0.2}
RECIPES = [
    Recipe({"jigsaw": 10}, "plain backlit heap shadows", 4, withheld=0.3),
    Recipe({"jigsaw": 8}, "heap backlit", 7),
    Recipe({"jigsaw": 9}, "heap faint noisy", 4, withheld=0.1, changes={"shadow": 0.45, "jpeg": 70}),
    Recipe({"jigsaw": 900}, "plain shadows heap", 8, withheld=0.2),
    Recipe({"parts": None}, "heap backlit cluttered cut", 2),
    Recipe({"parts": 5}, "shiny thick metal negative", 3),
    Recipe({"figures": 50, "blobs": 10}, "textured faint plain heap", 5, withheld=0.1, changes=DULL),
    Recipe({"tiles": 6}, "plain shadows backlit thick", 3, withheld=0.25),
    Recipe({"cards": 70}, "covers steep", 8, withheld=0.2),
    Recipe({"parts": None}, "backlit plain clean", 6, withheld=0.5, changes=ASSORTED),
    Recipe({"parts": None, "bars": 4}, "clean backlit faint", 6, withheld=0.6, changes=ASSORTED),
    Recipe({"bolts": 9}, "clean plain metal", 5, withheld=0.5, look_alikes=3),
    Recipe({"plates": 6, "tokens": 6}, "clean plain glossy", 5, withheld=0.4, look_alikes=3),
    Recipe({"parts": 8}, "tilted", 12),
    Recipe({"jigsaw": 600}, "heap plain", 12),
]


def render_sets(folder):
    """Render those of the sets that are not in the folder yet, and return all."""
    paths = [folder / f"pile-{seed}" for seed in range(len(RECIPES))]
    for seed, (path, recipe) in enumerate(zip(paths, RECIPES, strict=True)):
        if not path.exists():
            _render_set(path, recipe, seed)
    return paths


def _render_set(path, recipe, seed):
    pictures = {}
    for name, count in recipe.families.items():
        pictures |= shapes.pictures(name, count, seed, recipe.look_alikes)
    styles = [replace(STYLES[style], **recipe.changes or {}) for style in recipe.styles.split()]
    write_set(path, pictures, styles, recipe.scenes * len(styles), seed)
    for name in np.random.default_rng(seed).permutation(list(pictures))[: round(recipe.withheld * len(pictures))]:
        (path / "models" / f"{name}.png").unlink()
