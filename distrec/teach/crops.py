"""An example in a scene as a model's picture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.poses import apply, similarity
from distrec.evaluate.truth import Label
from distrec.geometry.raster import coverage
from distrec.labels.shapes import bounds_around, bounds_of, rings_of, shared_areas

MARGIN = 0.08  # of the object's size: enough background round a box to find the object in it
MAX_CROWDING = 0.15  # see `crowding`; an example with more is not whole


class Example(NamedTuple):
    """Where an object is in a scene."""

    bounds: Floats  # (4,) left, top, right, bottom
    rings: Sequence[Floats]  # wound as a `Shape`'s; none if only the box is known

    @classmethod
    def of(cls, label: Label) -> "Example":
        return cls(bounds_of(label), rings_of(label))


def crop(pixels: Pixels, example: Example, to_picture: Floats | None = None) -> Pixels:
    """Cut an example out, with its outline as alpha. `to_picture` is a (3, 3) similarity to turn and scale it by."""
    to_picture = np.eye(3) if to_picture is None else to_picture
    points = np.concatenate(example.rings) if example.rings else example.bounds[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    bounds = bounds_around(apply(to_picture, points))
    margin = max(MARGIN * (bounds[2:] - bounds[:2]).max(), 2)
    low = np.floor(bounds[:2] - margin)
    width, height = np.ceil(bounds[2:] + margin - low).astype(int).tolist()
    to_crop = similarity(0, 1, *-low) @ to_picture
    colours = warped(pixels, to_crop, width, height)
    if not example.rings:
        return colours
    winding = -1 if np.linalg.det(to_crop) < 0 else 1
    alpha = coverage(tuple(apply(to_crop, ring)[::winding] for ring in example.rings), width, height)
    return np.dstack([colours, np.rint(255 * alpha.clip(0, 1)).astype(np.uint8)])


def crowding(labels: Sequence[Label], width: int, height: int) -> Floats:
    """(N,) a guess at how much of each object is missing, from 0 to 1. One that is cut or ignored has 1."""
    bounds = np.reshape([bounds_of(label) for label in labels], (-1, 4))
    missing = np.ones(len(labels))
    for k, (label, own) in enumerate(zip(labels, bounds, strict=True)):
        area = (own[2:] - own[:2]).prod()
        if not label.ignore and area > 0 and own[:2].min() >= 1 and own[2] <= width - 1 and own[3] <= height - 1:
            boxed_in = min((shared_areas(own, bounds).sum() - area) / area, 1.0)
            missing[k] = boxed_in / 2 if label.visible is None else 1 - label.visible
    return missing


def warped(pixels: Pixels, to_crop: Floats, width: int, height: int) -> Pixels:
    """Resample by a (3, 3) similarity: at least as finely as the scene, and then averaged down."""
    factor = int(np.ceil(abs(np.linalg.det(to_crop)) ** -0.5 - 1e-6))
    frame = bounds_around(apply(np.linalg.inv(to_crop), np.array([[0, 0], [width, 0], [width, height], [0, height]])))
    last = np.array(pixels.shape[1::-1]) - 1
    (left, top), (right, bottom) = (frame.reshape(2, 2) + np.array([[-3], [3]])).clip(0, last).astype(int).tolist()
    # OpenCV counts from a pixel's centre.
    warp = similarity(0, factor, -0.5, -0.5) @ to_crop @ similarity(0, 1, left + 0.5, top + 0.5)
    part, size = pixels[top : bottom + 1, left : right + 1], (factor * width, factor * height)
    fine = cv2.warpAffine(part, warp[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.atleast_3d(np.asarray(cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA), np.uint8))
