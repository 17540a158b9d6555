"""Train the comparison network on what the proposers really propose in generated worlds."""

import pickle
from collections import defaultdict

import cv2
import numpy as np

from distrec.core.poses import similarity
from distrec.features.extraction import crop, extract
from distrec.geometry.warps import BENDS, WARP_SIZE, homographies, similarities_of
from distrec.library.describe import describe
from distrec.library.patches import CELL_PX
from distrec.library.references import KNOWN, MASK
from distrec.likelihood import network
from distrec.likelihood.crops import crops_of
from distrec.matching.cascade import FINE, best_turns, swept_places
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
KEPT = {"right": 6, "look-alike": 3, "wrong": 4}  # examples of each kind, likewise
BATCH_PIXELS = 64 * 32 * 32 * 2
UNLABELLED = 255


def generate(seeds, path):
    """Write examples, grouped by the shape of their patch."""
    stock, examples = DebianStock(), defaultdict(list)
    for seed in seeds:
        case = Case([1, seed], stock)
        if not case.models:
            continue
        indexes = Indexes.build(describe(case.models, case.search))
        for _ in range(2):
            pixels, stage = case.scene()
            pixels = crop(pixels, None)
            scene, screened = screen(indexes, extract(pixels, indexes.parts(*pixels.shape[1::-1])), pixels)
            for number, reference in enumerate(indexes.references):
                hypotheses = _hypotheses(case, stage, indexes, scene, reference, screened.get(number, Screened()))
                for example in _examples(case, stage, scene, reference, hypotheses):
                    examples[example[1].shape[:2]].append(example)
    with path.open("wb") as file:
        pickle.dump(dict(examples), file)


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
    swept = best_turns(scene.levels, reference, templates, swept_places(scene.levels, reference, templates)[0][:PLACES])[0]
    hypotheses = joined([indexed_hypotheses(indexes, scene, reference, screened, case.search.params), Hypotheses.flat(swept, BY_SWEEP), Hypotheses.flat(aligned, BY_SWEEP)])
    if rng.random() < 0.7:
        hypotheses = final_fit(scene.levels, reference, templates, hypotheses)
    hypotheses = joined([hypotheses, Hypotheses.flat(true, BY_TEXTURE)])
    return distinct(reference, hypotheses.take(is_allowed(reference, templates.edges.radius, hypotheses.outlines, 4)))[0]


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
        patch = patches[0 if rng.random() < (0.55 if kind == "wrong" else 0.3) else min(finest, 1 + (rng.random() < 0.4))]
        labels, mask = np.full((*patch.cell_weights.shape, 2), UNLABELLED, np.uint8), patch.planes[..., MASK] / np.float32(255)
        if truth.is_right:
            shown = pulled(case.visible_mask(stage, truth.instance), to_scene @ patch.to_units, mask.shape)
            labels[..., 0] = 250 * (_cells(shown * mask) / (patch.cell_weights + 1e-6)).clip(0, 1)
        if truth.differs is not None:
            to_thumbnail = similarity(0, THUMBNAIL) @ np.linalg.inv(reference.from_picture @ case.pictures[reference.entry].pose)
            labels[..., 1] = 250 * (3 * _cells(pulled(np.float32(truth.differs), to_thumbnail @ patch.to_units, mask.shape))).clip(0, 1)
        yield patch.planes, crops_of(scene.levels, patch, hypotheses.warps[k : k + 1])[0], labels, truth.is_right, reference.shape_only


def _cells(plane):
    return cv2.resize(plane, None, fx=1 / CELL_PX, fy=1 / CELL_PX, interpolation=cv2.INTER_AREA)


def load(paths):
    examples = defaultdict(list)
    for path in paths:
        for shape, some in pickle.loads(path.read_bytes()).items():
            examples[shape] += some
    return examples


def batch_of(rng, examples, count):
    """Inputs and labels of some examples of one shape, flipped and recoloured alike."""
    models, crops, labels, is_right, shape_only = map(np.array, zip(*(examples[k] for k in rng.integers(len(examples), size=count)), strict=True))
    flip, channels, is_transposed = np.s_[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])], rng.permutation(3), rng.random() < 0.5
    models, crops, labels = (one[flip].swapaxes(1, 2) if is_transposed else one[flip] for one in (models, crops, labels))
    masks = np.ascontiguousarray(models[..., MASK])
    model_planes = network.input_planes(np.ascontiguousarray(models[..., [*channels, KNOWN]]), masks, shape_only)
    crop_planes = network.input_planes(np.ascontiguousarray(crops[..., [*channels, 3]]), masks, np.zeros(1, bool))
    cells = (masks * (crops[..., 3] > 0)).reshape(count, -1, CELL_PX, masks.shape[2] // CELL_PX, CELL_PX).mean(axis=(2, 4), dtype=np.float32) / 255
    return model_planes, crop_planes, np.ascontiguousarray(labels), is_right.astype(np.float32), cells


def train(examples, steps, path, start=None, rate=3e-3):
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

    from training.backend import TorchLayers, fit

    torch.manual_seed(0)
    rng, layers = np.random.default_rng(0), TorchLayers(network.FORMS)
    if start:
        layers.load_state_dict(torch.load(start))
    shapes = [shape for shape, some in examples.items() if len(some) > 200]
    counts = np.array([np.clip(BATCH_PIXELS // np.prod(shape), 24, 80) for shape in shapes])
    chances = np.array([len(examples[shape]) for shape in shapes]) / counts

    def losses():
        k = rng.choice(len(shapes), p=chances / chances.sum())
        models, crops, labels, is_right, cells = map(torch.from_numpy, batch_of(rng, examples[shapes[k]], counts[k]))
        same, visible, differs = (one.float() for one in network.network(layers, models, crops))
        terms = {"same": cross_entropy(same, is_right * 0.998 + 0.001)}
        for name, found, label, weight in (("visible", visible, labels[..., 0], cells.sqrt()), ("differs", differs, labels[..., 1], 1)):
            weight = weight * (label != UNLABELLED)
            terms[name] = (weight * cross_entropy(found, label.clamp(max=250) / 250, reduction="none")).sum() / (weight.sum() + 1)
        return terms

    fit(layers, losses, steps, rate, path)
