"""Both cues' indexes of one library."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, Ints, nest, unnest
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue
from distrec.core.models import Model
from distrec.core.settings import Search
from distrec.library.describe import Description
from distrec.library.identities import Identities
from distrec.matching.contour.index import OutlineIndex
from distrec.matching.contour.symmetry import overlay_pose, rotation_order
from distrec.matching.contour.templates import Sought, size_bands
from distrec.matching.texture import AppearanceIndex


class Indexes(NamedTuple):
    """A cue that no model has is None, and costs a scene nothing."""

    outlines: OutlineIndex | None
    prints: AppearanceIndex | None
    identities: Identities
    model_of: Ints  # (E,) int64 each catalogue entry's model

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the features that a scene of this size needs."""
        return tuple(part for index in self[:2] if index for part in index.parts(width, height))

    def to_arrays(self) -> Arrays:
        arrays = nest("identities", self.identities._asdict()) | {"model_of": self.model_of}
        arrays |= nest("outlines", self.outlines.to_arrays()) if self.outlines else {}
        return arrays | (nest("prints", self.prints.to_arrays()) if self.prints else {})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Indexes":
        outlines, prints = unnest("outlines", arrays), unnest("prints", arrays)
        return cls(
            OutlineIndex.from_arrays(outlines) if outlines else None,
            AppearanceIndex.from_arrays(prints) if prints else None,
            Identities(**unnest("identities", arrays)),
            arrays["model_of"],
        )


def build_indexes(models: Sequence[Model], search: Search, description: Description) -> Indexes:
    """Index each entry of the catalogue for the cues that it has."""
    catalogue = description.catalogue
    model_of = np.repeat(np.arange(len(models)), [len(model.views) for model in models])
    views = [view for model in models for view in model.views]
    scales = [models[model].scale or search.scale for model in model_of.tolist()]
    printed = [k for k, entry in enumerate(catalogue) if entry.cues & APPEARANCE_CUE]
    identities = Identities.build(views, scales, description.twins, np.isin(np.arange(len(views)), printed))
    return Indexes(
        OutlineIndex.build(_sought(catalogue, identities, search), search.angle_window) if description.twins else None,
        AppearanceIndex.build({k: views[k] for k in printed}, dict(enumerate(scales)), search) if printed else None,
        identities,
        model_of,
    )


def _sought(catalogue: Catalogue, identities: Identities, search: Search) -> list[Sought]:
    """An outline for each family of twins; and one for each entry found by print alone, so that it can own edges."""
    sought = []
    for k, entry in enumerate(catalogue):
        if identities.leader[k] != k or not entry.cues:
            continue
        labelled = bool(entry.cues & OUTLINE_CUE)
        symmetry = rotation_order(entry.shape) if labelled and entry.cues & APPEARANCE_CUE else entry.symmetry
        # The flip of an outline with a mirror axis is only a turn of it.
        plain = not entry.cues & APPEARANCE_CUE and search.angle is None
        flips = search.mirror and not (plain and overlay_pose(entry.shape, entry.shape, mirrored=True) is not None)
        for band, flip in product(size_bands(entry.shape, identities.leader_scales(k)), (False, True)[: 1 + flips]):
            sought.append(Sought(k, entry.shape, symmetry, band, flip, labelled))
    return sorted(sought, key=lambda one: not one.labelled)
