"""Finding scenes and reading them."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from distrec.core.arrays import Pixels
from distrec.core.errors import DistrecError
from distrec.inputs import files, images, samples, tiffs, urls
from distrec.inputs.containers import routes
from distrec.inputs.containers.contents import contents_of
from distrec.inputs.containers.sampling import Sampling
from distrec.inputs.scenes import stacks
from distrec.inputs.scenes.refs import SceneList, SceneRef, common_parent

log = logging.getLogger(__name__)

READING_VERSION = 2  # raise it when the same file gives other pixels
SUFFIXES = images.SUFFIXES | routes.SUFFIXES
LIST_SUFFIXES = (".txt", ".lst", ".list")
MOST_SUFFIXES_SHOWN = 12
_SLICE_MARK = "zarr-"  # starts the fingerprint of a slice of a Zarr stack, whose path need not say what it is
_PLANE_MARK = "plane-"  # starts that of a TIFF's picture whose number is not that of a page


def list_scenes(
    arguments: files.Location | Iterable[files.Location],
    *,
    exclude: Iterable[files.Location] = (),
    sampling: Sampling | None = None,
) -> SceneList:
    """List the scenes in files, folders, globs, list files, containers and Zarr stacks, in name order and each once.

    Names are relative to the arguments' common parent. Folders in `exclude` are left out of folders and globs.
    """
    given = [files.absolute(each) for each in ([arguments] if isinstance(arguments, str | os.PathLike) else arguments)]
    sieve = _Sieve({files.identity(files.absolute(folder)) for folder in exclude}, Counter())
    sources = [source for url in given for source in _sources(url, sieve)]
    parent = common_parent({urls.public(root) for root, _ in sources})
    containers: list[files.Entry] = []  # filled by the first generator, and then listed together
    plain = (ref for _, entry in sources for ref in _refs(entry, sieve, containers))
    scenes = SceneList(parent, chain(plain, _contained_refs(containers, sampling or Sampling(), sieve)))
    others = _by_suffix(sieve.passed_over)
    if not scenes:
        raise DistrecError(
            f"no JPEG, PNG, TIFF, BMP or WebP images in {', '.join(map(files.printable, given))}"
            + (others and f"; only {others}")
        )
    if others:
        log.warning("passed over files of other kinds: %s", others)
    return scenes


def read_scene(ref: SceneRef) -> Pixels:
    """Decode a scene; DistrecError says why if it cannot be."""
    if ref.route:
        return routes.read(ref.source, ref.fingerprint, ref.route, ref.page)
    if ref.fingerprint.startswith(_SLICE_MARK):
        return stacks.read_slice(ref.source, ref.page or 0)
    return samples.flattened(images.read_channels(ref.source, ref.page, ref.fingerprint.removeprefix(_PLANE_MARK)))


def scene_size(ref: SceneRef) -> tuple[int, int]:
    """Return a scene's upright width and height, from its header. A video's frame may yet be turned."""
    if ref.route:
        return routes.size(ref.source, ref.fingerprint, ref.route, ref.page)
    if ref.fingerprint.startswith(_SLICE_MARK):
        return stacks.slice_size(ref.source)
    return images.image_size(ref.source, ref.page, ref.fingerprint.removeprefix(_PLANE_MARK))


def present_fingerprints(url: str) -> set[str]:
    """The fingerprints that the scenes of a file or stack have now, also as a store of format 1 spelled them."""
    if files.suffix_of(url) in routes.SUFFIXES and (entry := files.find(url)) and not entry.is_folder:
        return {entry.stamp}
    found = set()
    for ref in list_scenes([url]):
        mark = _SLICE_MARK if ref.fingerprint.startswith(_SLICE_MARK) else ""
        fields = (url, "" if ref.page is None else str(ref.page), ref.fingerprint.removeprefix(mark))
        hashed = hashlib.blake2b(os.fsencode("\0".join(fields)), digest_size=12).hexdigest()
        found |= {ref.fingerprint, mark + hashed}
    return found


class _Sieve(NamedTuple):
    """What a listing leaves out."""

    excluded: set[str]  # results of `files.identity`
    passed_over: Counter[str]  # files that are no pictures, by suffix

    def keeps(self, entry: files.Entry, is_image: bool) -> bool:
        if not is_image and not files.is_hidden(entry.url.rpartition("/")[2]):
            self.passed_over[files.suffix_of(entry.url)] += 1
        return is_image


def _by_suffix(counts: Counter[str]) -> str:
    commonest = sorted(counts.items(), key=lambda kind: (-kind[1], kind[0]))
    kinds = [f"{count:,} {files.printable(suffix) or 'without a suffix'}" for suffix, count in commonest]
    rest = sum(count for _, count in commonest[MOST_SUFFIXES_SHOWN:])
    return ", ".join(kinds[:MOST_SUFFIXES_SHOWN]) + (f" and {rest:,} more" if rest else "")


_Source = tuple[str, files.Entry]  # the folder from which names start, and a file or folder that the user named


def _sources(url: str, sieve: _Sieve) -> list[_Source]:
    entry = files.find(url)
    if entry is None and files.is_pattern(url):
        return _globbed(url, sieve)
    if entry is None:
        raise DistrecError(f"{files.printable(url)}: no such file or folder")
    if entry.is_folder:
        return [_source(entry)]
    if files.suffix_of(url) in LIST_SUFFIXES:
        return _listed(url, sieve)
    return [_source(entry)] if sieve.keeps(entry, _is_image(entry)) else []


def _source(entry: files.Entry) -> _Source:
    plain_folder = entry.is_folder and not stacks.is_stack(entry)
    return entry.url if plain_folder else files.parent_of(urls.without_query(entry.url)), entry


def _is_image(entry: files.Entry) -> bool:
    """A shell's ``*`` names every file. Those without an image's suffix are scenes only if they hold an image."""
    if files.suffix_of(entry.url) in SUFFIXES:
        return True
    try:
        images.image_size(entry.url, stamp=entry.stamp)
    except DistrecError:
        return False
    return True


def _globbed(pattern: str, sieve: _Sieve) -> list[_Source]:
    """Names start at the pattern's last fixed folder, so that they do not change as more files come to match."""
    root = files.parent_of(pattern)
    while files.is_pattern(root) and not files.find(root):  # a real folder may be called "shoot [2024]"
        root = files.parent_of(root)

    @cache
    def is_entered(folder: str) -> bool:
        """Whether a walk from the root would look at the files in this folder."""
        return folder == root or (
            is_reached(folder)
            and files.suffix_of(folder) != files.ZARR_SUFFIX
            and files.identity(folder) not in sieve.excluded
            and files.find(f"{folder}/{files.RUN_MARK}") is None
        )

    def is_reached(url: str) -> bool:
        return is_entered(files.parent_of(url)) and not files.is_hidden(url.rpartition("/")[2])

    def is_wanted(entry: files.Entry) -> bool:
        if entry.is_folder:
            return is_entered(entry.url) or stacks.is_stack(entry)
        return sieve.keeps(entry, files.suffix_of(entry.url) in SUFFIXES)

    matched = files.matching(root, pattern[len(root) :].lstrip("/"))
    matches = _found([url for url in matched if url != root and is_reached(url)])
    folders = {entry.url for entry in matches if entry.is_folder}
    # A folder's walk meets its files anyway, and would count those of other kinds a second time.
    sources = [(root, entry) for entry in matches if files.parent_of(entry.url) not in folders and is_wanted(entry)]
    if not sources:
        raise DistrecError(f"{files.printable(pattern)}: no image matches")
    return sources


