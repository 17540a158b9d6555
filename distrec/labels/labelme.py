"""LabelMe: a JSON file per picture."""

import json
import logging
from collections import defaultdict
from pathlib import Path

import numpy as np

from distrec.core.arrays import Floats
from distrec.evaluate.truth import Label
from distrec.labels.shapes import Size, box_label, polygon_label

log = logging.getLogger(__name__)

_TURN = np.linspace(0, 2 * np.pi, 64, endpoint=False)
UNIT_CIRCLE = np.c_[np.cos(_TURN), np.sin(_TURN)]


def read_labelme(path: Path) -> tuple[Size | None, list[Label]]:
    """Polygons of one name and group are one object. A mask counts as its box."""
    document = json.loads(path.read_bytes())
    labels = []
    groups: dict[tuple[str, object], list[Floats]] = defaultdict(list)
    for shape in document["shapes"]:
        name, kind = str(shape["label"]), shape.get("shape_type") or "polygon"
        points = np.array(shape["points"], float).reshape(-1, 2)
        if kind == "circle" and len(points) == 2:
            kind, points = "polygon", points[0] + np.linalg.norm(points[1] - points[0]) * UNIT_CIRCLE
        if kind in ("rectangle", "mask"):
            labels.append(box_label(name, points))
        elif kind in ("polygon", "rotation", "oriented_rectangle"):
            groups[name, object() if shape.get("group_id") is None else shape["group_id"]].append(points)
        else:
            log.warning("%s: the %s %r encloses nothing, and is left out.", path, kind, name)
    labels += [polygon_label(name, polygons) for (name, _), polygons in groups.items()]
    width, height = document.get("imageWidth"), document.get("imageHeight")
    return (int(width), int(height)) if width and height else None, labels
