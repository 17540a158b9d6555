"""Render a scene of any models, with exact truth.

>>> pixels, truth = render(shapes.models("jigsaw"), np.random.default_rng(0), "heap")
"""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from distrec.core.arrays import Bools, Floats, Ints, Pixels
from distrec.core.models import Model
from distrec.core.poses import similarity
from distrec.geometry.raster import coverage
from distrec.synth.layout import Placement, lay_out
from distrec.synth.prints import smooth_field
from distrec.synth.shading import Light, Material, random_light, shaded
from distrec.synth.styles import Style, named_style
from distrec.synth.surfaces import paint_face, paint_ground
from distrec.synth.truth import LEAST_OVERLAP, TrueInstance, Truth, is_symmetric

SHADOW_REACH = 0.018  # in diameters, for an object without thickness
CAST_STEPS = 9  # copies of an outline that make up a lamp's shadow
WALL_SHADE = (0.45, 0.85)  # brightness of a side wall over that of the face
NOTHING = -1  # the label of the ground and of side walls


class _Footprint(NamedTuple):
    """Where an object's face was drawn."""

    window: tuple[slice, slice]  # rows and columns of the scene
    mask: Bools  # in the window


def render(models: Sequence[Model], rng: Generator, style: Style | str = "plain") -> tuple[Pixels, Truth]:
    """Return the (H, W, 3) pixels and the truth of a random scene in a `Style`, or in one named in `STYLES`."""
    picture, truth = render_file(models, rng, named_style(style) if isinstance(style, str) else style)
    return np.array(Image.open(BytesIO(picture))), truth


def render_file(models: Sequence[Model], rng: Generator, style: Style) -> tuple[bytes, Truth]:
    """As `render`, but return the bytes of a JPEG file, or of a PNG file if the style has no JPEG quality."""
    placements = lay_out(models, rng, style)
    canvas = paint_ground(rng, style)
    owners = np.full(canvas.shape[:2], NOTHING, np.int32)
    sun = rng.uniform(0, 2 * np.pi)
    light = random_light(rng, np.ones(3)) if style.material else None
    if light:
        sun = float(np.arctan2(-light.direction[1], -light.direction[0]))
    footprints = [
        _draw(canvas, owners, label, placed, sun, light, rng, style) for label, placed in enumerate(placements)
    ]
    return _photograph(canvas, rng, style), _label(placements, footprints, owners, style.finish != "backlit")


def _draw(
    canvas: Floats,
    owners: Ints,
    label: int,
    placed: Placement,
    sun: float,
    light: Light | None,
    rng: Generator,
    style: Style,
) -> _Footprint:
    """Paint an object's shadow, side walls and face on the canvas, and mark what it takes of `owners`.

    `sun` is the direction in which shadows fall, in radians.
    """
    size, shape = np.array(style.size), placed.shape
    # The camera hangs over the middle of the frame, so an object's foot appears nearer to the middle than its top.
    foot = style.thickness * shape.diameter * (size / 2 - shape.centroid) / np.hypot(*size / 2)
    foot -= style.thickness * shape.diameter * placed.lean
    shadow_px = (SHADOW_REACH + style.thickness / 2) * shape.diameter
    points, margin = np.concatenate(shape.rings), np.hypot(*foot) + 3 * shadow_px + 1
    left, top = (points.min(axis=0) - margin).clip(0, size - 1).astype(int)
    right, bottom = (points.max(axis=0) + margin).clip(1, size).astype(int)
    window, width, height = np.s_[top:bottom, left:right], right - left, bottom - top

    def cover(shift: Floats | float) -> Floats:
        return coverage([ring + shift - (left, top) for ring in shape.rings], width, height)

    patch, face_cover = canvas[window], cover(0)
    face = paint_face(placed.view, similarity(0, 1, -left, -top) @ placed.pose, width, height, rng, style)
    cast = shadow_px * np.array([np.cos(sun), np.sin(sun)])
    if light and style.material:
        face = shaded(face, face_cover, np.zeros_like(face_cover), Material(*style.material), light, rng)
        shadow = np.max([cover(foot + cast * reach) for reach in np.linspace(0, 2, CAST_STEPS)], axis=0)
        patch *= 1 - style.shadow * cv2.GaussianBlur(shadow, (0, 0), 0.2 * shadow_px)[..., None]
    elif style.shadow:
        patch *= 1 - style.shadow * cv2.GaussianBlur(cover(foot + cast), (0, 0), 0.6 * shadow_px)[..., None]
    if style.thickness:
        wall = np.max([cover(foot * depth) for depth in np.linspace(1, 0, int(np.hypot(*foot)) + 2)], axis=0)
        patch += wall[..., None] * (rng.uniform(*WALL_SHADE) * face.mean(axis=(0, 1)) - patch)
        owners[window][wall > 0.5] = NOTHING
    patch += face_cover[..., None] * (face - patch)
    owners[window][face_cover > 0.5] = label
    return _Footprint(window, face_cover > 0.5)


def _photograph(canvas: Floats, rng: Generator, style: Style) -> bytes:
    """Add uneven light, blur and noise, and encode."""
    canvas *= 1 + style.lighting * smooth_field(rng, *style.size, max(style.size) / 1.5)[..., None]
    if blur := rng.uniform(*style.blur):
        cv2.GaussianBlur(canvas, (0, 0), blur, dst=canvas)
    canvas += rng.uniform(*style.noise) * rng.standard_normal(canvas.shape, np.float32)
    picture, file = Image.fromarray(np.rint(canvas).clip(0, 255).astype(np.uint8)), BytesIO()
    if style.jpeg:
        picture.save(file, "JPEG", quality=style.jpeg)
    else:
        picture.save(file, "PNG", compress_level=1)
    return file.getvalue()


def _label(placements: list[Placement], footprints: list[_Footprint], owners: Ints, layered: bool) -> Truth:
    known = [label for label, placed in enumerate(placements) if placed.model is not None]
    truth = []
    for label in known:
        (model, view, pose, shape, _), footprint = placements[label], footprints[label]
        above = tuple(
            index
            for index, other in enumerate(known)
            if layered and other > label and _shared_pixels(footprint, footprints[other]) > LEAST_OVERLAP * shape.area
        )
        visible = min(1.0, int(np.count_nonzero(owners[footprint.window] == label)) / shape.area)
        layer = label if layered else None
        truth.append(TrueInstance(str(model), pose, shape, visible, layer, above, is_symmetric(view), owners, label))
    return tuple(truth)


def _shared_pixels(first: _Footprint, second: _Footprint) -> int:
    shared = [(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first.window, second.window, strict=True)]
    (top, bottom), (left, right) = shared
    if top >= bottom or left >= right:
        return 0
    a, b = (
        mask[top - rows.start : bottom - rows.start, left - columns.start : right - columns.start]
        for (rows, columns), mask in (first, second)
    )
    return int(np.count_nonzero(a & b))
