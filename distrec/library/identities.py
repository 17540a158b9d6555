"""Turn an outline that was found into the model, among those that share it, and that model's pose."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.models import View
from distrec.library.twins import Twin, colour_gap, rim_colour
from distrec.matching.contour.limits import FITTED_SIZE

COLOUR_DOUBT = ((0.4, 0.8), (0.0, 4.0))  # over this range of `colour_gap`, which light alone seldom causes, this many
SIZE_WEIGHT = 0.05  # of a log size from the middle of its range, against `colour_gap`: size only breaks a tie


class Identities(NamedTuple):
    """For each of the catalogue's E entries."""

    leader: Ints  # (E,) int64 the entry whose outline is sought in its place
    to_leader: Floats  # (E, 3, 3) its picture to that entry's
    scales: Floats  # (E, 2) its least and greatest scale; 0 and inf if any will do
    colour: Floats  # (E, 3) RGB of its rim, if it has a twin or print
    printed: Array  # (E,) bool

    @classmethod
    def build(
        cls, views: Sequence[View], scales: Sequence[tuple[float, float] | None], twins: dict[int, Twin], printed: Array
    ) -> "Identities":
        """An entry that is not in `twins` leads itself."""
        own = [twins.get(k, Twin(k, np.eye(3), k)) for k in range(len(views))]
        leader, to_leader = np.array([twin.leader for twin in own]), np.array([twin.to_leader for twin in own])
        has_twin = np.bincount(leader, minlength=len(views))[leader] > 1
        colour = [
            rim_colour(view) if needed else np.zeros(3) for view, needed in zip(views, has_twin | printed, strict=True)
        ]
        return cls(
            leader, to_leader, np.array([scale or (0, np.inf) for scale in scales], float), np.array(colour), printed
        )

    def family(self, leader: int) -> Ints:
        """The entries that share a leader's outline."""
        return np.flatnonzero(self.leader == leader)

    def leader_scales(self, leader: int) -> tuple[float, float] | None:
        """The range of the leader's scale that covers all its family's."""
        family = self.family(leader)
        scales = self.scales[family] / _scale_of(self.to_leader[family])[:, None]
        return (float(scales.min()), float(scales.max())) if np.isfinite(scales).all() else None

    def as_leaders(self, entries: Ints, poses: Floats) -> tuple[Ints, Floats]:
        """The leaders of N entries, and the (N, 3, 3) poses at which they have the same outlines."""
        return self.leader[entries], poses @ np.linalg.inv(self.to_leader[entries])

    def candidates(self, leader: int, pose: Floats) -> tuple[Ints, Floats]:
        """The entries whose range allows the size of a leader's outline at `pose`, and their (N, 3, 3) poses."""
        family = self.family(leader)
        poses = pose @ self.to_leader[family]
        scale, (least, most) = _scale_of(poses), self.scales[family].T
        allowed = (scale >= least / FITTED_SIZE) & (scale <= most * FITTED_SIZE)
        return family[allowed], poses[allowed]

    def identify(self, leader: int, pose: Floats, colour: Floats) -> tuple[int, Floats] | None:
        """The candidate nearest in colour, and its pose."""
        if len(self.family(leader)) == 1:  # the outline cue has held it to its range of sizes
            return leader, pose
        entries, poses = self.candidates(leader, pose)
        if not len(entries):
            return None
        least, most = self.scales[entries].T
        usual = np.sqrt(np.where(least > 0, least * np.minimum(most, 1e9), 1))
        cost = colour_gap(self.colour[entries], colour) + SIZE_WEIGHT * abs(np.log(_scale_of(poses) / usual))
        return int(entries[cost.argmin()]), poses[cost.argmin()]

    def doubt(self, entry: int, colour: Floats) -> float:
        """The log odds that an outline loses if its model has print, and it shows another colour than that model."""
        if not self.printed[entry] or np.ptp(colour) == 0:  # a grey picture cannot tell
            return 0.0
        return float(np.interp(colour_gap(self.colour[entry], colour), *COLOUR_DOUBT))


def _scale_of(poses: Floats) -> Floats:
    return np.sqrt(abs(np.linalg.det(poses)) / abs(poses[:, 2, 2]) ** 3)
