"""Where scenes are, what they are called, and a compact list of them."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, groupby, takewhile
from typing import NamedTuple, overload

from distrec.inputs import files
from distrec.inputs.containers import routes

NAME_SUFFIX = re.compile(r"\.(\w+)(?=(#\d+)?$)")  # in a scene's name: at the end, or before the number of a page
_FIELD = "\0"  # is in no file name, and sorts before all that is: records sort as their names do
_PLAIN_FIELDS = 6  # in the record of a scene that has no route


class SceneRef(NamedTuple):
    """Where a scene is."""

    name: str  # as it appears in results
    url: str  # an absolute path, or a URL without secrets
    page: int | None  # in a multi-page file, stack or video, from 0; None for a single picture
    fingerprint: str  # changes when the file does
    earlier_key: bytes = b""  # what a run stores it under, if that came from another place or file time
    secret_url: str = ""  # `url` with the password or signature that it was given with; never stored
    member: str = ""  # its path in the archive at `url`
    route: str = ""  # how to reach it in an archive, PDF or video
    time_s: float | None = None  # of a video's frame, from the first

    @property
    def source(self) -> str:
        """Where to read it."""
        return self.secret_url or self.url

    @property
    def page_mark(self) -> str:
        """The end of its name, such as ``#3``, if its file holds other scenes too."""
        mark = f"#{self.page}"
        return mark if self.name.endswith(mark) else ""

    @property
    def mark(self) -> str:
        """All of its name that follows the file's, such as ``#day 1/film.tif#3``."""
        return f"#{self.member}{self.page_mark}" if self.member else self.page_mark

    @property
    def suffix(self) -> str:
        """That of its own file, which may be a member of an archive."""
        return files.suffix_of(self.member or self.url)

    @property
    def is_whole_file(self) -> bool:
        """Whether other tools can open it by its name."""
        return self.page is None and not self.route


class SceneList(Sequence[SceneRef]):
    """Scenes named by their paths from a `parent` and sorted, packed into one block of about 60 bytes a scene.

    The scenes of an archive, PDF or video stay in its own order, so whatever goes through the list reads it forwards.
    Of the names that they come with, only the page mark is kept. A scene that comes twice is listed once.
    """

    def __init__(self, parent: str, refs: Iterable[SceneRef]) -> None:
        self.parent = parent
        by_name = groupby(sorted(map(self._record, refs), key=_order), lambda record: record[: record.index(_FIELD)])
        packed = [next(same).encode(errors="surrogatepass") for _, same in by_name]
        self._starts = array("q", accumulate(map(len, packed), initial=0))
        self._records = b"".join(packed)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __iter__(self) -> Iterator[SceneRef]:
        return map(self._ref, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> SceneRef: ...
    @overload
    def __getitem__(self, index: slice) -> list[SceneRef]: ...
    def __getitem__(self, index: int | slice) -> SceneRef | list[SceneRef]:
        at = range(len(self))[index]
        return list(map(self._ref, at)) if isinstance(at, range) else self._ref(at)

    def _record(self, ref: SceneRef) -> str:
        path = ref.url[len(self.parent) :]
        name = files.printable(path) + ref.mark
        page = "" if ref.page is None else str(ref.page)
        fields = [name, "" if name == path else path, page, ref.fingerprint, ref.earlier_key.hex(), ref.secret_url]
        if ref.route:
            fields += [ref.member, ref.route, "" if ref.time_s is None else str(ref.time_s)]
        return _FIELD.join(fields)

    def _ref(self, at: int) -> SceneRef:
        record = self._records[self._starts[at] : self._starts[at + 1]]
        name, path, page, fingerprint, key, secret_url, *inside = record.decode(errors="surrogatepass").split(_FIELD)
        place = name, self.parent + (path or name), int(page) if page else None
        member, route, time = inside or ("", "", "")
        return SceneRef(
            *place, fingerprint, bytes.fromhex(key), secret_url, member, route, float(time) if time else None
        )


def _order(record: str) -> str:
    """By name, but within a container by the members' positions and then by page."""
    if record.count(_FIELD) < _PLAIN_FIELDS:
        return record
    name, path, page, *_, route, _ = record.split(_FIELD)
    return f"{files.printable(path or name)}#{routes.members_of(route)}#{page:0>10}"


def common_parent(folders: Collection[str]) -> str:
    """With a closing slash; empty if the folders are on different disks or buckets."""
    levels = zip(*(folder.rstrip("/").split("/") for folder in folders), strict=False)
    shared = "".join(f"{names[0]}/" for names in takewhile(lambda names: len(set(names)) == 1, levels))
    return "" if shared.endswith("://") or "" in folders else shared


def parent_of_name(ref: SceneRef) -> str:
    """The folder from which a scene's name starts, with a closing slash."""
    return "".join(f"{level}/" for level in ref.url.split("/")[: -1 - ref.name.removesuffix(ref.mark).count("/")])
