"""The instances that the outline cue proposes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.matching.contour.fit import POSE_SIZE, to_matrices
from distrec.matching.contour.templates import Templates


class Matches(NamedTuple):
    """N instances."""

    template: Ints  # (N,) int64
    level: Ints  # (N,) int64
    pose: Array  # (N, POSE_SIZE) complex128, see `fit`
    share: Floats  # (N,) float64 of the outline that lies close to edges

    def take(self, which: Array) -> "Matches":
        """Select by index or mask."""
        return Matches(*(column[which] for column in self))


_NONE = Matches(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((0, POSE_SIZE), np.complex128), np.zeros(0))


def join_matches(parts: Sequence[Matches]) -> Matches:
    """Put lists of matches end to end."""
    return parts[0] if len(parts) == 1 else Matches(*map(np.concatenate, zip(_NONE, *parts, strict=True)))


def picture_poses(templates: Templates, matches: Matches) -> Floats:
    """(N, 3, 3) poses from the picture of each match's catalogue entry to the scene."""
    poses = to_matrices(matches.pose) @ templates.from_picture[matches.template]
    return poses / poses[:, 2:, 2:]
