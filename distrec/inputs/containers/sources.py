"""Bytes that can be read at any place and from any thread, without a file being held open."""

import io
import os
import threading
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from itertools import takewhile
from typing import Any, BinaryIO, NamedTuple, cast

from distrec.inputs import files, urls
from distrec.inputs.samples import Refused

BLOCK_BYTES = 32 << 10
KEPT_BYTES = 128 << 20  # of blocks that were downloaded or decompressed, in one process
STRETCH_BLOCKS = 1024  # how far back it is noticed that a file is being read in order
READ_AHEAD_SHARE = 1 / 8  # of what was read in order so far, which bounds what is fetched in vain
MOST_MEMBER_BYTES = 10**9  # a member is held in memory; the largest scene takes 750 MB as a BMP
TOO_LARGE = f"larger than the limit of {MOST_MEMBER_BYTES / 1e9:g} GB for a file in an archive; unpack it"
STREAMS_KEPT = 8  # decompressors of one file, since a worker's threads may each be at another place in it

Read = Callable[[int, int], bytes]  # takes a start and a length, and gives fewer bytes at the end

_kept: OrderedDict[tuple[Hashable, int], bytes] = OrderedDict()
_kept_lock = threading.Lock()


class Source(NamedTuple):
    read: Read
    size: int
    read_exactly: Read | None = None  # if `read` fetches more than it is asked for

    def open(self, buffer_bytes: int = io.DEFAULT_BUFFER_SIZE) -> BinaryIO:
        """A file with a position of its own. It needs no closing."""
        return cast(BinaryIO, io.BufferedReader(_File(self), buffer_bytes))


def in_memory(data: bytes) -> Source:
    return Source(lambda start, length: data[start : start + length], len(data))


def of_file(url: str, stamp: str) -> Source:
    """A file on disk, or a remote one whose blocks are kept for the scenes that follow."""
    read = partial(files.read_range, url)
    if not urls.is_remote(url):
        return Source(read, os.stat(url).st_size)  # noqa: PTH116
    size = files.size_in(stamp)
    if size is None:
        return in_memory(files.read_bytes(url))
    if urls.is_web(url) and len(whole := read(0, 1)) > 1:  # many servers send only whole files
        return in_memory(whole)

    def within(start: int, length: int) -> bytes:
        return read(start, min(length, size - start)) if start < size else b""

    return Source(Blocks((url, stamp), within).read, size, within)


class Blocks:
    """Reads through the kept blocks. It fetches ever further ahead while reading goes on in order."""

    def __init__(self, key: Hashable, fetch: Read, keeps_skipped: bool = False) -> None:
        self._key, self._fetch, self._keeps_skipped = key, fetch, keeps_skipped
        self._lock = threading.Lock()  # so that threads wait for a block, and do not each fetch it

    def read(self, start: int, length: int) -> bytes:
        first, last = start // BLOCK_BYTES, (start + length - 1) // BLOCK_BYTES
        blocks: list[bytes] = []
        with self._lock:
            while (number := first + len(blocks)) <= last and (not blocks or len(blocks[-1]) == BLOCK_BYTES):
                block = _kept.get((self._key, number))
                blocks += self._fetched(number, last) if block is None else [block]
        start -= first * BLOCK_BYTES
        return b"".join(blocks)[start : start + length]

    def _fetched(self, first: int, last: int) -> list[bytes]:
        """At least the block `first`, and at most those up to `last`."""
        behind = range(first - 1, max(first - STRETCH_BLOCKS, 0) - 1, -1)
        ahead = int(READ_AHEAD_SHARE * self._stretch(behind, kept=True))
        stop = first + 1 + self._stretch(range(first + 1, max(last, first + ahead) + 1), kept=False)
        start = first - (self._stretch(behind, kept=False) if self._keeps_skipped else 0)
        data = self._fetch(start * BLOCK_BYTES, (stop - start) * BLOCK_BYTES)
        blocks = [data[at : at + BLOCK_BYTES] for at in range(0, len(data), BLOCK_BYTES)]
        with _kept_lock:
            _kept.update(((self._key, number), block) for number, block in enumerate(blocks, start))
            while len(_kept) > KEPT_BYTES // BLOCK_BYTES:
                _kept.popitem(last=False)
        return blocks[first - start : last + 1 - start] or [b""]

    def _stretch(self, numbers: range, kept: bool) -> int:
        return sum(1 for _ in takewhile(lambda number: ((self._key, number) in _kept) == kept, numbers))


class Decompressed:
    """A compressed file, which can only be read forwards. It ends where it is damaged."""

    def __init__(self, open_stream: Callable[[], Any]) -> None:
        self._open_stream = open_stream
        self._streams: list[Any] = []
        self.damage = ""

    def source(self) -> Source:
        """Threads come slightly out of order, so what one of them skips is kept for the others."""
        return Source(Blocks(object(), self._fetch, keeps_skipped=True).read, 1 << 62)

    def _fetch(self, start: int, length: int) -> bytes:
        import lzma

        behind = [stream for stream in self._streams if stream.tell() <= start]
        stream = max(behind, key=lambda stream: stream.tell()) if behind else self._open_stream()
        self._streams = [other for other in self._streams if other is not stream][1 - STREAMS_KEPT :]
        data = bytearray()
        try:
            stream.seek(start)
            while len(data) < length and (more := stream.read1(min(length - len(data), BLOCK_BYTES))):
                data += more
            self._streams.append(stream)
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            self.damage = str(error)
        return bytes(data)


class _File(io.RawIOBase):
    def __init__(self, source: Source) -> None:
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
        if position < 0:
            raise OSError("the file is too short")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if len(buffer) > MOST_MEMBER_BYTES:  # only a damaged header asks for this much
            raise Refused(f"a part of it is {TOO_LARGE}")
        data = self._source.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
