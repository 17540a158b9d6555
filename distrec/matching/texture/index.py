"""All that the texture proposer keeps of a library. Sizes are in pixels per unit."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Arrays, Floats, Ints, nest, offsets_of, unnest
from distrec.core.poses import apply
from distrec.features.jets import describe
from distrec.features.pyramid import NATIVE_LEVEL, PART_PREFIX, level_of, zoom_of
from distrec.library.cells import TEMPLATE_SIZES_PX, Cells, cells_of, filled_grey
from distrec.library.references import Picture, Reference
from distrec.matching.texture.vocabulary import Vocabulary, build_vocabulary

WANTED_SIZE_PX = 76.0  # the finest level shows the smallest instance about this large: enough keypoints if half hidden
LAST_SIZE_PX = 90.0  # the coarsest level shows the largest instance no larger
JET_SIZES_PX = (22.0, 160.0)  # models carry the work of scale: their jets are taken over this range
SIZES_PER_OCTAVE = 3  # a jet bears a change of scale of about 12%
KEYPOINTS_PER_BLOCK = 4  # more than a scene's, whose blocks fall elsewhere
MANY_REFERENCES = 128  # a larger library takes half as many: they help only the hardest views, and double its index
DIRECTIONS = 3  # of one keypoint
BACKGROUNDS = (0, 255)  # grey levels; the jets near an outline also see the background, so it is tried dark and light
MAX_SIZE_ON_BACKGROUND_PX = 90.0  # a larger picture has enough jets that see only the object
BACKGROUND_MARGIN_PX = 2  # the jets continue a picture's border outwards, so this much is enough
SMALL_SCENE_PIXELS = 400_000  # without a scale range, only scenes up to this size are enlarged
CONTOUR_POINTS = 48


class Textured(NamedTuple):
    """The F references that have texture, in order."""

    reference: Ints  # (F,) int64
    sizes: Floats  # (F, 2) least and greatest size in a scene; the greatest is inf without a scale range
    angle_windows: Floats  # (F, 2) as in `Reference`
    contours: Floats  # (F, CONTOUR_POINTS, 4) evenly spaced x, y on the outer outline, and the unit normal there
    cell_starts: Ints  # (F * T + 1,) int64: where each one's T templates start among the cells


class Sources(NamedTuple):
    """Where each of the vocabulary's D descriptors comes from."""

    textured: Ints  # (D,) int32 row of `Textured`
    frame: Floats  # (D, 4) float32 x, y in units, and one pixel along the jet's direction in units


class TextureIndex(NamedTuple):
    """The shared vocabulary, and the cells of all references with texture."""

    textured: Textured
    cells: Cells
    vocabulary: Vocabulary
    sources: Sources

    @classmethod
    def build(cls, references: Mapping[int, Reference]) -> "TextureIndex":
        """Index one or more references, keyed by their numbers."""
        sizes = np.array([reference.sizes for reference in references.values()])
        finest_zoom = zoom_of(_finest_level(sizes, 0))
        per_block = KEYPOINTS_PER_BLOCK // (2 if len(references) > MANY_REFERENCES else 1)
        cells, frames, jets = [], [], []
        for reference in references.values():
            picture = reference.picture()
            cells += [cells_of(picture, size) for size in TEMPLATE_SIZES_PX.tolist()]
            its_frames, its_jets = _jets_of(picture, reference.sizes[1] * finest_zoom, per_block)
            frames.append(its_frames)
            jets.append(its_jets)
        vocabulary, order = build_vocabulary(np.concatenate(jets))
        owners = np.repeat(np.arange(len(references), dtype=np.int32), [len(some) for some in jets])
        textured = Textured(
            np.array(list(references), np.int64),
            sizes,
            np.array([reference.angle_window for reference in references.values()]),
            np.array([_contour_of(reference) for reference in references.values()]),
            offsets_of([len(some.table) for some in cells]),
        )
        all_cells = Cells(*map(np.concatenate, zip(*cells, strict=True)))
        return cls(textured, all_cells, vocabulary, Sources(owners[order], np.concatenate(frames)[order]))

    def to_arrays(self) -> Arrays:
        return {
            name: array for key, table in self._asdict().items() for name, array in nest(key, table._asdict()).items()
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "TextureIndex":
        return cls(**{key: table(**unnest(key, arrays)) for key, table in cls.__annotations__.items()})

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """The feature parts needed of a scene: levels an octave apart."""
        finest = _finest_level(self.textured.sizes, width * height)
        coarsest = level_of(LAST_SIZE_PX / self._largest_size(width, height))
        return tuple(f"{PART_PREFIX}{level}" for level in range(finest, max(finest, coarsest) + 2, 2))

    def dense_levels(self, width: int, height: int) -> range:
        """The levels on which cells are compared with a scene."""
        finest = max(NATIVE_LEVEL, _finest_level(self.textured.sizes, width * height))
        return range(finest, max(finest, level_of(TEMPLATE_SIZES_PX[0] / self._largest_size(width, height))) + 1)

    def _largest_size(self, width: int, height: int) -> float:
        return min(self.textured.sizes[:, 1].max(), max(width, height))


def _finest_level(sizes: Floats, scene_pixels: int) -> int:
    ranged = np.isfinite(sizes[:, 1])
    level = level_of(WANTED_SIZE_PX / sizes[ranged, 0].min(initial=1e6))
    return level if ranged.all() else min(level, 0 if scene_pixels <= SMALL_SCENE_PIXELS else NATIVE_LEVEL)


def _contour_of(reference: Reference) -> Floats:
    ring = apply(reference.from_picture, reference.shape.rings[0])
    closed = np.append(ring, ring[:1], axis=0) @ [1, 1j]
    arc = np.concatenate([[0], np.cumsum(abs(np.diff(closed)))])
    thirds = np.interp((np.arange(3 * CONTOUR_POINTS) + 0.5) * arc[-1] / (3 * CONTOUR_POINTS), arc, closed)
    points, normals = thirds[1::3], np.exp(1j * (np.angle(thirds[2::3] - thirds[::3]) - np.pi / 2))
    return np.column_stack([points.real, points.imag, normals.real, normals.imag])


def _jets_of(picture: Picture, largest_seen_px: float, per_block: int) -> tuple[Floats, Array]:
    """Return the frames (see `Sources`) and jets of a reference at all the sizes at which a level may show it."""
    size = max(min(JET_SIZES_PX[1], largest_seen_px, 1.5 * picture.size_px), JET_SIZES_PX[0])
    frames, jets = [], []
    for _ in range(math.floor(SIZES_PER_OCTAVE * math.log2(size / JET_SIZES_PX[0])) + 1):
        grey, alpha, origin = filled_grey(picture, size, BACKGROUND_MARGIN_PX)
        backgrounds = BACKGROUNDS if size < MAX_SIZE_ON_BACKGROUND_PX else ()
        for shown in (grey, *(grey * alpha + background * (1 - alpha) for background in backgrounds)):
            found = describe(np.rint(shown).clip(0, 255).astype(np.uint8), per_block, DIRECTIONS)
            x, y, direction = found["points"].T
            inside = alpha[y.astype(int).clip(0, len(alpha) - 1), x.astype(int).clip(0, alpha.shape[1] - 1)] > 0.5
            frame = np.column_stack([x - origin[0], y - origin[1], np.cos(direction), np.sin(direction)])
            frames.append((frame[inside] / size).astype(np.float32))
            jets.append(found["jets"][inside])
        size /= 2 ** (1 / SIZES_PER_OCTAVE)
    return np.concatenate(frames), np.concatenate(jets)
