"""Zarr arrays as stacks of scenes."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from distrec.core.arrays import Pixels
from distrec.inputs import files, samples

_METADATA_FILES = ("zarr.json", ".zarray", ".zgroup")
_CHUNK_KEY = re.compile(r"(?:c[/.])?(\d+(?:[/.]\d+)*)")


def is_stack(entry: files.Entry) -> bool:
    """Whether a folder that the user named is a Zarr array or group."""
    named = files.suffix_of(entry.url) == files.ZARR_SUFFIX
    return entry.is_folder and (named or any(files.find(f"{entry.url}/{name}") for name in _METADATA_FILES))


def slice_stamps(url: str) -> list[str]:
    """Return for each slice a text that changes when its chunks do, so that appending leaves the others' alone."""
    with files.blaming(url):
        array = _open(url)
        leading, _ = _layout(array.shape)
        folder = files.join(url, array.path)
        stamps = defaultdict(list)
        for entry in _chunk_files(folder):
            if key := _CHUNK_KEY.fullmatch(entry.url[len(folder) + 1 :]):
                position = tuple(map(int, re.split("[/.]", key[1])))
                stamps[position[: len(leading)]].append(key[1] + entry.stamp)
    form = [f"{array.shape[1 if leading else 0 :]} {array.dtype} {array.fill_value}"]
    digests = {
        at: hashlib.sha256(" ".join(form + sorted(found)).encode()).hexdigest()[:16] for at, found in stamps.items()
    }
    steps = array.shards or array.chunks
    return [
        digests.get(tuple(index // step for index, step in zip(position, steps, strict=False)), form[0])
        for position in np.ndindex(leading)
    ]


def read_slice(url: str, index: int) -> Pixels:
    """Decode one slice."""
    with files.blaming(url):
        array = _open(url)
        leading, channels_first = _layout(array.shape)
        _checked_size(array)
        stored = array[tuple(map(int, np.unravel_index(index, leading))) if leading else ...]
        stored = np.moveaxis(stored, 0, 2) if channels_first else np.atleast_3d(stored)
        return samples.flattened(samples.eight_bit(stored))


def slice_size(url: str) -> tuple[int, int]:
    """Return the slices' width and height."""
    with files.blaming(url):
        return _checked_size(_open(url))


def _checked_size(array: Any) -> tuple[int, int]:
    leading, channels_first = _layout(array.shape)
    height, width = array.shape[len(leading) + channels_first :][:2]
    channels = math.prod(array.shape[len(leading) :]) // max(1, height * width)
    samples.check_size(width, height, channels * array.dtype.itemsize)
    return width, height


def _layout(shape: tuple[int, ...]) -> tuple[tuple[int, ...], bool]:
    """The axes that count slices, and whether a slice's colours come before its rows."""
    if len(shape) >= 3 and shape[-1] in (1, 3, 4):
        return shape[:-3], False
    if len(shape) == 4 and shape[1] == 3:
        return shape[:1], True
    return shape[:-2], False


def _open(url: str) -> Any:
    """Open the array at `url`, the full resolution of an OME-Zarr image, or a group's only array of images."""
    import zarr

    node = zarr.open(url, mode="r")
    if isinstance(node, zarr.Group):
        attributes: Any = node.attrs.get("ome", node.attrs)
        if "multiscales" in attributes:
            names = [attributes["multiscales"][0]["datasets"][0]["path"]]
        else:
            names = sorted(name for name, array in node.arrays() if array.ndim >= 2)
        if len(names) != 1:
            raise ValueError(f"a Zarr group with {len(names)} image arrays; give the path of one: {', '.join(names)}")
        node = node[names[0]]
    if not isinstance(node, zarr.Array) or node.ndim < 2 or node.dtype.kind not in "buif":
        raise ValueError("not an array of images: expected numbers shaped ([slices,] height, width[, channels])")
    return node


def _chunk_files(folder: str) -> Iterator[files.Entry]:
    for entry in files.children(folder, lambda _: True):
        yield from _chunk_files(entry.url) if entry.is_folder else (entry,)
