"""Finding scenes and reading them."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.inputs.images import SUFFIXES, as_pixels


class SceneRef(NamedTuple):
    """Where a scene is."""

    name: str  # as it appears in results
    url: str  # an absolute path, or a URL
    page: int | None  # in a multi-page file or stack, from 0; None for a single picture
    fingerprint: str  # changes when the file does


def list_scenes(
    arguments: Iterable[str | os.PathLike[str]], *, exclude: Iterable[str | os.PathLike[str]] = ()
) -> Sequence[SceneRef]:
    """List the scenes in files and folders, sorted by name."""
    roots = [Path(argument).absolute() for argument in arguments]
    parent = os.path.commonpath([root if root.is_dir() else root.parent for root in roots])
    skipped = [Path(folder).absolute() for folder in exclude]
    files = {file for root in roots for file in (root.rglob("*") if root.is_dir() else [root])}
    scenes = [
        SceneRef(str(file.relative_to(parent)), str(file), None, f"{file}:{file.stat().st_size}:{file.stat().st_mtime}")
        for file in files
        if file.suffix.lower() in SUFFIXES and not any(map(file.is_relative_to, skipped))
    ]
    if not scenes:
        raise DistrecError(f"no images in {parent}")
    return sorted(scenes)


def read_scene(ref: SceneRef) -> Pixels:
    """Decode a scene."""
    return as_pixels(ref.url)


def scene_size(ref: SceneRef) -> tuple[int, int]:
    """Return a scene's upright width and height."""
    height, width, _ = read_scene(ref).shape
    return width, height
