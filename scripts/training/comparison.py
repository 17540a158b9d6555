"""Examples for the comparison networks: what the proposers really propose in generated worlds."""

import pickle
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.poses import similarity
from distrec.features.extraction import crop, extract
from distrec.geometry.warps import BENDS, WARP_SIZE, homographies, similarities_of
from distrec.library.describe import describe
from distrec.library.patches import CELL_PX
from distrec.library.references import MASK
from distrec.matching.cascade import FINE, best_turns, swept_places
from distrec.matching.crops import crops_of
from distrec.matching.final_fit import final_fit
from distrec.matching.hypotheses import BY_SWEEP, BY_TEXTURE, Hypotheses, joined
from distrec.matching.indexes import Indexes
from distrec.matching.limits import is_allowed
from distrec.matching.proposing import Screened, distinct, indexed_hypotheses, screen
from distrec.matching.refine import refine
from distrec.matching.templates import templates_of
from training.cases import THUMBNAIL, Case, pulled
from training.debian_stock import DebianStock

PLACES = 9  # of the sweep's, for each model and scene
KEPT = {"right": 6, "look-alike": 5, "wrong": 5}  # examples of each kind, likewise
UNLABELLED, CERTAIN = 255, 250  # a cell's label is a probability times CERTAIN
HELD_OUT_EVERY = 50  # worlds
MIN_STEP, MIN_EDGES = 10, 0.7  # grey levels and units: an instance that shows fewer such edges is left out


class Examples(NamedTuple):
    """N crops of one shape, and the M patches that they are compared with."""

    patches: np.ndarray  # (M, H, W, 5) uint8
    patch: np.ndarray  # (N,) index into `patches`
    crops: np.ndarray  # (N, H, W, 4) uint8
    labels: np.ndarray  # (N, h, w, 2) uint8: visible, differs
    is_right: np.ndarray  # (N,) bool, as are the rest
    shape_only: np.ndarray
    is_smallest: np.ndarray
    is_held_out: np.ndarray


