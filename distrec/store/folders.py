"""The few file operations that a run needs, on a disk or in an object store. Every write is all or nothing."""

import os
import posixpath
import shutil
import tempfile
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from distrec.core.errors import DistrecError
from distrec.inputs.urls import public

Bytes = bytes | memoryview

IN_USE_WAITS_SECONDS = (0.02, 0.1, 0.4)  # a virus scanner or `distrec status` holds a file no longer than this


class InUseError(DistrecError):
    """A file cannot be replaced or removed. Windows says so while any program has it open."""


class Folder(ABC):
    """Files under one location, named by relative paths with forward slashes."""

    url: str

    @property
    def name(self) -> str:
        """Its own name, without the folders above it."""
        return posixpath.basename(posixpath.normpath(self.url.replace("\\", "/")))

    @abstractmethod
    def children(self, path: str = "") -> list[str]:
        """The names directly under `path`, sorted; none if it does not exist."""

    @abstractmethod
    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        """The files' contents, with None for each that does not exist."""

    @abstractmethod
    def write_many(self, files: Mapping[str, Bytes]) -> None:
        """Write files in any order."""

    @abstractmethod
    def writing(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """Open a file that replaces `path` once the block ends without an error."""

    @abstractmethod
    def reading(self, path: str) -> Any:
        """Open a file that may be too large to hold in memory."""

    @abstractmethod
    def rename(self, path: str, new_path: str) -> None:
        """Give a file another name, in place of any file that has it."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Remove a file or a folder, if it exists."""

    @abstractmethod
    def size(self, path: str) -> int:
        """The bytes of all files under `path`."""

    def read(self, path: str) -> bytes | None:
        return self.read_many([path])[0]

    def write(self, path: str, content: Bytes) -> None:
        self.write_many({path: content})

    @contextmanager
    def explained(self, action: str) -> Iterator[None]:
        """Turn a failure to `action` the folder into a DistrecError."""
        try:
            yield
        except OSError as error:
            raise DistrecError(f"cannot {action} {self.url}: {error.strerror or error}") from error


class DiskFolder(Folder):
    """A folder on a local or shared disk."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.url = str(self.path)

    def children(self, path: str = "") -> list[str]:
        with self.explained("list"), suppress(FileNotFoundError):
            return sorted(child.name for child in (self.path / path).iterdir())
        return []

    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        with self.explained("read"):
            return [self._read(path) for path in paths]

    def write_many(self, files: Mapping[str, Bytes]) -> None:
        for path, content in files.items():
            with self.writing(path) as file:
                file.write(content)

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        target = self.path / path
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        with self.explained("write to"):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    yield file
                _when_free(target, lambda: partial.replace(target))
            except BaseException:
                partial.unlink(missing_ok=True)
                raise

    def reading(self, path: str) -> Any:
        return (self.path / path).open("rb")

    def rename(self, path: str, new_path: str) -> None:
        with self.explained("write to"):
            _when_free(self.path / new_path, lambda: (self.path / path).replace(self.path / new_path))

    def remove(self, path: str) -> None:
        target = self.path / path
        with self.explained("write to"), suppress(FileNotFoundError):
            _when_free(target, lambda: shutil.rmtree(target) if target.is_dir() else target.unlink())

    def size(self, path: str) -> int:
        with self.explained("list"):
            return sum(file.stat().st_size for file in (self.path / path).rglob("*") if file.is_file())

    def _read(self, path: str) -> bytes | None:
        try:
            with open(f"{self.url}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (half the time of pathlib)
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None


def _when_free(path: Path, change: Callable[[], object]) -> None:
    for wait in (*IN_USE_WAITS_SECONDS, None):
        try:
            change()
            return
        except PermissionError as error:
            if wait is None:
                raise InUseError(f"cannot change {path}: {error.strerror}; is it open in another program?") from error
            time.sleep(wait)


class RemoteFolder(Folder):
    """A prefix in an object store. Credentials come from the environment, never from the URL."""

    def __init__(self, url: str) -> None:
        import fsspec

        if public(url) != url:
            raise DistrecError("a URL must not hold credentials: put them in the environment")
        self.url = url.rstrip("/")
        with self.explained("open"):
            # Other processes write here too, so nothing may be answered from an earlier listing.
            self._files, self._root = fsspec.url_to_fs(self.url, use_listings_cache=False)

    def children(self, path: str = "") -> list[str]:
        with self.explained("list"), suppress(FileNotFoundError):
            start = f"{self._root}/{path}".rstrip("/")
            return sorted({entry[len(start) :].strip("/") for entry in self._files.ls(start, detail=False)} - {""})
        return []

    def files_under(self, path: str) -> dict[str, str]:
        """The paths of all files under `path`, each with its ETag, or "" where the store has none."""
        with self.explained("list"):
            found = self._files.find(f"{self._root}/{path}", detail=True)
        return {file[len(self._root) + 1 :]: info.get("ETag", "").strip('"') for file, info in found.items()}

    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        with self.explained("read"):
            whole: list[Any] = [None] * len(paths)  # unlike `cat`, this takes no path for a pattern
            contents = self._files.cat_ranges([f"{self._root}/{path}" for path in paths], whole, whole)
            for content in contents:
                if isinstance(content, Exception) and not isinstance(content, FileNotFoundError):
                    raise content
        return [content if isinstance(content, bytes) else None for content in contents]

    def write_many(self, files: Mapping[str, Bytes]) -> None:
        with self.explained("write to"):
            self._files.pipe({f"{self._root}/{path}": bytes(content) for path, content in files.items()})

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        with self.explained("write to"), tempfile.TemporaryDirectory() as scratch:
            with Path(scratch, "upload").open("wb") as file:
                yield file
            self._files.put_file(file.name, f"{self._root}/{path}")

    def reading(self, path: str) -> Any:
        return self._files.open(f"{self._root}/{path}", "rb")

    def rename(self, path: str, new_path: str) -> None:
        with self.explained("write to"):  # `mv` would take the paths for patterns
            self._files.cp_file(f"{self._root}/{path}", f"{self._root}/{new_path}")
            self._files.rm_file(f"{self._root}/{path}")

    def remove(self, path: str) -> None:
        for file in self.files_under(path):
            with self.explained("write to"), suppress(FileNotFoundError):
                self._files.rm_file(f"{self._root}/{file}")

    def size(self, path: str) -> int:
        with self.explained("list"):
            return sum(info["size"] for info in self._files.find(f"{self._root}/{path}", detail=True).values())

    @contextmanager
    def explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except DistrecError:
            raise
        except Exception as error:  # each store's client has errors of its own
            raise DistrecError(f"cannot {action} {self.url}: {error}") from error


def open_folder(location: str | os.PathLike[str]) -> Folder:
    """Open a path or a URL such as ``s3://bucket/prefix``; neither has to exist yet."""
    text = os.fspath(location).removeprefix("file://")
    return _remote_folder(text) if "://" in text else DiskFolder(text)


_remote_folder = lru_cache(maxsize=8)(RemoteFolder)
