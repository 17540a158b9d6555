"""Everything that the appearance cue knows of a library."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Arrays, Floats, Ints, nest, offsets_of, unnest
from distrec.core.models import View
from distrec.core.settings import SMALLEST_OBJECT_PX, Search
from distrec.features.jets import JET_SIZE, describe
from distrec.features.pyramid import NATIVE_LEVEL, PART_PREFIX, level_of, zoom_of
from distrec.matching.texture.faces import CONTOUR_POINTS, Face, face_of, filled_grey, size_of
from distrec.matching.texture.templates import CELL_AREA, TEMPLATE_SIZES_PX, Cells, template_of
from distrec.matching.texture.vocabulary import Vocabulary, build_vocabulary

# Sizes are in pixels per face unit.
WANTED_SIZE_PX = 76.0  # the finest level shows the smallest instance about this large: enough points if half hidden
LAST_SIZE_PX = 90.0  # the coarsest level shows the largest instance no larger
LARGEST_JET_SIZE_PX = 160.0  # models carry the work of scale: their jets are taken from this size ...
SMALLEST_JET_SIZE_PX = 22.0  # ... down to that of one patch
SIZES_PER_OCTAVE = 3  # a jet bears a change of scale of about 12%
MODEL_POINTS_PER_BLOCK = 4  # more than a scene's, whose blocks fall elsewhere
MANY_FACES = 128  # a larger library takes half as many: they help only the hardest views, and double its vocabulary
MODEL_DIRECTIONS = 3
GROUNDS = (0, 255)  # grey levels; the jets near an outline also see the ground, so it is tried dark and light
LARGEST_GROUNDED_SIZE_PX = 90.0  # a larger face has enough jets that see only print
GROUND_MARGIN_PX = 2  # the jets continue a picture's border outwards, so this much ground is enough
SMALL_SCENE_PIXELS = 400_000  # without a scale range, only scenes up to this size are enlarged
SCALE_SLACK = 1.2  # a slanted or bent object looks smaller or larger than it is


class Faces(NamedTuple):
    """F faces, in the order of their catalogue entries; an entry's mirror image follows it."""

    entry: Ints  # (F,) int64
    from_picture: Floats  # (F, 3, 3) the model's picture to face units
    sizes: Floats  # (F, 2) least and greatest size in a scene, in pixels per face unit; inf without a scale range
    contour: Floats  # (F, CONTOUR_POINTS, 4) see `Face`
    cell_starts: Ints  # (F * T + 1,) int64: where each face's T templates start among the cells
    from_grid: Floats  # (F, T, 3, 3) see `Template`
    rims: Ints  # (F, T, CONTOUR_POINTS) int16, likewise


class Sources(NamedTuple):
    """Where each of the vocabulary's W words comes from."""

    face: Ints  # (W,) int32
    frame: Floats  # (W, 4) float32 x, y in face units, and one pixel along the jet's direction in face units


