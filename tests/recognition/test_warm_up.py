"""Only the first run on a machine compiles."""

import importlib
import pkgutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from numba.core.dispatcher import Dispatcher

import distrec
from distrec.core.settings import SCORE_FLOOR, Search
from distrec.pipeline import compiling
from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections
from distrec.results.polygons import pixel_rings
from distrec.synth.machine_parts import draw_parts
from distrec.synth.scenes import render
from tests.cards import card, pose_at, rolled, scene_of
from tests.drawing import models_of
from tests.hardware import NUT, photograph, snapshot

PACKAGES = ("core", "geometry", "features", "library", "matching", "likelihood", "recognition", "results", "inputs")


def signatures():
    """How many each kernel of a run has in this process, leaving out those that only kernels call."""
    counts = {}
    for package in PACKAGES:
        for module in pkgutil.walk_packages([str(Path(distrec.__file__).with_name(package))], f"distrec.{package}."):
            for value in vars(importlib.import_module(module.name)).values():
                if isinstance(value, Dispatcher) and not value.targetoptions.get("no_cpython_wrapper"):
                    counts[f"{value.__module__}.{value.__name__}"] = len(value.signatures)
    return counts


def recognize_all_kinds():
    """Models, scenes and searches of every kind that takes its own way through the kernels."""
    drawn = {name: draw_parts()[name] for name in ("key", "plate-3-holes", "plate-4-holes", "washer")}
    models = models_of(**drawn, card=card(0), nut=snapshot(NUT), tiny=snapshot(NUT)[::4, ::4])
    scenes = [
        render(models[:5], np.random.default_rng(0), "unknown")[0],
        scene_of((rolled(card(0), 0.45), pose_at(240, 200, 0, 1.2))),
        photograph((NUT, 60, 60, 0), (NUT, 90, 80, 20)),
        np.asfortranarray(card(0)),
        np.zeros((1, 1, 1), np.uint8),
    ]
    for search in Search(), Search((0.7, 1.4), (-90, 90), True, "outline", region=(10, 20, 300, 300)):
        matcher = Matcher.from_arrays(Matcher.build(models, search).to_arrays())
        for pixels in scenes:
            for instance in Detections(matcher.find(pixels), matcher.catalogue, SCORE_FLOOR):
                pixel_rings(instance.visible_region)


def check_warm_up():
    compiling.warm_up(2)
    compiling._warm_up_masks()
    warmed = signatures()
    assert len(warmed) > 50
    assert all(warmed.values()), [name for name, count in warmed.items() if not count]
    recognize_all_kinds()
    assert signatures() == warmed, signatures().items() - warmed.items()


def test_warming_up_leaves_no_kernel_to_compile():
    """In a new process, as this one has already used them."""
    script = f"from {__name__} import check_warm_up; check_warm_up()"
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)
