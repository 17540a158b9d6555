"""Files and folders, on disk or behind a URL such as ``s3://bucket/scenes``."""

import glob
import hashlib
import io
import os
import stat
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

from distrec.core.errors import DistrecError
from distrec.inputs.urls import is_remote, is_web, public, public_text, without_query

Location = str | os.PathLike[str]
_Result = TypeVar("_Result")

REMOTE_REQUESTS = 16  # made at once, since each mostly waits
READ_AHEAD_BYTES = 8 << 10  # in an object store; holds a header. Its client's own 50 MiB would be read for every page
DOWNLOADS_KEPT = 16  # a scene's header is read shortly before its pixels, and a TIFF's pages one after another
ZARR_SUFFIX = ".zarr"
RUN_MARK = "store.zarr"  # a folder that holds this is a run, whose overlays and cut-outs are not input
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")  # hold thumbnails and deleted files, yet start with no dot
_TAR_COMPRESSIONS = ("gz", "bz2", "xz", "zst")
_VERSION_FIELDS = ("ETag", "etag", "Content-MD5", "Digest", "Last-Modified", "mtime", "LastModified", "created")


class Entry(NamedTuple):
    """A file or folder."""

    url: str
    is_folder: bool
    stamp: str = ""  # size and time or ETag: changes when the content does


_Place = TypeVar("_Place", str, Entry)


def absolute(location: Location) -> str:
    """Spell a location in the one way that this module uses: absolute, forward slashes, none at the end."""
    text = os.fspath(location).removeprefix("file://")
    if is_remote(text):
        return text.rstrip("/") if without_query(text) == text else text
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
    """The last dot of a file's name and what follows it, or ``.tar.gz``, in lower case; empty if it has none."""
    stem, dot, ending = without_query(url).rpartition("/")[2].lower().rpartition(".")
    return dot and (".tar" if stem.endswith(".tar") and ending in _TAR_COMPRESSIONS else "") + dot + ending


def printable(name: str) -> str:
    """A location for tables and messages: without secrets, and with bytes that are not UTF-8 spelled out."""
    name = public(name)
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


