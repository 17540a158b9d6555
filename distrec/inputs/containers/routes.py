"""The way from a file to one of its scenes, as text, and the readers along it.

A route is steps joined by slashes, each a reader's name and what it needs: ``tar 0000000002048 3584 910/pdf 200``.
Positions have a fixed width, so members sort in the order of the file. A scene that is known to be unreadable has
``!`` and the cause as its last step.
"""

import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from distrec.core.arrays import Pixels
from distrec.inputs import files, images
from distrec.inputs.containers import pdfs, sources, tars, videos, zips
from distrec.inputs.containers.parts import Member, Sheet
from distrec.inputs.containers.stills import Still

STILL, VIDEO, REFUSED = "still", "video", "!"
ARCHIVES = ("tar", "zip")
READERS: dict[str, Callable[[sources.Source], Any]] = {
    "tar": tars.Tar,
    "zip": zips.Zip,
    "pdf": pdfs.Pdf,
    VIDEO: videos.Video,
    STILL: Still,
}
_CONTAINERS = {"tar": tars.SUFFIXES, "zip": zips.SUFFIXES, "pdf": pdfs.SUFFIXES, VIDEO: videos.SUFFIXES}
SUFFIXES = frozenset(suffix for suffixes in _CONTAINERS.values() for suffix in suffixes)
KINDS = {suffix: kind for kind, suffixes in (_CONTAINERS | {STILL: images.SUFFIXES}).items() for suffix in suffixes}


class _Shared:
    """A reader that the first thread to need it opens. It lasts while some thread's latest scene is in it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.reader: Any = None


_shared: WeakValueDictionary[tuple[str, ...], _Shared] = WeakValueDictionary()
_shared_lock = threading.Lock()
_latest = threading.local()


def into_member(kind: str, member: Member) -> str:
    return f"{kind} {member.position:013} {member.address}".rstrip() + "/"


def to_sheet(kind: str, sheet: Sheet) -> str:
    return f"{kind} {sheet.address}".rstrip()


def members_of(route: str) -> str:
    """The steps through archives."""
    return route.partition(REFUSED)[0].rpartition("/")[0]


def is_read_in_order(route: str) -> bool:
    """Whether a scene costs less to whoever has read the one before it."""
    return route.startswith((*ARCHIVES, VIDEO))


def read(url: str, stamp: str, route: str, page: int | None) -> Pixels:
    """Decode the scene at the end of a route."""
    with files.blaming(url):
        pictures, address = _followed(url, stamp, route)
        return pictures.pixels(Sheet(page, address))


def size(url: str, stamp: str, route: str, page: int | None) -> tuple[int, int]:
    """Its width and height."""
    with files.blaming(url):
        pictures, address = _followed(url, stamp, route)
        return pictures.size(Sheet(page, address))


def _followed(url: str, stamp: str, route: str) -> tuple[Any, str]:
    if REFUSED in route:
        raise ValueError(route.partition(REFUSED)[2])
    steps, held, address = route.split("/"), list[_Shared](), ""
    try:
        for depth, step in enumerate(steps):
            kind = step.partition(" ")[0]
            with _shared_lock:
                shared = _shared.setdefault((url, stamp, *steps[:depth], kind), _Shared())
            held.append(shared)
            with shared.lock:
                if shared.reader is None:
                    source = _member(held[-2].reader, address) if depth else sources.of_file(url, stamp)
                    shared.reader = READERS[kind](source)
            address = step[len(kind) + 1 :]
    finally:
        _latest.held = held
    return shared.reader, address


def _member(archive: Any, address: str) -> sources.Source:
    position, _, rest = address.partition(" ")
    return sources.in_memory(archive.read(int(position), rest))
