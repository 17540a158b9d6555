"""The values that pass between the driver and its tasks."""

from dataclasses import dataclass
from typing import NamedTuple

from distrec.core.arrays import Features
from distrec.core.findings import Findings
from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.libraries import LibraryRef
from distrec.store.batches import Place
from distrec.store.layout import State
from distrec.store.tables import Rows


@dataclass(frozen=True)
class Job:
    """What is the same for every scene of a run."""

    run_url: str
    state: State
    library: LibraryRef


class Item(NamedTuple):
    """A scene to do."""

    ref: SceneRef
    stored: tuple[Place, ...] = ()  # the batches that hold features of it


@dataclass(frozen=True, eq=False)
class Result:
    """A scene that is done."""

    findings: Findings
    rows: Rows
    features: Features  # only the parts that are not stored yet
    checksum: int  # of its pixels
    task_seconds: float  # the mean CPU time of its tasks


@dataclass(frozen=True)
class Failure:
    """Why a scene could not be done. Tasks return this, since an exception would stop the run."""

    error: str


Outcome = Result | Failure
OUT_OF_MEMORY = Failure("out of memory")


class Tally(NamedTuple):
    """Counts of scenes that have been dealt with."""

    done: int = 0
    failed: int = 0
    extracted: int = 0  # of those done, how many needed features that were not stored
    seconds: float = 0.0  # spent on them by one thread
    task_seconds: float = 0.0  # the sum of those of the `Result`s

    @classmethod
    def of(cls, outcome: Outcome, seconds: float) -> "Tally":
        if isinstance(outcome, Failure):
            return cls(failed=1, seconds=seconds)
        return cls(done=1, extracted=int(bool(outcome.features)), seconds=seconds, task_seconds=outcome.task_seconds)

    @property
    def scenes(self) -> int:
        return self.done + self.failed

    def plus(self, other: "Tally") -> "Tally":
        return Tally(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[arg-type]
