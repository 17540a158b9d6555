"""Write a labelled set: ``models/``, ``scenes/`` and a COCO file, ``truth.json``."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from PIL import Image

from distrec.core.errors import DistrecError
from distrec.core.models import Model
from distrec.inputs.models.folder import load_models
from distrec.results import rle
from distrec.results.regions import Region
from distrec.synth.layout import scale_range
from distrec.synth.scenes import render_file
from distrec.synth.sketch import Picture
from distrec.synth.styles import Style
from distrec.synth.truth import TrueInstance

MATCH_IOU = 0.8  # how far a detection's whole outline must overlap the true one; exact truth can ask for much


def write_set(
    folder: Path,
    models: Path | Mapping[str, Picture],
    styles: Sequence[Style],
    scenes: int,
    seed: int = 0,
    on_scene: Callable[[], object] = lambda: None,
) -> tuple[int, tuple[float, float]]:
    """Render scenes of a folder of models, or of pictures by name, taking the styles in turn.

    The set appears whole or not at all, and only in a new or empty folder. Returns the number of instances that
    show enough to count, and the range of scales to search.
    """
    loaded = load_models(models) if isinstance(models, Path) else ()
    if isinstance(models, Path) and folder.resolve().is_relative_to(models.resolve()):
        raise DistrecError(f"{folder}: inside the models' folder, where its scenes would be taken for models")
    with _published(folder) as draft:
        if isinstance(models, Path):
            _copy_files(models, draft / "models")
        else:
            (draft / "models").mkdir()
            for name, picture in models.items():
                Image.fromarray(picture).save(draft / "models" / f"{name}.png")
            loaded = load_models(draft / "models")
        ranges = [scale_range(loaded, style) for style in styles]
        scale = min(low for low, _ in ranges), max(high for _, high in ranges)
        (draft / "scenes").mkdir()
        with (draft / "truth.json").open("w", encoding="utf-8") as truth:
            truth.write(f'{{"info": {json.dumps({"scale": scale, "iou": MATCH_IOU, "seed": seed})},\n')
            counted = _write_scenes(draft / "scenes", truth, loaded, styles, scenes, seed, on_scene)
    return counted, scale


def _copy_files(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this gives a writable copy of a read-only folder."""
    for file in filter(Path.is_file, source.rglob("*")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


@contextmanager
def _published(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents move into `folder` if all goes well."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise DistrecError(f"{folder}: not empty; give a new folder for the set")
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder) as draft:
            yield Path(draft)
            for part in sorted(Path(draft).iterdir()):
                part.rename(folder / part.name)
    except OSError as error:
        raise DistrecError(f"{folder}: cannot write the set: {error.strerror or error}") from error


def _write_scenes(
    folder: Path,
    file: TextIO,
    models: Sequence[Model],
    styles: Sequence[Style],
    scenes: int,
    seed: int,
    on_scene: Callable[[], object],
) -> int:
    """Write the scenes, and the rest of the truth file as they come; return the instances that count."""
    category_ids = {model.name: number for number, model in enumerate(models, 1)}
    images, written, counted = [], 0, 0
    file.write('"annotations": [')
    for number in range(1, scenes + 1):
        style = styles[(number - 1) % len(styles)]
        picture, truth = render_file(models, np.random.default_rng([seed, number]), style)
        name = f"{number:0{max(4, len(str(scenes)))}}.{'jpg' if style.jpeg else 'png'}"
        (folder / name).write_bytes(picture)
        images.append({"id": number, "file_name": name, "width": style.size[0], "height": style.size[1]})
        first_id = written + 1
        for instance in truth:
            written += 1
            ids = {"id": written, "image_id": number, "category_id": category_ids[instance.model]}
            file.write((",\n" if written > 1 else "\n") + json.dumps(ids | _annotation(instance, first_id)))
        counted += sum(not instance.ignore for instance in truth)
        on_scene()
    categories = [{"id": number, "name": name} for name, number in category_ids.items()]
    file.write(f'],\n"images": {json.dumps(images)},\n"categories": {json.dumps(categories)}}}\n')
    return counted


def _annotation(instance: TrueInstance, first_id: int) -> dict[str, Any]:
    outline, pose = instance.shape.outline, instance.pose
    corner, extent = outline.min(axis=0), np.ptp(outline, axis=0)
    annotation = {
        "iscrowd": 0,
        "segmentation": [outline.round(2).ravel().tolist()],
        "bbox": np.concatenate([corner, extent]).round(2).tolist(),
        "area": round(instance.shape.area, 1),
        "visible": round(instance.visible, 3),
        "ignore": int(instance.ignore),
        "transform": (pose if pose[2, :2].any() else pose[:2]).round(10).tolist(),
        "symmetric": instance.symmetric,
        "occluded_by": [first_id + index for index in instance.occluded_by],
    }
    if instance.layer is not None:
        annotation |= {"layer": instance.layer, "visible_mask": rle.encode(Region.from_mask(instance.visible_mask()))}
    return annotation
