"""Reading labelled scenes from a COCO file."""

import json
import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.evaluate.options import DEFAULT_IOU, Extent, Rule
from distrec.results import rle
from distrec.results.regions import Region


@dataclass(frozen=True, eq=False)
class Label:
    """One true object."""

    model: str
    ignore: bool  # finding it is no merit, and missing it no fault
    crowd: bool  # an ignored area that may hold any number of objects
    visible: float | None  # share of its area that shows
    transform: Floats | None  # (3, 3) model picture to scene
    segmentation: tuple[Floats, ...] | Region | None  # (K, 2) polygons that unite, or a mask
    outline: Floats | None  # (K, 2) the whole outer outline, where it is given beside the segmentation
    box: Floats | None  # (4,) x, y, width, height


@dataclass(eq=False)
class LabelledImage:
    """One entry of the file's ``images``."""

    id: Any
    name: str
    size: tuple[int, int] | None  # width, height
    labels: list[Label] = field(default_factory=list)


class Truth:
    """The images and labels of a COCO file."""

    def __init__(
        self, images: list[LabelledImage], category_ids: dict[str, Any], rule: Rule, scale: tuple[float, float] | None
    ) -> None:
        self.images = images
        self.rule = rule  # how to compare with these labels, as far as the file tells
        self.scale = scale  # info.scale: the range of sizes in the scenes over sizes in the models' pictures
        self._category_ids = category_ids
        self._by_path = {_path(image.name): image for image in images}
        self._by_ending: dict[tuple[str, ...], list[LabelledImage]] = defaultdict(list)
        for path, image in self._by_path.items():
            for start in range(1, len(path)):
                self._by_ending[path[start:]].append(image)

    def images_of(self, scenes: Iterable[str]) -> dict[str, LabelledImage]:
        """Each labelled scene's image. Their names are equal, or else one starts with folders that the other lacks."""
        claims: dict[LabelledImage, list[str]] = defaultdict(list)
        for scene in scenes:
            if image := self._image(scene):
                claims[image].append(scene)
        images = {}
        for image, claimants in claims.items():
            first, *others = [scene for scene in claimants if _path(scene) == _path(image.name)] or claimants
            if others:
                raise DistrecError(f"{image.name} of the truth file could be the scene {first} or {others[0]}")
            images[first] = image
        return images

    def labels(self, scene: str) -> list[Label] | None:
        """One scene's labels, or None if it is not labelled at all."""
        image = self._image(scene)
        return image.labels if image else None

    def category_id(self, model: str) -> Any:
        """The file's id for a model, or None."""
        return self._category_ids.get(plain_name(model))

    def _image(self, scene: str) -> LabelledImage | None:
        path = _path(scene)
        if path not in self._by_path and (longer := self._by_ending.get(path)):
            if len(longer) > 1:
                raise DistrecError(f"the scene {scene} could be {longer[0].name} or {longer[1].name} of the truth file")
            return longer[0]
        return next((self._by_path[path[k:]] for k in range(len(path)) if path[k:] in self._by_path), None)


def check_size(image: LabelledImage, scene: str, size: tuple[int, int]) -> None:
    """Refuse labels that were drawn on a picture of another size, or on one that was not turned upright."""
    if image.size and image.size != size:
        raise DistrecError(
            f"{scene} is {size[0]} x {size[1]} px when upright, but was labelled as {image.size[0]} x {image.size[1]}"
        )


def plain_name(name: str) -> str:
    """A name without the differences that nobody can see: blanks around it, and how its accents are composed."""
    return unicodedata.normalize("NFC", name).strip()


