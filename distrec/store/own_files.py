"""The tables and pictures that a run writes for people, who may edit them or keep their own beside them."""

import hashlib
import itertools
import json
import logging
import posixpath
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from distrec.core.errors import DistrecError
from distrec.inputs import files
from distrec.store.folders import Folder, InUseError
from distrec.store.layout import WORK

log = logging.getLogger(__name__)

_RECORD = f"{WORK}/written.json"


class OwnFiles:
    """Replaces and removes only files that are as a run wrote them. The end of a `with` block keeps the record."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._digests: dict[str, str] = {}
        self.diverted: dict[str, str] = {}  # where a file went, if another program holds the old one open
        with suppress(ValueError):
            self._digests = json.loads(folder.read(_RECORD) or b"")

    def __enter__(self) -> "OwnFiles":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(DistrecError):  # without the record, a later run merely keeps copies
            self._folder.write(_RECORD, json.dumps(self._digests).encode())

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        """Open a file that takes the place of `path` once the block ends without an error."""
        draft = _marked(path, "new")
        self.make_way(draft)
        with self._folder.writing(draft) as file:
            yield file
        digest = self._digests[draft] = self._digest(draft)
        if self._digest(path) == digest:
            self._folder.remove(draft)
        else:
            try:
                self._keep_if_edited(path)
                self._folder.rename(draft, path)
            except InUseError:
                log.warning("%s is open in another program, so the new one is %s", self._url(path), draft)
                self.diverted[path] = draft
                return
        self._digests[path] = self._digests.pop(draft)

    def make_way(self, path: str) -> None:
        """Remove a file that is out of date, or give it another name if it is not as it was written."""
        with suppress(InUseError):
            self._keep_if_edited(path)
            self._folder.remove(path)
            self._digests.pop(path, None)

    def clear(self, subfolder: str) -> None:
        """Remove the files in a subfolder that are as they were written, and leave all others."""
        for path in [path for path in self._digests if posixpath.dirname(path) == subfolder]:
            with suppress(InUseError):
                if self._digest(path) == self._digests[path]:
                    self._folder.remove(path)
                del self._digests[path]

    def _keep_if_edited(self, path: str) -> None:
        if self._digest(path) not in ("", self._digests.get(path)):
            names = (_marked(path, f"kept-{number}") for number in itertools.count(1))
            kept = next(name for name in names if not files.find(self._url(name)))
            self._folder.rename(path, kept)
            log.warning("%s may have been edited, so it is kept as %s", self._url(path), kept)

    def _digest(self, path: str) -> str:
        """Empty if there is no such file."""
        with self._folder.explained("read"), suppress(FileNotFoundError), self._folder.reading(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
        return ""

    def _url(self, path: str) -> str:
        return f"{self._folder.url}/{path}"


def _marked(path: str, mark: str) -> str:
    stem, suffix = posixpath.splitext(path)
    return f"{stem}.{mark}{suffix}"
