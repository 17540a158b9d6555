"""The catalogue as a Zarr group, so that a run can be read without its models."""

from itertools import pairwise

import numpy as np

from distrec.core.arrays import offsets_of
from distrec.core.findings import Catalogue, CatalogueEntry
from distrec.core.shapes import Shape
from distrec.store.folders import Folder
from distrec.store.groups import read_group, write_group


def write_catalogue(folder: Folder, path: str, catalogue: Catalogue) -> None:
    rings = [ring for entry in catalogue for ring in entry.shape.rings]
    arrays = {
        "points": np.concatenate(rings),
        "ring_offsets": offsets_of([len(ring) for ring in rings]),
        "entry_offsets": offsets_of([len(entry.shape.rings) for entry in catalogue]),
    }
    entries = [
        {
            "model": entry.model,
            "view": int(entry.view),
            "symmetry": int(entry.symmetry),
            "cues": int(entry.cues),
            "min_score": None if entry.min_score is None else float(entry.min_score),
        }
        for entry in catalogue
    ]
    write_group(folder, path, arrays, {"entries": entries})


def read_catalogue(folder: Folder, path: str) -> Catalogue:
    arrays, attributes = read_group(folder, path)
    rings = [arrays["points"][start:stop] for start, stop in pairwise(arrays["ring_offsets"])]
    shapes = [Shape(tuple(rings[start:stop])) for start, stop in pairwise(arrays["entry_offsets"])]
    return tuple(
        CatalogueEntry(shape=shape, **plain) for shape, plain in zip(shapes, attributes["entries"], strict=True)
    )
