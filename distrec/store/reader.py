"""Reading a run, finished or not."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from distrec.core.errors import DistrecError
from distrec.core.findings import Catalogue, Findings
from distrec.inputs.scenes.refs import SceneRef
from distrec.inputs.urls import public_text
from distrec.results import frames
from distrec.results.detections import Detections
from distrec.store.batches import BatchIndex, Place, read_batch, scene_keys
from distrec.store.catalogues import read_catalogue
from distrec.store.folders import Folder, open_folder
from distrec.store.groups import committed_groups
from distrec.store.layout import DETECTIONS_TABLE, SCENES_TABLE, STORE, WORK, State, in_store, read_state
from distrec.store.listings import SECTION_SCENES, has_times, read_section, section_count
from distrec.store.progress import Progress, read_heartbeat

if TYPE_CHECKING:
    import pandas

Status = Literal["done", "failed", "pending"]

OPEN_BATCHES = 64  # neighbours by name lie in few batches: one for each thread and each resume, at most


class SceneRecord(NamedTuple):
    """What a run holds of one scene."""

    ref: SceneRef
    status: Status
    error: str  # empty unless it failed
    findings: Findings | None  # None unless it is done


class SceneEntry(NamedTuple):
    """A scene's standing, which is known without reading its findings."""

    ref: SceneRef
    status: Status
    error: str
    place: Place | None  # None while it is pending


class Run:
    """The scenes of a run in name order, with what had been committed when they were first asked for."""

    def __init__(self, folder: Folder, state: State) -> None:
        self.folder, self.state = folder, state
        self.url = folder.url
        self.min_score = state.min_score
        self.pixel_size_mm = state.pixel_size_mm
        self.units = state.units
        self._batch = lru_cache(OPEN_BATCHES)(partial(read_batch, folder))
        self._section = lru_cache(1)(partial(read_section, folder, in_store(state.listing)))

    @cached_property
    def catalogue(self) -> Catalogue:
        return read_catalogue(self.folder, in_store(self.state.catalogue))

    @cached_property
    def model_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(entry.model for entry in self.catalogue))

    @cached_property
    def time_columns(self) -> list[str]:
        """What the tables' headers end in: the time if there are frames of a video, and else nothing."""
        return ["time_s"] if has_times(self.folder, in_store(self.state.listing)) else []

    def timed(self, ref: SceneRef, rows: Iterable[list[Any]]) -> Iterable[list[Any]]:
        """A scene's rows, with its values under `time_columns`."""
        return ([*row, ref.time_s] for row in rows) if self.time_columns else rows

    def __repr__(self) -> str:
        return f"<Run of {len(self)} scenes in {self.url}>"

    def __len__(self) -> int:
        return self.state.scene_count

    def __iter__(self) -> Iterator[SceneRecord]:
        return map(self.record, self.entries())

    def __contains__(self, scene_name: object) -> bool:
        return scene_name in self._numbers

    def __getitem__(self, scene_name: str) -> SceneRecord:
        section, row = divmod(self._numbers[scene_name], SECTION_SCENES)
        return self.record(next(self._entries_of([self._section(section)[row]])))

    def entries(self) -> Iterator[SceneEntry]:
        """Every scene's standing; much faster than reading every record."""
        for refs in self._sections():
            yield from self._entries_of(refs)

    def record(self, entry: SceneEntry) -> SceneRecord:
        """Read a scene's findings."""
        findings = None
        if entry.status == "done" and entry.place:
            findings = Findings(**self._batch(in_store(f"{self.state.results}/{entry.place.batch}"))[entry.place.row])
        return SceneRecord(entry.ref, entry.status, entry.error, findings)

    def detections(self, scene: SceneRecord | str, min_score: float | None = None) -> Detections:
        """The instances of a scene, given by record or name, at `min_score` or else at the run's own threshold."""
        record = self[scene] if isinstance(scene, str) else scene
        if record.findings is None:
            raise DistrecError(f"{record.ref.name} has no results: {record.error or 'it is still pending'}")
        threshold = self.min_score if min_score is None else min_score
        return Detections(record.findings, self.catalogue, threshold, scene=record.ref.name, units=self.units)

    def to_pandas(self, min_score: float | None = None) -> "pandas.DataFrame":
        """One row per instance of every scene that is done, with the columns of detections.csv."""
        scenes = (self.detections(record, min_score) for record in self if record.status == "done")
        frame = frames.to_pandas(scenes, self.catalogue, self.units)
        for column in self.time_columns:
            frame[column] = frame["scene"].map({one.ref.name: one.ref.time_s for one in self.entries()}).astype(float)
        return frame

    def progress(self) -> Progress:
        """The driver's last report while it works, and otherwise what is committed."""
        if heartbeat := read_heartbeat(self.folder):
            return heartbeat
        index, done, failed = self._read_index(), 0, 0
        for refs in self._sections():
            is_done, has_failed = index.standing(scene_keys(refs))
            done, failed = done + int(is_done.sum()), failed + int(has_failed.sum())
        return Progress(len(self), done, failed)

    @cached_property
    def _index(self) -> BatchIndex:
        return self._read_index()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {ref.name: number for number, ref in enumerate(ref for refs in self._sections() for ref in refs)}

    def _read_index(self) -> BatchIndex:
        return BatchIndex(committed_groups(self.folder, in_store(self.state.results)))

    def _sections(self) -> Iterator[list[SceneRef]]:
        return map(self._section, range(section_count(len(self))))

    def _entries_of(self, refs: list[SceneRef]) -> Iterator[SceneEntry]:
        for ref, places in zip(refs, self._index.places(scene_keys(refs)), strict=True):
            if not places:
                yield SceneEntry(ref, "pending", "", None)
            elif places[0] in self._index.errors:
                yield SceneEntry(ref, "failed", public_text(self._index.errors[places[0]]), places[0])
            else:
                yield SceneEntry(ref, "done", "", places[0])


def open_run(location: str | os.PathLike[str]) -> Run:
    """Open the folder or URL that a run was written to."""
    folder = open_folder(location)
    state = read_state(folder)
    if state is None:
        parent, _, name = folder.url.rpartition("/")
        if name in (STORE, DETECTIONS_TABLE, SCENES_TABLE):
            raise DistrecError(f"{folder.url} is only a part of a run: give the run's folder, {parent}")
        children = folder.children()
        if WORK in children:
            raise DistrecError(f"{folder.url} has no scenes yet: its driver is queued, is starting, or has failed")
        raise DistrecError(f"{folder.url} is not a distrec run" + ("" if children else ": there is nothing there"))
    return Run(folder, state)
