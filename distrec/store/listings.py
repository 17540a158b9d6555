"""The scenes that a run covers, in name order, stored in sections so that it can be read as a stream."""

import hashlib
import math
import re
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from distrec.core.arrays import Array
from distrec.core.digests import NAME_DIGITS
from distrec.inputs.scenes.refs import SceneRef, parent_of_name
from distrec.inputs.urls import public
from distrec.store.batches import own_key
from distrec.store.folders import Folder
from distrec.store.groups import committed_groups, intact_groups, read_group, write_group

SECTION_SCENES = 8192  # a few megabytes in memory; part of the format
SINGLE_PICTURE = -1  # stored for a scene that has no page number
_TEXT_FIELDS = ("name", "url", "fingerprint")
_CONTAINER_FIELDS = ("member", "route")  # with `time_s`, only in sections that have a use for them
_TIMED = "timed"
_TO_ESCAPE = re.compile("[%\udc80-\udcff]")  # Zarr's text is UTF-8, which a file's name need not be


def listing_name(scenes: Sequence[SceneRef], keys: Array) -> str:
    """Name a list of scenes by its content."""
    digest = hashlib.sha256(keys.tobytes())
    for ref in scenes:
        digest.update(f"{ref.name}\0{ref.url}\0{ref.fingerprint}\0".encode(errors="surrogatepass"))
    return digest.hexdigest()[:NAME_DIGITS]


def write_listing(folder: Folder, path: str, scenes: Sequence[SceneRef]) -> None:
    """Write the sections that are not there yet."""
    present = {name for name, _ in intact_groups(folder, path)}
    for section, start in enumerate(range(0, len(scenes), SECTION_SCENES)):
        if _section_name(section) not in present:
            refs = [scenes[index] for index in range(start, min(start + SECTION_SCENES, len(scenes)))]
            arrays: dict[str, Array] = {field: _texts(refs, field) for field in _TEXT_FIELDS}
            arrays["earlier_key"] = np.array([ref.earlier_key.hex() for ref in refs], np.dtypes.StringDType())
            arrays["page"] = np.array([SINGLE_PICTURE if ref.page is None else ref.page for ref in refs], np.int32)
            if any(ref.route for ref in refs):
                arrays |= {field: _texts(refs, field) for field in _CONTAINER_FIELDS}
                arrays["time_s"] = np.array([ref.time_s for ref in refs], np.float64)
            attributes = {_TIMED: True} if any(ref.time_s is not None for ref in refs) else {}
            write_group(folder, f"{path}/{_section_name(section)}", arrays, attributes)


def read_section(folder: Folder, path: str, section: int) -> list[SceneRef]:
    arrays = read_group(folder, f"{path}/{_section_name(section)}").arrays
    names, urls, fingerprints = (_unescaped(arrays[field]) for field in _TEXT_FIELDS)
    pages = [None if page == SINGLE_PICTURE else page for page in arrays["page"].tolist()]
    if "earlier_key" not in arrays:
        return list(map(_without_secrets, map(SceneRef, names, urls, pages, fingerprints)))
    columns: list[Iterable[Any]] = [
        names,
        urls,
        pages,
        fingerprints,
        map(bytes.fromhex, arrays["earlier_key"].tolist()),
    ]
    if "route" in arrays:
        times = [None if math.isnan(time) else time for time in arrays["time_s"].tolist()]
        columns += [repeat(""), *(_unescaped(arrays[field]) for field in _CONTAINER_FIELDS), times]
    return list(map(SceneRef, *columns))


def has_times(folder: Folder, path: str) -> bool:
    """Whether any of the scenes is a video's frame."""
    return any(_TIMED in attributes for _, attributes in committed_groups(folder, path))


def section_count(scene_count: int) -> int:
    return -(-scene_count // SECTION_SCENES)


def _without_secrets(ref: SceneRef) -> SceneRef:
    """Format 1 stored URLs as they were given, and named scenes after them."""
    url = public(ref.url)
    if url == ref.url:
        return ref
    name = url.removeprefix(public(parent_of_name(ref))) + ref.page_mark
    return ref._replace(name=name, url=url, earlier_key=own_key(ref), secret_url=ref.url)


def _section_name(section: int) -> str:
    return f"{section:06}"


def _texts(refs: Sequence[SceneRef], field: str) -> Array:
    return np.array([_escaped(getattr(ref, field)) for ref in refs], np.dtypes.StringDType())


def _unescaped(texts: Array) -> list[str]:
    return [unquote(text, errors="surrogateescape") for text in texts.tolist()]


def _escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: quote(found[0], errors="surrogateescape"), text)
