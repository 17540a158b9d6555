"""A note of the scenes that a driver's own threads are working on, which outlives the driver if one crashes it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from distrec.core.arrays import Array
from distrec.core.cache import cache_folder
from distrec.core.digests import digest_of
from distrec.inputs.scenes.listing import SceneRef
from distrec.store.batches import KEY_BYTES, KEY_TYPE, scene_key
from distrec.store.folders import DiskFolder, Folder
from distrec.store.layout import WORK


class UnderWay:
    """One key for each thread, in a file that is removed when the driver stops in good order."""

    def __init__(self, run: Folder) -> None:
        self._path = _path_for(run)
        self._file = self._path.open("wb", buffering=0)
        self._lock = threading.Lock()
        self._keys: dict[int, bytes] = {}

    @contextmanager
    def noting(self, ref: SceneRef) -> Iterator[None]:
        self._note(scene_key(ref))
        yield
        self._note(bytes(KEY_BYTES))

    def close(self) -> None:
        with self._lock:
            self._file.close()
        self._path.unlink(missing_ok=True)

    def _note(self, key: bytes) -> None:
        # A full disk is for the next commit to report, and a thread may outlast a run that was stopped.
        with self._lock, suppress(OSError, ValueError):
            self._keys[threading.get_ident()] = key
            self._file.seek(0)
            self._file.write(b"".join(self._keys.values()))


def left_under_way(run: Folder) -> Array:
    """The keys of the scenes that the last driver was working on, if it died."""
    path = _path_for(run)
    noted = path.read_bytes() if path.exists() else b""
    return np.frombuffer(noted, KEY_TYPE, len(noted) // KEY_BYTES)


def _path_for(run: Folder) -> Path:
    if isinstance(run, DiskFolder):
        return run.path / WORK / "under-way"
    return cache_folder() / f"under-way-{digest_of(run.url)}"
