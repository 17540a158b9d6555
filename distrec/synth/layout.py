"""Which objects a scene holds, and where."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.core.models import Model, View
from distrec.core.poses import similarity
from distrec.core.settings import Search
from distrec.core.shapes import Shape
from distrec.inputs.models.pictures import model_from_picture
from distrec.synth import shapes
from distrec.synth.styles import Style
from distrec.synth.surfaces import is_silhouette

SCALE_SPREAD = (0.7, 1.4)  # around the size that suits the frame
PILE_DISTANCE = (0.4, 0.85)  # between the centres of a piled pair, as a share of the sum of their radii
FREE_PLACE_TRIES = 30
PILE_TRIES = 4  # the roomiest is taken, so that a heap spreads instead of burying most of itself
CAMERA_DISTANCE = 5.0  # from a slanted object, in its diameters
UNKNOWN_KINDS = 500  # different unknown objects of each family
UNKNOWN_SEED = 0x5EED_0FF  # keeps them apart from the models that a user generates


class Placement(NamedTuple):
    """An object in a scene."""

    model: str | None  # None for an unknown object
    view: View
    pose: Floats  # (3, 3) the view's picture to the scene
    shape: Shape  # in the scene
    lean: Floats  # (2,) the face's normal as the picture shows it; zero if it points at the camera


def scale_range(models: Sequence[Model], style: Style) -> tuple[float, float]:
    """Return the scales at which a style shows those models that have no range of their own."""
    if style.scale:
        return style.scale
    diameter = _usual_diameter(models)
    zoom = float(np.clip(diameter, *np.multiply(style.diameter, min(style.size)))) / diameter
    low, high = (float(f"{zoom * end:.3g}") for end in SCALE_SPREAD)
    return low, high


def lay_out(models: Sequence[Model], rng: Generator, style: Style) -> list[Placement]:
    """Place models and unknown objects, lowest first."""
    scales = scale_range(models, style)
    known = [True] * rng.integers(*style.objects, endpoint=True) + [False] * rng.integers(*style.unknown, endpoint=True)
    placed: list[Placement] = []
    for is_known in rng.permutation(known):
        model = models[int(rng.integers(len(models)))]
        view = model.views[rng.integers(len(model.views))]
        scale = np.exp(rng.uniform(*np.log(model.scale or scales)))
        if not is_known:  # it takes the size and kind of the model drawn, so that neither gives it away
            family = str(rng.choice(["blobs", "polygons"])) if is_silhouette(view) else "cards"
            stranger = _unknown_object(family, int(rng.integers(UNKNOWN_KINDS)))
            view, scale = stranger, scale * view.shape.diameter / stranger.shape.diameter
        centre = _choose_centre(placed, scale * view.shape.diameter, rng, style)
        pose, lean = _random_pose(model, view.shape, scale, centre, rng, style), np.zeros(2)
        if style.slant:
            warp, lean = _slanted(centre, scale * view.shape.diameter, rng, style.slant)
            pose = warp @ pose
        pose = pose / pose[2, 2]
        placed.append(Placement(model.name if is_known else None, view, pose, view.shape.placed(pose), lean))
    return placed


def _usual_diameter(models: Sequence[Model]) -> float:
    return float(np.median([view.shape.diameter for model in models for view in model.views]))


@cache
def _unknown_object(family: str, number: int) -> View:
    picture = shapes.RANDOM_FAMILIES[family](np.random.default_rng([UNKNOWN_SEED, number]))
    return model_from_picture("unknown", picture).views[0]


def _choose_centre(placed: list[Placement], diameter: float, rng: Generator, style: Style) -> Floats:
    size = np.array(style.size)
    inset = np.minimum(style.inset * diameter, size / 2)
    tries = rng.uniform(inset, size - inset, (FREE_PLACE_TRIES, 2))
    if not placed:
        return tries[0]
    centres = np.array([other.shape.centroid for other in placed])
    touching = (np.array([other.shape.diameter for other in placed]) + diameter) / 2
    if rng.random() < style.piling:
        below, angles = rng.integers(len(placed), size=PILE_TRIES), rng.uniform(0, 2 * np.pi, PILE_TRIES)
        steps = touching[below] * rng.uniform(*PILE_DISTANCE) * np.array([np.cos(angles), np.sin(angles)])
        tries = np.clip(centres[below] + steps.T, inset, size - inset)
    room = (np.linalg.norm(tries[:, None] - centres, axis=2) / touching).min(axis=1)
    return tries[room.clip(max=1).argmax()]


def _random_pose(model: Model, shape: Shape, scale: float, centre: Floats, rng: Generator, style: Style) -> Floats:
    perspective = np.eye(3)
    perspective[2, :2] = style.tilt * rng.standard_normal(2).clip(-2, 2) / shape.diameter
    x, y = shape.centroid
    middle, reach = Search(angle=model.angle or style.angle).angle_window
    angle = rng.uniform(middle - reach, middle + reach)
    if style.quarter_turns and not model.angle:
        angle += 90 * int(rng.integers(4))
    mirrored = (style.mirror if model.mirror is None else model.mirror) and rng.random() < 0.5
    return similarity(angle, scale, centre[0], centre[1], mirrored) @ perspective @ similarity(0, 1, -x, -y)


def _slanted(centre: Floats, diameter: float, rng: Generator, slants: tuple[float, float]) -> tuple[Floats, Floats]:
    """The homography that tips an object about a random axis through its centre, and its `Placement.lean`."""
    slant, axes = np.radians(rng.uniform(*slants)), similarity(rng.uniform(-180, 180), 1, centre[0], centre[1])
    squeeze = np.sqrt(np.cos(slant))  # it keeps its area, and so its scale
    tip = np.array([[squeeze, 0, 0], [0, 1 / squeeze, 0], [np.sin(slant) / (CAMERA_DISTANCE * diameter), 0, 1]])
    return axes @ tip @ np.linalg.inv(axes), np.sin(slant) * axes[:2, 0]
