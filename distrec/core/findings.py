"""What recognition returns and a run stores: a scene's instances, and the catalogue that they refer to."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, Floats, Ints, offsets_of
from distrec.core.shapes import NamedPoint, Shape

OUTLINE_CUE = 1
APPEARANCE_CUE = 2
MISSING, EXTRA = 0, 1  # the kinds of defect


@dataclass(frozen=True, eq=False)
class CatalogueEntry:
    """All that is needed to describe instances of one view, without its picture."""

    model: str
    view: int  # which of the model's views
    shape: Shape
    symmetry: int  # turns that leave it unchanged: 1 for none, n for n-fold, 0 for a round one
    cues: int  # OUTLINE_CUE | APPEARANCE_CUE
    min_score: float | None  # the model's own threshold
    points: tuple[NamedPoint, ...] = ()


Catalogue = tuple[CatalogueEntry, ...]


def catalogue_to_arrays(catalogue: Catalogue) -> tuple[Arrays, list[dict[str, Any]]]:
    """The stored form: the shapes as arrays, and the rest as JSON values."""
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
            "points": [list(point) for point in entry.points],
        }
        for entry in catalogue
    ]
    return arrays, entries


def catalogue_from_arrays(arrays: Arrays, entries: list[dict[str, Any]]) -> Catalogue:
    """Undo `catalogue_to_arrays`."""
    rings = [arrays["points"][start:stop] for start, stop in pairwise(arrays["ring_offsets"])]
    shapes = [Shape(tuple(rings[start:stop])) for start, stop in pairwise(arrays["entry_offsets"])]
    entries = [plain | {"points": tuple(map(tuple, plain.get("points", ())))} for plain in entries]
    return tuple(CatalogueEntry(shape=shape, **plain) for shape, plain in zip(shapes, entries, strict=True))


class Findings(NamedTuple):
    """The N instances of one scene down to the score floor, best first. `_asdict()` is the stored form."""

    size: Ints  # (2,) int64 width, height of the scene
    entry: Ints  # (N,) int32 index into the catalogue
    pose: Floats  # (N, 3, 3) float64 model picture to scene
    score: Floats  # (N,) float32 probability that the instance is real
    coverage: Floats  # (N,) float32 fraction of the model's edges that was found
    fit_error: Floats  # (N,) float32 root mean square distance of what was found from the model, in scene pixels
    cues: Ints  # (N,) uint8 OUTLINE_CUE | APPEARANCE_CUE: the cues that saw it
    above: Ints  # (P, 2) int32 pairs of instances: the first lies on the second
    cover_rings: Ints  # (R, 2) int32 instance, number of points: a ring around what unknown objects hide of it
    cover_points: Floats  # (K, 2) float32 those rings' points in the scene, one ring after another
    stage2: Ints  # (3,) int64 size of S', configurations searched, 1 if the answer is proven optimal
    # A store of release 0.1.0 lacks the rest, and then has no rows of them.
    touching: Ints = np.zeros((0, 2), np.int32)  # (Q, 2) int32 pairs that overlap, but whose order cannot be told
    runners_up: Ints = np.zeros((0, 2), np.int32)  # (U, 2) int32 an instance, and the entry that it may be instead
    inspected: Ints = np.zeros(0, np.int32)  # (I,) int32 the instances that could be examined for defects
    defect_rings: Ints = np.zeros((0, 3), np.int32)  # (D, 3) int32 instance, MISSING or EXTRA, number of points
    defect_points: Floats = np.zeros((0, 2), np.float32)  # (K, 2) float32 like `cover_points`
    plain_background: Ints = np.zeros(0, np.uint8)  # (1,) uint8 1 if strangers could be looked for
    stranger_rings: Ints = np.zeros(0, np.int32)  # (S,) int32 number of points around each object that is no instance
    stranger_points: Floats = np.zeros((0, 2), np.float32)  # (K, 2) float32 likewise
    cut_short: Ints = np.zeros(0, np.int32)  # (E,) int32 the entries whose search reached its budget