def read_truth(path: str | os.PathLike[str]) -> Truth:
    """Read a COCO data set file, with the additions that docs/outputs.md lists."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise DistrecError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise DistrecError(f"{path} is not valid JSON: {error}") from error
    for section in ("images", "categories", "annotations"):
        if not isinstance(document, dict) or not isinstance(document.get(section), list):
            raise DistrecError(f"{path} is not a COCO data set: it has no list of {section!r}")

    images: dict[str, LabelledImage] = {}
    names = set()
    for number, entry in enumerate(document["images"]):
        with reading(f"{path}: images[{number}]"):
            size = (int(entry["width"]), int(entry["height"])) if entry.get("width") and entry.get("height") else None
            image = LabelledImage(
                entry["id"], _name(entry, "distrec_scene" if "distrec_scene" in entry else "file_name"), size
            )
            if _id(image.id) in images or _path(image.name) in names:
                raise ValueError(f"an earlier image has its id {image.id} or its name {image.name}")
            images[_id(image.id)] = image
            names.add(_path(image.name))

    models, category_ids = {}, {}
    for number, entry in enumerate(document["categories"]):
        with reading(f"{path}: categories[{number}]"):
            if _id(entry["id"]) in models:
                raise ValueError(f"an earlier category has its id {entry['id']}")
            name = models[_id(entry["id"])] = _name(entry, "name")
            category_ids[name] = entry["id"]

    for number, entry in enumerate(document["annotations"]):
        with reading(f"{path}: annotations[{number}]"):
            for key, known in (("image_id", images), ("category_id", models)):
                if _id(entry[key]) not in known:
                    raise ValueError(f"its {key} {entry[key]!r} is not in the file")
            images[_id(entry["image_id"])].labels.append(_label(entry, models[_id(entry["category_id"])]))

    with reading(f"{path}: info"):
        info = document.get("info") or {}
        rule = suggested_rule(info, [label for image in images.values() for label in image.labels])
        scale = tuple(_numbers(info["scale"], (2,), "scale").tolist()) if info.get("scale") else None
    return Truth(list(images.values()), category_ids, rule, scale)


def _label(entry: dict[str, Any], model: str) -> Label:
    given = {key: value for key, value in entry.items() if value not in (None, "", [], {})}
    segmentation: tuple[Floats, ...] | Region | None = None
    if isinstance(given.get("segmentation"), dict):
        segmentation = rle.decode(given["segmentation"])
    elif "segmentation" in given:
        segmentation = (
            tuple(_numbers(ring, (-1, 2), "segmentation") for ring in given["segmentation"] if len(ring)) or None
        )
    if segmentation is None and "bbox" not in given:
        raise ValueError("it has neither a segmentation nor a bbox")
    visible = float(given["visible"]) if "visible" in given else None
    if visible is not None and not 0 <= visible <= 1.01:  # labelling tools' rounding may pass 1
        raise ValueError(f"visible must be a share from 0 to 1, not {visible:g}")
    transform = _numbers(given["transform"], (-1, 3), "transform") if "transform" in given else None
    crowd = bool(int(given.get("iscrowd", 0)))
    return Label(
        model=model,
        ignore=crowd or bool(int(given.get("ignore", 0))),
        crowd=crowd,
        visible=visible,
        transform=None if transform is None else np.vstack([transform, [0, 0, 1]])[:3],
        segmentation=segmentation,
        outline=_numbers(given["outline"], (-1, 2), "outline") if "outline" in given else None,
        box=_numbers(given["bbox"], (4,), "bbox") if "bbox" in given else None,
    )


def suggested_rule(info: dict[str, Any], labels: list[Label]) -> Rule:
    """Labels that say how much of them shows are outlines of whole objects; ordinary COCO labels are what shows."""
    if "masks" in info:
        extent = Extent(info["masks"])
    elif any(label.outline is not None or label.visible is not None for label in labels) and all(
        label.outline is not None or not isinstance(label.segmentation, Region) for label in labels if not label.crowd
    ):
        extent = Extent.outline
    else:
        extent = Extent.visible
    boxes = bool(int(info.get("boxes_only") or 0)) or any(label.segmentation is None for label in labels)
    return Rule(extent, boxes, float(info.get("iou") or DEFAULT_IOU))


def _id(value: Any) -> str:
    """One spelling for 7, 7.0 and "7": a file that has been through a data frame or a spreadsheet mixes them."""
    return str(value).removesuffix(".0")


def _name(entry: dict[str, Any], key: str) -> str:
    name = "" if entry[key] is None else plain_name(str(entry[key]))
    if not name:
        raise ValueError(f"its {key} is empty")
    return name


def _numbers(values: Any, shape: tuple[int, ...], key: str) -> Floats:
    with suppress(ValueError, TypeError):
        numbers = np.array(values, np.float64).reshape(shape)
        if np.isfinite(numbers).all():
            return numbers
    amount = f"numbers in groups of {shape[1]}" if shape[1:] else f"{shape[0]} numbers"
    raise ValueError(f"{key} must be {amount}, not {values!r:.60}")


def _path(name: str) -> tuple[str, ...]:
    return tuple(part for part in plain_name(name).replace("\\", "/").split("/") if part not in ("", "."))


@contextmanager
def reading(place: str) -> Iterator[None]:
    """Turn a fault in a label file into an error that starts with its place."""
    try:
        yield
    except KeyError as error:
        raise DistrecError(f"{place}: the key {error} is missing") from error
    except (ValueError, TypeError, AttributeError, OverflowError, OSError, DistrecError) as error:
        raise DistrecError(f"{place}: {error}") from error
