"""A folder of models from labelled scenes."""

import os
from collections.abc import Collection, Sequence

import yaml

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import Truth
from distrec.export.destination import output_folder
from distrec.export.names import Stems
from distrec.export.pictures import save
from distrec.inputs.scenes.refs import SceneRef
from distrec.teach.choosing import choose_views


def write_library(
    scenes: Sequence[SceneRef], truth: Truth, out: str | os.PathLike[str], views: int, overwrite: bool = False
) -> dict[str, int]:
    """Write a subfolder of up to `views` pictures for each class, and return how many each has."""
    images = truth.images_of(ref.name for ref in scenes)
    if not images:
        example = f", such as {truth.images[0].name}" if truth.images else ""
        raise DistrecError(f"no scene has the name of a labelled picture{example}")
    chosen = choose_views([(ref, images[ref.name]) for ref in scenes if ref.name in images], views)
    if not chosen:
        raise DistrecError("the labels hold no example that a model can be made of")
    stems, entries = folder_names(chosen), {}
    with output_folder(out, "models", overwrite) as folder:
        for name, pictures in chosen.items():
            stem = stems[name]
            paths = [f"{stem}/{number}.png" for number in range(len(pictures))]
            for path, picture in zip(paths, pictures, strict=True):
                save(folder.file(path), picture)
            if stem != name:  # no folder can have this name
                entries[name] = {"views": [{"picture": path} for path in paths]}
        if entries:
            folder.file("models.yaml").write_text(yaml.safe_dump(entries, allow_unicode=True), encoding="utf-8")
    return {name: len(pictures) for name, pictures in chosen.items()}


def folder_names(models: Collection[str]) -> dict[str, str]:
    """A subfolder for each model: its own name if a folder can have that, and never another model's."""
    stems, names = Stems(), {}
    for model in models:
        while (name := stems.for_name(model)) != model and name in models:
            pass
        names[model] = name
    return names
