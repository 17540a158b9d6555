"""What the readers of containers have in common."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol, runtime_checkable

from distrec.core.arrays import Pixels
from distrec.inputs.containers.sampling import Sampling


class Member(NamedTuple):
    """A file in an archive."""

    name: str
    position: int  # in the archive, in bytes
    size: int
    address: str = ""  # what the archive needs beside the position in order to read it
    refusal: str = ""  # why it cannot be read
    is_damage: bool = False  # it stands for bytes in which any files may have been


class Sheet(NamedTuple):
    """A page or a frame."""

    page: int | None
    address: str = ""  # what its reader needs beside the page; changes when the pixels would
    time_s: float | None = None


@runtime_checkable
class Archive(Protocol):
    def members(self) -> Iterator[Member]: ...

    def read(self, position: int, address: str) -> bytes: ...


class Pictures(Protocol):
    def sheets(self, sampling: Sampling) -> list[Sheet]: ...

    def pixels(self, sheet: Sheet) -> Pixels: ...

    def size(self, sheet: Sheet) -> tuple[int, int]: ...
