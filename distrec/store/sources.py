"""What a run keeps of its models besides the catalogue: their pictures, and where they were loaded from."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, offsets_of
from distrec.core.poses import similarity
from distrec.library.references import Reference
from distrec.store.folders import Folder
from distrec.store.groups import DamagedError, is_intact, read_group, write_group
from distrec.store.layout import WORK, State, in_store, write_parents

PICTURES = "pictures"


class StoredPicture(NamedTuple):
    """One view, as its `Reference` has it."""

    packed: Array
    to_planes: Floats  # (3, 3) from the model's picture


class Source(NamedTuple):
    """The models' folder or URL, without secrets, and their hash at the time."""

    location: str
    fingerprint: str


def pictures_path(state: State) -> str:
    return f"{PICTURES}/{_name(state)}"


def write_pictures(folder: Folder, state: State, references: Sequence[Reference]) -> None:
    """Store the picture of each view that is sought, unless that has been done."""
    path = in_store(pictures_path(state))
    if is_intact(folder, path):
        return
    plain = [reference for reference in references if not reference.mirrored]
    arrays = {
        "entry": np.array([one.entry for one in plain], np.int32),
        "to_planes": np.array([similarity(0, one.size_px, *one.origin) @ one.from_picture for one in plain]),
        "offsets": offsets_of([one.packed.size for one in plain]),
        "packed": np.concatenate([one.packed.ravel() for one in plain]),
    }
    write_parents(folder, PICTURES)
    write_group(folder, path, arrays, {})


def read_pictures(folder: Folder, state: State) -> dict[int, StoredPicture]:
    """By catalogue entry. A run of an earlier release has none."""
    try:
        arrays = read_group(folder, in_store(pictures_path(state))).arrays
    except DamagedError:
        return {}
    packed = np.split(arrays["packed"], arrays["offsets"][1:-1])
    return dict(zip(arrays["entry"].tolist(), map(StoredPicture, packed, arrays["to_planes"]), strict=True))


def write_source(folder: Folder, state: State, source: Source) -> None:
    """Note where the models are. That may change, so it lies beside the store."""
    folder.write(f"{WORK}/models/{_name(state)}", json.dumps(source).encode())


def read_source(folder: Folder, state: State) -> Source | None:
    """None if the models had no files, or the note is lost."""
    with suppress(ValueError, TypeError):
        return Source(*json.loads(folder.read(f"{WORK}/models/{_name(state)}") or b""))
    return None


def _name(state: State) -> str:
    return state.catalogue.rpartition("/")[2]
