#!/usr/bin/env python3
"""Make the shipped parameters: render labelled sets of generated models, and run `distrec learn` on all of them.

    python scripts/learn_defaults.py [--sets FOLDER]

It starts from the present defaults and rewrites distrec/core/default_params.json.
"""

import argparse
import tempfile
from itertools import islice
from pathlib import Path

from distrec.core.params import default_params
from distrec.core.settings import Search
from distrec.learn.examples import examples_of_set
from distrec.learn.files import save_params
from distrec.learn.fitting import fit_params
from distrec.synth import shapes
from distrec.synth.sets import write_set
from distrec.synth.styles import STYLES

DEFAULTS = Path(__file__).parent.parent / "distrec" / "core" / "default_params.json"

# Families with their numbers of models, styles, and scenes of each style.
SETS = [
    ({"jigsaw": 8}, ["plain", "backlit", "heap", "shadows"], 10),
    ({"jigsaw": 8}, ["heap", "backlit", "textured", "unknown"], 8),
    ({"jigsaw": 12}, ["blurred", "noisy", "jpeg", "cut", "faint", "thick", "negative"], 5),
    ({"jigsaw": 300}, ["plain", "heap", "textured", "unknown", "negative"], 5),
    ({"parts": None}, ["tray"], 24),
    ({"parts": None}, ["plain", "backlit", "heap", "textured", "cluttered", "cut", "faint"], 7),
    ({"parts": None}, ["thick", "shiny", "shadows", "blurred", "noisy", "unknown", "negative"], 7),
    ({"parts": 4}, ["shiny", "thick", "backlit", "negative"], 10),
    ({"parts": 6, "jigsaw": 3}, ["large"], 4),
    ({"blobs": 30, "polygons": 20, "jigsaw": 10}, ["textured", "heap", "cluttered", "faint", "negative"], 10),
    ({"blobs": 3, "polygons": 3}, ["thick", "shiny", "backlit", "textured", "blurred", "unknown", "negative"], 6),
    ({"blobs": 150, "polygons": 150}, ["textured", "plain", "cluttered", "negative"], 6),
]
UNSCALED_SCENES = 20  # of each set are also searched without a scale range


def render_sets(folder: Path) -> list[Path]:
    """Render those of the sets that are not in the folder yet."""
    paths = [folder / f"set-{seed:02}" for seed in range(len(SETS))]
    for seed, (path, (families, styles, each)) in enumerate(zip(paths, SETS, strict=True)):
        if not path.exists():
            pictures = {k: v for name, count in families.items() for k, v in shapes.pictures(name, count, seed).items()}
            write_set(path, pictures, [STYLES[style] for style in styles], each * len(styles), seed)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=Path, help="keep the rendered sets in this folder, and reuse them")
    with tempfile.TemporaryDirectory() as scratch:
        scenes = []
        for folder in render_sets(parser.parse_args().sets or Path(scratch)):
            scenes += examples_of_set(folder, Search())
            scenes += islice(examples_of_set(folder, Search(), use_scale=False), UNSCALED_SCENES)
    save_params(fit_params(scenes, default_params(), retrain=True), DEFAULTS)


if __name__ == "__main__":
    main()
