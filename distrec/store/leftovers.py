"""What a run's store holds from earlier scenes, models and settings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array
from distrec.features.extraction import region_of
from distrec.store.batches import KEY_TYPE, scene_keys
from distrec.store.folders import Folder
from distrec.store.groups import committed_groups
from distrec.store.layout import State, in_store
from distrec.store.listings import read_section, section_count
from distrec.store.markers import MARKER, Attributes
from distrec.store.sources import pictures_path


class Leftovers(NamedTuple):
    """Groups of one kind."""

    description: str
    paths: list[str]  # from the run's folder
    size: int  # bytes


def leftovers_of(folder: Folder, state: State) -> list[Leftovers]:
    """All that neither the run's tables nor a repeat of its last call would read."""
    listing = in_store(state.listing)
    sections = (read_section(folder, listing, section) for section in range(section_count(state.scene_count)))
    keys = np.sort(scene_keys(ref for section in sections for ref in section))
    region = tuple(state.search.get("region") or ()) or None
    results = {name for name, batch in _batches(folder, state.results) if _holds_any(batch, keys)}
    features = {
        name
        for name, batch in _batches(folder, state.features)
        if _holds_any(batch, keys) and any(region_of(array.partition(".")[0]) == region for array in batch["arrays"])
    }
    kinds = {
        "results of other models or settings": _siblings(folder, state.results),
        "results of other scenes": _others(folder, state.results, results),
        "features of other versions of distrec": _siblings(folder, state.features),
        "features of other scenes or regions": _others(folder, state.features, features),
        "earlier lists of scenes": _siblings(folder, state.listing),
        "earlier models": _siblings(folder, state.catalogue) + _siblings(folder, pictures_path(state)),
        "indexed libraries, which a cluster is sent again": _others(folder, "libraries", set()),
    }
    return [Leftovers(kind, paths, sum(map(folder.size, paths))) for kind, paths in kinds.items() if paths]


def _batches(folder: Folder, parent: str) -> Iterator[tuple[str, Attributes]]:
    return committed_groups(folder, in_store(parent))


def _holds_any(batch: Attributes, sorted_keys: Array) -> bool:
    held = np.frombuffer(bytes.fromhex("".join(batch["scenes"])), KEY_TYPE)
    return bool(np.any(np.searchsorted(sorted_keys, held, side="right") > np.searchsorted(sorted_keys, held)))


def _siblings(folder: Folder, path: str) -> list[str]:
    parent, _, name = path.rpartition("/")
    return _others(folder, parent, {name})


def _others(folder: Folder, parent: str, used: set[str]) -> list[str]:
    names = folder.children(in_store(parent))
    return [in_store(f"{parent}/{name}") for name in names if name != MARKER and name not in used]
