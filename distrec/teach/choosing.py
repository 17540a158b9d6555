"""A few varied, whole examples of each labelled class."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from distrec.core.arrays import Floats, Pixels
from distrec.core.errors import DistrecError
from distrec.evaluate.truth import LabelledImage, check_size
from distrec.inputs.models.pictures import view_from_channels
from distrec.inputs.scenes.listing import read_scene, scene_size
from distrec.inputs.scenes.refs import SceneRef
from distrec.teach.crops import MAX_CROWDING, Example, crop, crowding

log = logging.getLogger(__name__)

COMPARED = 40  # examples of one class that are looked at
SIDE_PX, RINGS = 32, 4  # of the small picture that describes an example, and of the rings it is averaged over
DISTINCT = 0.1  # an example nearer than this to a chosen one adds nothing
SIZE_WEIGHT = 0.25  # of the log of the size, against colours from 0 to 1


def choose_views(scenes: Sequence[tuple[SceneRef, LabelledImage]], most: int) -> dict[str, list[Pixels]]:
    """Up to `most` pictures of each class, the most typical first."""
    crops: dict[str, list[Pixels]] = defaultdict(list)
    for ref, examples in sorted(_shortlist(scenes).items()):
        pixels = read_scene(ref)
        for name, example in examples:
            crops[name].append(crop(pixels, example))
    views = {name: _varied(pictures, most) for name, pictures in sorted(crops.items())}
    for name in sorted({label.model for _, image in scenes for label in image.labels}):
        if not views.get(name):
            log.warning("%s has no usable example, and is left out.", name)
    return {name: pictures for name, pictures in views.items() if pictures}


def _shortlist(scenes: Sequence[tuple[SceneRef, LabelledImage]]) -> dict[SceneRef, list[tuple[str, Example]]]:
    """Whole examples from all over the collection; of a class that has none, the least crowded."""
    classes = defaultdict(list)
    for ref, image in scenes:
        if image.labels:
            size = scene_size(ref)
            check_size(image, ref.name, size)
            for label, missing in zip(image.labels, crowding(image.labels, *size).tolist(), strict=True):
                if not label.ignore:
                    classes[label.model].append((missing, ref, label))
    shortlist = defaultdict(list)
    for name, examples in classes.items():
        limit = max(MAX_CROWDING, min(missing for missing, _, _ in examples))
        whole = [(ref, label) for missing, ref, label in examples if missing <= limit]
        for ref, label in whole[:: -(-len(whole) // COMPARED)]:
            shortlist[ref].append((name, Example.of(label)))
    return shortlist


def _varied(pictures: list[Pixels], most: int) -> list[Pixels]:
    """Greedy k-medoids: each next one brings all examples nearest to a chosen one, so an oddity comes late."""
    traits = np.array([_traits(picture) for picture in pictures])
    distances = np.linalg.norm(traits[:, None] - traits, axis=2)
    nearest, is_left = np.full(len(pictures), np.inf), np.ones(len(pictures), bool)
    chosen: list[Pixels] = []
    while is_left.any() and len(chosen) < most:
        best = np.where(is_left, np.minimum(distances, nearest).sum(axis=1), np.inf).argmin()
        is_left[best] = False
        if is_usable(pictures[best]):
            chosen.append(pictures[best])
            nearest = np.minimum(nearest, distances[best])
            is_left &= nearest > DISTINCT
    return chosen


def is_usable(picture: Pixels) -> bool:
    """Whether a model can be made of it."""
    try:
        view_from_channels("", picture.copy())
    except DistrecError:
        return False
    return True


def _traits(picture: Pixels) -> Floats:
    """What a turn changes little: the mean and spread of the colours in rings round the middle, and the size."""
    small = np.atleast_3d(cv2.resize(picture, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)) / 255
    has_alpha = small.shape[2] in (2, 4)
    colours = np.broadcast_to(small[..., :-1] * small[..., -1:] if has_alpha else small, (SIDE_PX, SIDE_PX, 3))
    rings = (2 * RINGS * np.hypot(*(np.indices((SIDE_PX, SIDE_PX)) + 0.5) / SIDE_PX - 0.5)).astype(int)
    profile = [measure(colours[rings == ring], axis=0) for ring in range(RINGS) for measure in (np.mean, np.std)]
    return np.append(np.ravel(profile) / np.sqrt(3), SIZE_WEIGHT * np.log(np.hypot(*picture.shape[:2])))
