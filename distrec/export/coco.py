"""COCO data sets and COCO results lists."""

import json
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from distrec.evaluate.truth import Truth
from distrec.export.destination import OutputFolder
from distrec.export.folders import SceneFiles
from distrec.export.names import Stems
from distrec.export.pictures import Originals
from distrec.export.selection import SelectedScene, Selection
from distrec.export.threads import picture_threads
from distrec.inputs.scenes.refs import SceneRef
from distrec.results import rle
from distrec.results.detections import Detections
from distrec.results.polygons import pixel_polygons, simplified
from distrec.results.regions import Region
from distrec.version import __version__

log = logging.getLogger(__name__)

NO_PIXELS = [0] * 6  # a polygon, since pycocotools cannot read an empty list of them
OUTLINE_TOLERANCE_PX = 0.1  # about the accuracy of a fit
AFFINE_ROW = [0.0, 0.0, 1.0]


def write_data_set_with_pictures(selection: Selection, path: Path, out: OutputFolder) -> None:
    """Like `write_data_set`, with a file in `out` for each scene. Tools look for all of them in one folder."""
    stems, originals = Stems(), Originals()
    with picture_threads() as submit:

        def copy(ref: SceneRef, detections: Detections) -> dict[str, str]:
            out.protect(ref.url)
            files = SceneFiles(ref, detections, stems.for_scene(ref), originals, out, submit)
            return {"file_name": files.copy_picture(), "distrec_scene": ref.name}

        write_data_set(selection, path, copy)


def write_data_set(
    selection: Selection,
    path: Path,
    names_of: Callable[[SceneRef, Detections], dict[str, str]] = lambda ref, _: {"file_name": ref.name},
) -> None:
    """Images, categories and annotations in one file. A scene that is not done is left out, as it has no labels."""
    category_ids = _category_ids(selection)
    head = {
        "info": {"description": f"Detections by distrec {__version__}", "masks": selection.masks},
        "licenses": [],
        "categories": [{"id": id_, "name": name, "supercategory": "object"} for name, id_ in category_ids.items()],
    }
    with path.open("w", encoding="ascii") as file, tempfile.TemporaryFile("w+", dir=path.parent) as spool:
        file.write(_dumps(head).removesuffix("}") + ',\n"annotations":')
        annotations, images = _JsonList(file), _JsonList(spool)
        for scene in selection:
            if scene.detections is not None:
                size = {"width": scene.detections.width, "height": scene.detections.height}
                images.append({"id": scene.number, **names_of(scene.ref, scene.detections), **size})
                for annotation in _annotations(selection, scene, category_ids, first_id=annotations.length + 1):
                    annotations.append(annotation)
        annotations.close()
        images.close()
        file.write(',\n"images":')
        spool.seek(0)
        shutil.copyfileobj(spool, file)
        file.write("}\n")


def write_results(selection: Selection, path: Path, ids: Truth | None = None) -> None:
    """The list that `COCO.loadRes` reads, with the ids of `write_data_set` unless others are given."""
    category_ids = {name: ids.category_id(name) if ids else id_ for name, id_ in _category_ids(selection).items()}
    images = ids.images_of(entry.ref.name for entry in selection.run.entries()) if ids else {}
    image_ids = {name: image.id for name, image in images.items()}
    with path.open("w", encoding="ascii") as file:
        results = _JsonList(file)
        for scene in selection:
            image_id = image_ids.get(scene.ref.name) if ids else scene.number
            for instance in scene.detections or ():
                if image_id is None or category_ids[instance.model] is None:
                    selection.tally.without_id += 1
                    continue
                region = selection.region(instance)
                keys = {"image_id": image_id, "category_id": category_ids[instance.model], "score": instance.score}
                results.append({**keys, "bbox": region.box, "segmentation": rle.encode(region)})
        results.close()
    if not results.length:
        log.warning("the list of results is empty, and pycocotools' loadRes cannot read an empty list")


def segmentation(region: Region) -> list[list[int]]:
    """A polygon per piece, along the pixels' edges. Importers take run lengths only for crowds."""
    return [piece.astype(np.int64).ravel().tolist() for piece in pixel_polygons(region)] or [NO_PIXELS]


def _category_ids(selection: Selection) -> dict[str, int]:
    return {name: id_ for id_, name in enumerate(selection.model_names, start=1)}


def _annotations(
    selection: Selection, scene: SelectedScene, category_ids: dict[str, int], first_id: int
) -> Iterator[dict[str, Any]]:
    ids = {instance.index: id_ for id_, instance in enumerate(scene.detections or (), first_id)}
    for instance in scene.detections or ():
        region, transform = selection.region(instance), instance.transform.tolist()
        yield {
            "id": ids[instance.index],
            "image_id": scene.number,
            "category_id": category_ids[instance.model],
            "score": instance.score,
            "iscrowd": 0,
            "area": region.area,
            "bbox": region.box,
            "visible": round(instance.visible, 4),
            "cut_by_frame": instance.cut_by_frame,
            "occluded_by": [ids[index] for index in instance.occluded_by if index in ids],
            "overlaps": [ids[index] for index in instance.overlaps if index in ids],
            "runner_up": instance.runner_up,
            "missing": instance.missing and round(instance.missing, 4),
            "extra": instance.extra and round(instance.extra, 4),
            "points": {name: [round(x, 2), round(y, 2), shows] for name, (x, y, shows) in instance.points.items()},
            "transform": transform[:2] if transform[2] == AFFINE_ROW else transform,
            "segmentation": [selection.polygon(region).round(2).ravel().tolist()]
            if selection.max_points and region.area
            else segmentation(region),
            "outline": simplified(instance.outline, OUTLINE_TOLERANCE_PX).round(2).ravel().tolist(),
        }


_dumps = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


class _JsonList:
    """A JSON array that is written as it grows, an item to a line."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self.length = file, 0
        file.write("[")

    def append(self, item: Any) -> None:
        self._file.write((",\n" if self.length else "\n") + _dumps(item))
        self.length += 1

    def close(self) -> None:
        self._file.write("\n]")
