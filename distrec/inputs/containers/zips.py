"""Zip files."""

import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress

from distrec.inputs.containers.parts import Member
from distrec.inputs.containers.sources import Source

SUFFIXES = (".zip", ".cbz")
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile lets the others outgrow their stated size
_ENCRYPTED, _UTF_8 = 1 << 0, 1 << 11  # flags


class Zip:
    def __init__(self, source: Source) -> None:
        try:
            self._archive = zipfile.ZipFile(source.open())
        except zipfile.BadZipFile as error:
            raise ValueError("it is truncated, or not a zip file") from error
        self._by_position = {info.header_offset: info for info in self._archive.infolist()}
        self._lock = threading.Lock()

    def members(self) -> Iterator[Member]:
        for position, info in sorted(self._by_position.items()):
            if not info.is_dir():
                yield Member(_name_of(info), position, info.file_size, refusal=_refusal(info))

    def read(self, position: int, address: str) -> bytes:
        info = self._by_position[position]
        try:
            with self._lock, self._archive.open(info) as file:
                return file.read(info.file_size)
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ValueError(f"it is damaged in the archive ({error})") from error


def _name_of(info: zipfile.ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 without saying so."""
    if not info.flag_bits & _UTF_8:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


def _refusal(info: zipfile.ZipInfo) -> str:
    if info.flag_bits & _ENCRYPTED:
        return "it is encrypted; unpack it"
    return (
        "" if info.compress_type in _BOUNDED_METHODS else "it is compressed by a method other than Deflate; unpack it"
    )
