"""All that the outline cue keeps of a library."""

import math
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Arrays, nest, unnest
from distrec.features.contours import part_name
from distrec.matching.contour.labels import make_labels
from distrec.matching.contour.templates import Sought, Templates, flatten, trace_sought
from distrec.matching.contour.tree import Tree, build_tree


class OutlineIndex(NamedTuple):
    """The templates, and the tree of their labels."""

    templates: Templates
    tree: Tree

    @classmethod
    def build(cls, sought: list[Sought], angle_window_deg: tuple[float, float]) -> "OutlineIndex":
        """Index at least one labelled entry; those come first."""
        traced = [trace_sought(one) for one in sought]
        symmetries = [one.symmetry for one in sought if one.labelled]
        labels = make_labels(traced[: len(symmetries)], symmetries)
        return cls(flatten(sought, traced, angle_window_deg), build_tree(labels))

    def parts(self, width: int, height: int) -> tuple[str, ...]:
        """Name the levels that serve an object which a scene of this size can hold; at least one."""
        least = self.templates.served[:, :, 0]
        levels = np.flatnonzero(least.any(axis=0)).tolist()
        fitting = np.flatnonzero(((least > 0) & (least < math.hypot(width, height))).any(axis=0)).tolist()
        return tuple(map(part_name, fitting or levels[:1]))

    def to_arrays(self) -> Arrays:
        return nest("templates", self.templates._asdict()) | nest("tree", self.tree._asdict())

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "OutlineIndex":
        return cls(Templates(**unnest("templates", arrays)), Tree(**unnest("tree", arrays)))
