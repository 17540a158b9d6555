"""Measure depth order and visible masks on generated scenes, for docs/method-depth.md."""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

import distrec
from distrec.core.arrays import Bools
from distrec.results.detections import Detections
from distrec.synth import shapes
from distrec.synth.layout import scale_range
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES, Style
from distrec.synth.truth import Truth

SAME_PLACE = 0.05  # in diameters, between the centroids of a true instance and its detection
FIGURES = ("order found", "claims right", "mask IoU", "without unknown covers")

# Name: family, number of models, style.
SETS: dict[str, tuple[str, int | None, Style]] = {
    "Heaps of jigsaw pieces": ("jigsaw", 8, STYLES["heap"]),
    "Jigsaw pieces among unknown objects": ("jigsaw", 8, STYLES["unknown"]),
    "Trays of coloured parts": ("parts", None, replace(STYLES["tray"], finish="colour")),
    "Trays of grey parts": ("parts", None, STYLES["tray"]),
    "Printed cards": ("cards", 60, STYLES["covers"]),
    "Backlit jigsaw pieces": ("jigsaw", 8, STYLES["backlit"]),
}


def iou(first: Bools, second: Bools) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def tally(found: Detections, truth: Truth, marks: dict[str, list[float]]) -> None:
    """Add a scene's marks for each of `FIGURES`, counting only the true instances that were found."""
    true_of = {
        instance.index: number
        for instance in found
        for number, true in enumerate(truth)
        if instance.model == true.model
        and np.hypot(*true.shape.centroid - (instance.x, instance.y)) < SAME_PLACE * true.shape.diameter
    }
    for index, number in true_of.items():
        instance, true = found[index], truth[number]
        if true.ignore:
            continue
        claimed = [true_of[upper] for upper in instance.occluded_by if upper in true_of]
        marks["order found"] += [upper in claimed for upper in true.occluded_by if upper in true_of.values()]
        marks["claims right"] += [true.layer is not None and upper > number for upper in claimed]
        if true.layer is not None:
            less_known = instance.whole_mask()
            for upper in instance.occluded_by:
                less_known &= ~found[upper].whole_mask()
            marks["mask IoU"].append(iou(instance.visible_mask(), true.visible_mask()))
            marks["without unknown covers"].append(iou(less_known, true.visible_mask()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=30, metavar="N", help="of each kind (default: 30)")
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="of models and scenes (default: 1)")
    options = parser.parse_args()
    print("scenes", *FIGURES, sep=" | ")
    for name, (family, count, style) in SETS.items():
        models = shapes.models(family, count, options.seed)
        library, marks = distrec.Library(models), defaultdict[str, list[float]](list)
        for number in range(options.scenes):
            pixels, truth = render(models, np.random.default_rng([options.seed, number]), style)
            tally(distrec.recognize(pixels, library, scale=scale_range(models, style)), truth, marks)
        cells = (f"{np.mean(marks[key]):.3f} of {len(marks[key])}" if marks[key] else "none" for key in FIGURES)
        print(name, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
