"""Fit the two stages of the score to labelled candidates of generated worlds and of real sets."""

import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from distrec.likelihood.candidates import MEASURES
from distrec.recognition.energy import are_rivals
from distrec.recognition.explanation import explain, score_inputs
from distrec.recognition.score import CONTEXT, Perceptrons, as_table, with_priors
from training.labelled import UNSURE, WRONG

MEMBERS, HIDDEN = 8, 32
FOLDS = 4  # of the sets; each member of the first stage leaves one out
STEPS, BATCH = 1400, 256
DECAY = 0.55
REAL_SHARE = 0.8  # of the loss
KIND_WEIGHTS = {"ranged": 1.0, "free": 0.6, "unrelated": 0.6}  # of a scene of a labelled set
FEWEST_OBJECTS = 40  # a smaller set counts for less


class Solved(NamedTuple):
    """The I instances in one scene's solution."""

    inputs: np.ndarray  # (I, M) of the second stage
    truths: np.ndarray  # (I,) as in an `Example`; a second instance on one object is WRONG
    instances: np.ndarray  # (I,) their candidates


def _weights(examples, counts):
    """Of each row, so that every labelled set counts alike, and all of them REAL_SHARE together."""
    objects = Counter()
    for one in examples:
        objects[None if one.kind == "generated" else one.source] += (one.wanted + 1) * (
            one.kind in ("ranged", "generated")
        )
    per_set = REAL_SHARE / max(len(objects.keys() - {None}), 1) / (KIND_WEIGHTS["ranged"] + KIND_WEIGHTS["free"])
    each = [
        (1 - REAL_SHARE) / objects[None]
        if one.kind == "generated"
        else per_set * KIND_WEIGHTS[one.kind] / max(objects[one.source], FEWEST_OBJECTS)
        for one in examples
    ]
    return np.repeat(each, counts)


def fit_alone(examples):
    """The first stage learns which candidates are right, and which of two rivals is the better."""
    inputs = np.concatenate([as_table(one.candidates.measures) for one in examples])
    exact = np.concatenate([one.exact for one in examples])
    is_wrong = np.concatenate([(one.truths == WRONG) & ~one.near_miss for one in examples])
    counts = [len(one.truths) for one in examples]
    duels = [first + _duels(one) for first, one in zip(np.cumsum([0, *counts]), examples, strict=False)]
    weights = _weights(examples, counts) * (is_wrong | exact)
    folds = np.repeat([_fold_of(one) for one in examples], counts)
    by_member = [weights * (folds != member % FOLDS) for member in range(MEMBERS)]
    return _fit(inputs, exact, by_member, np.concatenate(duels))


def _fold_of(example):
    return zlib.crc32((example.scene.split("-")[0] if example.kind == "generated" else example.source).encode()) % FOLDS


def unseen_by(alone, example):
    """The members that were not fitted to an example. The second stage learns from those how far to trust the first."""
    return Perceptrons(*(layer[_fold_of(example) :: FOLDS] for layer in alone))


def _duels(example):
    """(D, 2) a right candidate, and a wrong or worse one that cannot exist beside it."""
    pairs = example.overlaps.pairs[are_rivals(example.overlaps)]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    return pairs[example.exact[pairs[:, 0]] & ~example.exact[pairs[:, 1]] & (example.truths[pairs[:, 1]] != UNSURE)]


def solved(example, alone):
    explanation = explain(example.candidates, alone.log_odds(as_table(example.candidates.measures)), example.overlaps)
    instances = explanation.instances
    truths, order = example.truths[instances], np.argsort(-explanation.alone[instances], kind="stable")
    is_first = np.zeros(len(truths), bool)
    is_first[order[np.unique(truths[order], return_index=True)[1]]] = True
    truths[(truths >= 0) & ~is_first] = WRONG
    return Solved(score_inputs(explanation, example.models, example.units), truths, instances)


def fit_in_scene(examples, solutions):
    inputs, truths = (np.concatenate([one[k] for one in solutions]) for k in range(2))
    weights = _weights(examples, [len(one.truths) for one in solutions]) * (truths != UNSURE)
    return _fit(inputs, truths >= 0, [weights] * MEMBERS, None)


def fit(examples):
    """Both stages."""
    alone = fit_alone(examples)
    return alone, fit_in_scene(examples, [solved(one, unseen_by(alone, one)) for one in examples])


def counts_of(example, alone, in_scene):
    """Hits, false alarms and objects of one scene, at the default threshold."""
    inputs, truths, instances = solved(example, alone)
    log_odds, models = in_scene.log_odds(inputs), example.models[example.candidates.reference[instances]]
    reported = truths[with_priors(log_odds, inputs, models) >= 0]
    return np.array([(reported >= 0).sum(), (reported == WRONG).sum(), example.wanted])


def _fit(inputs, labels, weights, duels):
    import torch
    from torch.nn.functional import binary_cross_entropy_with_logits, softplus

    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-3
    rows, targets = (
        torch.tensor((inputs - mean) / spread, dtype=torch.float32),
        torch.tensor(labels, dtype=torch.float32),
    )
    sizes = ((inputs.shape[1], HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1))
    matrices = [(0.5 * torch.randn(MEMBERS, *size) / size[0] ** 0.5).requires_grad_() for size in sizes]
    biases = [torch.zeros(MEMBERS, 1, size[1], requires_grad=True) for size in sizes]
    optimiser = torch.optim.AdamW(
        [{"params": matrices, "weight_decay": DECAY}, {"params": biases, "weight_decay": 0}], 0.01
    )
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS, pct_start=0.1)

    def log_odds(chosen):
        values = rows[chosen]
        for layer, (matrix, bias) in enumerate(zip(matrices, biases, strict=True)):
            values = (torch.tanh(values) if layer else values) @ matrix + bias
        return values[..., 0]

    def drawn(chances, count):
        return np.stack([rng.choice(len(one), (STEPS, count), p=one / one.sum()) for one in chances], axis=1)

    batches = drawn(weights, BATCH)
    if duels is not None:
        rivals = np.bincount(duels[:, 0])[duels[:, 0]]
        duels = duels[drawn([one[duels[:, 0]] / rivals**0.5 for one in weights], BATCH // 4)]
    for step, batch in enumerate(batches):
        loss = binary_cross_entropy_with_logits(log_odds(batch), targets[batch])
        if duels is not None:
            loss = loss + softplus(log_odds(duels[step, ..., 1]) - log_odds(duels[step, ..., 0])).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    layers = [
        np.concatenate([matrix.detach().numpy(), bias.detach().numpy()], axis=1).astype(float)
        for matrix, bias in zip(matrices, biases, strict=True)
    ]
    layers[0][:, :-1] /= spread[:, None]
    layers[0][:, -1] -= mean @ layers[0][:, :-1]
    return Perceptrons(*layers)


def save(alone, in_scene, path):
    stages = {"alone": alone, "in_scene": in_scene}
    arrays = {
        f"{stage}.{name}": layer.astype(np.float32)
        for stage, layers in stages.items()
        for name, layer in layers._asdict().items()
    }
    np.savez(path, inputs=np.array(MEASURES + CONTEXT), **arrays)
