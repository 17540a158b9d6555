"""Train the network that finds the object in a model's picture."""

import cv2
import numpy as np

from distrec.inputs.models import locator
from distrec.synth.designs import Traits, cover
from training.debian_stock import DebianStock
from training.stage import photographed
from training.worlds import World

BATCH = 48


def generate(seeds):
    """Return (N, side, side, 4) uint8 squeezed pictures, with the object's filled region as the last plane."""
    stock, squares = DebianStock(), []
    for seed in seeds:
        world = World([0, seed], stock)
        if world.made_as == "silhouette":
            continue
        world.made_as = "crop" if world.made_as == "polygon" else world.made_as
        for thing in 2 * (world.library + world.look_alikes + world.strangers):
            picture = world.model_picture(thing, world.size * world.rng.uniform(0.8, 1.6))
            if picture.channels.shape[2] == 3 and min(picture.region.shape) > 5 and picture.region.any():
                region = _filled(picture.region, thing.kind in ("logos", "symbols"))
                squares.append(np.dstack([locator.squeezed(picture.channels), locator.squeezed(region)[..., 0]]))
        squares += [_full_frame(world.rng, stock) for _ in range(2)]
    return np.array(squares)


def _full_frame(rng, stock):
    """A cover or a piece of a photograph that fills its picture."""
    if rng.random() < 0.35:
        colours = stock.photograph(rng, *rng.integers(80, 300, 2))
    else:
        colours, alpha, _ = cover(Traits(int(rng.integers(1 << 40))), stock)
        left, top, width, height = cv2.boundingRect(np.uint8(alpha > 0.5))
        colours = colours[top : top + height, left : left + width]
    pixels = photographed(rng, np.float32(colours), "lens", 0.4 * rng.random(), 200)
    return np.dstack([locator.squeezed(pixels), np.full((locator.SIDE_PX, locator.SIDE_PX), 255, np.uint8)])


def _filled(region, is_ink):
    mask = region.astype(np.uint8)
    rings = (
        [cv2.convexHull(cv2.findNonZero(mask))]
        if is_ink
        else cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    )
    return cv2.drawContours(np.zeros_like(mask), rings, -1, 255, cv2.FILLED)


def train(squares, seconds, path, start=None, rate=4e-3):
    import torch
    from torch.nn import functional

    from training.backend import TorchLayers, fit

    torch.manual_seed(0)
    rng, layers = np.random.default_rng(0), TorchLayers(locator.FORMS)
    if start:
        layers.load_state_dict(torch.load(start))

    def losses():
        batch = np.rot90(squares[rng.integers(len(squares), size=BATCH)], rng.integers(4), (1, 2))[
            :, :: rng.choice([-1, 1])
        ]
        planes = torch.from_numpy(locator.input_planes(batch[..., rng.permutation(3)]))
        log_odds = locator.network(layers, planes)[0][..., 0].float()
        truth, found = torch.from_numpy(batch[..., 3] / np.float32(255)), torch.sigmoid(log_odds)
        shared = (found * truth).sum(dim=(1, 2))
        overlap = shared / ((found + truth).sum(dim=(1, 2)) - shared + 1)
        return {
            "cross entropy": functional.binary_cross_entropy_with_logits(log_odds, truth),
            "1 - IoU": 1 - overlap.mean(),
        }

    fit(layers, [losses], np.ones(1), seconds, rate, path)