def generate(seeds, path):
    """Write a dictionary of `Examples` by shape. A world that fails is skipped."""
    rows = defaultdict(list)
    for seed in seeds:
        try:
            for row in _examples_of_world(seed):
                rows[row[0].shape[:2]].append((*row, seed % HELD_OUT_EVERY == 0))
        except Exception as error:
            print(f"world {seed}: {error!r}", flush=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(pickle.dumps({shape: _stacked(some) for shape, some in rows.items()}))
    partial.rename(path)


def _stacked(rows):
    patches, *rest = zip(*rows, strict=True)
    unique = {id(patch): patch for patch in patches}
    numbers = {key: number for number, key in enumerate(unique)}
    return Examples(
        np.array(list(unique.values())), np.array([numbers[id(one)] for one in patches]), *map(np.array, rest)
    )


def load(paths):
    """Yield the `Examples` of each shape in files that `generate` wrote."""
    parts = defaultdict(list)
    for path in paths:
        for shape, some in pickle.loads(path.read_bytes()).items():
            parts[shape].append(some)
    while parts:
        some = parts.popitem()[1]
        firsts = np.cumsum([0, *(len(part.patches) for part in some[:-1])])
        some = [part._replace(patch=part.patch + first) for part, first in zip(some, firsts, strict=True)]
        yield Examples(*map(np.concatenate, zip(*some, strict=True)))


@cache
def _stock():
    return DebianStock()


def _examples_of_world(seed):
    case = Case([1, seed], _stock())
    if not case.models:
        return
    indexes = Indexes.build(describe(case.models, case.search))
    for _ in range(2):
        pixels, stage = case.scene()
        pixels = crop(pixels, None)
        scene, screened = screen(indexes, extract(pixels, indexes.parts(*pixels.shape[1::-1])), pixels)
        for number, reference in enumerate(indexes.references):
            hypotheses = _hypotheses(case, stage, indexes, scene, reference, screened.get(number, Screened()))
            yield from _examples(case, stage, scene, reference, hypotheses)


def _hypotheses(case, stage, indexes, scene, reference, screened):
    """What is proposed, and the true pose on each thing of the model's family, which a proposer may have missed."""
    templates, rng = templates_of(reference), case.world.rng
    family = case.pictures[reference.entry].thing.family
    poses = [case.true_pose(reference.entry, placed) for placed in stage.placed if placed.thing.family == family]
    true = np.zeros((len(poses), WARP_SIZE))
    for warp, pose in zip(true, poses, strict=True):
        matrix = pose @ np.linalg.inv(reference.from_picture)
        warp[:BENDS] = matrix.ravel() / matrix[2, 2]
    aligned = true.copy()
    refine(scene.levels, templates.edges, aligned, FINE)
    swept = best_turns(scene.levels, reference, templates, swept_places(scene.levels, reference, templates)[:PLACES])[0]
    hypotheses = joined(
        [
            indexed_hypotheses(indexes, scene, reference, screened, case.search.params),
            Hypotheses.flat(swept, BY_SWEEP),
            Hypotheses.flat(aligned, BY_SWEEP),
        ]
    )
    if rng.random() < 0.7:
        hypotheses = final_fit(scene.levels, reference, templates, hypotheses)
    hypotheses = joined([hypotheses, Hypotheses.flat(true, BY_TEXTURE)])
    return distinct(reference, hypotheses.take(is_allowed(reference, templates.edges.radius, hypotheses.outlines, 4)))[
        0
    ]


def _examples(case, stage, scene, reference, hypotheses):
    rng, patches, counts = case.world.rng, templates_of(reference).patches, dict.fromkeys(KEPT, 0)
    sizes = abs(similarities_of(hypotheses.warps)[1])
    for k in np.argsort(np.arange(len(sizes)) * rng.random(len(sizes)))[:30]:
        to_scene = homographies(hypotheses.warps[k : k + 1])[0]
        truth = case.truth(stage, reference.entry, to_scene @ reference.from_picture)
        kind = "right" if truth.is_right else "wrong" if truth.differs is None else "look-alike"
        if truth.is_right is None or counts[kind] >= KEPT[kind]:
            continue
        counts[kind] += 1
        finest = sum(patch.size_px < 1.5 * min(sizes[k], reference.size_px) for patch in patches[1:])
        visible = case.visible_mask(stage, truth.instance) if truth.is_right else None
        for patch in (patches[level] for level in sorted({0, min(finest, 1 + (rng.random() < 0.35))})):
            pixels = crops_of(scene.levels, patch, hypotheses.warps[k : k + 1])[0]
            labels, mask = (
                np.full((*patch.cell_weights.shape, 2), UNLABELLED, np.uint8),
                patch.planes[..., MASK] / np.float32(255),
            )
            if truth.is_right:
                shown = pulled(visible, to_scene @ patch.to_units, mask.shape) * mask
                if patch is patches[0] and _edge_pixels(pixels, shown) < MIN_EDGES * patch.size_px:
                    break
                labels[..., 0] = CERTAIN * (_cells(shown) / (patch.cell_weights + 1e-6)).clip(0, 1)
            if truth.differs is not None:
                to_thumbnail = similarity(0, THUMBNAIL) @ np.linalg.inv(
                    reference.from_picture @ case.pictures[reference.entry].pose
                )
                labels[..., 1] = CERTAIN * (
                    3 * _cells(pulled(np.float32(truth.differs), to_thumbnail @ patch.to_units, mask.shape))
                ).clip(0, 1)
            yield patch.planes, pixels, labels, bool(truth.is_right), bool(reference.shape_only), patch is patches[0]


def _edge_pixels(pixels, shown):
    steps = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3)))[..., :3].max(axis=2)
    return np.count_nonzero((steps > MIN_STEP) & (shown > 0.3))


def _cells(plane):
    return cv2.resize(plane, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)
