"""Fit the two stages of the score to labelled candidates of generated worlds and of real sets."""

from dataclasses import dataclass

import numpy as np

from distrec.likelihood.candidates import MEASURES, Candidates
from distrec.recognition.explanation import explain, score_inputs
from distrec.recognition.score import CONTEXT, Perceptrons, as_table

MEMBERS, HIDDEN = 6, 32
STEPS, BATCH = 2500, 1024
DECAY = 0.05
REAL_SHARE = 0.35  # of the loss
FALSE_ALARM_WEIGHT = 1.0
WRONG, UNSURE = -1, -2


@dataclass
class Example:
    """One scene."""

    source: str  # the set; scenes of one set are held out together
    is_real: bool
    candidates: Candidates
    truths: np.ndarray  # (N,) the object that each candidate names rightly, or WRONG or UNSURE
    exact: np.ndarray  # (N,) bool: whether its pose is about the best on that object
    wanted: int  # objects to be found
    models: np.ndarray  # of each reference
    units: np.ndarray


def _weights(examples, counts):
    """Of each row, so that every real set counts alike, and the real ones REAL_SHARE together."""
    objects = {}
    for example in examples:
        key = example.source if example.is_real else None
        objects[key] = objects.get(key, 0) + example.wanted + 1
    real = max(len(objects) - 1, 1)
    each = [
        REAL_SHARE / real / max(objects[one.source], 40) if one.is_real else (1 - REAL_SHARE) / objects[None]
        for one in examples
    ]
    return np.repeat(each, counts)


def fit_alone(examples):
    inputs = np.concatenate([as_table(one.candidates.measures) for one in examples])
    truths, exact = np.concatenate([one.truths for one in examples]), np.concatenate([one.exact for one in examples])
    weights = _weights(examples, [len(one.truths) for one in examples])
    duels, first = [], 0
    for one in examples:
        duels.append(first + _duels(one))
        first += len(one.truths)
    weights = weights * ((truths == WRONG) | exact)
    return _fit(inputs, exact, weights, np.concatenate(duels))


def _duels(example):
    """(D, 2) a right candidate, and a wrong or worse one that cannot exist beside it."""
    from distrec.recognition.energy import are_rivals
    from distrec.recognition.sites import overlaps_of

    if "duels" not in vars(example):
        overlaps = overlaps_of(example.candidates)
        pairs = overlaps.pairs[are_rivals(overlaps)]
        pairs = np.concatenate([pairs, pairs[:, ::-1]])
        example.duels = pairs[
            example.exact[pairs[:, 0]] & ~example.exact[pairs[:, 1]] & (example.truths[pairs[:, 1]] != UNSURE)
        ]
    return example.duels


def solved(example, alone):
    """The inputs of the second stage for a scene's instances, and the object of each; a second on one object is WRONG."""
    explanation = explain(example.candidates, alone.log_odds(as_table(example.candidates.measures)))
    instances = explanation.instances
    truths, order = example.truths[instances].copy(), np.argsort(-explanation.alone[instances], kind="stable")
    is_first = np.zeros(len(truths), bool)
    is_first[order[np.unique(truths[order], return_index=True)[1]]] = True
    truths[(truths >= 0) & ~is_first] = WRONG
    return score_inputs(explanation, example.models, example.units), truths, explanation


def fit_in_scene(examples, solutions):
    inputs, truths = (np.concatenate([one[k] for one in solutions]) for k in range(2))
    weights = _weights(examples, [len(one[1]) for one in solutions]) * (truths != UNSURE)
    return _fit(inputs, truths >= 0, weights, None)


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

    batches = rng.choice(len(weights), (STEPS, MEMBERS, BATCH // 4), p=weights / weights.sum())
    if duels is not None:
        chances = weights[duels[:, 0]] / np.bincount(duels[:, 0])[duels[:, 0]] ** 0.5
        duels = duels[rng.choice(len(duels), (STEPS, MEMBERS, BATCH // 16), p=chances / chances.sum())]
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
