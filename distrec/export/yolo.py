"""YOLO data sets, for segmentation, for upright boxes or for oriented ones."""

import hashlib
import logging
from collections.abc import Callable

import cv2
import numpy as np
import yaml

from distrec.core.arrays import Floats
from distrec.export.destination import OutputFolder
from distrec.export.folders import SceneFiles, write_per_scene
from distrec.export.selection import Selection
from distrec.results.polygons import polygon
from distrec.results.regions import Region

log = logging.getLogger(__name__)

TRAINERS_CACHE = "labels.cache"  # Ultralytics' copy of the labels; older releases miss a change that keeps their size


def write_segments(selection: Selection, out: OutputFolder, images: bool, split: float) -> None:
    """One polygon per instance."""
    _write(selection, out, images, split, selection.polygon)


def write_boxes(selection: Selection, out: OutputFolder, images: bool, split: float) -> None:
    """The centre and the size of the upright box around each mask."""
    _write(selection, out, images, split, _centre_and_size)


def write_oriented_boxes(selection: Selection, out: OutputFolder, images: bool, split: float) -> None:
    """The four corners of the smallest rectangle around each mask."""
    _write(selection, out, images, split, _smallest_rectangle)


def _centre_and_size(region: Region) -> Floats:
    x, y, width, height = region.box
    return np.array([[x + width / 2, y + height / 2], [width, height]])


def _smallest_rectangle(region: Region) -> Floats:
    return cv2.boxPoints(cv2.minAreaRect(polygon(region).astype(np.float32))).astype(np.float64)


def _write(
    selection: Selection, out: OutputFolder, images: bool, split: float, points_of: Callable[[Region], Floats]
) -> None:
    names = dict(enumerate(selection.model_names))
    classes = {name: number for number, name in names.items()}
    settings = yaml.safe_dump(
        {"train": "train.txt", "val": "val.txt", "nc": len(names), "names": names}, sort_keys=False
    )
    out.file("data.yaml").write_text(settings, encoding="ascii")
    out.folder("images")
    out.folder("labels")
    out.discard(TRAINERS_CACHE)
    pictures: dict[str, str] = {}  # by scene

    def write(scene: SceneFiles) -> None:
        lines = []
        for instance, region in selection.with_pixels(scene.detections):
            shares = np.clip(points_of(region) / (region.width, region.height), 0.0, 1.0).ravel().tolist()
            lines.append(f"{classes[instance.model]}{' %.6f' * len(shares) % tuple(shares)}\n")
        out.file(f"labels/{scene.stem}.txt").write_text("".join(lines), encoding="ascii")
        if images:
            scene.copy_picture("images/")
        pictures[scene.ref.name] = f"./images/{scene.picture_name}\n"

    write_per_scene(selection, out, write)
    validation = _validation_scenes(list(pictures), split)
    for part, wanted in (("train", False), ("val", True)):
        lines = [line for name, line in pictures.items() if (name in validation) == wanted]
        out.file(f"{part}.txt").write_text("".join(lines), encoding="utf-8", newline="")
    if split and not validation:
        log.warning("val.txt is empty: it takes two scenes to split")


def _validation_scenes(names: list[str], share: float) -> set[str]:
    """Chosen by their names' hashes, so that a scene keeps its side in each export, and mostly as others are added."""
    count = min(max(round(share * len(names)), 1), len(names) - 1) if share else 0
    return set(sorted(names, key=lambda name: hashlib.sha256(name.encode(errors="surrogatepass")).digest())[:count])
