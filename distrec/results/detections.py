"""The instances of one scene that reach a threshold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, overload

import numpy as np

from distrec.core.arrays import Floats, Pixels, offsets_of
from distrec.core.errors import DistrecError
from distrec.core.findings import APPEARANCE_CUE, OUTLINE_CUE, Catalogue, CatalogueEntry, Findings
from distrec.core.poses import angle_scale_mirrored
from distrec.core.settings import DEFAULT_MIN_SCORE, SCORE_FLOOR
from distrec.results import table
from distrec.results.instance import Instance
from distrec.results.placement import place
from distrec.results.regions import Region

if TYPE_CHECKING:
    import pandas

SCORE_DECIMALS = 6  # all that float32 holds; thresholds see the rounded score, so a printed 0.7 passes 0.7
CUE_NAMES = {OUTLINE_CUE: "outline", APPEARANCE_CUE: "appearance", OUTLINE_CUE | APPEARANCE_CUE: "both"}


def check_min_score(min_score: float | None) -> None:
    """Refuse a threshold that stored findings cannot answer."""
    if min_score is not None and not SCORE_FLOOR <= min_score <= 1:
        raise DistrecError(
            f"the minimum score must be between {SCORE_FLOOR:g} and 1, not {min_score:g}: "
            f"scores are probabilities, and instances that score under {SCORE_FLOOR:g} are not kept"
        )


class Detections(Sequence[Instance]):
    """The instances of one scene, best first.

    `min_score` applies to every model; with None, a model has its own threshold or else the default. Only instances
    that reach it hide others, so masks and `occluded_by` are those of a run at that threshold.
    """

    def __init__(
        self,
        findings: Findings,
        catalogue: Catalogue,
        min_score: float | None = None,
        *,
        scene: str = "",
        pixels: Pixels | None = None,
    ) -> None:
        check_min_score(min_score)
        self.scene = scene
        self.pixels = pixels
        self.width, self.height = map(int, findings.size)
        self.catalogue = catalogue
        self._findings = findings
        self._entries = [catalogue[entry] for entry in findings.entry.tolist()]
        self._scores = [round(score, SCORE_DECIMALS) for score in findings.score.tolist()]
        self._kept = [
            found for found, entry in enumerate(self._entries) if self._scores[found] >= _threshold(entry, min_score)
        ]

    def __len__(self) -> int:
        return len(self._kept)

    @overload
    def __getitem__(self, index: int) -> Instance: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Instance]: ...
    def __getitem__(self, index: int | slice) -> Instance | Sequence[Instance]:
        return self._instances[index]

    def __iter__(self) -> Iterator[Instance]:
        return iter(self._instances)

    def __repr__(self) -> str:
        return f"<Detections: {len(self)} in {self.scene or 'a scene'} of {self.width} x {self.height} px>"

    def __contains__(self, value: object) -> bool:
        return self.count(value) > 0

    def count(self, value: object) -> int:
        """How many instances there are of the model with this name."""
        if not isinstance(value, str):
            return self._instances.count(value)
        if all(entry.model != value for entry in self.catalogue):
            raise DistrecError(f"there is no model called {value!r}")
        return sum(model == value for model, _ in self.models_and_scores())

    def at(self, min_score: float | None) -> "Detections":
        """The same scene at another threshold, lower or higher."""
        return Detections(self._findings, self.catalogue, min_score, scene=self.scene, pixels=self.pixels)

    def models_and_scores(self) -> list[tuple[str, float]]:
        """What each instance is and how sure, without the work of making masks."""
        return [(self._entries[found].model, self._scores[found]) for found in self._kept]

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
                pending.extend((self[cover], False) for cover in instance.occluded_by)
        return top_down[::-1]

    def draw(self, pixels: Pixels | None = None, *, max_side: int | None = None) -> Pixels:
        """Return an RGB copy of the scene with visible outlines solid and hidden ones dashed.

        `pixels` is needed unless the detections came from `recognize`. `max_side` reduces a larger picture.
        """
        from distrec.results.drawing import draw

        if pixels is None and self.pixels is None:
            raise DistrecError("these detections do not hold their scene: pass its pixels to draw()")
        return draw(self, np.asarray(self.pixels if pixels is None else pixels), max_side)

    def to_pandas(self, pixel_size_mm: float | None = None) -> "pandas.DataFrame":
        """One row per instance, with the columns of detections.csv."""
        try:
            import pandas
        except ImportError as error:
            raise DistrecError("to_pandas() needs pandas: pip install pandas") from error
        types = table.column_types(pixel_size_mm)
        frame = pandas.DataFrame(table.records(self, pixel_size_mm), columns=list(types))
        return frame.astype({name: kind for name, kind in types.items() if kind is not tuple})

    def _repr_html_(self) -> str:
        from distrec.results.notebook import as_html

        return as_html(self)

    @cached_property
    def _instances(self) -> tuple[Instance, ...]:
        findings, size = self._findings, (self.width, self.height)
        index_of = {found: index for index, found in enumerate(self._kept)}
        placements = [place(self._entries[found].shape, findings.pose[found], *size) for found in self._kept]
        lying_on: dict[int, set[int]] = defaultdict(set)
        for upper, lower in findings.above.tolist():
            if upper in index_of:
                lying_on[lower].add(index_of[upper])
        touching: dict[int, set[int]] = defaultdict(set)
        for one, other in findings.touching.tolist():
            if one in index_of and other in index_of:
                touching[one].add(index_of[other])
                touching[other].add(index_of[one])
        runners_up = {found: self.catalogue[entry].model for found, entry in findings.runners_up.tolist()}
        cover_rings = _cover_rings(findings)
        coverage, fit_error, cues = findings.coverage.tolist(), findings.fit_error.tolist(), findings.cues.tolist()

        instances = []
        for found, whole in zip(self._kept, placements, strict=True):
            entry, pose = self._entries[found], findings.pose[found]
            occluded_by = tuple(sorted(lying_on[found]))
            shown = whole.region
            for upper in occluded_by:
                shown = shown.minus(placements[upper].region)
            if found in cover_rings:
                shown = shown.minus(Region.inside_rings(cover_rings[found], *size))
            whole_pixels = max(whole.region.area, whole.area if whole.cut_by_frame else 1)
            angle_deg, scale, mirrored = angle_scale_mirrored(pose, entry.shape.centroid)
            instances.append(
                Instance(
                    index=index_of[found],
                    model=entry.model,
                    score=self._scores[found],
                    x=whole.x,
                    y=whole.y,
                    angle_deg=angle_deg,
                    scale=scale,
                    mirrored=mirrored,
                    visible=shown.area / whole_pixels,
                    occluded_by=occluded_by,
                    cut_by_frame=whole.cut_by_frame,
                    area=whole.area,
                    coverage=coverage[found],
                    fit_error=fit_error[found],
                    symmetry=entry.symmetry,
                    cues=CUE_NAMES[cues[found]],
                    view=entry.view,
                    runner_up=runners_up.get(found),
                    overlaps=tuple(sorted(touching[found])),
                    transform=pose,
                    model_shape=entry.shape,
                    whole_region=whole.region,
                    visible_region=shown,
                )
            )
        return tuple(instances)


def _threshold(entry: CatalogueEntry, min_score: float | None) -> float:
    if min_score is not None:
        return min_score
    return DEFAULT_MIN_SCORE if entry.min_score is None else entry.min_score


def _cover_rings(findings: Findings) -> dict[int, list[Floats]]:
    """The rings around what unknown objects hide, by instance."""
    rings: dict[int, list[Floats]] = defaultdict(list)
    if len(findings.cover_rings):
        offsets = offsets_of(findings.cover_rings[:, 1]).tolist()
        for ring, found in enumerate(findings.cover_rings[:, 0].tolist()):
            rings[found].append(findings.cover_points[offsets[ring] : offsets[ring + 1]])
    return rings
