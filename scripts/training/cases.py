"""A generated world as distrec gets it, and what is true of any pose in its scenes."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.core.poses import apply, similarity
from distrec.core.settings import Search
from distrec.inputs.models.pictures import view_from_channels
from distrec.inputs.samples import compact
from training.things import MIN_DIFFERENCE, difference
from training.worlds import World

THUMBNAIL = 0.5  # of a canvas, at which looks are compared
MIN_VISIBLE = 0.2  # an instance that shows less is neither right nor wrong
SAME_POSE = 0.15  # units
RIGHT_IOU, WRONG_IOU = 0.68, 0.48
INK_KINDS = ("logos", "symbols")


class Truth(NamedTuple):
    """Of one pose."""

    is_right: bool | None  # None: it could be counted either way
    instance: int = -1  # the placed thing that it lies on
    differs: np.ndarray | None = None  # on the model's thumbnail, if it lies on a look-alike or the right thing
    is_turned: bool = False  # on the right thing, but at a wrong angle


class Case:
    """A world, its models as they are loaded, and a search that its user would ask for."""

    def __init__(self, seed, stock):
        self.world = world = World(seed, stock)
        rng = world.rng
        scale = 1.0 if rng.random() < 0.6 else np.exp(rng.uniform(-1.2, 0.4))
        scale = float(np.clip(scale, world.size / 200, world.size / 14))
        self.pictures, self.models = [], []
        for thing in world.library:
            picture = world.model_picture(thing, world.size / scale)
            try:
                view = view_from_channels("", picture.channels.copy())
            except DistrecError:
                continue
            self.pictures.append(picture)
            self.models.append(Model(f"{len(self.models):02}", (view,)))
        slack = np.exp(world.spread + world.tilt + rng.uniform(0.04, 0.2))
        is_ranged, is_upright = rng.random() < 0.75, world.is_upright and world.name != "drawings"
        self.search = Search(
            (scale / slack, scale * slack) if is_ranged else None,
            (-10.0, 10.0) if is_ranged and is_upright and rng.random() < 0.7 else None,
            cues="outline" if world.shape_only else "auto",
        )
        self._looks = {}

    def scene(self):
        pixels, stage = self.world.scene()
        return compact(pixels), stage

    def true_pose(self, model, placed):
        """(3, 3) from a model's picture to the scene, for a thing of its family."""
        return placed.pose @ np.linalg.inv(self.pictures[model].pose)

    def visible_fraction(self, stage, number):
        placed = stage.placed[number]
        zoom = cv2.contourArea(np.float32(apply(placed.pose, placed.thing.hull))) / cv2.contourArea(
            np.float32(placed.thing.hull)
        )
        return min(
            np.count_nonzero(stage.owners[placed.window] == number) / (zoom * (placed.thing.region > 0.5).sum()), 1.0
        )

    def visible_mask(self, stage, number):
        """(H, W) float32: where a thing shows. Ink shows all over its hull."""
        placed, mask = stage.placed[number], np.zeros(stage.owners.shape, np.uint8)
        if placed.thing.kind in INK_KINDS:
            cv2.fillPoly(mask, [np.rint(apply(placed.pose, placed.thing.hull)).astype(np.int32)], 1)
        else:
            mask[placed.window] = placed.region
        mask = cv2.dilate(mask, np.ones((3, 3))) & (stage.owners <= number)
        mask[placed.window] &= ~placed.region | (stage.owners[placed.window] == number)
        return mask.astype(np.float32)

    def truth(self, stage, model, pose):
        """Judge a (3, 3) pose from a model's picture to the scene."""
        thing, from_canvas = self.pictures[model].thing, pose @ self.pictures[model].pose
        hull = cv2.convexHull(np.float32(apply(from_canvas, thing.hull)))
        overlaps = [_iou(hull, cv2.convexHull(np.float32(apply(one.pose, one.thing.hull)))) for one in stage.placed]
        near = sorted(
            (k for k, iou in enumerate(overlaps) if iou > WRONG_IOU),
            key=lambda k: (stage.placed[k].thing is not thing, -overlaps[k]),
        )
        if not near:
            return Truth(False)
        number, placed = near[0], stage.placed[near[0]]
        to_placed = np.linalg.inv(placed.pose) @ from_canvas
        own = self._look(thing)
        seen = np.atleast_3d(
            pulled(
                self._look(placed.thing), similarity(0, THUMBNAIL) @ to_placed @ similarity(0, 1 / THUMBNAIL), own.shape
            )
        )
        shown = pulled(self.visible_mask(stage, number), from_canvas @ similarity(0, 1 / THUMBNAIL), own.shape)
        region = (
            cv2.resize(thing.region, own.shape[1::-1])
            if thing.kind == "patches"
            else np.maximum(own[..., 0], seen[..., 0])
        )
        differs, area = difference(own, seen) * (region > 0.5), region.sum()
        if placed.thing is not thing:
            hidden = 1 - np.maximum(shown, seen[..., 0] < 0.5)
            tells = (differs * (1 - hidden)).sum() > 0.6 * MIN_DIFFERENCE * area
            return Truth(
                False if tells or overlaps[number] < RIGHT_IOU else None,
                number,
                differs * (1 - hidden) if overlaps[number] > 0.8 else None,
            )
        moved = np.hypot(*(apply(to_placed, thing.hull) - thing.hull).T).mean() / thing.unit
        if self.visible_fraction(stage, number) < MIN_VISIBLE:
            return Truth(None, number)
        if moved < SAME_POSE or (overlaps[number] > RIGHT_IOU and differs.sum() < 0.04 * area):
            return Truth(True, number, np.zeros_like(differs))
        shared = np.minimum(own[..., 0], seen[..., 0]).sum() / area
        if thing.kind not in (*INK_KINDS, "patches") and shared < WRONG_IOU:
            return Truth(False, number)
        return Truth(None, number, is_turned=overlaps[number] > RIGHT_IOU)

    def _look(self, thing):
        if thing not in self._looks:
            look = thing.look(self.world.is_repainted or self.world.is_backlit)
            if self.world.is_grey or self.world.setting.camera == "scanner":
                look[..., 1:] = look[..., 1:].sum(axis=2, keepdims=True) / 3
            self._looks[thing] = np.atleast_3d(cv2.resize(look, None, fx=THUMBNAIL, fy=THUMBNAIL))
        return self._looks[thing]


def pulled(picture, to_picture, shape):
    """What a picture shows where a pose puts each pixel of an array of `shape`."""
    matrix = similarity(0, 1, -0.5, -0.5) @ to_picture @ similarity(0, 1, 0.5, 0.5)
    return cv2.warpPerspective(picture, matrix, shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _iou(one, other):
    shared = cv2.intersectConvexConvex(one, other)[0]
    return shared / max(cv2.contourArea(one) + cv2.contourArea(other) - shared, 1e-6)