@dataclass(frozen=True, eq=False)
class AppearanceIndex:
    """The shared vocabulary, and the templates of all views with print."""

    faces: Faces
    cells: Cells
    vocabulary: Vocabulary
    sources: Sources
    angle_window: Floats  # (2,) middle and reach in radians, clockwise as seen

    @classmethod
    def build(
        cls, views: dict[int, View], scales: dict[int, tuple[float, float] | None], search: Search
    ) -> "AppearanceIndex":
        """Index views, and the scale range of each, both keyed by catalogue entry."""
        listed = [(entry, mirrored) for entry in sorted(views) for mirrored in (False, True)[: 1 + search.mirror]]
        sizes = np.reshape([_size_range(views[entry], scales[entry]) for entry, _ in listed], (-1, 2))
        finest_zoom = zoom_of(_finest_level(sizes, 0))
        matrices, contours = np.empty((len(listed), 3, 3)), np.empty((len(listed), CONTOUR_POINTS, 4))
        grids = np.empty((len(listed), len(TEMPLATE_SIZES_PX), 3, 3))
        rims = np.empty((len(listed), len(TEMPLATE_SIZES_PX), CONTOUR_POINTS), np.int16)
        cells, per_block = [_NO_CELLS], MODEL_POINTS_PER_BLOCK // (2 if len(listed) > MANY_FACES else 1)
        frames, jets = [np.zeros((0, 4), np.float32)], [np.zeros((0, JET_SIZE), np.int8)]
        for number, (entry, mirrored) in enumerate(listed):
            face = face_of(views[entry], mirrored)
            matrices[number], contours[number] = face.from_picture, face.contour
            its_cells, grids[number], rims[number] = zip(
                *(template_of(face, size) for size in TEMPLATE_SIZES_PX.tolist()), strict=True
            )
            cells += its_cells
            face_frames, face_jets = _jets_of(face, sizes[number, 1] * finest_zoom, per_block)
            frames.append(face_frames)
            jets.append(face_jets)
        vocabulary, order = build_vocabulary(np.concatenate(jets))
        face_of_jet = np.repeat(np.arange(len(listed), dtype=np.int32), [len(some) for some in jets[1:]])
        entries = np.array([entry for entry, _ in listed], np.int64)
        middle, reach = search.angle_window
        return cls(
            Faces(entries, matrices, sizes, contours, offsets_of([len(c.facts) for c in cells[1:]]), grids, rims),
            Cells(*map(np.concatenate, zip(*cells, strict=True))),
            vocabulary,
            Sources(face_of_jet[order], np.concatenate(frames)[order]),
            np.radians([-middle, reach]),
        )

    def to_arrays(self) -> Arrays:
        """The stored form."""
        arrays = {"angle_window": self.angle_window}
        for name in _TABLES:
            arrays |= nest(name, getattr(self, name)._asdict())
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "AppearanceIndex":
        """Undo `to_arrays`."""
        tables = {name: table(**unnest(name, arrays)) for name, table in _TABLES.items()}
        return cls(**tables, angle_window=arrays["angle_window"])

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """The feature parts needed of a scene: levels an octave apart."""
        if not len(self.faces.entry):
            return ()
        finest = _finest_level(self.faces.sizes, width * height)
        coarsest = level_of(LAST_SIZE_PX / self._largest_size(width, height))
        return tuple(f"{PART_PREFIX}{level}" for level in range(finest, max(finest, coarsest) + 2, 2))

    def dense_levels(self, width: int, height: int) -> range:
        """The levels on which templates are compared with a scene."""
        finest = max(NATIVE_LEVEL, _finest_level(self.faces.sizes, width * height))
        return range(finest, max(finest, level_of(TEMPLATE_SIZES_PX[0] / self._largest_size(width, height))) + 1)

    def _largest_size(self, width: int, height: int) -> float:
        return min(self.faces.sizes[:, 1].max(initial=1), max(width, height))

    @cached_property
    def size_limits(self) -> Floats:
        """(F, 2) the sizes between which an instance is accepted."""
        return self.faces.sizes * (1 / SCALE_SLACK, SCALE_SLACK)


_NO_CELLS = Cells(np.zeros((0, 4, CELL_AREA), np.int8), np.zeros((0, 12), np.float32), np.zeros((0, 2), np.int32))
_TABLES = {"faces": Faces, "cells": Cells, "vocabulary": Vocabulary, "sources": Sources}


def _size_range(view: View, scale: tuple[float, float] | None) -> tuple[float, float]:
    least, greatest = scale or (SMALLEST_OBJECT_PX / view.shape.diameter, math.inf)
    return least * size_of(view), greatest * size_of(view)


def _finest_level(sizes: Floats, scene_pixels: int) -> int:
    ranged = np.isfinite(sizes[:, 1])
    level = level_of(WANTED_SIZE_PX / sizes[ranged, 0].min(initial=1e6))
    return level if ranged.all() else min(level, 0 if scene_pixels <= SMALL_SCENE_PIXELS else NATIVE_LEVEL)


def _jets_of(face: Face, largest_seen_px: float, per_block: int) -> tuple[Floats, Array]:
    """Return the frames (see `Sources`) and jets of a face at all the sizes at which a level may show it."""
    step = 2 ** (1 / SIZES_PER_OCTAVE)
    size = max(min(LARGEST_JET_SIZE_PX, largest_seen_px, 1.5 * face.drawing.size_px), SMALLEST_JET_SIZE_PX)
    frames, jets = [], []
    while size >= SMALLEST_JET_SIZE_PX:
        drawing = face.drawing.resized(size)
        grey, share = filled_grey(drawing, GROUND_MARGIN_PX)
        origin_x, origin_y = drawing.origin + GROUND_MARGIN_PX
        grounds = GROUNDS if size < LARGEST_GROUNDED_SIZE_PX else ()
        for shown in (grey, *(grey * share + ground * (1 - share) for ground in grounds)):
            found = describe(np.rint(shown).clip(0, 255).astype(np.uint8), per_block, MODEL_DIRECTIONS)
            x, y, direction = found["points"].T
            inside = share[y.astype(int).clip(0, len(share) - 1), x.astype(int).clip(0, share.shape[1] - 1)] > 0.5
            frame = np.column_stack([x - origin_x, y - origin_y, np.cos(direction), np.sin(direction)])
            frames.append((frame[inside] / size).astype(np.float32))
            jets.append(found["jets"][inside])
        size /= step
    return np.concatenate(frames), np.concatenate(jets)
