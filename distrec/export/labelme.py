"""LabelMe files, for correcting detections by hand."""

import json
from typing import Any

from distrec.export.destination import OutputFolder
from distrec.export.folders import SceneFiles, write_per_scene
from distrec.export.selection import Selection

FORMAT_VERSION = "5.0.1"  # LabelMe warns of a file from another major version


def write_labelme(selection: Selection, out: OutputFolder, images: bool) -> None:
    """A JSON file per scene beside its picture, or without `images`, one that points to the original."""

    def write(scene: SceneFiles) -> None:
        shapes = [
            {
                "label": instance.model,
                "points": selection.polygon(region).tolist(),
                "group_id": instance.index,
                "description": f"score {instance.score:.3f}",
                "shape_type": "polygon",
                "flags": {},
            }
            for instance, region in selection.with_pixels(scene.detections)
        ]
        document: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "flags": {},
            "shapes": shapes,
            "imagePath": scene.copy_picture() if images else scene.ref.url,
            "imageData": None,
            "imageHeight": scene.detections.height,
            "imageWidth": scene.detections.width,
        }
        out.file(f"{scene.stem}.json").write_text(json.dumps(document), encoding="ascii")

    write_per_scene(selection, out, write)
