#!/usr/bin/env python3
"""Make the shipped parameters: render labelled sets of generated models, and run `distrec learn` on all of them.

    python scripts/learn_defaults.py [--sets FOLDER]

It starts from the present defaults and rewrites distrec/core/default_params.json.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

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


def render_sets(folder: Path) -> list[Path]:
    """Render those of the sets that are not in the folder yet."""
    paths = [folder / f"set-{seed:02}" for seed in range(len(SETS))]
    for seed, (path, (families, styles, each)) in enumerate(zip(paths, SETS, strict=True)):
        if not path.exists():
            pictures = {k: v for name, count in families.items() for k, v in shapes.pictures(name, count, seed).items()}
            write_set(path, pictures, [STYLES[style] for style in styles], each * len(styles), seed)
    return paths
