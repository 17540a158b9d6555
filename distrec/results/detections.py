"""The instances of one scene that reach a threshold."""

import copy
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.core.findings import Catalogue, CatalogueEntry, Findings
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR
from distrec.results import frames
from distrec.results.assembly import instances_of, strangers_of
from distrec.results.calibration import Calibration, Units, units_of
from distrec.results.instance import Instance
from distrec.results.regions import Region

if TYPE_CHECKING:
    import pandas
    import supervision

SCORE_DECIMALS = 6  # all that float32 holds; thresholds see the rounded score, so a printed 0.7 passes 0.7


def check_min_score(min_score: float | None) -> None:
    """Refuse a threshold that stored findings cannot answer."""
    if min_score is not None and not SCORE_FLOOR <= min_score <= 1:
        raise DistrecError(
            f"the minimum score must be between {SCORE_FLOOR:g} and 1, not {min_score:g}: "
            f"scores are probabilities, and instances that score under {SCORE_FLOOR:g} are not kept"
        )


class Detections(Sequence[Instance]):
    """The instances of one scene, best first: a sequence of `Instance`.

    `distrec.recognize` and `Run.detections` make them. Only instances that reach the threshold hide others, so masks
    and `occluded_by` are those of a run at that threshold. A slice, or `of`, chooses some instances and changes none:
    each keeps its `index` and its masks.

    Attributes
    ----------
    scene
        The scene's name; empty for an array.
    width, height
        Of the scene, in pixels.
    pixels
        The (H, W, 1 or 3) scene, if the detections came from `recognize`.
    """

    def __init__(
        self,
        findings: Findings,
        catalogue: Catalogue,
        min_score: float | None = None,
        *,
        scene: str = "",
        pixels: Pixels | None = None,
        units: Units = None,
    ) -> None:
        check_min_score(min_score)
        self.scene = scene
        self.pixels = pixels
        self.width, self.height = map(int, findings.size)
        self.catalogue = catalogue
        self._findings, self._units = findings, units
        self._entries = [catalogue[entry] for entry in findings.entry.tolist()]
        self._scores = [round(score, SCORE_DECIMALS) for score in findings.score.tolist()]
        self._kept = [
            found for found, entry in enumerate(self._entries) if self._scores[found] >= _threshold(entry, min_score)
        ]
        self._chosen: Sequence[int] = range(len(self._kept))  # places in `_kept`
        self._made: list[Instance] = []

    def __len__(self) -> int:
        return len(self._chosen)

    @overload
    def __getitem__(self, index: int) -> Instance: ...
    @overload
    def __getitem__(self, index: slice) -> "Detections": ...
    def __getitem__(self, index: int | slice) -> "Instance | Detections":
        return self._with(self._chosen[index]) if isinstance(index, slice) else self._instances[self._chosen[index]]

    def __iter__(self) -> Iterator[Instance]:
        return (self._instances[index] for index in self._chosen)

    def __repr__(self) -> str:
        return f"<Detections: {len(self)} in {self.scene or 'a scene'} of {self.width} x {self.height} px>"

    def __contains__(self, value: object) -> bool:
        return self.count(value) > 0

    def count(self, value: object) -> int:
        """How many instances there are of the model with this name."""
        if not isinstance(value, str):
            return sum(instance is value for instance in self)
        return len(self.of(value))

    def of(self, *models: str) -> "Detections":
        """Only the instances of the models with these names."""
        for model in models:
            if all(entry.model != model for entry in self.catalogue):
                raise DistrecError(f"there is no model called {model!r}")
        return self._with([index for index in self._chosen if self._entries[self._kept[index]].model in models])

    @cached_property
    def strangers(self) -> tuple[Region, ...] | None:
        """The objects that no instance explains, each with `box`, `area` and `mask()`.

        None if the background is not plain, so that they cannot be seen. Strangers that touch count as one.
        """
        return strangers_of(self._findings, self.catalogue, self._kept)

    @property
    def stranger_count(self) -> int | None:
        """How many `strangers` there are, or None if they cannot be seen."""
        return None if self.strangers is None else len(self.strangers)

    @property
    def cut_short(self) -> bool:
        """Whether a model's search reached its budget, as on a checkerboard, so that instances may be missing."""
        return bool(len(self._findings.cut_short))

    def at(self, min_score: float | None) -> "Detections":
        """All instances of the same scene at another threshold, lower or higher."""
        return Detections(
            self._findings, self.catalogue, min_score, scene=self.scene, pixels=self.pixels, units=self._units
        )

    def models_and_scores(self) -> list[tuple[str, float]]:
        """What each instance is and how sure, without the work of making masks."""
        chosen = (self._kept[index] for index in self._chosen)
        return [(self._entries[found].model, self._scores[found]) for found in chosen]

    def bottom_up(self) -> list[Instance]:
        """The instances in an order for painting: each before those that lie on it, and otherwise the best last."""
        top_down: list[Instance] = []
        seen = set()  # also ends the walk where instances interlock
        pending = [(instance, False) for instance in reversed(self._instances)]
        while pending:
            instance, covers_are_listed = pending.pop()
            if covers_are_listed:
                top_down.append(instance)
            elif instance.index not in seen:
                seen.add(instance.index)
                pending.append((instance, True))
                pending.extend((self._instances[cover], False) for cover in instance.occluded_by)
        chosen = set(self._chosen)
        return [instance for instance in reversed(top_down) if instance.index in chosen]

    def draw(self, pixels: Pixels | None = None, *, max_side: int | None = None) -> Pixels:
        """Return an RGB copy of the scene with visible outlines solid, hidden ones dashed, defects and strangers.

        `pixels` is needed unless the detections came from `recognize`. `max_side` reduces a larger picture.
        """
        from distrec.results.drawing import draw

        if pixels is None and self.pixels is None:
            raise DistrecError("these detections do not hold their scene: pass its pixels to draw()")
        return draw(self, np.asarray(self.pixels if pixels is None else pixels), max_side)

    def to_pandas(
        self, pixel_size_mm: float | None = None, calibration: Calibration | str | os.PathLike[str] | None = None
    ) -> "pandas.DataFrame":
        """One row per instance, with the columns of detections.csv.

        The width of a pixel, or a calibration or its file, adds millimetres. A run's detections have the run's.
        """
        return frames.to_pandas([self], self.catalogue, units_of(pixel_size_mm, calibration) or self._units)

    def to_supervision(self, masks: str | None = "visible") -> "supervision.Detections":
        """The same for Roboflow's supervision, with boxes, scores, class ids in name order, and names.

        `masks` is ``"visible"`` or ``"whole"``. None gives the visible boxes alone, and saves a picture per instance.
        """
        return frames.to_supervision(self, masks)

    def _repr_html_(self) -> str:
        from distrec.results.notebook import as_html

        return as_html(self)

    def _with(self, chosen: Sequence[int]) -> "Detections":
        part = copy.copy(self)
        part._chosen = chosen
        return part

    @property
    def _instances(self) -> list[Instance]:
        """All that reach the threshold. The list is shared with every slice, and filled on first use."""
        if not self._made:
            self._made[:] = instances_of(self._findings, self.catalogue, self._kept, self._scores)
        return self._made


def _threshold(entry: CatalogueEntry, min_score: float | None) -> float:
    if min_score is not None:
        return min_score
    return DEFAULT_MIN_SCORE if entry.min_score is None else entry.min_score
