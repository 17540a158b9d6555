"""Small scenes of one printed tile, of its look-alike, and of its back, which looks nothing like it."""

import json

import cv2
import numpy as np
from PIL import Image

SCALE = (0.9, 1.1)
CENTRES = {"front": (50, 50), "look-alike": (150, 50), "back": (250, 50)}
CORNERS = np.array([[-30, -24], [22, -24], [30, -8], [30, 24], [-30, 24]])
BACK_CORNERS = np.array([[-34, -12], [0, -12], [0, -28], [34, 0], [0, 28], [0, 12], [-34, 12]])


def paint(pixels, kind, centre):
    """Return the outline."""
    outline = (BACK_CORNERS if kind == "back" else CORNERS) + centre
    cv2.fillPoly(pixels, [outline], (30, 140, 60) if kind == "back" else (200, 60, 40), cv2.LINE_AA)
    if kind != "back":
        text = "K7" if kind == "front" else "K4"
        cv2.putText(pixels, text, (centre[0] - 22, centre[1] + 12), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 230), 3)
    return outline + 0.5


def write_tiles(folder, scenes=3):
    """A labelled set in which the front and the back are the model `tile`."""
    for name in ("models", "scenes"):
        (folder / name).mkdir()
    picture, rng = np.full((80, 90, 3), 215, np.uint8), np.random.default_rng(0)
    paint(picture, "front", (45, 40))
    Image.fromarray(picture).save(folder / "models/tile.png")
    annotations = []
    for number in range(scenes):
        pixels = np.full((140, 300, 3), 215, np.uint8)
        for kind, (x, y) in CENTRES.items():
            outline = paint(pixels, kind, (x, y + number))
            if kind != "look-alike":
                annotations.append({"image_id": number, "category_id": 1, "segmentation": [outline.ravel().tolist()]})
        noisy = cv2.GaussianBlur(pixels, (0, 0), 0.6) + rng.normal(0, 1.5, pixels.shape)
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(folder / f"scenes/{number}.png")
    images = [{"id": number, "file_name": f"{number}.png"} for number in range(scenes)]
    truth = {"images": images, "categories": [{"id": 1, "name": "tile"}], "annotations": annotations}
    (folder / "truth.json").write_text(json.dumps(truth | {"info": {"scale": SCALE}}))
    return folder
