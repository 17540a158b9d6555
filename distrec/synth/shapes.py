"""Families of generated models. The same family, count and seed always give the same models.

>>> pieces = models("jigsaw", 8)
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.inputs.models.pictures import model_from_picture
from distrec.synth.designs import DESIGNS
from distrec.synth.look_alikes import designed
from distrec.synth.machine_parts import draw_parts
from distrec.synth.prints import artwork
from distrec.synth.sketch import MARGIN_PX, TURN, Picture, box, cut_out, polar, rounded, stroke

JIGSAW_SIDE_PX = 88  # from corner to corner; with its tabs a piece is about 150 px across


def jigsaw_piece(rng: Generator) -> Picture:
    """Draw a piece with a tab or a socket on each side."""
    corners = JIGSAW_SIDE_PX * (box(0, 0, 1, 1) + rng.uniform(-0.07, 0.07, (4, 2)))
    points = []
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along = end - start
        points.append(start + _jigsaw_side(rng) @ np.array([along, [along[1], -along[0]]]))
    return cut_out([rounded(np.concatenate(points))])


def _jigsaw_side(rng: Generator) -> Floats:
    """Control points of one side, which runs from (0, 0) to (1, 0); y points out of the piece."""
    middle, neck, head = rng.uniform(0.43, 0.57), rng.uniform(0.04, 0.07), rng.uniform(0.13, 0.19)
    reach, lean, bow = rng.uniform(0.22, 0.29), rng.uniform(-0.04, 0.04), rng.uniform(-0.06, 0.0, 2)
    knob = middle + np.array([-neck - 0.05, -neck, lean - head, lean - 0.6 * head])
    x = [0, 0.02, 0.2, *knob, *(2 * middle - knob[::-1] + [2 * lean, 2 * lean, 0, 0]), 0.8, 0.98]
    rise = [0, 0.07, 0.6 * reach, reach]
    return np.column_stack([x, rng.choice([-1, 1]) * np.array([0, 0, bow[0], *rise, *rise[::-1], bow[1], 0])])


def blob(rng: Generator) -> Picture:
    """Draw a smooth free-form shape; one in four has a hole."""
    waves = np.arange(2, 9)[:, None]
    strength = rng.uniform(0.15, 0.4) * rng.standard_normal(waves.shape) / waves**0.8
    radii = np.exp((strength * np.cos(waves * TURN + rng.uniform(0, 2 * np.pi, waves.shape))).sum(axis=0))
    ring = polar(radii) * [1, rng.uniform(0.55, 1)]
    ring *= rng.uniform(110, 170) / np.ptp(ring, axis=0).max()
    return cut_out([ring], [polar(0.45 * float(np.hypot(*ring.T).min()))] if rng.random() < 0.25 else [])


def polygon(rng: Generator) -> Picture:
    """Draw an irregular polygon of five to ten corners."""
    corners = int(rng.integers(5, 11))
    angles = (np.arange(corners) + rng.uniform(-0.35, 0.35, corners)) * 2 * np.pi / corners
    return cut_out([rng.uniform(30, 85, (corners, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])])


def tile(rng: Generator) -> Picture:
    """Draw a triangle or a four-sided shape, half of them with right angles: outlines that many scenes offer."""
    width, height, lean = rng.uniform(90, 160), rng.uniform(50, 120), rng.choice([0, rng.uniform(20, 70)])
    corners = np.array([[0, 0], [width, 0], [width + lean, height], [lean, height]])
    return cut_out([corners[: rng.integers(3, 5)]])


def figure(rng: Generator) -> Picture:
    """Draw a body with up to six limbs and bumps, like the silhouette of an animal or a tool."""
    body = polar(rng.uniform(25, 60)) * [1, rng.uniform(0.15, 0.8)]
    pieces = [body]
    for start in 0.8 * body[rng.integers(len(body), size=rng.integers(1, 7))]:
        headings = np.arctan2(start[1], start[0]) + rng.normal(0, 0.5) + np.linspace(0, rng.normal(0, 1), 30)
        path = start + rng.uniform(0.5, 2.2) * np.column_stack([np.cos(headings), np.sin(headings)]).cumsum(axis=0)
        width = rng.uniform(4, 16)
        pieces += [stroke(path, width), polar(width * rng.uniform(0.5, 1), *path[-1])]
    return cut_out(pieces)


def bar(rng: Generator) -> Picture:
    """Draw a long plain part, such as a handle or a stick, with rounded ends and perhaps a narrower tip."""
    length, width, tip = rng.uniform(110, 200), rng.uniform(8, 45), rng.choice([0, rng.uniform(15, 40)])
    radius = width * rng.uniform(0.1, 0.5)
    ring = polar(radius)
    body = ring + np.sign(ring + 1e-9) * [length / 2 - radius, width / 2 - radius]
    return cut_out([body, box(0, -width / 4, length / 2 + tip, width / 4)])


def sheet(rng: Generator) -> Picture:
    """Draw a rail or a sheet that dwarfs the other families: long straight edges, and corners."""
    return cut_out([box(0, 0, rng.uniform(400, 700), rng.choice([rng.uniform(6, 45), rng.uniform(100, 350)]))])


def card(rng: Generator) -> Picture:
    """Draw a printed rectangle."""
    width, height = int(rng.integers(150, 200)), int(rng.integers(210, 250))
    picture = cut_out([box(0, 0, width, height)])
    picture[MARGIN_PX:-MARGIN_PX, MARGIN_PX:-MARGIN_PX, :3] = artwork(rng, width, height)
    return picture


RANDOM_FAMILIES: dict[str, Callable[[Generator], Picture]] = {
    "jigsaw": jigsaw_piece,
    "blobs": blob,
    "polygons": polygon,
    "tiles": tile,
    "figures": figure,
    "bars": bar,
    "sheets": sheet,
    "cards": card,
}
FAMILIES = ("parts", *RANDOM_FAMILIES, *DESIGNS)
MODEL_STREAM = 1  # so that a model and a scene of one seed and number draw different random numbers
DEFAULT_COUNT = 8  # as in Li and Hornegger's experiment


def pictures(family: str, count: int | None = None, seed: int = 0, look_alikes: int = 1) -> dict[str, Picture]:
    """Return cut-outs by name. Without a count: every part, or eight of another family.

    In the families of `DESIGNS`, each `look_alikes` models in a row differ from their first in one trait.
    """
    if family not in FAMILIES:
        raise DistrecError(f"there is no family of models called {family!r}; choose from {', '.join(FAMILIES)}")
    if count is not None and count < 1:
        raise DistrecError(f"the number of models must be at least 1, not {count}")
    if look_alikes > 1 and family not in DESIGNS:
        raise DistrecError(f"{family} have no look-alikes; choose from {', '.join(DESIGNS)}")
    if family == "parts":
        parts = draw_parts()
        if count and count > len(parts):
            raise DistrecError(f"there are {len(parts)} parts, not {count}")
        return dict(sorted(list(parts.items())[:count]))
    numbers = range(1, (count or DEFAULT_COUNT) + 1)
    if family in DESIGNS:
        drawn = designed(family, len(numbers), np.random.default_rng([seed, 0, MODEL_STREAM]), look_alikes)
    else:
        drawn = [RANDOM_FAMILIES[family](np.random.default_rng([seed, number, MODEL_STREAM])) for number in numbers]
    names = (f"{family.removesuffix('s')}-{number:0{len(str(len(numbers)))}}" for number in numbers)
    return dict(zip(names, drawn, strict=True))


def models(family: str, count: int | None = None, seed: int = 0) -> tuple[Model, ...]:
    """Return `pictures` as models, sorted by name."""
    return tuple(model_from_picture(name, picture) for name, picture in pictures(family, count, seed).items())
