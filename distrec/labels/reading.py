"""Labels in any known format, matched to scenes."""

import os
from collections.abc import Sequence
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.evaluate.truth import LabelledImage, Truth, read_truth, reading, suggested_rule
from distrec.inputs.label_files import LabelFiles, find_label_files
from distrec.inputs.scenes.listing import scene_size
from distrec.inputs.scenes.refs import SceneRef
from distrec.labels.labelme import read_labelme
from distrec.labels.names import scenes_of
from distrec.labels.voc import read_voc
from distrec.labels.yolo import background_pictures, read_classes, read_yolo


def read_labels(location: str | os.PathLike[str], scenes: Sequence[SceneRef]) -> Truth:
    """Read a COCO file, a YOLO ``data.yaml``, or a folder of COCO, YOLO, LabelMe or VOC labels."""
    path = Path(location).expanduser()
    if not path.exists():
        raise DistrecError(f"{location}: no such file or folder of labels")
    if path.suffix.lower() in (".yaml", ".yml"):
        path = path.parent
    found = find_label_files(path.absolute())
    if path.is_file() and (not found or found[0].format == "COCO"):
        return read_truth(path)
    if not found:
        raise DistrecError(f"{location} holds no COCO, YOLO, LabelMe or VOC labels")
    if len(found) > 1 or (found[0].format == "COCO" and len(found[0].paths) > 1):
        first, second = [some.paths[0] for some in found][:2] if len(found) > 1 else found[0].paths[:2]
        raise DistrecError(f"{location} holds several sets of labels, such as {first} and {second}: name one")
    if found[0].format == "COCO":
        return read_truth(found[0].paths[0])
    images = _images(found[0], path.absolute(), scenes)
    labels = [label for image in images for label in image.labels]
    return Truth(images, {}, suggested_rule({}, labels), None)


def _images(found: LabelFiles, root: Path, scenes: Sequence[SceneRef]) -> list[LabelledImage]:
    """An image for each file. One whose scene is not there keeps the file's name, which no scene has."""
    is_yolo = found.format == "YOLO"
    classes = read_classes(root) if is_yolo else None
    empty = background_pictures(root, found.paths) if is_yolo else []
    refs = scenes_of(found.paths + empty, scenes)
    images: list[LabelledImage] = []
    for path in found.paths:
        image = LabelledImage(len(images), refs[path].name if path in refs else path.as_posix(), None)
        if path in refs:
            with reading(str(path)):
                if is_yolo:
                    image.labels = read_yolo(path, classes, scene_size(refs[path]))
                else:
                    image.size, image.labels = (read_voc if found.format == "VOC" else read_labelme)(path)
        images.append(image)
    backgrounds = [refs[path].name for path in empty if path in refs]
    return images + [LabelledImage(number, name, None) for number, name in enumerate(backgrounds, len(images))]
