"""The kinds of object in generated worlds, and families of look-alikes."""

from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace

import cv2
import numpy as np

from distrec.synth import designs, shapes
from distrec.synth.designs import CANVAS, DESIGNS, MIDDLE, Design, Traits, any_colour
from distrec.synth.machine_parts import draw_parts
from distrec.synth.shading import Material
from distrec.synth.stock import placed

PARTS = list(draw_parts().values())
FLAT = None  # the material of what is printed on a page or shown on a screen
MIN_DIFFERENCE = 0.004  # of its area, in which a look-alike must differ clearly


def _outline(traits, stock):
    """A plain part from the families of `distrec synth`, or the silhouette of an illustration."""
    rng, kind = (
        traits.varied("outline"),
        traits.fixed("family").choice(
            ["parts", "parts", "art", "art", "jigsaw", "jigsaw", "blobs", "polygons", "tiles", "figures", "bars"]
        ),
    )
    if kind == "art":
        alpha = stock.illustration(rng)[..., 3]
    else:
        alpha = (PARTS[rng.integers(len(PARTS))] if kind == "parts" else shapes.RANDOM_FAMILIES[kind](rng))[
            ..., 3
        ] / np.float32(255)
    colours = np.full((*CANVAS, 3), any_colour(traits.fixed("colour")), np.float32)
    return Design(colours, placed(alpha, CANVAS, MIDDLE, MIDDLE, 210, 210))


def _piece(traits, stock):
    """A plain piece of a jigsaw puzzle. In most families all have their tabs on the same sides."""
    rng = traits.varied("outline")
    tabs = traits.fixed("tabs") if traits.fixed("family").random() < 0.6 else rng
    alpha = shapes.jigsaw_piece(SimpleNamespace(uniform=rng.uniform, choice=tabs.choice))[..., 3] / np.float32(255)
    colours = np.full((*CANVAS, 3), any_colour(traits.fixed("colour")), np.float32)
    return Design(colours, placed(alpha, CANVAS, MIDDLE, MIDDLE, 210, 210))


def _printed_outline(traits, stock):
    """Like a piece of a jigsaw puzzle, or a bottle with its label."""
    face = (
        designs.cover(traits, stock).colours
        if traits.fixed("face").random() < 0.5
        else stock.photograph(traits.varied("photograph"), *CANVAS)
    )
    return Design(face, _outline(traits, stock).alpha)


def _patch(traits, stock):
    """A piece of a larger picture, which has no outline of its own."""
    return Design(stock.photograph(traits.varied("photograph"), 384, 384), np.ones((384, 384), np.float32))


MAKERS = DESIGNS | {"outlines": _outline, "pieces": _piece, "printed outlines": _printed_outline, "patches": _patch}
PLAIN_KINDS = ("plates", "bolts", "blocks", "outlines")


@dataclass(eq=False)
class Thing:
    """One object. Look-alikes share a `family`, and lie alike on their canvases."""

    kind: str
    design: Design
    family: int
    material: Material | None
    thickness: float  # of its side walls, in units
    grain: tuple[float, float]  # strength and size of the speckle that differs between instances

    @cached_property
    def region(self):
        """(H, W) float32: where a user would say that the object is."""
        if self.kind == "patches":
            rng = np.random.default_rng(self.family)
            left, top = rng.integers(80, 140, 2)
            return cv2.rectangle(np.zeros_like(self.design.alpha), (left, top), (384 - left, 384 - top), 1, cv2.FILLED)
        return self.design.alpha

    @cached_property
    def hull(self):
        return cv2.convexHull(cv2.findNonZero((self.region > 0.5).view(np.uint8)))[:, 0] + 0.5

    @cached_property
    def unit(self):
        return max(np.sqrt(cv2.contourArea(np.float32(self.hull))), np.hypot(*np.ptp(self.hull, axis=0)) / 4.2)

    @cached_property
    def centre(self):
        return (self.hull.min(axis=0) + self.hull.max(axis=0)) / 2

    def look(self, shape_only=False):
        """(H, W, C) float32 from 0 to 1, in which two things that a user would tell apart differ."""
        colours, alpha, relief = self.design
        if shape_only:
            return alpha[..., None]
        height = 0 if relief is None or self.material is FLAT else relief[..., None] / 5
        return np.dstack([alpha, (colours / 170 + height) * alpha[..., None]]).astype(np.float32)


