"""The models' own pictures, for a page to show beside what was found."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from distrec.core.arrays import Floats
from distrec.core.poses import apply
from distrec.export.destination import OutputFolder
from distrec.export.pictures import save
from distrec.labels.shapes import bounds_around
from distrec.library.references import KNOWN, MASK
from distrec.results.instance import Instance
from distrec.store.reader import Run
from distrec.store.sources import read_pictures


def write_model_pictures(run: Run, entries: Iterable[int], out: OutputFolder) -> dict[int, dict[str, Any]]:
    """Write those of the catalogue's entries that the run has. Each gets a file, and a box in the model's picture."""
    stored, written = read_pictures(run.folder, run.state), {}
    for entry in sorted(stored.keys() & set(entries)):
        stacked = np.asarray(cv2.imdecode(stored[entry].packed, cv2.IMREAD_GRAYSCALE))
        planes = stacked.reshape(KNOWN + 1, -1, stacked.shape[1])[: MASK + 1].transpose(1, 2, 0)
        x, y, width, height = cv2.boundingRect(planes[..., MASK].copy())
        if width and height:
            name = f"models/{entry}.png"
            save(out.file(name), planes[y : y + height, x : x + width])
            low, high = apply(np.linalg.inv(stored[entry].to_planes), np.array([[x, y], [x + width, y + height]]))
            written[entry] = {"picture": name, "box": np.append(low, high - low).round(2).tolist()}
    return written


def entries_of(run: Run) -> dict[tuple[str, int], int]:
    """The catalogue's entries by model and view."""
    return {(entry.model, entry.view): number for number, entry in enumerate(run.catalogue)}


def svg_matrix(instance: Instance) -> list[float]:
    """The affine map nearest to an instance's pose, in SVG's order."""
    corners: Floats = bounds_around(instance.model_shape.rings[0])[[[0, 1], [2, 1], [2, 3], [0, 3]]]
    matrix = np.linalg.lstsq(np.c_[corners, np.ones(4)], apply(instance.transform, corners), rcond=None)[0]
    return [*matrix[:2].round(4).ravel().tolist(), *matrix[2].round(1).tolist()]
