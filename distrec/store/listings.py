"""The scenes that a run covers, in name order, stored in sections so that it can be read as a stream."""

import hashlib
import re
from collections.abc import Sequence
from urllib.parse import quote, unquote

import numpy as np

from distrec.core.arrays import Array
from distrec.core.digests import NAME_DIGITS
from distrec.inputs.scenes.refs import SceneRef, parent_of_name
from distrec.inputs.urls import public
from distrec.store.batches import own_key
from distrec.store.folders import Folder
from distrec.store.groups import intact_groups, read_group, write_group

SECTION_SCENES = 8192  # a few megabytes in memory; part of the format
SINGLE_PICTURE = -1  # stored for a scene that has no page number
_TEXT_FIELDS = ("name", "url", "fingerprint")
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
            arrays: dict[str, Array] = {
                field: np.array([_escaped(getattr(ref, field)) for ref in refs], np.dtypes.StringDType())
                for field in _TEXT_FIELDS
            }
            arrays["earlier_key"] = np.array([ref.earlier_key.hex() for ref in refs], np.dtypes.StringDType())
            arrays["page"] = np.array([SINGLE_PICTURE if ref.page is None else ref.page for ref in refs], np.int32)
            write_group(folder, f"{path}/{_section_name(section)}", arrays, {})


def read_section(folder: Folder, path: str, section: int) -> list[SceneRef]:
    arrays = read_group(folder, f"{path}/{_section_name(section)}").arrays
    names, urls, fingerprints = (
        [unquote(text, errors="surrogateescape") for text in arrays[field].tolist()] for field in _TEXT_FIELDS
    )
    pages = [None if page == SINGLE_PICTURE else page for page in arrays["page"].tolist()]
    if "earlier_key" not in arrays:
        return list(map(_without_secrets, map(SceneRef, names, urls, pages, fingerprints)))
    return list(map(SceneRef, names, urls, pages, fingerprints, map(bytes.fromhex, arrays["earlier_key"].tolist())))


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


def _escaped(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: quote(found[0], errors="surrogateescape"), text)
