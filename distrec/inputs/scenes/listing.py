"""Finding scenes and reading them."""

import glob
import hashlib
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple, overload

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.inputs import files, images, samples, tiffs
from distrec.inputs.scenes import stacks

NAME_SUFFIX = re.compile(r"\.(\w+)(?=(#\d+)?$)")  # in a scene's name: at the end, or before the number of a page
LIST_SUFFIXES = (".txt", ".lst", ".list")
_FIELD = "\0"  # is in no file name, and sorts before all that is: records sort as their names do
_SLICE_MARK = "zarr-"  # starts the fingerprint of a slice of a Zarr stack, whose path need not say what it is


class SceneRef(NamedTuple):
    """Where a scene is."""

    name: str  # as it appears in results
    url: str  # an absolute path, or a URL
    page: int | None  # in a multi-page file or stack, from 0; None for a single picture
    fingerprint: str  # changes when the file or its location does


class SceneList(Sequence[SceneRef]):
    """Scenes sorted by name, packed into one block of about 60 bytes a scene."""

    def __init__(self, parent: str, records: list[str]) -> None:
        records.sort()
        by_name = groupby(records, lambda record: record[: record.index(_FIELD)])
        packed = [next(same).encode(errors="surrogatepass") for _, same in by_name]
        self._parent = parent
        self._starts = array("q", accumulate(map(len, packed), initial=0))
        self._records = b"".join(packed)

    def __len__(self) -> int:
        return len(self._starts) - 1

    @overload
    def __getitem__(self, index: int) -> SceneRef: ...
    @overload
    def __getitem__(self, index: slice) -> list[SceneRef]: ...
    def __getitem__(self, index: int | slice) -> SceneRef | list[SceneRef]:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[each] for each in at]
        record = self._records[self._starts[at] : self._starts[at + 1]]
        name, path, page, mark, stamp = record.decode(errors="surrogatepass").split(_FIELD)
        url = self._parent + (path or name)
        digest = hashlib.blake2b(os.fsencode(_FIELD.join((url, page, stamp))), digest_size=12).hexdigest()
        return SceneRef(name, url, int(page) if page else None, mark + digest)


def list_scenes(
    arguments: files.Location | Iterable[files.Location], *, exclude: Iterable[files.Location] = ()
) -> Sequence[SceneRef]:
    """List the scenes in files, folders, globs, list files and Zarr stacks, sorted by name and each once.

    Names are relative to the arguments' common parent. Folders in `exclude` are left out of folders and globs.
    """
    given = [files.absolute(each) for each in ([arguments] if isinstance(arguments, str | os.PathLike) else arguments)]
    excluded = {files.identity(files.absolute(folder)) for folder in exclude}
    sources = [source for url in given for source in _sources(url, excluded)]
    parent = _common_parent({root for root, _ in sources})
    records = [record for _, entry in sources for record in _records(entry, len(parent), excluded)]
    if not records:
        raise DistrecError(f"no JPEG, PNG, TIFF, BMP or WebP images in {', '.join(map(files.printable, given))}")
    return SceneList(parent, records)


def read_scene(ref: SceneRef) -> Pixels:
    """Decode a scene; DistrecError says why if it cannot be."""
    if ref.fingerprint.startswith(_SLICE_MARK):
        return stacks.read_slice(ref.url, ref.page or 0)
    return samples.flattened(images.as_channels(ref.url, ref.page or 0))


def scene_size(ref: SceneRef) -> tuple[int, int]:
    """Return a scene's upright width and height, from its header."""
    if ref.fingerprint.startswith(_SLICE_MARK):
        return stacks.slice_size(ref.url)
    return images.image_size(ref.url, ref.page or 0)


_Source = tuple[str, files.Entry]  # the folder from which names start, and a file or folder that the user named


def _sources(url: str, excluded: set[str]) -> list[_Source]:
    entry = files.find(url)
    if entry is None and glob.has_magic(url):
        return _globbed(url, excluded)
    if entry is None:
        raise DistrecError(f"{files.printable(url)}: no such file or folder")
    if entry.is_folder:
        return [_source(entry)]
    if files.suffix_of(url) in LIST_SUFFIXES:
        return _listed(url, excluded)
    return [_source(entry)] if _is_image(entry) else []


def _source(entry: files.Entry) -> _Source:
    plain_folder = entry.is_folder and not stacks.is_stack(entry)
    return entry.url if plain_folder else files.parent_of(entry.url), entry


def _is_image(entry: files.Entry) -> bool:
    """A shell's ``*`` names every file. Those without an image's suffix are scenes only if they hold an image."""
    if files.suffix_of(entry.url) in images.SUFFIXES:
        return True
    try:
        images.image_size(entry.url)
    except DistrecError:
        return False
    return True