def _listed(url: str, sieve: _Sieve) -> list[_Source]:
    """Read a list of scenes, one a line. A line that names nothing is a scene too, which fails by name."""
    shown = files.printable(url)
    try:
        text = files.read_bytes(url).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DistrecError(f"{shown}: a list of scenes must be saved as UTF-8 ({error.reason})") from error
    if "\0" in text:
        raise DistrecError(f"{shown}: a list of scenes must be saved as UTF-8 (it holds zero bytes)")
    lines = [files.typed_path(line.strip().strip('"')) for line in text.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    beside = _found([files.join(files.parent_of(urls.without_query(url)), line) for line in lines])
    sources = []
    for line, entry in zip(lines, beside, strict=True):
        if not _exists(entry):
            entry = files.find(files.absolute(line)) or entry  # as `find scenes > elsewhere/list.txt` writes them
        if not _exists(entry) and files.is_pattern(line):
            sources += _globbed(entry.url, sieve)
        elif entry.is_folder or not _exists(entry) or sieve.keeps(entry, _is_image(entry)):
            sources.append(_source(entry))
    if sources and not any(_exists(entry) for _, entry in sources):
        raise DistrecError(
            f"{shown}: none of the files that it lists exists, such as {files.printable(sources[0][1].url)}"
        )
    return sources


def _exists(entry: files.Entry) -> bool:
    return entry.is_folder or bool(entry.stamp)


def _found(locations: list[str]) -> list[files.Entry]:
    return files.each(lambda url: files.find(url) or files.Entry(url, False), locations)


def _refs(source: files.Entry, sieve: _Sieve, containers: list[files.Entry]) -> Iterator[SceneRef]:
    """Yield each scene in a file or folder, for `SceneList` to name, and put its containers aside."""
    if stacks.is_stack(source):
        yield from _slice_refs(source.url, stacks.slice_stamps(source.url))
        return
    paged = []
    for entry in files.walk(source.url, SUFFIXES, *sieve) if source.is_folder else (source,):
        suffix = files.suffix_of(entry.url)
        if entry.is_folder and suffix == files.ZARR_SUFFIX:
            try:
                stamps = stacks.slice_stamps(entry.url)
            except DistrecError:  # one bad stack in a folder costs only itself: reading it gives the cause
                stamps = [""]
            yield from _slice_refs(entry.url, stamps)
        elif suffix in routes.SUFFIXES:
            containers.append(entry)
        elif suffix in tiffs.SUFFIXES or suffix not in images.SUFFIXES:
            paged.append(entry)
        else:
            yield _ref(entry.url, entry.stamp)
    for entry, (pages, mark) in zip(paged, files.each(_pages_of, paged), strict=True):
        for page in pages:
            yield _ref(entry.url, mark + entry.stamp, None if pages == [0] else page, numbered=len(pages) > 1)


def _contained_refs(containers: list[files.Entry], sampling: Sampling, sieve: _Sieve) -> Iterator[SceneRef]:
    for entry, contents in contents_of(containers, sampling):
        sieve.passed_over.update(contents.passed_over)
        file = _ref(entry.url, entry.stamp)
        for member, route, page, is_numbered, time_s in contents.scenes:
            yield file._replace(
                name=f"#{page}" if is_numbered else "", page=page, member=member, route=route, time_s=time_s
            )


def _pages_of(entry: files.Entry) -> tuple[list[int], str]:
    planes = tiffs.listed_planes(entry)
    return list(planes.by_number), "" if planes.are_pages else _PLANE_MARK


def _slice_refs(url: str, stamps: list[str]) -> Iterator[SceneRef]:
    return (_ref(url, _SLICE_MARK + stamp, page, numbered=True) for page, stamp in enumerate(stamps))


def _ref(source: str, fingerprint: str, page: int | None = None, *, numbered: bool = False) -> SceneRef:
    url = urls.public(source)
    return SceneRef(f"#{page}" if numbered else "", url, page, fingerprint, secret_url="" if url == source else source)