@contextmanager
def blaming(url: str) -> Iterator[None]:
    """Turn any failure into a DistrecError that names `url`: decoders and storage clients share no base class."""
    try:
        yield
    except DistrecError:
        raise
    except Exception as error:
        raise DistrecError(f"{printable(url)}: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """An error's own words, without secrets."""
    cause = "no such file" if isinstance(error, FileNotFoundError) else getattr(error, "strerror", None)
    return public_text(cause or str(error)) or type(error).__name__


def open_file(url: str, stamp: str = "", whole: bool = False) -> BinaryIO:
    """Open a file to read parts of it, or the `whole`. With its `stamp`, a download serves later calls too."""
    if not is_remote(url):
        return Path(url).open("rb")
    if is_web(url):  # many servers send only whole files
        return io.BytesIO(_kept_download(url, stamp) if stamp else read_bytes(url))
    if whole:
        return io.BytesIO(read_bytes(url))
    return _filesystem(url).open(url, "rb", block_size=READ_AHEAD_BYTES, cache_type="readahead")


def read_bytes(url: str) -> bytes:
    """Read a whole file, with one request if it is remote."""
    with blaming(url):
        return _filesystem(url).cat_file(url) if is_remote(url) else Path(url).read_bytes()


def read_range(url: str, start: int, length: int) -> bytes:
    """Read a part of a file, with one request if it is remote. A web server may send the whole instead."""
    if is_remote(url):
        return _filesystem(url).cat_file(url, start=start, end=start + length)
    with open(url, "rb") as file:  # noqa: PTH123 (a Path would double the time)
        file.seek(start)
        return file.read(length)


def size_in(stamp: str) -> int | None:
    """The size of the file that has this stamp, unless its server did not tell."""
    size = stamp.partition("-")[0]
    return int(size) if size.isdigit() else None


@lru_cache(DOWNLOADS_KEPT)
def _kept_download(url: str, stamp: str) -> bytes:
    return read_bytes(url)


def each(function: Callable[[_Place], _Result], places: list[_Place]) -> list[_Result]:
    """Call a function on every location or entry, several at a time if they are remote."""
    if len(places) < 2 or not is_remote(places[0] if isinstance(places[0], str) else places[0].url):
        return list(map(function, places))
    with ThreadPoolExecutor(REMOTE_REQUESTS) as pool:
        return list(pool.map(function, places))


def find(url: str) -> Entry | None:
    """Look at one location; None if nothing is there."""
    with blaming(url):
        try:
            if is_remote(url):
                return _remote_entry(url, _filesystem(url).info(url))
            return _local_entry(url, Path(url).stat())
        except (FileNotFoundError, NotADirectoryError):
            return None


def missing(urls: Collection[str]) -> set[str]:
    """Those of many locations at which nothing is; a folder's listing spares a request for each that is there.

    A web server may refuse whoever comes without a signature, so nothing counts as missing there.
    """
    by_folder = defaultdict(set)
    for url in urls:
        if not is_web(url):
            by_folder[parent_of(url)].add(url)

    def unlisted_in(folder: str) -> set[str]:
        with blaming(folder), suppress(FileNotFoundError, NotADirectoryError):
            return by_folder[folder] - {entry.url for entry in children(folder)}
        return by_folder[folder]

    unlisted = [url for found in each(unlisted_in, list(by_folder)) for url in found]
    return {url for url, entry in zip(unlisted, each(find, unlisted), strict=True) if entry is None}


def is_pattern(url: str) -> bool:
    """Whether a location holds a wildcard."""
    return glob.has_magic(without_query(url))


def matching(folder: str, pattern: str) -> list[str]:
    """Expand a glob, in which ``**`` stands for any number of folders, from a folder whose own name is plain text."""
    whole = f"{glob.escape(folder.rstrip('/'))}/{pattern}"
    if not is_remote(folder):
        return [absolute(path) for path in glob.iglob(whole, recursive=True)]  # noqa: PTH207 (it is absolute)
    with blaming(folder):
        return list(map(_speller(folder), _filesystem(folder).glob(whole)))


def children(folder: str, wanted: Callable[[str], bool] = lambda name: True) -> list[Entry]:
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


def walk(
    folder: str, suffixes: Collection[str], exclude: Collection[str] = (), passed_over: Counter[str] | None = None
) -> Iterator[Entry]:
    """Yield, in no order, the files with one of the `suffixes` under a folder; hidden ones and runs are left out.

    Links are followed, but not in circles. Two kinds of folder are yielded and not entered: Zarr stores, and those
    that cannot be read. `exclude` holds results of `identity`. `passed_over` counts the other files by suffix.
    """
    with blaming(folder):
        tree = _remote_tree(folder) if is_remote(folder) else None
    pending: list[tuple[str, tuple[str, ...]]] = [(folder, ())]
    while pending:
        current, ancestors = pending.pop()
        here = identity(current)
        if ancestors and (here in ancestors or here in exclude):
            continue
        with blaming(current):
            try:
                entries = children(current) if tree is None else tree[current]
            except PermissionError:
                if not ancestors:
                    raise
                yield Entry(current, True)
                continue
        if ancestors and Entry(f"{current}/{RUN_MARK}", True) in entries:
            continue
        for entry in entries:
            if is_hidden(entry.url.rpartition("/")[2]):
                continue
            suffix = suffix_of(entry.url)
            if entry.is_folder and suffix != ZARR_SUFFIX:
                pending.append((entry.url, (*ancestors, here)))
            elif entry.is_folder or suffix in suffixes:
                yield entry
            elif passed_over is not None:
                passed_over[suffix] += 1


def _remote_tree(folder: str) -> dict[str, set[Entry]]:
    """Each folder's entries, from one flat listing: a key with ``//`` lies in a folder that cannot be listed."""
    spelled = _speller(folder)
    tree: dict[str, set[Entry]] = defaultdict(set)
    for path, info in _filesystem(folder).find(folder, detail=True).items():
        if not path.endswith("/"):  # consoles make such keys to show an empty folder
            entry = _remote_entry(spelled(path), info)
            while len(entry.url) > len(folder):
                tree[parent_of(entry.url)].add(entry)
                entry = Entry(parent_of(entry.url), True)
    return tree


def _speller(url: str) -> Callable[[str], str]:
    """Turns the paths that a store's client gives into URLs that start as this one does."""
    start = url.removesuffix(_filesystem(url)._strip_protocol(url))
    return lambda path: start + path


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
    version = next((info[field] for field in _VERSION_FIELDS if info.get(field)), None)
    if version is None:  # the server does not say when the file changes, so only its bytes can
        version = hashlib.sha256(read_bytes(url)).hexdigest()[:32]
    return Entry(url, False, f"{info['size']}-{version}")


def _filesystem(url: str) -> Any:
    import fsspec

    scheme = url.partition("://")[0]
    if not is_web(url) and public(url) != url:
        raise DistrecError(f"{printable(url)}: a URL must not hold credentials: put them in the environment")
    # This reads ~/.netrc, by which an export gets at scenes whose password the run has not kept.
    options = {"client_kwargs": {"trust_env": True}} if is_web(url) else {}
    try:
        return fsspec.filesystem(scheme, use_listings_cache=False, **options)
    except ImportError as error:
        advice = "reading from S3 needs s3fs: pip install s3fs" if scheme in ("s3", "s3a") else error
        raise DistrecError(f"{printable(url)}: {advice}") from error
