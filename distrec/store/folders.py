"""The few file operations that a run needs, on a disk or in an object store. Every write is all or nothing."""

import os
import shutil
import tempfile
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from distrec.core.errors import DistrecError

Bytes = bytes | memoryview


class Folder(ABC):
    """Files under one location, named by relative paths with forward slashes."""

    url: str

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
    def remove(self, path: str) -> None:
        """Remove a file or a folder, if it exists."""

    def read(self, path: str) -> bytes | None:
        return self.read_many([path])[0]

    def write(self, path: str, content: Bytes) -> None:
        self.write_many({path: content})

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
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
        with self._explained("list"), suppress(FileNotFoundError):
            return sorted(child.name for child in (self.path / path).iterdir())
        return []

    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        with self._explained("read"):
            return [self._read(path) for path in paths]

    def write_many(self, files: Mapping[str, Bytes]) -> None:
        for path, content in files.items():
            with self.writing(path) as file:
                file.write(content)

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        target = self.path / path
        partial = target.with_name(f".{uuid.uuid4().hex}.partial")
        with self._explained("write to"):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    yield file
                partial.replace(target)
            except BaseException:
                partial.unlink(missing_ok=True)
                raise

    def remove(self, path: str) -> None:
        target = self.path / path
        with self._explained("write to"), suppress(FileNotFoundError):
            shutil.rmtree(target) if target.is_dir() else target.unlink()

    def _read(self, path: str) -> bytes | None:
        try:
            with open(f"{self.url}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (half the time of pathlib)
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return None


class RemoteFolder(Folder):
    """A prefix in an object store. Credentials come from the environment, never from the URL."""

    def __init__(self, url: str) -> None:
        import fsspec

        if "@" in url.split("/")[2]:
            raise DistrecError("a URL must not hold credentials: put them in the environment")
        self.url = url.rstrip("/")
        with self._explained("open"):
            # Other processes write here too, so nothing may be answered from an earlier listing.
            self._files, self._root = fsspec.url_to_fs(self.url, use_listings_cache=False)

    def children(self, path: str = "") -> list[str]:
        with self._explained("list"), suppress(FileNotFoundError):
            start = f"{self._root}/{path}".rstrip("/")
            return sorted({entry[len(start) :].strip("/") for entry in self._files.ls(start, detail=False)} - {""})
        return []

    def files_under(self, path: str) -> set[str]:
        """The paths of all files under `path`."""
        with self._explained("list"):
            return {file[len(self._root) + 1 :] for file in self._files.find(f"{self._root}/{path}")}

    def read_many(self, paths: Sequence[str]) -> list[bytes | None]:
        with self._explained("read"):
            whole: list[Any] = [None] * len(paths)  # unlike `cat`, this takes no path for a pattern
            contents = self._files.cat_ranges([f"{self._root}/{path}" for path in paths], whole, whole)
            for content in contents:
                if isinstance(content, Exception) and not isinstance(content, FileNotFoundError):
                    raise content
        return [content if isinstance(content, bytes) else None for content in contents]

    def write_many(self, files: Mapping[str, Bytes]) -> None:
        with self._explained("write to"):
            self._files.pipe({f"{self._root}/{path}": bytes(content) for path, content in files.items()})

    @contextmanager
    def writing(self, path: str) -> Iterator[IO[bytes]]:
        with self._explained("write to"), tempfile.TemporaryDirectory() as scratch:
            with Path(scratch, "upload").open("wb") as file:
                yield file
            self._files.put_file(file.name, f"{self._root}/{path}")

    def remove(self, path: str) -> None:
        for file in self.files_under(path):
            with self._explained("write to"), suppress(FileNotFoundError):
                self._files.rm_file(f"{self._root}/{file}")

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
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
