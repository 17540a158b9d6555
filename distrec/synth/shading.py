"""Light on an object: diffuse shading of its relief, highlights, and the room that polished metal mirrors."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from distrec.core.arrays import Floats
from distrec.synth.prints import smooth_field

ROOM_PX = 64  # side of the map of the room, which is indexed by a surface's normal
MAX_SLOPE = 3.0


class Material(NamedTuple):
    """How a surface answers to light."""

    bevel: float  # width of its rounded rim, as a fraction of its half thickness in the picture; 1 is a dome
    gloss: float  # fraction of white in a highlight
    metal: float  # fraction of its colour that is the mirrored room


class Light(NamedTuple):
    """The light of one scene. It stays put while objects turn."""

    direction: Floats  # (3,) unit vector towards the lamp
    diffuse: float  # how much brightness follows the slope
    room: Floats  # (ROOM_PX, ROOM_PX, 3) float32 brightness around 1


def random_light(rng: Generator, tint: Floats) -> Light:
    """A lamp and a room; `tint` is the (3,) colour, around 1, that the table throws back."""
    angle, height = rng.uniform(0, 2 * np.pi), rng.uniform(0.5, 3)
    direction = np.array([np.cos(angle), np.sin(angle), height]) / np.hypot(1, height)
    room = 0.9 + rng.uniform(0.3, 0.9) * np.tanh(1.5 * smooth_field(rng, ROOM_PX, ROOM_PX, rng.uniform(7, 30)))
    return Light(direction.astype(np.float32), rng.uniform(0.2, 0.9), (room[..., None] * tint).astype(np.float32))


def shaded(colours: Floats, alpha: Floats, relief: Floats, material: Material, light: Light, rng: Generator) -> Floats:
    """Light (H, W, 3) colours that are already in the scene's frame; `relief` is a height in its pixels."""
    rows, columns = alpha.shape
    depth = cv2.distanceTransform((alpha > 0.5).view(np.uint8), cv2.DIST_L2, 5).clip(max=max(rows, columns))
    rim = max(material.bevel * float(depth.max()), 0.5)
    height = rim * np.sqrt(1 - (1 - np.minimum(depth / rim, 1)) ** 2) + relief
    size = max(rows, columns)
    height += 0.02 * size * material.metal * smooth_field(rng, columns, rows, size / 2.5)
    height = cv2.GaussianBlur(height.astype(np.float32), (0, 0), 0.7 + 0.04 * rim)
    lean = rng.normal(0, 0.04 + 0.15 * material.metal, 2)
    slopes = [
        cv2.Sobel(height, -1, *order, scale=-1 / 8) + np.float32(tilt)
        for order, tilt in zip(((1, 0), (0, 1)), lean, strict=True)
    ]
    normals = np.dstack([*np.clip(slopes, -MAX_SLOPE, MAX_SLOPE), np.ones_like(height)])
    normals /= np.sqrt(np.einsum("yxc,yxc->yx", normals, normals))[..., None]
    lit = np.maximum(normals @ light.direction, 0) / light.direction[2]
    colours = colours * (1 + np.float32(light.diffuse) * (lit - 1))[..., None]
    if material.metal:
        room = cv2.remap(light.room, (normals[..., :2] + 1) * np.float32(ROOM_PX / 2 - 0.5), None, cv2.INTER_LINEAR)
        colours *= 1 + np.float32(material.metal) * (room - 1)
    if material.gloss:
        halfway = light.direction + np.array([0, 0, 1], np.float32)
        highlight = np.maximum(normals @ (halfway / np.linalg.norm(halfway)), 0) ** 90
        colours += np.float32(material.gloss) * highlight[..., None] * (270 - colours)
    return colours
