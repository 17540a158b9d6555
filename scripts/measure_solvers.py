#!/usr/bin/env python3
"""Measure each of the papers' solvers against its simple stand-in on new generated scenes, for docs/method.md."""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np

from distrec.core.arrays import Bools
from distrec.core.settings import Search
from distrec.matching.contour import proposals
from distrec.recognition import segmentation, solver
from distrec.recognition.branch_and_bound import search
from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections
from distrec.synth import shapes
from distrec.synth.layout import scale_range
from distrec.synth.scenes import render
from distrec.synth.styles import STYLES, Style
from distrec.synth.truth import Truth

SAME_PLACE = 0.1  # in diameters, between the centroids of a true instance and its detection
FIGURES = ("half-hidden recall", "mask IoU", "order found", "claims right", "proven")

# Name: family, number of models, style.
SETS: dict[str, tuple[str, int | None, Style]] = {
    "Heaps of jigsaw pieces": ("jigsaw", 8, STYLES["heap"]),
    "Heaps of parts": ("parts", None, STYLES["heap"]),
    "Jigsaw pieces among unknown objects": ("jigsaw", 8, STYLES["unknown"]),
    "Trays of coloured parts": ("parts", None, replace(STYLES["tray"], finish="colour")),
    "Printed cards": ("cards", 60, STYLES["covers"]),
}


def every_label(labels, symmetry, params):
    """Plain voting: each label that passed the screen stands."""
    return np.ones(len(labels.site), bool)


def greedy(energy, members, margins, states, budget):
    """The search's first answer, which also keeps the sampler from running."""
    return search(energy, members, margins, states, 0)[0], True


def verdicts_alone(sites, temperatures):
    """The feed-forward start."""
    sites.owners[(sites.owners > 0) & (sites.visible <= 0.5)] = segmentation.UNKNOWN


STAGE_1_ABLATIONS = {"Everything": nullcontext(), "No relaxation": patch.object(proposals, "labelling", every_label)}
STAGE_2_ABLATIONS = {
    "Greedy choice": patch.object(solver, "search", greedy),
    "No sampling of the segmentation": patch.object(segmentation, "segment", verdicts_alone),
    "No segmentation": patch.object(segmentation, "MIN_HIDDEN", 2.0),
}


def iou(first: Bools, second: Bools) -> float:
    return np.count_nonzero(first & second) / np.count_nonzero(first | second)


def tally(matcher: Matcher, proposed: tuple, truth: Truth, marks: dict[str, list[float]]) -> None:
    """Run Stage 2, and add the scene's marks. Masks and order count only the true instances that were found."""
    findings = matcher.recognize(*proposed)
    found, true_of = Detections(findings, matcher.catalogue), {}
    for instance in found:
        for number, true in enumerate(truth):
            is_near = np.hypot(*true.shape.centroid - (instance.x, instance.y)) < SAME_PLACE * true.shape.diameter
            if instance.model == true.model and is_near and number not in true_of.values():
                true_of.setdefault(instance.index, number)
    wanted = [number for number, true in enumerate(truth) if not true.ignore]
    marks["recall"] += [number in true_of.values() for number in wanted]
    marks["half-hidden recall"] += [number in true_of.values() for number in wanted if truth[number].visible < 0.5]
    marks["false alarms"].append(len(found) - len(true_of))
    marks["proven"].append(findings.stage2[2])
    for index, number in true_of.items():
        instance, true = found[index], truth[number]
        if not true.ignore:
            claimed = [true_of[upper] for upper in instance.occluded_by if upper in true_of]
            marks["order found"] += [upper in claimed for upper in true.occluded_by if upper in true_of.values()]
            marks["claims right"] += [upper > number for upper in claimed]
            marks["mask IoU"].append(iou(instance.visible_mask(), true.visible_mask()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=30, metavar="N", help="of each kind (default: 30)")
    parser.add_argument("--seed", type=int, default=101, metavar="N", help="of models and scenes (default: 101)")
    options = parser.parse_args()
    print("scenes", "method", "objects", "F1", *FIGURES, sep=" | ")
    for name, (family, count, style) in SETS.items():
        models = shapes.models(family, count, options.seed)
        matcher = Matcher.build(models, Search(scale=scale_range(models, style)))
        marks = {method: defaultdict(list) for method in STAGE_1_ABLATIONS | STAGE_2_ABLATIONS}
        for number in range(options.scenes):
            pixels, truth = render(models, np.random.default_rng([options.seed, number]), style)
            for method, ablation in reversed(STAGE_1_ABLATIONS.items()):
                with ablation:
                    proposed = matcher.propose(pixels)
                tally(matcher, proposed, truth, marks[method])
            for method, ablation in STAGE_2_ABLATIONS.items():
                with ablation:
                    tally(matcher, proposed, truth, marks[method])
        for method, own in marks.items():
            hits, objects = sum(own["recall"]), len(own["recall"])
            figures = [2 * hits / (hits + sum(own["false alarms"]) + objects), *(np.mean(own[key]) for key in FIGURES)]
            print(name, method, objects, *(f"{figure:.3f}" for figure in figures), sep=" | ", flush=True)


if __name__ == "__main__":
    main()
