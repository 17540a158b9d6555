"""Rendering things in one light on one background, and the camera that takes the picture."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.poses import apply, similarity
from distrec.synth.designs import any_colour, painted, speckled, unlike
from distrec.synth.grounds import GROUNDS
from distrec.synth.prints import smooth_field
from distrec.synth.shading import random_light, shaded
from distrec.synth.stock import lettering, word
from training.things import FLAT, Thing


class Placed(NamedTuple):
    thing: Thing
    pose: np.ndarray  # (3, 3) canvas to scene
    window: tuple[slice, slice]
    region: np.ndarray  # bool, in the window: the object with its side walls


def background(rng, stock, kind, width, height, colour):
    """(height, width, 3) float32."""
    canvas = np.full((height, width, 3), colour, np.float32)
    if kind == "photograph":
        return stock.photograph(rng, width, height)
    if kind == "surface":
        texture = stock.photograph(rng, width, height).mean(axis=2)
        return canvas * (1 + rng.uniform(0.03, 0.2) * (texture - texture.mean()) / (texture.std() + 3))[..., None]
    if kind == "sheets":
        for _ in range(rng.integers(1, 5)):
            corners = cv2.boxPoints(
                (rng.uniform(0, (width, height)), rng.uniform(0.3, 1, 2) * max(width, height), rng.uniform(0, 90))
            )
            mask = cv2.fillPoly(np.zeros((height, width), np.uint8), [corners.astype(np.int32)], 255, cv2.LINE_AA)
            canvas = painted(canvas, mask / np.float32(255), any_colour(rng))
        return canvas
    if kind in ("page", "drawing"):
        return painted(
            canvas,
            _ink(rng, stock, kind, width, height),
            unlike(rng, colour) * rng.choice([0.2, 0.2, 0.7]) if colour.mean() > 110 else np.float32(230),
        )
    pattern = 1 + rng.uniform(0.3, 1.2) * (GROUNDS[kind](rng, width, height) - 1)
    return (canvas * pattern[..., None]).astype(np.float32)


def _ink(rng, stock, kind, width, height):
    mask, font = np.zeros((height, width), np.uint8), stock.font(rng)
    size = rng.uniform(9, 22)
    density = width * height / 400**2
    lines = [lettering(" ".join(word(rng) for _ in range(9 if kind == "page" else 1)), font) for _ in range(3)]
    lines = [cv2.resize(line, None, fx=size / 96, fy=size / 96, interpolation=cv2.INTER_AREA) for line in lines]
    tops = (
        np.arange(0, height, size * rng.uniform(1.2, 4))
        if kind == "page"
        else rng.uniform(0, height, rng.poisson(20 * density))
    )
    for top in tops.astype(int):
        line = np.roll(lines[rng.integers(3)], rng.integers(500) * (kind == "page"), axis=1)
        left = int(rng.uniform(0, width * (0.1 if kind == "page" else 0.9)))
        part = mask[top : top + line.shape[0], left : left + line.shape[1]]
        part[...] = np.maximum(part, 255 * line[: part.shape[0], : part.shape[1]])
    for _ in range(rng.poisson(np.sqrt(density) * (1.5 if kind == "page" else 8))):
        first, second = rng.uniform(0, (width, height), (2, 2)).astype(int).tolist()
        draw = cv2.rectangle if rng.random() < 0.8 else cv2.line
        draw(mask, first, second, 255, int(rng.integers(1, 3)), cv2.LINE_AA)
    return mask / np.float32(255)


class Stage:
    """A picture in the making. `owners` holds the number of the topmost thing at each pixel, or -1."""

    def __init__(self, rng, canvas, world):
        self.rng, self.canvas, self.world = rng, np.ascontiguousarray(canvas, np.float32), world
        self.owners = np.full(canvas.shape[:2], -1, np.int16)
        self.placed = []
        table = canvas[::8, ::8].mean(axis=(0, 1)) + 20
        self.light = random_light(rng, (table / table.mean()) ** rng.uniform(0, 0.7))
        if world.is_dark:
            self.light = self.light._replace(direction=np.float32([*rng.normal(0, 0.06, 2), 1]))
        self.slant = rng.normal(0, world.slant, 2)  # how the camera leans, which shows side walls
        self.shadow = world.shadow * rng.uniform(0.5, 1.3)
        self.softness = rng.choice([0.15, 0.5, 1.0])

    def draw(self, thing, pose, paint=None, bend=0.0, opacity=1.0):
        """Lay a thing on what is there. `paint` replaces its colours."""
        rng, (height, width) = self.rng, self.owners.shape
        whole = thing.hull if thing.kind != "patches" else np.array([[0, 0], [384, 0], [0, 384], [384, 384]])
        corners = apply(pose, whole)
        zoom = np.sqrt(cv2.contourArea(np.float32(apply(pose, thing.hull))) / cv2.contourArea(np.float32(thing.hull)))
        size = zoom * thing.unit
        wall = thing.thickness * size * (self.slant + 0.5 * (0.5 - corners.mean(axis=0) / (width, height)))
        drop = -self.light.direction[:2] * (0.03 + 0.7 * thing.thickness) * size * (thing.material is not FLAT)
        margin = 3 * np.hypot(*drop) + np.hypot(*wall) + 3 + 2 * bend * size
        left, top = np.clip(corners.min(axis=0) - margin, 0, (width, height)).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + margin, 0, (width, height)).astype(int)
        if right - left < 3 or bottom - top < 3:
            return
        window, shape = np.s_[top:bottom, left:right], (right - left, bottom - top)
        design = thing.design if paint is None else thing.design._replace(colours=paint)
        if thing.grain[0]:
            design = speckled(design, rng, *thing.grain)
        relief = np.zeros_like(design.alpha) if design.relief is None else design.relief * np.float32(zoom)
        layers = self._warped(
            [np.dstack([design.colours, design.alpha]).astype(np.float32), np.dstack([relief, thing.region])],
            similarity(0, 1, -left, -top) @ pose,
            zoom,
            shape,
            bend * size,
        )
        colours, alpha, relief, region = (
            layers[0][..., :3],
            layers[0][..., 3].clip(0, 1),
            layers[1][..., 0],
            layers[1][..., 1],
        )
        patch, solid = self.canvas[window], alpha
        if thing.material is not FLAT:
            gain = np.exp(rng.normal(0, self.world.variation) + rng.normal(0, self.world.variation / 4, 3))
            colours = shaded(colours * gain.astype(np.float32), alpha, relief, thing.material, self.light, rng)
            if self.world.individuality:
                colours = self._individual(colours, alpha, patch, thing.material, size)
            if np.hypot(*wall) > 0.7:
                steps = np.linspace(0, 1, min(int(np.hypot(*wall)) + 2, 9))
                solid = np.max([_shifted(alpha, wall * step) for step in steps], axis=0)
            if self.shadow and thing.kind != "patches":
                shadow = cv2.GaussianBlur(_shifted(solid, drop), (0, 0), 0.4 + self.softness * np.hypot(*drop))
                patch *= 1 - np.float32(min(self.shadow, 0.85)) * shadow[..., None]
            if solid is not alpha:
                side = np.average(colours, (0, 1), np.broadcast_to(alpha[..., None] + 1e-6, colours.shape))
                facets = 1 + 0.15 * smooth_field(rng, *shape, size / 2)[..., None]
                patch[...] = painted(patch, solid, (side * rng.uniform(0.45, 1.05) * facets).astype(np.float32))
        patch[...] = painted(patch, alpha * np.float32(opacity), colours)
        region = np.maximum(region, solid) > 0.5 if thing.kind != "patches" else region > 0.5
        self.owners[window][solid > 0.5] = -1
        self.owners[window][region] = len(self.placed)
        self.placed.append(Placed(thing, pose, window, region))

    def _individual(self, colours, alpha, behind, material, size):
        """One specimen: its print is a little out of place, it is stained, and it mirrors the room and a lamp."""
        rng, shape, strength = self.rng, alpha.shape[::-1], np.float32(self.world.individuality)
        grid = np.dstack(np.meshgrid(*map(np.arange, shape))).astype(np.float32)
        depth = cv2.distanceTransform((alpha > 0.5).view(np.uint8), cv2.DIST_L2, 3).clip(max=0.1 * size)
        shift = np.dstack([smooth_field(rng, *shape, size / 2) for _ in range(2)]) * depth[..., None]
        colours = cv2.remap(colours, np.float32(grid + 0.25 * strength * shift), None, cv2.INTER_LINEAR)
        stains = smooth_field(rng, *shape, size / rng.uniform(2, 10))[..., None]
        colours = colours * np.exp(strength * np.float32(rng.uniform(0.05, 0.3)) * stains)
        if material.metal:
            table = behind.mean(axis=(0, 1)) + 10
            colours = colours * (table / table.mean()) ** np.float32(strength * rng.random())
            colours += np.float32(0.5 * strength * rng.random()) * (table - colours)
        if material.gloss or rng.random() < 0.2:
            glare = (smooth_field(rng, *shape, size / rng.uniform(1, 5)) - rng.uniform(0.5, 2)).clip(0, 1)
            colours = colours + strength * glare[..., None] * (260 - colours)
        return colours.astype(np.float32)

    def _warped(self, layers, pose, zoom, shape, bend_px):
        while zoom < 0.6:
            layers = [cv2.resize(layer, None, fx=0.5, fy=0.5) for layer in layers]
            pose, zoom = pose @ similarity(0, 2), 2 * zoom
        matrix = similarity(0, 1, -0.5, -0.5) @ pose @ similarity(0, 1, 0.5, 0.5)
        layers = [cv2.warpPerspective(layer, matrix, shape) for layer in layers]
        if bend_px:
            grid = np.dstack(np.meshgrid(*map(np.arange, shape))).astype(np.float32)
            grid += np.float32(bend_px) * np.dstack(
                [smooth_field(self.rng, *shape, 0.8 * max(shape)) for _ in range(2)]
            )
            layers = [cv2.remap(layer, grid, None, cv2.INTER_LINEAR) for layer in layers]
        return layers


def _shifted(alpha, shift):
    return cv2.warpAffine(alpha, np.array([[1, 0, shift[0]], [0, 1, shift[1]]], np.float32), alpha.shape[::-1])


def photographed(rng, canvas, camera, severity, size):
    """Return uint8 pixels. `camera` is "lens", "screen" or "scanner"; `severity` from 0 to 1 scales its faults.

    Blur is held to what leaves an object of `size` pixels per unit recognisable.
    """
    height, width = canvas.shape[:2]
    if camera == "screen":
        return _compressed(rng, canvas, 0.3 * severity)
    if camera == "scanner":
        grey = cv2.GaussianBlur(canvas.mean(axis=2), (0, 0), 0.4 + 0.7 * severity * rng.random())
        grey += severity * rng.uniform(4, 25) * smooth_field(rng, width, height, rng.uniform(1, 3))
        if rng.random() < 0.6:
            grey = 255.0 * (
                grey > (np.percentile(grey, 90) + np.percentile(grey, 1)) / 2 + rng.normal(0, 18 * severity)
            )
        return _compressed(rng, np.dstack(3 * [grey]), 0.5 * severity)
    light = np.exp(
        severity * rng.uniform(0, 0.3) * smooth_field(rng, width, height, max(width, height) / rng.uniform(1, 4))
    )
    cast = np.exp(
        severity * (rng.normal(-0.08, 0.3) + rng.normal(0, 0.09) * np.array([1, 0.2, -1]) + rng.normal(0, 0.03, 3))
    )
    if rng.random() < 0.1 * severity:
        cast *= rng.uniform(0.2, 0.6)
    canvas = (canvas * light[..., None] * cast.astype(np.float32)).clip(0, 255)
    grey = canvas.mean(axis=2, keepdims=True)
    canvas = grey + (canvas - grey) * np.float32(np.exp(severity * rng.normal(-0.05, 0.22)))
    canvas = 255 * (canvas.clip(0, 255) / 255) ** np.float32(np.exp(severity * rng.normal(0, 0.18)))
    if rng.random() < 0.12:
        canvas = grey.mean() + (canvas - grey.mean()) * np.float32(1 - severity * rng.uniform(0.3, 0.9))
    if rng.random() < 0.1 * severity and size > 50:
        streak = np.zeros((11, 11), np.float32)
        reach = rng.integers(-5, 6, 2)
        cv2.line(streak, (5 - reach).tolist(), (5 + reach).tolist(), 1)
        canvas = cv2.filter2D(canvas, -1, streak / streak.sum())
    canvas = cv2.GaussianBlur(canvas, (0, 0), 0.4 + min(severity * rng.exponential(0.45), size / 50))
    canvas += np.float32(0.5 + severity * rng.exponential(3)) * rng.standard_normal(
        (height, width, rng.choice([1, 3])), np.float32
    )
    if rng.random() < 0.25:
        canvas += np.float32(rng.uniform(0.3, 1.3)) * (canvas - cv2.GaussianBlur(canvas, (0, 0), 1.3))
    return _compressed(rng, canvas, 0.7)


def _compressed(rng, canvas, chance):
    pixels = np.rint(canvas).clip(0, 255).astype(np.uint8)
    if rng.random() < chance:
        quality = int(rng.choice([rng.integers(30, 75), rng.integers(75, 96), 90]))
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], cv2.IMREAD_COLOR)
    return pixels
