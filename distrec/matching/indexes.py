"""A library as Stage 1 needs it: its references, their twins, and the two indexes that all models share."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, Floats, Ints, nest, offsets_of, unnest
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue
from distrec.library.describe import Description
from distrec.library.references import Reference
from distrec.library.twins import CLOSE_LIKENESS, Twins
from distrec.matching.contour.index import ContourIndex
from distrec.matching.texture.index import TextureIndex

# The sweep costs time for each model, and the indexes hardly any. So a large library sweeps only its small models.
FEW_MODELS = 48
INDEXED_DIAMETER_PX = 64.0
INTRICATE = 1.2  # a plainer contour is mostly arcs and lines, whose sites fix no pose
LARGE_FAMILY = 8  # close twins; with so many, no keypoint is distinct enough to vote

_PLAIN_FIELDS = [field.name for field in fields(Reference) if field.name not in ("shape", "packed")]


class Indexes(NamedTuple):
    """An index that can serve no reference is None, and costs a scene nothing."""

    references: tuple[Reference, ...]
    twins: Twins
    contours: ContourIndex | None
    textures: TextureIndex | None
    size_range: Floats  # (2,) the least and the greatest size of any reference, in scene pixels per unit
    swept: Ints  # (S,) int64 the references that are swept, besides being looked up
    always_swept: Ints  # those of them that are swept even in a scene that the contour index finds clear

    @classmethod
    def build(cls, description: Description) -> "Indexes":
        catalogue, references, twins, _ = description
        outlined, textured = (
            {k: one for k, one in enumerate(references) if catalogue[one.entry].cues & cue}
            for cue in (OUTLINE_CUE, APPEARANCE_CUE)
        )
        outlined = {k: one for k, one in outlined.items() if not one.full_frame}  # a frame is no contour
        contours = ContourIndex.build(outlined) if outlined else None
        textures = TextureIndex.build(textured) if textured else None
        sizes = np.array([one.sizes for one in references])
        is_few = len({entry.model for entry in catalogue}) <= FEW_MODELS
        swept = [
            k for k, one in enumerate(references) if is_few or _eludes_indexes(one, k in outlined or k in textured)
        ]
        swept = sorted({*swept, *_heads_of_families(textured, twins)})
        intricate = set(contours.templates.reference[contours.templates.intricacy > INTRICATE]) if contours else set()
        spared = {k for k in intricate if references[k].drawn and not _eludes_indexes(references[k], True)}
        always = [k for k in swept if k not in spared]
        size_range = np.array([sizes.min(), sizes.max()])
        return cls(references, twins, contours, textures, size_range, np.array(swept, int), np.array(always, int))

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the features that a scene of this size needs."""
        return tuple(part for index in (self.contours, self.textures) if index for part in index.parts(width, height))

    def to_arrays(self) -> Arrays:
        plain = json.dumps([[getattr(one, name) for name in _PLAIN_FIELDS] for one in self.references])
        arrays = nest("twins", self.twins._asdict()) | {
            "references": np.frombuffer(plain.encode(), np.uint8),
            "size_range": self.size_range,
            "swept": self.swept,
            "always_swept": self.always_swept,
            "pictures": np.concatenate([one.packed for one in self.references]),
            "picture_offsets": offsets_of([len(one.packed) for one in self.references]),
        }
        arrays |= nest("contours", self.contours.to_arrays()) if self.contours else {}
        return arrays | (nest("textures", self.textures.to_arrays()) if self.textures else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays, catalogue: Catalogue) -> "Indexes":
        references = []
        for row, (start, stop) in zip(
            json.loads(arrays["references"].tobytes()), pairwise(arrays["picture_offsets"]), strict=True
        ):
            plain: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in zip(_PLAIN_FIELDS, row, strict=True)
            }
            references.append(
                Reference(shape=catalogue[plain["entry"]].shape, packed=arrays["pictures"][start:stop], **plain)
            )
        contours, textures = unnest("contours", arrays), unnest("textures", arrays)
        return cls(
            tuple(references),
            Twins(**unnest("twins", arrays)),
            ContourIndex.from_arrays(contours) if contours else None,
            TextureIndex.from_arrays(textures) if textures else None,
            arrays["size_range"],
            arrays["swept"],
            arrays["always_swept"],
        )


def _eludes_indexes(reference: Reference, is_indexed: bool) -> bool:
    """Whether it is in neither index, or expected at a size that gives too few sites and keypoints."""
    low, high = reference.scale or (1.0, 1.0)
    return not is_indexed or math.sqrt(low * high) * reference.shape.diameter < INDEXED_DIAMETER_PX


def _heads_of_families(numbers: Iterable[int], twins: Twins) -> Iterator[int]:
    """One reference of each large family of twins. Where it is found, Stage 2 tries the others."""
    covered: set[int] = set()
    for number in numbers:
        rows = twins.of(number)
        family = twins.reference[rows][twins.likeness[rows] >= CLOSE_LIKENESS].tolist()
        if len(family) >= LARGE_FAMILY and number not in covered:
            covered.update(family)
            yield number
