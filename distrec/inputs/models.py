"""A folder of models."""

import hashlib
import os
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.inputs.images import SUFFIXES
from distrec.inputs.pictures import view_from_picture


def load_models(folder: str | os.PathLike[str]) -> tuple[Model, ...]:
    """Load one model per file, or per subfolder of views, sorted by name."""
    views: dict[str, list[Path]] = {}
    for file in _files(folder):
        views.setdefault(file.stem if file.parent == Path(folder) else file.parent.name, []).append(file)
    if not views:
        raise DistrecError(f"{folder}: no model pictures")
    return tuple(Model(name, tuple(view_from_picture(str(f), f) for f in views[name])) for name in sorted(views))


def models_fingerprint(folder: str | os.PathLike[str]) -> str:
    """Hash the names and bytes of the models' files."""
    digest = hashlib.sha256()
    for file in _files(folder):
        digest.update(os.fsencode(file.relative_to(folder)) + file.read_bytes())
    return digest.hexdigest()


def _files(folder: str | os.PathLike[str]) -> list[Path]:
    return sorted(file for file in Path(folder).rglob("*") if file.suffix.lower() in SUFFIXES)
