"""A run's scenes at one threshold, as a stream."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.export.options import Masks
from distrec.inputs.scenes.refs import SceneRef
from distrec.results.detections import Detections, check_min_score
from distrec.results.instance import Instance
from distrec.results.polygons import MIN_POINTS, polygon
from distrec.results.regions import Region
from distrec.store.reader import Run
from distrec.store.tables import table_encoding


class SelectedScene(NamedTuple):
    """One scene of a run, whatever became of it."""

    number: int  # its place in the run, from 1
    ref: SceneRef
    status: str
    error: str
    detections: Detections | None  # None unless it is done


@dataclass
class Tally:
    """What an export or a report has been through."""

    scenes: Counter[str] = field(default_factory=Counter)  # by status
    instances: int = 0
    without_pixels: int = 0  # instances left out because their mask is empty and the format cannot say so
    without_id: int = 0  # instances left out because the file that gives the ids lacks their scene or model


@dataclass
class Selection:
    """The part of a run that is wanted. Go through it once: it keeps a tally."""

    run: Run
    min_score: float | None = None  # None: as in the run
    masks: Masks = Masks.visible
    models: Collection[str] = ()  # none: all
    max_points: int | None = None  # of a polygon
    tally: Tally = field(default_factory=Tally)

    def __post_init__(self) -> None:
        check_min_score(self.min_score)
        if self.max_points is not None and self.max_points < MIN_POINTS:
            raise DistrecError(f"--max-points must be at least {MIN_POINTS}, not {self.max_points}")
        for model in self.models:
            if model not in self.run.model_names:
                near = difflib.get_close_matches(model, self.run.model_names, n=1)
                hint = f"; did you mean {near[0]!r}?" if near else ""
                raise DistrecError(f"{self.run.url} has no model called {model!r}{hint}")

    @cached_property
    def model_names(self) -> tuple[str, ...]:
        """Those that are wanted, in the run's order."""
        return tuple(name for name in self.run.model_names if not self.models or name in self.models)

    def __iter__(self) -> Iterator[SelectedScene]:
        for number, record in enumerate(self.run, start=1):
            detections = self.run.detections(record, self.min_score) if record.status == "done" else None
            if detections and self.models:
                detections = detections.of(*self.models)
            self.tally.scenes[record.status] += 1
            self.tally.instances += len(detections or ())
            yield SelectedScene(number, record.ref, record.status, record.error, detections)

    @cached_property
    def table_encoding(self) -> str:
        return table_encoding(self.run)

    def region(self, instance: Instance) -> Region:
        """The mask that was asked for."""
        return instance.whole_region if self.masks == Masks.whole else instance.visible_region

    def polygon(self, region: Region) -> Floats:
        """A mask that is not empty, as one polygon of no more points than were asked for."""
        return polygon(region, self.max_points)

    def with_pixels(self, detections: Detections) -> list[tuple[Instance, Region]]:
        """The instances whose mask is not empty, each with that mask."""
        found = [(instance, region) for instance in detections if (region := self.region(instance)).area]
        self.tally.without_pixels += len(detections) - len(found)
        return found
