"""Scenes with exact poses, and what is found in them."""

from functools import cache

import cv2
import numpy as np

from distrec.core.poses import similarity
from distrec.core.settings import Search
from distrec.geometry.raster import coverage
from distrec.inputs.models.pictures import model_from_picture
from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections
from distrec.synth import shapes

GROUND = 225
GREYS = (40, 130, 85, 170)


@cache
def parts():
    return {model.name: model for model in shapes.models("parts")}


@cache
def parts_matcher(**options):
    return matcher_of(parts().values(), **options)


def matcher_of(models, scale=(0.8, 1.25), **options):
    return Matcher.build(list(models), Search(scale=scale, **options))


def models_of(**pictures):
    return [model_from_picture(name, picture) for name, picture in pictures.items()]


def pose_of(model, x, y, angle=0.0, scale=1.0, mirrored=False):
    """The pose that puts a model's centroid at (x, y)."""
    return similarity(angle, scale, x, y, mirrored) @ similarity(0, 1, *-model.views[0].shape.centroid)


def placed(model, *pose, **options):
    """A model's shape at `pose_of`."""
    return model.views[0].shape.placed(pose_of(model, *pose, **options))


def draw(*outlines, size=(400, 300), blur=0.7, noise=1.5, colours=GREYS):
    """Paint shapes, the first lowest."""
    canvas = np.full((size[1], size[0], np.size(colours[0])), GROUND, np.float32)
    for number, shape in enumerate(outlines):
        canvas += coverage(shape.rings, *size)[..., None] * (np.array(colours[number % len(colours)]) - canvas)
    canvas = np.atleast_3d(cv2.GaussianBlur(canvas, (0, 0), blur))
    canvas = canvas + np.random.default_rng(0).normal(0, noise, canvas.shape)
    return read_only(np.rint(canvas).clip(0, 255).astype(np.uint8))


def read_only(pixels):
    """As a matcher hands pixels to its kernels; any other kind of array would compile them again."""
    pixels.flags.writeable = False
    return pixels


def find(matcher, pixels, min_score=None):
    return Detections(matcher.find(pixels), matcher.catalogue, min_score)


def names(detections):
    return sorted(one.model for one in detections)


def angle_gap(one, other, period=360):
    return abs((one - other + period / 2) % period - period / 2)
