"""Train a comparison network. All examples are kept on the device, and varied there."""

from functools import partial
from itertools import permutations

import numpy as np
import torch
from torch.nn import functional
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from distrec.library.patches import CELL_PX
from distrec.library.references import KNOWN, MASK
from distrec.likelihood import network
from training.backend import DEVICE, TorchLayers, fit
from training.comparison import CERTAIN, UNLABELLED, Examples

SHAPES_PER_STEP = 3
BATCH = 256 if DEVICE.type == "cuda" else 16  # examples of one shape, at the middle size
MIN_SHARE = 0.001  # of the examples; rarer shapes are left out
SMALLEST_WEIGHT = 0.5  # how often the thorough network sees a smallest patch, beside a larger one
CHANNEL_ORDERS = torch.tensor(list(permutations(range(3))), device=DEVICE)


def on_device(groups):
    return [Examples(*(torch.from_numpy(array).to(DEVICE) for array in examples)) for examples in groups]


def train(groups, thorough, seconds, path, start=None, rate=2e-3):
    """Train on a list of `Examples` that are `on_device`."""
    torch.manual_seed(0)
    layers = TorchLayers(network.THOROUGH if thorough else network.QUICK).to(DEVICE)
    if start:
        layers.load_state_dict(torch.load(start))
    batches, chances, held_out, used = [], [], [], 0
    total = sum(len(examples.crops) for examples in groups)
    for examples in groups:
        is_used = examples.is_smallest | thorough
        rows = (is_used & ~examples.is_held_out).nonzero()[:, 0]
        if len(rows) > MIN_SHARE * total:
            count = int(BATCH * np.clip(56**2 / examples.crops[0, ..., 0].numel(), 0.5, 1.5))
            batches.append(partial(_losses_of_draw, layers, examples, rows, count))
            chances.append(torch.where(examples.is_smallest[rows], SMALLEST_WEIGHT, 1.0).sum().item())
            held_out.append((examples, (is_used & examples.is_held_out).nonzero()[:, 0]))
            used += len(rows)
    print(f"{used} of {total} examples, in {len(batches)} shapes", flush=True)
    fit(layers, batches, np.array(chances), seconds, rate, path, SHAPES_PER_STEP, partial(_validate, layers, held_out))


def input_planes(colours, validity, masks, colourless):
    """`network.input_planes`, from (N, H, W, 3) floats, two (N, H, W) uint8 and (N,) bool."""
    centred = colours - colours.mean(dim=(1, 2), keepdim=True)
    gain = 1 / (centred.square().mean(dim=(1, 2, 3), keepdim=True).sqrt() + network.NOISE)
    raw = (colours - 128) * (~colourless / 64)[:, None, None, None]
    return torch.cat([centred * gain, raw, torch.stack([validity, masks], dim=3) / 128 - 1], dim=3)


def _losses_of_draw(layers, examples, rows, count):
    rows = rows[torch.randint(len(rows), (count,), device=DEVICE)]
    flips = torch.rand(3, count, 1, 1, 1, device=DEVICE) < 0.5
    patches, crops, labels = (_flipped(planes, flips) for planes in _taken(examples, rows))
    order = CHANNEL_ORDERS[torch.randint(len(CHANNEL_ORDERS), (count, 1, 1), device=DEVICE)]
    colours = [_jittered(planes.gather(3, order.expand(*planes.shape[:3], 3))) for planes in (patches, crops)]
    return _losses(layers, examples, rows, patches, crops, labels, colours)


def _taken(examples, rows):
    return examples.patches[examples.patch[rows]], examples.crops[rows], examples.labels[rows]


def _flipped(planes, flips):
    """Only squares are transposed, as no patch is taller than it is wide."""
    for axis in (1, 2):
        planes = torch.where(flips[axis], planes.flip(axis), planes)
    return (
        torch.where(flips[0], planes.transpose(1, 2), planes).contiguous()
        if planes.shape[1] == planes.shape[2]
        else planes
    )


def _jittered(colours):
    """Half of the pictures get a slightly different exposure, cast and noise."""
    strength = (2 * torch.rand(len(colours), 1, 1, 1, device=DEVICE) - 1).clamp(min=0)
    exposure, offset, noise = strength * torch.randn(3, len(colours), 1, 1, 1, device=DEVICE)
    gain = torch.exp(0.12 * exposure + 0.03 * strength * torch.randn(len(colours), 1, 1, 3, device=DEVICE))
    return (
        torch.addcmul(6 * offset, colours.float(), gain)
        .addcmul_(3 * noise, torch.randn(colours.shape, device=DEVICE))
        .clamp_(0, 255)
    )


def _losses(layers, examples, rows, patches, crops, labels, colours):
    masks, shape_only = patches[..., MASK], examples.shape_only[rows]
    model_planes = input_planes(colours[0], patches[..., KNOWN], masks, shape_only)
    crop_planes = input_planes(colours[1], crops[..., 3], masks, torch.zeros_like(shape_only))
    same, visible, differs = (one.float() for one in network.network(layers, model_planes, crop_planes))
    cells = functional.avg_pool2d(masks * (crops[..., 3] > 0) / 255, CELL_PX)
    losses = {"same": cross_entropy(same, examples.is_right[rows] * 0.998 + 0.001)}
    for name, found, label, weight in (
        ("visible", visible, labels[..., 0], cells.sqrt()),
        ("differs", differs, labels[..., 1], 1),
    ):
        weight = weight * (label != UNLABELLED)
        each = cross_entropy(found, label.clamp(max=CERTAIN) / CERTAIN, reduction="none")
        losses[name] = (weight * each).sum() / (weight.sum() + 1)
    return losses


@torch.no_grad()
def _validate(layers, held_out):
    means, total = {}, sum(len(rows) for _, rows in held_out)
    for examples, rows in held_out:
        if len(rows):
            patches, crops, labels = _taken(examples, rows)
            colours = [planes[..., :3].float() for planes in (patches, crops)]
            for name, loss in _losses(layers, examples, rows, patches, crops, labels, colours).items():
                means[f"held-out {name}"] = means.get(f"held-out {name}", 0) + loss.item() * len(rows) / total
    return means