def _globbed(pattern: str, excluded: set[str]) -> list[_Source]:
    """Names start at the pattern's last fixed folder, so that they do not change as more files come to match."""
    root = pattern
    while glob.has_magic(root):
        root = files.parent_of(root)

    @cache
    def is_entered(folder: str) -> bool:
        """Whether a walk from the root would look at the files in this folder."""
        return folder == root or (
            is_reached(folder)
            and files.suffix_of(folder) != files.ZARR_SUFFIX
            and files.identity(folder) not in excluded
            and files.find(f"{folder}/{files.RUN_MARK}") is None
        )

    def is_reached(url: str) -> bool:
        return is_entered(files.parent_of(url)) and not files.is_hidden(url.rpartition("/")[2])

    def is_wanted(entry: files.Entry) -> bool:
        if entry.is_folder:
            return is_entered(entry.url) or stacks.is_stack(entry)
        return files.suffix_of(entry.url) in images.SUFFIXES

    matches = _found([url for url in files.matching(pattern) if url != root and is_reached(url)])
    sources = [(root, entry) for entry in matches if is_wanted(entry)]
    if not sources:
        raise DistrecError(f"{files.printable(pattern)}: no image matches")
    return sources


def _listed(url: str, excluded: set[str]) -> list[_Source]:
    """Read a list of scenes, one a line. A line that names nothing is a scene too, which fails by name."""
    try:
        text = files.read_bytes(url).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DistrecError(f"{url}: a list of scenes must be saved as UTF-8 ({error.reason})") from error
    if _FIELD in text:
        raise DistrecError(f"{url}: a list of scenes must be saved as UTF-8 (it holds zero bytes)")
    lines = [files.typed_path(line.strip().strip('"')) for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    beside = _found([files.join(files.parent_of(url), line) for line in lines])
    sources = []
    for line, entry in zip(lines, beside, strict=True):
        if not _exists(entry):
            entry = files.find(files.absolute(line)) or entry  # as `find scenes > elsewhere/list.txt` writes them
        if not _exists(entry) and glob.has_magic(line):
            sources += _globbed(entry.url, excluded)
        elif entry.is_folder or not _exists(entry) or _is_image(entry):
            sources.append(_source(entry))
    if sources and not any(_exists(entry) for _, entry in sources):
        raise DistrecError(f"{url}: none of the files that it lists exists, such as {sources[0][1].url}")
    return sources


def _exists(entry: files.Entry) -> bool:
    return entry.is_folder or bool(entry.stamp)


def _found(urls: list[str]) -> list[files.Entry]:
    return files.each(lambda url: files.find(url) or files.Entry(url, False), urls)


def _common_parent(folders: set[str]) -> str:
    """With a closing slash; empty if the folders are on different disks or buckets."""
    levels = zip(*(folder.rstrip("/").split("/") for folder in folders), strict=False)
    shared = "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, levels))
    return "" if shared.endswith("://") else shared


def _records(source: files.Entry, start: int, excluded: set[str]) -> Iterator[str]:
    """Yield the packed form of each scene in a file or folder; its name is its URL from `start` on."""
    if stacks.is_stack(source):
        yield from _slice_records(source.url, start, stacks.slice_stamps(source.url))
        return
    paged = []
    for entry in files.walk(source.url, images.SUFFIXES, excluded) if source.is_folder else (source,):
        suffix = files.suffix_of(entry.url)
        if entry.is_folder and suffix == files.ZARR_SUFFIX:
            try:
                stamps = stacks.slice_stamps(entry.url)
            except DistrecError:  # one bad stack in a folder costs only itself: reading it gives the cause
                stamps = [""]
            yield from _slice_records(entry.url, start, stamps)
        elif suffix in tiffs.SUFFIXES:
            paged.append(entry)
        else:
            yield _record(entry.url[start:], entry.stamp)
    for entry, pages in zip(paged, files.each(tiffs.page_numbers, [entry.url for entry in paged]), strict=True):
        for page in pages:
            yield _record(entry.url[start:], entry.stamp, None if pages == [0] else page, numbered=len(pages) > 1)


def _slice_records(url: str, start: int, stamps: list[str]) -> Iterator[str]:
    return (_record(url[start:], stamp, page, numbered=True, mark=_SLICE_MARK) for page, stamp in enumerate(stamps))


def _record(path: str, stamp: str, page: int | None = None, *, numbered: bool = False, mark: str = "") -> str:
    name = files.printable(path) + (f"#{page}" if numbered else "")
    return _FIELD.join((name, "" if name == path else path, "" if page is None else str(page), mark, stamp))
