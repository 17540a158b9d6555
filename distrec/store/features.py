"""Stored features. They depend on the scene alone, so any library can use them."""

import threading
from collections.abc import Iterable, Sequence
from functools import lru_cache

from distrec.core.arrays import Arrays, Features, nest, unnest
from distrec.inputs.scenes.refs import SceneRef
from distrec.store.batches import Place, read_batch, write_batch
from distrec.store.folders import Folder, open_folder
from distrec.store.groups import DamagedError, remove_group

OPEN_BATCHES = 4  # scenes are done in about the order in which they were stored, and a batch holds tens of megabytes

_reading = threading.Lock()


def write_features(folder: Folder, path: str, scenes: Sequence[tuple[SceneRef, Features]]) -> None:
    """Commit a batch, with an array ``<part>.<name>`` for each array of each part."""
    write_batch(folder, path, [(ref, _flat(features)) for ref, features in scenes], {})


def read_features(run_url: str, path: str, places: Iterable[Place], parts: Sequence[str]) -> Features:
    """Those of a scene's `parts` that are stored. A damaged batch is removed, and its parts count as missing."""
    found: Features = {}
    for batch, row in places:
        if len(found) < len(parts):
            with _reading:
                scenes = _open_batch(run_url, f"{path}/{batch}")
            for part in parts:
                if scenes and (arrays := unnest(part, scenes[row])):
                    found.setdefault(part, arrays)
    return found


@lru_cache(OPEN_BATCHES)
def _open_batch(run_url: str, path: str) -> list[Arrays]:
    folder = open_folder(run_url)
    try:
        return read_batch(folder, path)
    except DamagedError:
        remove_group(folder, path)
        return []


def _flat(features: Features) -> Arrays:
    return {name: array for part, arrays in features.items() for name, array in nest(part, arrays).items()}
