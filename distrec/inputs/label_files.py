"""Telling whether a file or folder holds labels, and in which format."""

import re
from pathlib import Path
from typing import Literal, NamedTuple

from distrec.inputs import files

Format = Literal["COCO", "LabelMe", "VOC", "YOLO"]

SUFFIXES: dict[Format, str] = {"COCO": ".json", "LabelMe": ".json", "VOC": ".xml", "YOLO": ".txt"}
_YOLO_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?([ \t]+[-+.\deE]+){4}")


class LabelFiles(NamedTuple):
    """The labels under a folder."""

    format: Format
    paths: list[Path]


def find_label_files(location: Path) -> list[LabelFiles]:
    """The label files of each format at or under a local path. An empty text file beside YOLO labels is one too."""
    paths = [location]
    if location.is_dir():
        entries = files.walk(location.as_posix(), set(SUFFIXES.values()))
        paths = sorted(Path(entry.url) for entry in entries if not entry.is_folder)
    formats = {path: _format_of(path) for path in paths}
    yolo_folders = {path.parent for path, kind in formats.items() if kind == "YOLO"}
    for path in paths:
        if path.parent in yolo_folders and path.suffix == ".txt" and not files.read_bytes(str(path)).strip():
            formats[path] = "YOLO"
    found = (LabelFiles(kind, [path for path in paths if formats[path] == kind]) for kind in SUFFIXES)
    return [some for some in found if some.paths]


def _format_of(path: Path) -> Format | None:
    content, suffix = files.read_bytes(str(path)), path.suffix.lower()
    if suffix == ".json" and b'"shapes"' in content and b'"imagePath"' in content:
        return "LabelMe"
    if suffix == ".json" and b'"annotations"' in content and b'"images"' in content:
        return "COCO"
    if suffix == ".xml" and b"<annotation" in content:
        return "VOC"
    return "YOLO" if suffix == ".txt" and _YOLO_LINE.match(content) else None
