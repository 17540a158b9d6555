"""PASCAL VOC: an XML file of boxes per picture."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from distrec.evaluate.truth import Label
from distrec.labels.shapes import Size, box_label


def read_voc(path: Path) -> tuple[Size | None, list[Label]]:
    """Objects marked as difficult are ignored, as in VOC's own evaluation."""
    try:
        root = ElementTree.fromstring(path.read_bytes())
    except ElementTree.ParseError as error:
        raise ValueError(f"not valid XML: {error}") from error
    labels = []
    for entry in root.findall("object"):
        sides = [entry.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
        if None in sides:
            raise ValueError("an object has no bndbox with xmin, ymin, xmax and ymax")
        is_difficult = entry.findtext("difficult", "").strip().lower() in ("1", "true")
        labels.append(box_label(entry.findtext("name", ""), np.array(sides, float).reshape(2, 2), is_difficult))
    width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    return (width, height) if width and height else None, labels
