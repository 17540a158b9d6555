"""Label images, and cut-outs of each instance."""

import cv2
import numpy as np

from distrec.core.errors import DistrecError
from distrec.export.destination import OutputFolder
from distrec.export.folders import SceneFiles, write_per_scene
from distrec.export.names import Stems
from distrec.export.pictures import save
from distrec.export.selection import Selection

MOST_LABELS = 2**16 - 1  # PNG has at most 16 bits


def write_label_images(selection: Selection, out: OutputFolder) -> None:
    """A 16-bit PNG per scene: 0 for the background, else 1 + the index of the instance on top."""

    def write(scene: SceneFiles) -> None:
        detections = scene.detections
        if max((instance.index for instance in detections), default=0) >= MOST_LABELS:
            raise DistrecError(f"{scene.ref.name} has more than the {MOST_LABELS} instances that a PNG can label")

        def paint() -> None:
            labels = np.zeros((detections.height, detections.width), np.uint16)
            for instance in detections.bottom_up():
                region = selection.region(instance)
                box = region.box
                np.copyto(labels[box.slices], instance.index + 1, where=region.mask(box))
            save(out.file(f"{scene.stem}.png"), labels[..., None])

        scene.in_thread(paint)

    write_per_scene(selection, out, write)


def write_cutouts(selection: Selection, out: OutputFolder) -> None:
    """A PNG per instance, transparent outside its mask, in a folder per model."""
    stems = Stems()
    folders = {model: stems.for_name(model) for model in selection.model_names}

    def write(scene: SceneFiles) -> None:
        wanted = selection.with_pixels(scene.detections)

        def cut() -> None:
            pixels = scene.originals.pixels(scene.ref)
            to_rgba = cv2.COLOR_GRAY2RGBA if pixels.shape[2] == 1 else cv2.COLOR_RGB2RGBA
            for instance, region in wanted:
                box = region.box
                cutout = cv2.copyTo(cv2.cvtColor(pixels[box.slices], to_rgba), region.mask(box).astype(np.uint8, "C"))
                save(out.file(f"{folders[instance.model]}/{scene.stem}_{instance.index}.png"), cutout)

        if wanted:
            scene.in_thread(cut)

    write_per_scene(selection, out, write)
