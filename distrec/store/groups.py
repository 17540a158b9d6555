"""Zarr groups that are written once and committed by their marker.

The arrays are written first. The group's own ``zarr.json`` comes last and is the marker: until it exists, neither
distrec nor Zarr sees a group. It lists the files and their checksum, because Zarr reads a missing chunk as zeros.
"""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import zarr
from zarr.codecs import ZstdCodec
from zarr.core.buffer import default_buffer_prototype
from zarr.storage import MemoryStore

from distrec.core.arrays import Array, Arrays
from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.store.folders import Bytes, Folder, RemoteFolder
from distrec.store.markers import MARKER, Attributes, marker_of, parse_marker

CHUNK_BYTES = 64 << 20  # nearly every array is one chunk; this keeps the index of a huge library in pieces
MARKERS_AT_ONCE = 256  # read side by side from an object store


class DamagedError(DistrecError):
    """A committed group has lost a file, or a file has changed."""


class Group(NamedTuple):
    arrays: Arrays
    attributes: Attributes


def write_group(folder: Folder, path: str, arrays: Arrays, attributes: Mapping[str, Any]) -> None:
    """Write and commit a group."""
    files = {f"{name}/{key}": content for name, array in arrays.items() for key, content in _encode(array).items()}
    folder.write_many({f"{path}/{file}": content for file, content in files.items()})
    inventory: Attributes = {"files": list(files), "crc32": _checksum(files.values())}
    if isinstance(folder, RemoteFolder):
        inventory["etags"] = digest_of(
            *(hashlib.md5(each, usedforsecurity=False).hexdigest() for each in files.values())
        )
    folder.write(f"{path}/{MARKER}", marker_of({**attributes, **inventory}))


def read_group(folder: Folder, path: str) -> Group:
    """Read a whole group, or raise DamagedError."""
    attributes = parse_marker(folder.read(f"{path}/{MARKER}"))
    files = _checked_files(folder, path, attributes)
    if files is None or attributes is None:
        raise DamagedError(f"{folder.url}/{path} is damaged; the same 'distrec run' again will make it anew")
    by_array: dict[str, dict[str, bytes]] = {}
    while files:
        file, content = files.popitem()
        name, _, key = file.rpartition("/")
        by_array.setdefault(name, {})[key] = content
    return Group({name: _decode(by_array.pop(name)) for name in sorted(by_array)}, attributes)


def is_intact(folder: Folder, path: str) -> bool:
    """Whether a group is committed and has all its files, unchanged."""
    return _checked_files(folder, path, parse_marker(folder.read(f"{path}/{MARKER}"))) is not None


def committed_groups(folder: Folder, parent: str) -> Iterator[tuple[str, Attributes]]:
    """The name and attributes of each committed group under `parent`, in name order."""
    names = [name for name in folder.children(parent) if name != MARKER]
    for start in range(0, len(names), MARKERS_AT_ONCE):
        some = names[start : start + MARKERS_AT_ONCE]
        for name, marker in zip(some, folder.read_many([f"{parent}/{name}/{MARKER}" for name in some]), strict=True):
            if attributes := parse_marker(marker):
                yield name, attributes


def intact_groups(folder: Folder, parent: str) -> Iterator[tuple[str, Attributes]]:
    """Like `committed_groups`, but remove each damaged group instead of giving it."""
    # An object store lists a thousand objects for the price of reading one, and an ETag is mostly the content's MD5.
    etags = folder.files_under(parent) if isinstance(folder, RemoteFolder) else {}
    for name, attributes in committed_groups(folder, parent):
        path = f"{parent}/{name}"
        as_written = etags and attributes.get("etags") == digest_of(
            *(etags.get(f"{path}/{file}") for file in attributes["files"])
        )
        if as_written or _checked_files(folder, path, attributes) is not None:
            yield name, attributes
        else:
            remove_group(folder, path)


def remove_group(folder: Folder, path: str) -> None:
    folder.remove(f"{path}/{MARKER}")
    folder.remove(path)


def _checked_files(folder: Folder, path: str, attributes: Attributes | None) -> dict[str, bytes] | None:
    if attributes is None:
        return None
    contents = folder.read_many([f"{path}/{file}" for file in attributes["files"]])
    files = {file: content for file, content in zip(attributes["files"], contents, strict=True) if content is not None}
    return files if len(files) == len(contents) and _checksum(files.values()) == attributes["crc32"] else None


def _checksum(contents: Iterable[Bytes]) -> int:
    checksum = 0
    for content in contents:
        checksum = zlib.crc32(content, checksum)
    return checksum


def _encode(array: Array) -> dict[str, Bytes]:
    """The files of one Zarr array. Only text and bytes are compressed: wider numbers shrink too little to repay it."""
    chunks = [max(length, 1) for length in array.shape]
    if array.nbytes > CHUNK_BYTES:
        chunks[0] = -(-len(array) // -(-array.nbytes // CHUNK_BYTES))
    files: dict[str, Any] = {}
    stored = zarr.create_array(
        MemoryStore(files),
        shape=array.shape,
        dtype=array.dtype,
        chunks=tuple(chunks),
        compressors=ZstdCodec(level=1) if array.dtype.kind == "T" or array.itemsize == 1 else None,
        chunk_key_encoding={"name": "default", "separator": "."},
        config={"write_empty_chunks": True},
        zarr_format=3,
    )
    stored[...] = array
    return {key: files[key].as_numpy_array().data for key in sorted(files)}


def _decode(files: Mapping[str, bytes]) -> Array:
    buffers: dict[str, Any] = {key: default_buffer_prototype().buffer.from_bytes(file) for key, file in files.items()}
    stored = zarr.open_array(MemoryStore(buffers, read_only=True), mode="r", zarr_format=3)
    return np.require(stored[...], requirements=["C", "W"])  # what compiled kernels expect
