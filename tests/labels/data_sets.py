"""One small collection, labelled in each format: a red bar and a green disc on white."""

import json

import cv2
import numpy as np
from PIL import Image

SIZE = 200, 100
NAMES = "bar/red", "disc"
BOXES = (20, 20, 80, 40), (120, 30, 160, 70)  # left, top, right, bottom


def write_pictures(folder, stems=("a", "b")):
    folder.mkdir(parents=True)
    for number, stem in enumerate(stems):
        pixels = np.full((*SIZE[::-1], 3), 255, np.uint8)
        pixels[20:40, 20:80] = 200, 30, 30
        cv2.circle(pixels, (140, 50), 19, (30, 160, 30) if number % 2 else (20, 20, 90), -1)
        Image.fromarray(pixels).save(folder / f"{stem}.png")


def write_data_set(folder, kind):
    write_pictures(folder / "images")
    (folder / "labels").mkdir()
    for stem in "ab":
        if kind == "YOLO":
            (folder / "data.yaml").write_text(f"names: {json.dumps(NAMES)}")
            (folder / f"labels/{stem}.txt").write_text("0 0.25 0.3 0.3 0.2\n1 0.6 0.5 0.7 0.3 0.8 0.5 0.7 0.7\n")
        elif kind == "VOC":
            box = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>".format
            objects = "".join(f"<object><name>{name}</name>{box(*BOXES[k])}</object>" for k, name in enumerate(NAMES))
            (folder / f"labels/{stem}.xml").write_text(f"<annotation>{objects}</annotation>")
        elif kind == "LabelMe":
            shapes = [
                {"label": NAMES[0], "shape_type": "rectangle", "points": [[80, 40], [20, 20]]},
                {"label": NAMES[1], "shape_type": "circle", "points": [[140, 50], [160, 50]]},
            ]
            (folder / f"images/{stem}.json").write_text(json.dumps({"shapes": shapes, "imagePath": f"{stem}.png"}))
    if kind == "COCO":
        boxes = [[left, top, right - left, bottom - top] for left, top, right, bottom in BOXES]
        document = {
            "images": [{"id": stem, "file_name": f"{stem}.png"} for stem in "ab"],
            "categories": [{"id": k, "name": name} for k, name in enumerate(NAMES)],
            "annotations": [{"image_id": stem, "category_id": k, "bbox": boxes[k]} for stem in "ab" for k in (0, 1)],
        }
        (folder / "labels/all.json").write_text(json.dumps(document))
    return folder
