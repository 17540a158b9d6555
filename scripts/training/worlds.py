"""Generated worlds: a few objects, their pictures as a user would bring them, and scenes with exact truth."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.poses import apply, similarity
from distrec.synth.designs import any_colour, painted, unlike
from distrec.synth.prints import smooth_field
from distrec.synth.shading import Material
from training.stage import Stage, background, photographed
from training.things import PLAIN_KINDS, Thing, family

TABLES = (
    "plain",
    "plain",
    "plain",
    "surface",
    "surface",
    "sheets",
    "wood",
    "gravel",
    "bricks",
    "straw",
    "grid",
    "clutter",
    "steel",
    "photograph",
)


class Setting(NamedTuple):
    """A kind of world."""

    weight: float  # how often it is drawn
    kinds: tuple[str, ...]
    backgrounds: tuple[str, ...]
    camera: str
    sizes: tuple[float, float]  # scene pixels per unit
    models: tuple[str, ...]  # how the user makes a model's picture


PHOTOGRAPHS = ("crop", "crop", "crop", "polygon")
SETTINGS = {
    "parts": Setting(5, PLAIN_KINDS, TABLES, "lens", (14, 120), (*PHOTOGRAPHS, "crop", "polygon")),
    "drawn parts": Setting(
        4.5, ("outlines", "outlines", "outlines", "plates"), TABLES, "lens", (55, 130), ("silhouette",)
    ),
    "puzzles": Setting(4, ("pieces",), TABLES, "lens", (55, 130), ("silhouette",)),
    "shiny parts": Setting(
        2, ("bolts", "bolts", "plates"), ("plain", "surface", "steel", "steel"), "lens", (25, 90), PHOTOGRAPHS
    ),
    "shapes": Setting(1.8, (*PLAIN_KINDS, "tokens"), TABLES, "lens", (24, 110), PHOTOGRAPHS),
    "tokens": Setting(3, ("tokens",), TABLES, "lens", (22, 120), PHOTOGRAPHS),
    "objects": Setting(
        2.5,
        ("illustrations", "illustrations", "printed outlines"),
        TABLES,
        "lens",
        (25, 150),
        (*PHOTOGRAPHS, "artwork"),
    ),
    "packages": Setting(2.5, ("covers",), TABLES, "lens", (45, 170), ("crop", "polygon", "artwork", "artwork")),
    "cards": Setting(1.3, ("playing-cards",), TABLES, "lens", (70, 150), ("crop",)),
    "signs": Setting(
        2,
        ("tokens", "tokens", "logos", "illustrations"),
        ("photograph", "photograph", "clutter"),
        "lens",
        (15, 80),
        ("crop", "crop", "artwork"),
    ),
    "patches": Setting(1, ("patches",), ("photograph",), "lens", (30, 130), ("crop",)),
    "drawings": Setting(1.8, ("symbols",), ("drawing",), "scanner", (20, 75), ("crop", "crop", "artwork")),
    "documents": Setting(1.2, ("logos",), ("page", "drawing"), "scanner", (35, 120), ("crop", "artwork")),
    "overprints": Setting(0.8, ("logos",), ("page", "photograph"), "screen", (35, 110), ("artwork", "silhouette")),
    "screens": Setting(
        2,
        ("logos", "controls", "tokens", "illustrations"),
        ("page", "drawing", "sheets", "photograph"),
        "screen",
        (13, 55),
        ("crop", "crop", "artwork"),
    ),
}


class ModelPicture(NamedTuple):
    thing: Thing
    channels: np.ndarray  # uint8 RGB or RGBA
    pose: np.ndarray  # (3, 3) canvas to picture
    region: np.ndarray  # bool: where the object is in the picture


class World:
    """All that the scenes of one user share."""

    def __init__(self, seed, stock):
        self.rng = rng = np.random.default_rng(seed)
        weights = np.array([setting.weight for setting in SETTINGS.values()])
        self.name = str(rng.choice(list(SETTINGS), p=weights / weights.sum()))
        self.stock, self.setting = stock, SETTINGS[self.name]
        self.is_flat = self.setting.camera != "lens"
        self.shape_only = self.name == "shapes"
        self.made_as = rng.choice(self.setting.models)
        is_drawn = self.name in ("drawn parts", "puzzles")
        self.is_repainted = self.shape_only or is_drawn
        self.is_backlit = self.name in ("parts", "drawn parts") and rng.random() < 0.12
        self.is_grey = rng.random() < (0.3 if "parts" in self.name else 0.08)
        self.is_upright = (
            (self.is_flat and self.name != "overprints")
            or self.name == "signs"
            or (self.name == "packages" and rng.random() < 0.4)
        )
        self.size = np.exp(rng.uniform(*np.log(self.setting.sizes)))
        self.severity = rng.uniform(0.1, 1)
        self.variation = rng.uniform(0, 0.22) * self.severity
        self.slant = rng.choice([0, 0.25, 0.7])
        self.shadow = (
            0 if self.is_flat or self.is_backlit else rng.choice([0, rng.uniform(0.1, 0.4), rng.uniform(0.2, 0.7)])
        )
        self.tilt = (
            0
            if self.is_flat
            else rng.choice([0, 0.03, 0.08, 0.2], p=[0.45, 0.25, 0.18, 0.12]) + 0.1 * (self.name == "patches")
        )
        self.bend = 0 if self.is_flat else rng.choice([0, rng.uniform(0.005, 0.035)], p=[0.8, 0.2])
        self.spread = rng.choice([0.02, 0.08, 0.2, 0.4])  # of the log size, to either side
        self.piling = 0 if self.is_flat or self.name == "patches" else rng.choice([0, 0.3, 0.6, 0.85])
        if is_drawn and not self.is_backlit and rng.random() < 0.5:
            self.piling = rng.uniform(0.7, 1)
        self.is_dark = self.name == "shiny parts" and rng.random() < 0.55  # only highlights show, from a ring light
        varies = not self.is_flat and not self.is_backlit and self.name not in ("puzzles", "patches")
        self.individuality = rng.uniform(0.3, 1) * (varies and rng.random() < 0.35)  # how unlike two specimens are
        self.ground = rng.choice(self.setting.backgrounds)
        self.library, self.look_alikes, self.strangers = [], [], []
        kind = rng.choice(self.setting.kinds)
        for _ in range(rng.integers(1, 4)):
            kind = kind if rng.random() < 0.7 else rng.choice(self.setting.kinds)
            things = self._family(kind, int(rng.integers(1, 6)) + 2 * (kind == "pieces"))
            known = int(rng.integers(1, min(len(things), 3) + 1)) if things else 0
            self.library += things[:known]
            self.look_alikes += things[known:]
        for _ in range(rng.integers(0, 4)):
            self.strangers += self._family(
                rng.choice([*self.setting.kinds, "logos" if self.is_flat else "illustrations"]), 1
            )
        self.colour = self._background_colour()
        self.common_paint = unlike(rng, self.colour) if is_drawn and rng.random() < 0.45 else None

    def _family(self, kind, count):
        rng = self.rng
        things = family(
            rng, self.stock, kind, count, self.is_flat or self.is_backlit, self.is_repainted or self.is_backlit
        )
        if self.name == "shiny parts":
            material = Material(1 if kind == "bolts" else rng.uniform(0.1, 1), rng.uniform(0.6, 1), rng.uniform(0.6, 1))
            tone = rng.uniform(25, 80) if self.is_dark else rng.uniform(120, 230)
            for thing in things:
                thing.material, thing.design = (
                    material,
                    thing.design._replace(colours=0 * thing.design.colours + np.float32(tone)),
                )
        return things

    def _background_colour(self):
        rng = self.rng
        if self.is_dark:
            return np.full(3, rng.uniform(10, 95), np.float32)
        if self.is_backlit or self.setting.camera == "scanner" or (self.is_flat and rng.random() < 0.7):
            return np.full(3, rng.uniform(200, 255), np.float32)
        return any_colour(rng) if rng.random() < 0.7 else np.float32(rng.uniform(170, 235) + rng.normal(0, 6, 3))

    def _pose(self, thing, size, x, y, upright, tilt):
        rng = self.rng
        angle = rng.normal(0, 0 if self.setting.camera == "screen" else 2) if upright else rng.uniform(0, 360)
        if upright and self.name == "drawings":
            angle = 90 * rng.integers(4)
        stretch, taper = rng.normal(0, tilt / 2, 2).clip(-0.3, 0.3), rng.normal(0, tilt / 3, 2).clip(-0.18, 0.18)
        view = np.array([[1 + stretch[0], stretch[1], 0], [stretch[1], 1 - stretch[0], 0], [*taper, 1]])
        return similarity(angle, size, x, y) @ view @ similarity(0, 1 / thing.unit) @ similarity(0, 1, *-thing.centre)

    def _paint(self, thing, colour, is_model=False):
        """The colours of one instance, if they are not its design's."""
        rng, shape = self.rng, thing.design.alpha.shape
        if self.is_backlit:
            return np.full((*shape, 3), 20 + 30 * self.severity, np.float32)
        if self.name == "screens" and thing.kind == "logos" and not is_model and colour.mean() < 110:
            return np.full((*shape, 3), 235, np.float32)
        if not self.is_repainted or is_model:
            return None
        if self.common_paint is not None:
            return np.full((*shape, 3), self.common_paint, np.float32)
        paint = np.full((*shape, 3), any_colour(rng), np.float32)
        kind = rng.random() * (1 if self.shape_only else 4)
        if kind < 0.15:
            return painted(paint, np.float32(smooth_field(rng, *shape, 150) > 0), any_colour(rng))
        if kind < 0.35:
            return painted(
                paint,
                np.full(shape, rng.uniform(0.1, 0.9 if self.shape_only else 0.35), np.float32),
                self.stock.photograph(rng, *shape),
            )
        return thing.design.colours if kind < 0.55 and self.shape_only else paint

    def _finish(self, canvas, severity):
        pixels = photographed(self.rng, canvas, self.setting.camera, severity, self.size)
        return np.dstack(3 * [cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)]) if self.is_grey else pixels

    def model_picture(self, thing, size):
        """A picture of a thing at `size` pixels per unit."""
        rng = self.rng
        if self.made_as in ("artwork", "silhouette"):
            return self._drawn(thing, size)
        is_snap = self.made_as == "crop" and not self.is_flat and thing.kind != "patches" and rng.random() < 0.12
        side = int(size / thing.unit * np.hypot(*np.ptp(thing.hull, axis=0)) * (3.2 if is_snap else 1.7)) + 16
        colour = self.colour if rng.random() < 0.65 else self._background_colour()
        ground = self.ground if rng.random() < (0.9 if self.is_flat or self.name == "signs" else 0.55) else "plain"
        stage = Stage(
            rng, background(rng, self.stock, "plain" if self.is_backlit else ground, side, side, colour), self
        )
        if is_snap and rng.random() < 0.7:
            sheet = cv2.boxPoints(((side / 2, side / 2), rng.uniform(0.5, 1.0, 2) * side, rng.normal(0, 10)))
            cv2.fillPoly(stage.canvas, [sheet.astype(np.int32)], (rng.uniform(190, 245) + rng.normal(0, 5, 3)).tolist())
        upright = self.is_upright or thing.kind == "patches" or rng.random() < 0.65
        pose = self._pose(thing, size, side / 2, side / 2, upright, 0 if thing.kind == "patches" else self.tilt / 2)
        reach = np.ptp(apply(pose, thing.hull), axis=0)
        for _ in range(rng.choice([0, 0, 0, 1, 2]) * (not is_snap and thing.kind != "patches")):
            neighbour = rng.choice(self.library + self.strangers)
            place = side / 2 + reach * rng.uniform(1, 1.25) * np.roll(
                [rng.choice([-1, 1]), rng.uniform(-1, 1)], rng.integers(2)
            )
            stage.draw(neighbour, self._pose(neighbour, size, *place, True, 0), self._paint(neighbour, colour, True))
        self._clear_for(stage, thing, pose, colour)
        stage.draw(thing, pose, self._paint(thing, colour, True))
        region = stage.owners == len(stage.placed) - 1
        pixels = self._finish(stage.canvas, self.severity * rng.uniform(0.3, 0.9))
        left, top, width, height = cv2.boundingRect(region.view(np.uint8))
        loose = rng.choice([0.02, 0.08, 0.15, 0.3]) * (thing.kind != "patches")
        margins = (rng.uniform(1, 4, 4) if is_snap else rng.uniform(-0.08, 1, 4) * loose) * np.sqrt(
            width * height
        ) + rng.uniform(0, 3) * bool(loose)
        left, top, right, bottom = np.clip(
            np.array([left, top, left + width, top + height]) + margins * [-1, -1, 1, 1], 0, side
        ).astype(int)
        if self.made_as == "polygon":
            pixels = np.dstack([pixels, _traced(rng, region, size)])
        box = np.s_[top:bottom, left:right]
        return ModelPicture(thing, np.ascontiguousarray(pixels[box]), similarity(0, 1, -left, -top) @ pose, region[box])

    def _drawn(self, thing, size):
        rng, zoom = self.rng, size / thing.unit
        margin = rng.choice([0, 3, 8]) / zoom
        left, top = np.maximum(thing.hull.min(axis=0) - margin, 0).astype(int)
        right, bottom = (thing.hull.max(axis=0) + margin + 1).astype(int)
        layers = np.dstack([thing.design.colours, 255 * thing.design.alpha]).astype(np.float32)[top:bottom, left:right]
        layers = cv2.resize(
            layers, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        )
        alpha, kind = layers[..., 3] / 255, rng.random()
        if self.made_as == "silhouette":
            tones = [(96, 96), (255, 0), (0, 255), (60, 235), (128, 128), (255, 255)][rng.integers(6)]
            layers[..., :3] = (tones[1] + alpha * (tones[0] - tones[1]))[..., None]
            layers = layers if tones[0] == tones[1] else layers[..., :3]
        elif kind < 0.5:
            layers = painted(
                np.full_like(layers[..., :3], 255 if layers[alpha > 0.5, :3].mean() < 215 else 40),
                alpha,
                layers[..., :3],
            )
        return ModelPicture(
            thing,
            np.rint(layers).clip(0, 255).astype(np.uint8),
            similarity(0, zoom) @ similarity(0, 1, -left, -top),
            alpha > 0.5,
        )

    def _clear_for(self, stage, thing, pose, colour):
        """Ink is mostly laid on blank paper, and a sign's emblem on a panel."""
        if thing.kind in ("symbols", "logos") and self.name != "overprints" and self.rng.random() < 0.88:
            hull = apply(
                pose,
                thing.centre
                + (thing.hull - thing.centre) * self.rng.uniform(1, 1.08 if thing.kind == "symbols" else 1.6),
            )
            panel = (
                colour if self.is_flat and self.ground != "photograph" else unlike(self.rng, thing.design.colours[0, 0])
            )
            corners = hull if thing.kind == "symbols" else cv2.boxPoints(cv2.minAreaRect(np.float32(hull)))
            cv2.fillPoly(stage.canvas, [np.rint(corners).astype(np.int32)], panel.tolist())
            cv2.fillPoly(stage.owners, [np.rint(corners).astype(np.int32)], -1)

    def scene(self):
        """Return the pixels and the stage of a new scene."""
        rng = self.rng
        width = int(np.clip(self.size * rng.uniform(4.5, 8), 200, 640))
        height = int(width * rng.uniform(0.65, 0.9))
        colour = self.colour if rng.random() < 0.6 else self._background_colour()
        ground = (
            "plain" if self.is_backlit else self.ground if rng.random() < 0.7 else rng.choice(self.setting.backgrounds)
        )
        stage = Stage(rng, background(rng, self.stock, ground, width, height, colour), self)
        room = min(width * height / self.size**2, 60)
        count = int(np.clip(room * rng.uniform(0.12, 0.35 + 0.5 * self.piling), 2, 24))
        present = [thing for thing in self.library if rng.random() < 0.8] * (rng.random() < 0.88)
        pool = 3 * present + 2 * self.look_alikes * (rng.random() < 0.7) + self.strangers
        places, is_in_rows = [], not self.piling and rng.random() < 0.2
        for number in range(count * bool(pool)):
            thing = pool[rng.integers(len(pool))]
            size = self.size * np.exp(rng.uniform(-self.spread, self.spread))
            if thing not in self.library + self.look_alikes:
                size *= np.exp(rng.normal(0, 0.3))
            reach = (
                size / thing.unit * np.hypot(*np.ptp(thing.hull, axis=0)) * (0.85 if thing.kind == "patches" else 0.42)
            )
            place = self._place(places, reach, size, width, height)
            if place is None:
                continue
            pose = self._pose(thing, size, *place, self.is_upright and rng.random() < 0.97, self.tilt)
            if is_in_rows and places and number % 5 and thing.kind != "patches" and stage.placed:
                pose = self._beside(stage.placed[-1], thing, size)
                place = apply(pose, thing.centre)
                if any(np.hypot(*(place - other)) < 0.8 * (reach + far) for other, far in places[: -(number % 5)]):
                    continue
            places.append((place, reach))
            self._clear_for(stage, thing, pose, colour)
            opacity = rng.uniform(0.3, 0.9) if self.name == "overprints" else 1
            stage.draw(thing, pose, self._paint(thing, colour), self.bend, opacity)
        return self._finish(stage.canvas, self.severity), stage

    def _beside(self, last, thing, size):
        """The pose of a thing that stands in a row with the last, nearly touching it."""
        axis = int(np.ptp(thing.hull, axis=0).argmin())
        zoom = last.thing.unit / thing.unit
        step = (
            (np.ptp(last.thing.hull[:, axis]) + zoom * np.ptp(thing.hull[:, axis])) / 2 * self.rng.uniform(1.02, 1.35)
        )
        affine = last.pose.copy()
        centre = apply(last.pose, last.thing.centre + step * np.eye(2)[axis])
        own = affine @ similarity(0, zoom, *last.thing.centre) @ similarity(0, 1, *-thing.centre)
        return similarity(0, 1, *(centre - apply(own, thing.centre))) @ own

    def _place(self, places, reach, size, width, height):
        rng = self.rng
        if places and rng.random() < self.piling:
            other, far = places[rng.integers(len(places))]
            angle = rng.uniform(0, 2 * np.pi)
            place = other + (reach + far) * rng.uniform(0.2, 0.85) * np.array([np.cos(angle), np.sin(angle)])
            return place.clip(0.2 * size, np.array([width, height]) - 0.2 * size)
        for _ in range(12):
            place = 0.35 * size + rng.random(2) * (np.array([width, height]) - 0.7 * size)
            if all(np.hypot(*(place - other)) > reach + far for other, far in places):
                return place
        return None


def _traced(rng, region, size):
    """The alpha of a polygon that a user clicks around a region, or of a careful cut-out."""
    mask = region.astype(np.uint8) * 255
    if rng.random() < 0.35:
        return cv2.GaussianBlur(mask, (0, 0), 0.5)
    grown = cv2.dilate(mask, np.ones(2 * [1 + 2 * int(rng.uniform(0, 0.035) * size + 0.5)]))
    ring = max(cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0], key=len)
    ring = cv2.approxPolyDP(ring, rng.uniform(0.005, 0.03) * size, True)
    ring = ring + rng.normal(0, 0.008 * size, ring.shape)
    return cv2.fillPoly(np.zeros_like(mask), [np.rint(16 * ring).astype(np.int32)], 255, cv2.LINE_AA, 4)