def difference(one, other):
    """(H, W) from 0 to 1: how clearly two looks differ."""
    gaps = np.maximum(_beyond(one, other), _beyond(other, one)).max(axis=2)
    return (gaps.clip(0.2, 0.35) - 0.2) / 0.15


def _beyond(one, other):
    """How far each value lies outside the range of the other's neighbours."""
    low, high = (np.atleast_3d(operation(other, np.ones((3, 3)))) for operation in (cv2.erode, cv2.dilate))
    return np.maximum(one - high, low - one)


def random_material(rng, kind):
    bevel = rng.choice([0, rng.uniform(0.03, 0.3), 1], p=[0.45, 0.35, 0.2])
    if kind in ("covers", "playing-cards", "illustrations", "printed outlines", "patches"):
        return Material(bevel * (rng.random() < 0.2), rng.choice([0, 0, rng.uniform(0, 0.6)]), 0)
    metal = rng.uniform(0.3, 1) * (rng.random() < (0.7 if kind == "bolts" else 0.3))
    return Material(1 if kind == "bolts" else bevel, rng.uniform(0, 1) * (metal > 0 or rng.random() < 0.35), metal)


def family(rng, stock, kind, count, is_flat, shape_only):
    """Up to `count` things that each differ clearly from the others, most of them in one trait."""
    first = Traits(int(rng.integers(1 << 40)))
    material = FLAT if is_flat else random_material(rng, kind)
    is_thin = is_flat or kind in ("playing-cards", "patches")
    thickness = 0 if is_thin else rng.choice([0, rng.uniform(0, 0.08), rng.uniform(0.05, 0.35)], p=[0.45, 0.35, 0.2])
    grain = (0 if is_flat else rng.choice([0, 0.02, rng.uniform(0.03, 0.2)], p=[0.4, 0.4, 0.2]), rng.uniform(3, 25))
    things, drawn = [], []
    for _ in range(3 * count):
        traits = drawn[rng.integers(len(drawn))].look_alike(rng) if drawn else first
        design = MAKERS[kind](traits, stock)
        if np.count_nonzero(design.alpha > 0.5) < 900 or (kind == "patches" and _is_blank(design)):
            continue
        if material is not FLAT and material.metal:
            design = design._replace(colours=0.75 * design.colours.mean(axis=2, keepdims=True) + 0.25 * design.colours)
        thing = Thing(kind, design, first.seed, material, thickness, grain)
        if all(_differ(thing, other, shape_only) for other in things):
            things.append(thing)
            drawn.append(traits)
        if len(things) == count:
            break
    return things


def _is_blank(patch):
    middle = patch.colours[140:244, 140:244].mean(axis=2)
    return (middle - cv2.blur(middle, (25, 25))).std() < 9


def _differ(one, other, shape_only):
    """Also when turned by quarters or scaled, as a search would try."""
    looks = []
    for thing in (one, other):
        (left, top), (right, bottom) = thing.hull.min(axis=0).astype(int), thing.hull.max(axis=0).astype(int) + 1
        looks.append(np.atleast_3d(placed(thing.look(shape_only)[top:bottom, left:right], (100, 100), 50, 50, 96, 96)))
    area = looks[0][..., 0].sum()
    return all(
        difference(looks[0], np.ascontiguousarray(np.rot90(looks[1], turns))).sum() > MIN_DIFFERENCE * area
        for turns in range(4)
    )
