"""The three tasks of a scene. They are ordinary functions, and none of them writes anything."""

import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from distrec.core.arrays import Features
from distrec.core.errors import DistrecError
from distrec.features import extraction
from distrec.inputs.files import printable
from distrec.inputs.scenes.listing import read_scene
from distrec.likelihood.candidates import Candidates
from distrec.pipeline.libraries import LibraryRef, matcher_of
from distrec.pipeline.work import OUT_OF_MEMORY, Failure, Item, Job, Outcome, Result
from distrec.results.detections import Detections
from distrec.store.batches import pixel_checksum
from distrec.store.features import read_features
from distrec.store.layout import in_store
from distrec.store.tables import rows_of


@dataclass(frozen=True, eq=False)
class Screened:
    """A scene that is ready to be matched."""

    name: str
    scene: Any
    shortlists: dict[int, Any]  # by model; the screen has ruled out those that are absent
    new_features: Features
    pixel_bytes: int
    checksum: int
    seconds: float  # of CPU

    def __sizeof__(self) -> int:
        """Tells Dask to bring a pair to its scene, rather than the scene to a pair."""
        return self.pixel_bytes + sum(array.nbytes for part in self.new_features.values() for array in part.values())


class Matched(NamedTuple):
    """One pair's result."""

    candidates: Candidates
    seconds: float  # of CPU


def extract(job: Job, item: Item) -> Screened | Failure:
    """Decode a scene, extract the features that are not stored, and screen the library."""
    matcher, started = matcher_of(job.library), time.thread_time()
    try:
        pixels = read_scene(item.ref)
        checksum = pixel_checksum(pixels)
        parts = matcher.parts(pixels.shape[1], pixels.shape[0])
        stored = read_features(job.run_url, in_store(job.state.features), item.stored, parts)
        missing = tuple(part for part in parts if part not in stored)
        new = extraction.extract(pixels, missing) if missing else {}
        features = {part: stored[part] if part in stored else new[part] for part in parts}
        scene, shortlists = matcher.screen(features, pixels)
    except Exception as error:
        return failure_from(error, printable(item.ref.url))
    return Screened(item.ref.name, scene, shortlists, new, pixels.nbytes, checksum, time.thread_time() - started)


def shortlist(screened: Screened | Failure) -> list[int] | Failure:
    """The models that passed the screen: all that the driver needs to know in order to make the pairs."""
    return screened if isinstance(screened, Failure) else sorted(screened.shortlists)


def match(library: LibraryRef, screened: Screened, model: int) -> Matched | Failure:
    """Stage 1 for one (scene, model) pair."""
    matcher, started = matcher_of(library), time.thread_time()
    try:
        return Matched(matcher.match(screened.scene, screened.shortlists[model]), time.thread_time() - started)
    except Exception as error:
        return failure_from(error)


def recognize(job: Job, screened: Screened, matches: list[Any]) -> Outcome:
    """Stage 2 for one scene, from the candidates of all its pairs in model order."""
    matcher, started = matcher_of(job.library), time.thread_time()
    if failures := [matched for matched in matches if isinstance(matched, Failure)]:
        return failures[0]
    try:
        findings = matcher.recognize(screened.scene, [matched.candidates for matched in matches])
        detections = Detections(findings, matcher.catalogue, job.state.min_score, scene=screened.name)
        rows = rows_of(detections, job.state.units)
        seconds = [screened.seconds, *(matched.seconds for matched in matches), time.thread_time() - started]
        return Result(findings, rows, screened.new_features, screened.checksum, sum(seconds) / len(seconds))
    except Exception as error:
        return failure_from(error)


def failure_from(error: Exception, url: str = "") -> Failure:
    """Word an error for a table that names the scene already."""
    if isinstance(error, DistrecError):
        return Failure(str(error).removeprefix(f"{url}: "))
    if isinstance(error, MemoryError):
        return OUT_OF_MEMORY
    origin = traceback.extract_tb(error.__traceback__)[-1]
    return Failure(f"{type(error).__name__} in {Path(origin.filename).name}:{origin.lineno}: {error}")
