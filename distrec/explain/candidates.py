"""A scene searched again, with all its candidates kept."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from distrec.core.arrays import Floats, Ints, Pixels
from distrec.core.poses import similarity
from distrec.core.shapes import Shape
from distrec.geometry.warps import homographies
from distrec.library.references import Reference
from distrec.likelihood.candidates import Candidates
from distrec.recognition.explanation import Explanation
from distrec.recognition.matcher import Matcher
from distrec.results.detections import Detections
from distrec.results.instance import Instance

SAME_PLACE = 0.3  # of its diameter: how far reporting may move an instance from its candidate


def to_scene(matcher: Matcher) -> Floats:
    """(3, 3) from the region that is searched."""
    return similarity(0, 1, *(matcher.search.region or (0, 0))[:2])


def poses_of(matcher: Matcher, candidates: Candidates) -> Floats:
    """(N, 3, 3) from each candidate's picture to the scene."""
    from_pictures = [matcher.indexes.references[number].from_picture for number in candidates.reference.tolist()]
    return to_scene(matcher) @ homographies(candidates.outlines) @ np.reshape(from_pictures, (-1, 3, 3))


@dataclass(frozen=True, eq=False)
class Searched:
    """Candidates are known by their numbers in `explanation`."""

    matcher: Matcher
    pixels: Pixels
    explanation: Explanation
    stored: Detections  # down to the score floor
    min_score: float | None

    @cached_property
    def poses(self) -> Floats:
        return poses_of(self.matcher, self.explanation.candidates)

    @cached_property
    def shapes(self) -> list[Shape]:
        return [self.reference(number).shape.placed(pose) for number, pose in enumerate(self.poses)]

    def reference(self, candidate: int) -> Reference:
        return self.matcher.indexes.references[self.explanation.candidates.reference[candidate]]

    def model(self, candidate: int) -> str:
        return self.matcher.catalogue[self.reference(candidate).entry].model

    def is_counter_example(self, candidate: int) -> bool:
        return bool(self.matcher.calibration.is_counter_example[self.explanation.candidates.reference[candidate]])

    def cells(self, candidate: int) -> Floats:
        """(rows, columns, 3); see `Candidates`."""
        one = self.explanation.candidates.take(np.array([candidate]))
        return one.cells.reshape(*one.grids[0], -1)

    def instance(self, candidate: int) -> Instance | None:
        """What is stored of a candidate."""
        if not self.explanation.solution.exists[candidate] or self.is_counter_example(candidate):
            return None
        own = [one for one in self.stored if one.model == self.model(candidate)]
        gaps = [self._offset(candidate, one.x, one.y) for one in own]
        return own[int(np.argmin(gaps))] if min(gaps, default=np.inf) < SAME_PLACE else None

    def around(self, x: float, y: float) -> list[int]:
        """The candidates whose hull holds a point: first those that exist, by nearness, then the others, best first."""
        exists, alone = self.explanation.solution.exists, self.explanation.alone
        hulls = (shape.hull.astype(np.float32) for shape in self.shapes)
        found = [number for number, hull in enumerate(hulls) if cv2.pointPolygonTest(hull, (x, y), False) >= 0]
        return sorted(found, key=lambda one: (0, self._offset(one, x, y)) if exists[one] else (1, -alone[one]))

    def opponents(self, candidate: int, nats: float = 0.0) -> Ints:
        """The candidates that it costs more than `nats` to have beside this one, the dearest first."""
        energy = self.explanation.energy
        rows = slice(*energy.offsets[candidate : candidate + 2])
        return energy.neighbours[rows][energy.couplings[rows] < -nats]

    def _offset(self, candidate: int, x: float, y: float) -> float:
        shape = self.shapes[candidate]
        return float(np.hypot(*(shape.centroid - (x, y)))) / shape.diameter
