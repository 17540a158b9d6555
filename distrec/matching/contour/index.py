"""All that the contour proposer keeps of a library."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, nest, unnest
from distrec.features.contours import part_name
from distrec.library.references import Reference
from distrec.matching.contour.labels import make_labels
from distrec.matching.contour.templates import Sought, Templates, flatten, size_bands, trace_sought
from distrec.matching.contour.tree import Tree, build_tree


class ContourIndex(NamedTuple):
    """The templates, and the tree of their labels."""

    templates: Templates
    tree: Tree

    @classmethod
    def build(cls, references: Mapping[int, Reference]) -> "ContourIndex":
        """Index one or more references, keyed by their numbers."""
        sought = [Sought(number, one, band) for number, one in references.items() for band in size_bands(one)]
        traced = [trace_sought(one) for one in sought]
        templates = flatten(sought, traced)
        return cls(templates, build_tree(make_labels(traced, templates.symmetry.tolist())))

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the levels that serve an object which a scene of this size can hold; at least one."""
        least = self.templates.served[:, :, 0]
        levels = np.flatnonzero(least.any(axis=0)).tolist()
        fitting = np.flatnonzero(((least > 0) & (least < math.hypot(width, height))).any(axis=0)).tolist()
        return tuple(map(part_name, fitting or levels[:1]))

    def to_arrays(self) -> Arrays:
        return nest("templates", self.templates._asdict()) | nest("tree", self.tree._asdict())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ContourIndex":
        return cls(Templates(**unnest("templates", arrays)), Tree(**unnest("tree", arrays)))
