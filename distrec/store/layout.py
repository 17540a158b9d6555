"""Where things are in a run's folder, and the state that says which of them are current.

Nothing in ``store.zarr`` is ever changed, except the state in its root. Features and results are kept under names
made from all that they depend on, so a stale one cannot be read.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, fields
from typing import Any

import locket

from distrec.core.errors import DistrecError
from distrec.results.calibration import Calibration, Units
from distrec.store.folders import DiskFolder, Folder
from distrec.store.locks import locked
from distrec.store.markers import MARKER, marker_of, parse_marker

FORMAT_VERSION = 2
STORE = "store.zarr"
WORK = ".distrec"  # what a driver keeps beside the store; all of it can be made again
DETECTIONS_TABLE = "detections.csv"
SCENES_TABLE = "scenes.csv"

_FORMAT_KEY = "distrec_format"


@dataclass(frozen=True)
class State:
    """What the last driver was asked to do. The first four fields are groups in the store."""

    listing: str
    catalogue: str
    features: str
    results: str
    scene_count: int
    min_score: float | None
    pixel_size_mm: float | None
    search: dict[str, Any]  # for people to read; `results` is named after it
    distrec_version: str
    calibration: dict[str, Any] | None = None

    @property
    def units(self) -> Units:
        return Calibration(**self.calibration) if self.calibration else self.pixel_size_mm


def in_store(path: str) -> str:
    return f"{STORE}/{path}"


def read_state(folder: Folder) -> State | None:
    """The run's state, or None if no driver has got as far as writing one."""
    attributes = parse_marker(folder.read(in_store(MARKER))) or {}
    if _FORMAT_KEY not in attributes:
        return None
    if attributes[_FORMAT_KEY] > FORMAT_VERSION:
        raise DistrecError(
            f"{folder.url} has store format {attributes[_FORMAT_KEY]}, and this distrec reads formats up to "
            f"{FORMAT_VERSION}: install a newer one"
        )
    return State(**{field.name: attributes[field.name] for field in fields(State) if field.name in attributes})


def write_state(folder: Folder, state: State) -> None:
    folder.write(in_store(MARKER), marker_of({_FORMAT_KEY: FORMAT_VERSION, **asdict(state)}))


def write_parents(folder: Folder, *paths: str) -> None:
    """Make each path in the store and those above it plain Zarr groups, so that Zarr can walk down to the data."""
    groups = {"/".join(path.split("/")[: depth + 1]) for path in paths for depth in range(path.count("/") + 1)}
    folder.write_many({in_store(f"{group}/{MARKER}"): marker_of({}) for group in groups})


def check_usable(folder: Folder) -> None:
    """Refuse a folder that holds anything other than a run."""
    children = folder.children()
    if children and read_state(folder) is None and WORK not in children:
        raise DistrecError(f"{folder.url} is not empty and is not a distrec run; choose a new or empty folder")


def claim(folder: Folder) -> None:
    """Mark a folder as a run's."""
    check_usable(folder)
    folder.write(f"{WORK}/README", b"Working files of 'distrec run'. While no run is going, they are safe to delete.\n")


@contextmanager
def only_driver(folder: Folder) -> Iterator[None]:
    """Claim the folder, and refuse other drivers until the block ends.

    Object stores and some shared disks have no locks. There a second driver only repeats work: batches have unique
    names, and every other file is replaced whole.
    """
    claim(folder)
    with ExitStack() as held:
        if isinstance(folder, DiskFolder):
            try:
                held.enter_context(locked(folder.path / WORK / "lock", wait=False))
            except locket.LockError:
                raise DistrecError(f"another 'distrec run' is working on {folder.url}") from None
        yield
