"""A note of the scenes that a driver's own threads are working on, which outlives the driver if one crashes it."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np

from distrec.core.arrays import Array
from distrec.core.cache import cache_folder
from distrec.core.digests import digest_of
from distrec.inputs.scenes.refs import SceneRef
from distrec.store.batches import KEY_BYTES, KEY_TYPE, scene_key
from distrec.store.folders import DiskFolder, Folder
from distrec.store.layout import WORK


class UnderWay:
    """A file with one key for each thread, and those of the `suspects` of earlier crashes until they are tried."""

    def __init__(self, run: Folder, suspects: Iterable[SceneRef]) -> None:
        self._path = _path_for(run)
        self._lock = threading.Lock()
        self._suspects = set(map(scene_key, suspects))
        self._keys: dict[int, bytes] = {}
        self._file: IO[bytes] | None = None
        with suppress(OSError):  # a full disk is for the next commit to report
            self._file = self._path.open("wb", buffering=0)
        self._note(b"")

    @contextmanager
    def noting(self, ref: SceneRef) -> Iterator[None]:
        self._note(scene_key(ref))
        yield
        self._note(b"")

    def tried(self, suspects: Iterable[SceneRef]) -> None:
        with self._lock:
            self._suspects.difference_update(map(scene_key, suspects))
            self._write()

    def close(self) -> None:
        """The driver stops in good order, so what its threads hold is not to blame."""
        with self._lock:
            self._keys.clear()
            self._write()
            if self._file:
                self._file.close()
            self._file = None  # a thread may outlast a run that was stopped
        if not self._suspects:
            self._path.unlink(missing_ok=True)

    def _note(self, key: bytes) -> None:
        with self._lock:
            self._keys[threading.get_ident()] = key.ljust(KEY_BYTES, b"\0")
            self._write(shorten=False)

    def _write(self, shorten: bool = True) -> None:
        if self._file:
            with suppress(OSError):
                self._file.seek(0)
                self._file.write(b"".join([*self._suspects, *self._keys.values()]))
                if shorten:
                    self._file.truncate()


def left_under_way(run: Folder) -> Array:
    """The keys of the scenes that the last driver was working on, if it died."""
    path = _path_for(run)
    noted = path.read_bytes() if path.exists() else b""
    return np.frombuffer(noted, KEY_TYPE, len(noted) // KEY_BYTES)


def _path_for(run: Folder) -> Path:
    if isinstance(run, DiskFolder):
        return run.path / WORK / "under-way"
    return cache_folder() / f"under-way-{digest_of(run.url)}"
