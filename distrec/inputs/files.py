"""Files and folders, on disk or behind a URL such as ``s3://bucket/scenes``."""

import glob
import os
import re
import stat
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from distrec.core.errors import DistrecError

Location = str | os.PathLike[str]
_Result = TypeVar("_Result")

REMOTE_REQUESTS = 16  # made at once, since each mostly waits
ZARR_SUFFIX = ".zarr"
RUN_MARK = "store.zarr"  # a folder that holds this is a run, whose overlays and cut-outs are not input
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")  # hold thumbnails and deleted files, yet start with no dot
_SCHEME = re.compile(r"[a-z][a-z0-9]+://")


class Entry(NamedTuple):
    """A file or folder."""

    url: str
    is_folder: bool
    stamp: str = ""  # size and time or ETag: changes when the content does


def is_remote(url: str) -> bool:
    """Whether this is a URL and not a path."""
    return _SCHEME.match(url) is not None


def absolute(location: Location) -> str:
    """Spell a location in the one way that this module uses: absolute, forward slashes, none at the end."""
    text = os.fspath(location).removeprefix("file://")
    if is_remote(text):
        return text.rstrip("/")
    # Not resolve(): a link keeps the name that the user gave it.
    return Path(os.path.normpath(Path(text).expanduser().absolute())).as_posix()


def join(folder: str, name: str) -> str:
    """Locate `name` from `folder`, unless it is absolute itself."""
    whole = is_remote(name) or name.startswith("~") or Path(name).is_absolute()
    return absolute(name if whole else f"{folder.rstrip('/')}/{name}")


def typed_path(text: str) -> str:
    """A path as a text file gives it, with either kind of slash, in the spelling of this process's locale."""
    return os.fsdecode(text.replace("\\", "/").encode())


def parent_of(url: str) -> str:
    """The folder that holds `url`."""
    return url.rpartition("/")[0] or "/"


def suffix_of(url: str) -> str:
    """The last dot and what follows it, in lower case."""
    return url[url.rfind(".") :].lower()


def printable(name: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which no table or page could hold."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


@contextmanager
def blaming(url: str) -> Iterator[None]:
    """Turn any failure into a DistrecError that names `url`: decoders and storage clients share no base class."""
    try:
        yield
    except DistrecError:
        raise
    except Exception as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
        raise DistrecError(f"{printable(url)}: {cause or str(error) or type(error).__name__}") from error


def open_file(url: str) -> BinaryIO:
    """Open a file to read its bytes."""
    return _filesystem(url).open(url, "rb") if is_remote(url) else Path(url).open("rb")


def read_bytes(url: str) -> bytes:
    """Read a whole file."""
    with blaming(url), open_file(url) as file:
        return file.read()


def each(function: Callable[[str], _Result], urls: list[str]) -> list[_Result]:
    """Call a function on every location, several at a time if they are remote."""
    if len(urls) < 2 or not is_remote(urls[0]):
        return list(map(function, urls))
    with ThreadPoolExecutor(REMOTE_REQUESTS) as pool:
        return list(pool.map(function, urls))


def find(url: str) -> Entry | None:
    """Look at one location; None if nothing is there."""
    with blaming(url):
        try:
            if is_remote(url):
                return _remote_entry(url, _filesystem(url).info(url))
            return _local_entry(url, Path(url).stat())
        except (FileNotFoundError, NotADirectoryError):
            return None


def matching(pattern: str) -> list[str]:
    """Expand a glob, in which ``**`` stands for any number of folders."""
    if not is_remote(pattern):
        return [absolute(path) for path in glob.iglob(pattern, recursive=True)]  # noqa: PTH207 (it is absolute)
    with blaming(pattern):
        filesystem = _filesystem(pattern)
        return [filesystem.unstrip_protocol(path) for path in filesystem.glob(pattern)]


def children(folder: str, wanted: Callable[[str], bool]) -> list[Entry]:
    """List a folder's subfolders, and those of its files whose names are `wanted`."""
    start = folder.rstrip("/") + "/"
    if is_remote(folder):
        found = (
            _remote_entry(start + info["name"].rpartition("/")[2], info)
            for info in _filesystem(folder).ls(folder, detail=True)
        )
        return [entry for entry in found if entry.url != start and (entry.is_folder or wanted(entry.url))]
    entries = []
    with os.scandir(folder) as listing:
        for item in listing:
            try:
                if item.is_dir():
                    entries.append(Entry(start + item.name, True))
                elif wanted(item.name) and (item.is_file() or item.is_symlink()):
                    entries.append(_local_entry(start + item.name, item.stat()))
            except OSError:  # a broken link is listed, so that reading it fails by name
                if wanted(item.name):
                    entries.append(Entry(start + item.name, False))
    return entries


def walk(folder: str, suffixes: Collection[str], exclude: Collection[str] = ()) -> Iterator[Entry]:
    """Yield, in no order, the files with one of the `suffixes` under a folder; hidden ones and runs are left out.

    Links are followed, but not in circles. Two kinds of folder are yielded and not entered: Zarr stores, and those
    that cannot be read. `exclude` holds results of `identity`.
    """
    pending: list[tuple[str, tuple[str, ...]]] = [(folder, ())]
    while pending:
        current, ancestors = pending.pop()
        here = identity(current)
        if ancestors and (here in ancestors or here in exclude):
            continue
        with blaming(current):
            try:
                entries = children(current, lambda name: suffix_of(name) in suffixes)
            except PermissionError:
                if not ancestors:
                    raise
                yield Entry(current, True)
                continue
        if ancestors and Entry(f"{current}/{RUN_MARK}", True) in entries:
            continue
        for entry in entries:
            name = entry.url.rpartition("/")[2]
            if is_hidden(name):
                continue
            if entry.is_folder and suffix_of(name) != ZARR_SUFFIX:
                pending.append((entry.url, (*ancestors, here)))
            else:
                yield entry


def is_hidden(name: str) -> bool:
    """Whether a file or folder of this name is none of the user's pictures."""
    return name.startswith(".") or name in (*_SYSTEM_FOLDERS, RUN_MARK)


def identity(url: str) -> str:
    """A spelling of a location that is the same through every link to it."""
    return url if is_remote(url) else Path(os.path.realpath(url)).as_posix()


def _local_entry(url: str, status: os.stat_result) -> Entry:
    return (
        Entry(url, True)
        if stat.S_ISDIR(status.st_mode)
        else Entry(url, False, f"{status.st_size}-{status.st_mtime_ns}")
    )


def _remote_entry(url: str, info: dict[str, Any]) -> Entry:
    if info["type"] == "directory":
        return Entry(url, True)
    return Entry(url, False, f"{info['size']}-{info.get('ETag') or info.get('etag') or info.get('mtime')}")


def _filesystem(url: str) -> Any:
    import fsspec

    try:
        return fsspec.filesystem(url.partition("://")[0], use_listings_cache=False)
    except ImportError as error:
        advice = "reading from S3 needs s3fs: pip install s3fs" if url.startswith("s3://") else error
        raise DistrecError(f"{url}: {advice}") from error
