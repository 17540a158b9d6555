"""Which scenes a container holds."""

import gzip
import json
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

from distrec.core.cache import cache_folder
from distrec.core.digests import build_name, digest_of
from distrec.inputs import files, tiffs, urls
from distrec.inputs.containers import routes, sources, tars
from distrec.inputs.containers.parts import Archive, Member
from distrec.inputs.containers.sampling import Sampling

MOST_ARCHIVES = 2  # one inside another
SLOW_SECONDS = 0.5  # a listing that takes longer is kept in the cache, for the next call
FILES_AT_ONCE = 64  # whose listings wait in memory


class Content(NamedTuple):
    """One scene."""

    member: str  # its path in the archive; ``#`` leads into a further one
    route: str
    page: int | None = None
    is_numbered: bool = False  # its name ends in the page's number
    time_s: float | None = None


class Contents(NamedTuple):
    scenes: list[Content]
    passed_over: Counter[str]  # members that are no pictures, by suffix


def contents_of(entries: Iterable[files.Entry], sampling: Sampling) -> Iterator[tuple[files.Entry, Contents]]:
    """List containers. What cannot be listed is a scene too, which fails with the cause."""
    ordered = sorted(set(entries))
    whole = _downloaded_whole(ordered)
    for start in range(0, len(ordered), FILES_AT_ONCE):
        some = ordered[start : start + FILES_AT_ONCE]
        yield from zip(some, files.each(lambda entry: _remembered(entry, sampling, entry in whole), some), strict=True)


def _downloaded_whole(entries: list[files.Entry]) -> set[files.Entry]:
    """The first remote tar files, as far as they stay in memory until they are searched.

    Of the others only the headers are fetched, which takes a request for each.
    """
    whole, room = set(), sources.KEPT_BYTES
    for entry in entries:
        size = (files.size_in(entry.stamp) or 0) + sources.BLOCK_BYTES
        if urls.is_remote(entry.url) and files.suffix_of(entry.url) == tars.PLAIN_SUFFIX and size <= room:
            whole.add(entry)
            room -= size
    return whole


def _remembered(entry: files.Entry, sampling: Sampling, whole: bool) -> Contents:
    path = cache_folder() / "listings" / digest_of(urls.public(entry.url), entry.stamp, astuple(sampling), build_name())
    with suppress(OSError, EOFError, ValueError, zlib.error):
        scenes, passed_over = json.loads(gzip.decompress(path.read_bytes()))
        return Contents([Content(*scene) for scene in scenes], Counter(passed_over))
    started, lister = time.monotonic(), _Lister(sampling)
    contents = Contents(lister.in_file(entry, whole), lister.passed_over)
    if time.monotonic() - started >= SLOW_SECONDS and lister.is_lasting:
        _keep(path, gzip.compress(json.dumps(contents).encode(), compresslevel=1))
    return contents


def _keep(path: Path, data: bytes) -> None:
    draft = path.with_name(uuid.uuid4().hex)
    with suppress(OSError):
        path.parent.mkdir(exist_ok=True)
        draft.write_bytes(data)
        draft.replace(path)


class _Lister:
    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self.passed_over: Counter[str] = Counter()
        self.is_lasting = True  # nothing failed that a new reader or a better connection could mend

    def in_file(self, entry: files.Entry, whole: bool) -> list[Content]:
        try:
            source = sources.of_file(entry.url, entry.stamp)
            if whole:
                source = sources.in_memory(source.read(0, source.size))
            return self._inside(routes.KINDS[files.suffix_of(entry.url)], source, 0)
        except Exception as error:
            return [self._failed(error, entry.url)]

    def _inside(self, kind: str, source: sources.Source, depth: int) -> list[Content]:
        reader = routes.READERS[kind](source)
        if not isinstance(reader, Archive):
            sheets = reader.sheets(self._sampling)
            numbered = len(sheets) > 1 or kind == routes.VIDEO
            return [Content("", routes.to_sheet(kind, each), each.page, numbered, each.time_s) for each in sheets]
        by_name = {}  # of two members with one name the later counts, as it does when they are unpacked
        for member in reader.members():
            self.is_lasting &= not member.is_damage
            levels = [level for level in member.name.replace("\\", "/").split("/") if level not in ("", ".")]
            if not any(files.is_hidden(level) and level != ".." for level in levels):
                name, step = _printable("/".join(levels)), routes.into_member(kind, member)
                by_name[name] = [
                    each._replace(member=f"{name}#{each.member}" if each.member else name, route=step + each.route)
                    for each in self._in_member(reader, member, depth + 1)
                ]
        if not by_name and not self.passed_over:
            self.passed_over[f".{kind}"] += 1
        return [content for contents in by_name.values() for content in contents]

    def _in_member(self, archive: Archive, member: Member, depth: int) -> list[Content]:
        suffix = files.suffix_of(member.name)
        kind = routes.KINDS.get(suffix)
        if kind is None and not member.is_damage:
            self.passed_over[suffix] += 1
            return []
        if kind is None or member.refusal:
            return [_refused(member.refusal)]
        if member.size > sources.MOST_MEMBER_BYTES:
            return [_refused(f"it is {sources.TOO_LARGE}")]
        if kind in routes.ARCHIVES and depth >= MOST_ARCHIVES:
            return [_refused(f"archives are opened only {MOST_ARCHIVES} deep; unpack the outer one")]
        if kind == routes.STILL and suffix not in tiffs.SUFFIXES:
            return [Content("", kind)]
        try:
            return self._inside(kind, sources.in_memory(archive.read(member.position, member.address)), depth)
        except Exception as error:
            return [self._failed(error)]

    def _failed(self, error: Exception, url: str = "") -> Content:
        self.is_lasting = False
        return _refused(files.cause_of(error).removeprefix(f"{files.printable(url)}: "))


def _printable(name: str) -> str:
    """With bytes that are not UTF-8 spelled out, as in the name of a loose file."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace").replace("\0", "")


def _refused(cause: str) -> Content:
    return Content("", routes.REFUSED + cause.replace("\0", ""))
