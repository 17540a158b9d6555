"""Tar files, plain or compressed. The listing notes where each member is, so reading one takes no search."""

import importlib
import tarfile
from collections.abc import Iterator
from contextlib import suppress

from distrec.inputs.containers import sources
from distrec.inputs.containers.parts import Member

PLAIN_SUFFIX = ".tar"
SUFFIXES = (PLAIN_SUFFIX, ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")
HEADER_BYTES = 3 * tarfile.BLOCKSIZE + 1  # with PAX fields, as WebDataset writes; tarfile also reads the byte before
SEARCH_BYTES = 32 << 10  # read at a time in search of a header
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\xfd7zXZ": "lzma"}
_MAGIC, _MAGIC_AT = b"ustar", 257


class Tar:
    def __init__(self, source: sources.Source) -> None:
        start = (source.read_exactly or source.read)(0, tarfile.BLOCKSIZE)
        modules = [module for magic, module in _COMPRESSIONS.items() if start.startswith(magic)]
        self._source, self._stream = source, None
        if modules and not start.startswith(_MAGIC, _MAGIC_AT):
            self._stream = sources.Decompressed(lambda: importlib.import_module(modules[0]).open(source.open()))
            self._source = self._stream.source()

    def read(self, position: int, address: str) -> bytes:
        start, size = map(int, address.split())
        data = self._source.read(start, size)
        if len(data) < size:
            raise ValueError("the archive ends, or is damaged, before this file does")
        return data

    def members(self) -> Iterator[Member]:
        """Go from header to header, and after a damaged one search for the next."""
        headers = self._source._replace(read=self._source.read_exactly or self._source.read)
        file, by_name = headers.open(HEADER_BYTES), dict[str, Member]()
        start: int | None = 0
        in_damage = False  # no member has been read since the last damage
        while start is not None:
            end = file.seek(start)
            with suppress(tarfile.TarError, ValueError, OverflowError, MemoryError, RecursionError):
                archive = tarfile.TarFile(fileobj=file, encoding="utf-8")
                for header in iter(archive.next, None):
                    if archive.offset <= end:
                        break
                    end, in_damage = archive.offset, False
                    if not header.isdir():
                        by_name[header.name] = _member(header, by_name)
                        yield by_name[header.name]
                    if self._stream and header.size > sources.MOST_MEMBER_BYTES:
                        yield _damage(end, f"the rest is not read, as it lies behind a file {sources.TOO_LARGE}")
                        return
            start, damage = _next_header(headers, end)
            if start is None and self._stream and self._stream.damage:
                damage = f"the archive's compression is damaged, so files may be wrong or lost ({self._stream.damage})"
            if damage and start is None and not end:
                raise ValueError("it is truncated, or not a tar file")
            if damage and not in_damage:
                in_damage = True
                yield _damage(end, damage)


def _member(header: tarfile.TarInfo, earlier: dict[str, Member]) -> Member:
    if header.islnk() and header.linkname in earlier:
        return earlier[header.linkname]._replace(name=header.name, position=header.offset)
    refusal = "" if header.isreg() and not header.issparse() else "it is a link or a special file; pack with tar -h"
    return Member(header.name, header.offset, header.size, f"{header.offset_data} {header.size}", refusal)


def _damage(position: int, cause: str) -> Member:
    return Member(f"byte {position}", position, 0, refusal=cause, is_damage=True)


def _next_header(source: sources.Source, end: int) -> tuple[int | None, str]:
    """Where the first header after `end` is, if there is any, and what is wrong with the bytes up to there."""
    damage = ""
    for start in range(end, end + sources.MOST_MEMBER_BYTES, SEARCH_BYTES):
        data = source.read(start, SEARCH_BYTES)
        if start == end and len(data) < tarfile.BLOCKSIZE:
            return None, "the archive breaks off, so any further files are lost"
        for at in range(0, len(data), tarfile.BLOCKSIZE):
            if start + at > end and data.startswith(_MAGIC, at + _MAGIC_AT):
                return start + at, damage
            if data[at : at + tarfile.BLOCKSIZE].strip(b"\0"):
                damage = "a header in the archive is damaged, so a file may be lost"
        if len(data) < SEARCH_BYTES:
            break
    return None, damage
