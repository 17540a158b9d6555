#!/usr/bin/env python3
"""Measure, on new generated scenes, what each ingredient of the outline cue adds; then calibration and false alarms."""

import argparse
import tempfile
from contextlib import nullcontext
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import numpy as np
from distrec.matching.contour.support import UNMATCHED
from distrec.recognition.evidence import OWNED_SHARE
from scipy.special import expit

from distrec.core.params import default_params
from distrec.core.settings import Search
from distrec.features import sites
from distrec.learn.examples import Examples, examples_of_set
from distrec.matching.contour import matching
from distrec.recognition import joint, ownership
from distrec.recognition.branch_and_bound import search
from distrec.recognition.matcher import Matcher
from distrec.recognition.score import score_network
from distrec.results.detections import Detections
from distrec.synth import shapes
from distrec.synth.scenes import render
from distrec.synth.sets import write_set
from distrec.synth.styles import STYLES

SETS = {"heap": ("jigsaw", 8, "heap"), "parts": ("parts", None, "heap"), "figures": ("figures", 60, "textured")}
SCORE_BANDS = (0.05, 0.3, 0.7, 0.85, 0.95, 1.0)
EMPTY_SCENES = 100


def all_own_their_edges(edges, support, handicaps, params):
    fate = np.select(
        [support.edge >= 0, support.edge == UNMATCHED], [ownership.OWNED, ownership.MISSING], ownership.BEYOND_FRAME
    )
    share = np.add.reduceat(1.0 * (support.edge >= 0), support.offsets[:-1]) / np.diff(support.offsets)
    return ownership.Ownership(fate.astype(np.uint8), share, np.zeros(3, np.int64))


def without_corners(points, sizes, lengths, step, at_corners, cut=sites.cut_segments):
    return cut(points, sizes, lengths, step, False)


ABLATIONS = {
    "Everything": nullcontext(),
    "Sites not placed on corners": patch.object(sites, "cut_segments", without_corners),
    "No relaxation: every label that passed the screen": patch.object(matching, "relax", lambda field: field.gains > 0),
    "Stage 2 greedy": patch.object(ownership, "search", lambda *problem: search(*problem, budget=0)),
    "No Stage 2": patch.object(joint, "assign_edges", all_own_their_edges),
}


def examples_of(folder: Path) -> Examples:
    return Examples(*map(np.concatenate, zip(*examples_of_set(folder, Search()), strict=True)))


def scores_of(examples: Examples) -> np.ndarray:
    return expit(score_network(default_params().outline_score).log_odds(examples.measures))


def f1(examples: Examples, kept: np.ndarray, objects: int) -> float:
    return 2 * examples.outline_real[kept].sum() / (kept.sum() + objects)


def row(name: str, values: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{value:.3f}" for value in values) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=40, help="in each set")
    parser.add_argument("--seed", type=int, default=101, help="the shipped parameters were learned on seeds under 100")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders, objects = [Path(scratch, name) for name in SETS], []
        for folder, (family, count, style) in zip(folders, SETS.values(), strict=True):
            pictures = shapes.pictures(family, count, options.seed)
            objects.append(write_set(folder, pictures, [STYLES[style]], options.scenes, options.seed)[0])
        print("| F1 | " + " | ".join(f"{name} ({count})" for name, count in zip(SETS, objects, strict=True)) + " |")
        results = {}
        for name, ablation in ABLATIONS.items():
            with ablation:
                results[name] = [(examples_of(folder), count) for folder, count in zip(folders, objects, strict=True)]
            row(name, [f1(one, scores_of(one) >= 0.5, count) for one, count in results[name]])
    whole = results["Everything"]
    by_share = [
        [f1(one, one.measures[:, OWNED_SHARE] > least, count) for one, count in whole]
        for least in np.arange(0, 1, 0.02)
    ]
    row("Share of outline as the score, at its best threshold", max(by_share, key=sum))

    scores = np.concatenate([scores_of(one) for one, _ in whole])
    real = np.concatenate([one.outline_real for one, _ in whole])
    for low, high in pairwise(SCORE_BANDS):
        band = (low < scores) & (scores <= high)
        print(f"Scores {low} to {high}: {real[band].sum():.0f} of {band.sum()} real")
    for family, count in (("jigsaw", 8), ("parts", None), ("jigsaw", 1000)):
        models, alarms = shapes.models(family, count, options.seed), 0
        matcher = Matcher.build(models, Search(scale=(0.7, 1.4)))
        for number in range(EMPTY_SCENES):
            pixels = render(models[:8], np.random.default_rng([options.seed, number]), "negative")[0]
            alarms += len(Detections(matcher.find(pixels), matcher.catalogue))
        print(f"{len(models)} {family} models: {alarms} false alarms in {EMPTY_SCENES} scenes of unknown things")


if __name__ == "__main__":
    main()
