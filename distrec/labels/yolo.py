"""YOLO: a text file per picture, with boxes, oriented boxes or polygons in fractions of its size."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import Label, reading
from distrec.inputs import files, images
from distrec.inputs.documents import read_document
from distrec.labels.shapes import Size, box_label, polygon_label

FOLDERS_UP = 2  # from labels/train to the data set's own folder
MAX_FRACTION = 2.0  # an oriented box may reach past the frame; a larger number is in pixels


class Classes(NamedTuple):
    """What a data set says of its labels."""

    names: dict[int, str]
    has_keypoints: bool  # they follow the box


def read_classes(root: Path) -> Classes | None:
    """From the nearest YAML file with `names`, ``classes.txt`` or ``.names`` file; None if there is none."""
    below = sorted(child for child in root.iterdir() if child.is_dir()) if root.is_dir() else []
    for folder in (root, *below, *root.parents[: FOLDERS_UP + root.is_file()]):
        for path in sorted(folder.glob("*.y*ml")):
            if b"names:" in files.read_bytes(str(path)) and "names" in (document := read_document(path)):
                names = document["names"]
                if not isinstance(names, list | dict):
                    raise DistrecError(f"{path}: names must list the classes, not {names!r:.60}")
                with reading(f"{path}: names"):
                    numbered = names.items() if isinstance(names, dict) else enumerate(names)
                    return Classes({int(number): str(name) for number, name in numbered}, "kpt_shape" in document)
        for path in (*folder.glob("classes.txt"), *sorted(folder.glob("*.names"))):
            with reading(str(path)):
                return Classes(dict(enumerate(path.read_text("utf-8-sig").splitlines())), False)
    return None


def read_yolo(path: Path, classes: Classes | None, size: Size) -> list[Label]:
    """Without `classes`, a class is named by its number."""
    labels = []
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), start=1):
        if line.strip():
            with reading(f"line {number}"):
                labels.append(_label([float(word) for word in line.split()], classes, size))
    return labels


def background_pictures(root: Path, labels: Sequence[Path]) -> list[Path]:
    """The pictures in the data set's ``images`` that have no label file, which in YOLO means that they hold nothing."""
    if not root.is_dir():
        return []
    labelled = {path.stem for path in labels}
    pictures = (Path(entry.url) for entry in files.walk(root.as_posix(), images.SUFFIXES))
    return sorted(path for path in pictures if "images" in path.relative_to(root).parts and path.stem not in labelled)


def _label(numbers: list[float], classes: Classes | None, size: Size) -> Label:
    if len(numbers) < 5:
        raise ValueError("expected a class and four or more numbers")
    kind = int(numbers[0])
    if classes and kind not in classes.names:
        raise ValueError(f"class {kind} is not among the {len(classes.names)} that the data set names")
    name = classes.names[kind] if classes else str(kind)
    count = 2 if classes and classes.has_keypoints else (len(numbers) - 1) // 2  # a number left over is a confidence
    fractions = np.reshape(numbers[1 : 1 + 2 * count], (count, 2))
    if abs(fractions).max() > MAX_FRACTION:
        raise ValueError("coordinates must be fractions of the picture's size, from 0 to 1")
    points = fractions * size
    if count == 2:
        return box_label(name, points[0] + np.outer((-0.5, 0.5), points[1]))
    return polygon_label(name, [points])
