"""YOLO data sets, for segmentation or for oriented boxes."""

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

_SPLIT_NOTE = "# 'val' names the training images too. Move some aside before you trust a validation score.\n"


def write_segments(selection: Selection, out: OutputFolder, images: bool) -> None:
    """One polygon per instance."""
    _write(selection, out, images, polygon)


def write_oriented_boxes(selection: Selection, out: OutputFolder, images: bool) -> None:
    """The four corners of the smallest rectangle around each mask."""
    _write(selection, out, images, _smallest_rectangle)


def _smallest_rectangle(region: Region) -> Floats:
    return cv2.boxPoints(cv2.minAreaRect(polygon(region).astype(np.float32))).astype(np.float64)


def _write(selection: Selection, out: OutputFolder, images: bool, points_of: Callable[[Region], Floats]) -> None:
    names = dict(enumerate(selection.run.model_names))
    classes = {name: number for number, name in names.items()}
    settings = yaml.safe_dump({"train": "images", "val": "images", "nc": len(names), "names": names}, sort_keys=False)
    out.file("data.yaml").write_text(_SPLIT_NOTE + settings, encoding="ascii")
    out.folder("images")
    out.folder("labels")

    def write(scene: SceneFiles) -> None:
        lines = []
        for instance, region in selection.with_pixels(scene.detections):
            shares = np.clip(points_of(region) / (region.width, region.height), 0.0, 1.0).ravel().tolist()
            lines.append(f"{classes[instance.model]}{' %.6f' * len(shares) % tuple(shares)}\n")
        out.file(f"labels/{scene.stem}.txt").write_text("".join(lines), encoding="ascii")
        if images:
            scene.copy_picture("images/")

    write_per_scene(selection, out, write)
