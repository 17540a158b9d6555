"""Zarr arrays as stacks of scenes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from distrec.core.arrays import Pixels
from distrec.inputs import files, samples

_METADATA_FILES = ("zarr.json", ".zarray", ".zgroup")
_CHUNK_KEY = re.compile(r"(?:c[/.])?(\d+(?:[/.]\d+)+)")
_COUNTS = "n"  # an axis along which slices lie, such as time or depth
_AXES = {"y": "y", "x": "x", "rgb": "s", "rgba": "s", "c": "c", "channel": "c", "band": "c"}
_WANTED = {"y": slice(None), "x": slice(None), "s": slice(4), "c": slice(3)}
_COLOUR_COUNTS = (1, 3, 4)
SPARSE = "sparse"  # the attribute by which an array says that its absent chunks hold the fill value


class _Stack(NamedTuple):
    array: Any
    axes: str  # a letter for each: y, x, c for channels, s for colours that may end in alpha, or _COUNTS

    @property
    def counting_axes(self) -> list[int]:
        return [axis for axis, kind in enumerate(self.axes) if kind == _COUNTS]

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(self.array.shape[axis] for axis in self.counting_axes)


def is_stack(entry: files.Entry) -> bool:
    """Whether a folder that the user named is a Zarr array or group."""
    return entry.is_folder and (files.suffix_of(entry.url) == files.ZARR_SUFFIX or _has_metadata(entry.url))


def slice_stamps(url: str) -> list[str]:
    """Return for each slice a text that changes when its chunks do, so that appending leaves the others' alone."""
    with files.blaming(url):
        stack = _open(url)
        array, counting = stack.array, stack.counting_axes
        folder = files.join(url, array.path)
        stamps = defaultdict(list)
        for entry in _chunk_files(folder):
            if key := _CHUNK_KEY.fullmatch(entry.url[len(folder) + 1 :]):
                position = tuple(map(int, re.split("[/.]", key[1])))
                stamps[tuple(position[axis] for axis in counting)].append(key[1] + entry.stamp)
    form = f"{array.shape[1 if 0 in counting else 0 :]} {array.dtype} {array.fill_value}"
    if stack.axes != _axes_by_shape(array.shape):
        form += f" {stack.axes}"
    digests = {
        at: hashlib.sha256(" ".join([form, *sorted(found)]).encode()).hexdigest()[:16] for at, found in stamps.items()
    }
    steps = [(array.shards or array.chunks)[axis] for axis in counting]
    return [
        digests.get(tuple(index // step for index, step in zip(position, steps, strict=True)), form)
        for position in np.ndindex(stack.counts)
    ]


def read_slice(url: str, index: int) -> Pixels:
    """Decode one slice."""
    with files.blaming(url):
        stack = _open(url)
        _checked_size(stack)
        indices = np.unravel_index(index, stack.counts) if stack.counts else ()
        position = dict(zip(stack.counting_axes, indices, strict=True))
        stored = stack.array[
            tuple(int(position[axis]) if kind == _COUNTS else _WANTED[kind] for axis, kind in enumerate(stack.axes))
        ]
        kept = stack.axes.replace(_COUNTS, "")
        bands = np.atleast_3d(stored.transpose([kept.index(kind) for kind in "yxcs" if kind in kept]))
        has_alpha = bands.shape[2] == 4 and samples.is_alpha(bands[..., 3])
        return samples.flattened(samples.eight_bit(bands if has_alpha else samples.first_three(bands)))


def slice_size(url: str) -> tuple[int, int]:
    """Return the slices' width and height."""
    with files.blaming(url):
        return _checked_size(_open(url))


def _checked_size(stack: _Stack) -> tuple[int, int]:
    lengths = dict(zip(stack.axes, stack.array.shape, strict=True))
    bands = min(lengths.get("c", 1), 3) * lengths.get("s", 1)
    samples.check_size(lengths["x"], lengths["y"], bands * stack.array.dtype.itemsize)
    return lengths["x"], lengths["y"]


def _open(url: str) -> _Stack:
    """Open the array at `url`, the full resolution of an OME-Zarr image, or a group's only image."""
    import zarr

    from distrec.inputs.scenes.whole_chunks import refusing_missing_chunks

    named: Any = zarr.open(url, mode="r")
    node = named
    if isinstance(node, zarr.Group) and not _multiscale(node):
        images = {name: member for name, member in node.members() if _multiscale(member) or _has_rows(member)}
        if len(images) != 1:
            names = ", ".join(sorted(images))
            raise ValueError(f"a Zarr group with {len(images)} image arrays; give the path of one: {names}")
        (node,) = images.values()
    if multiscale := _multiscale(node):
        node = node[multiscale["datasets"][0]["path"]]
    elif files.suffix_of(url) != files.ZARR_SUFFIX and _has_metadata(files.parent_of(url)):
        multiscale = _multiscale(zarr.open(files.parent_of(url), mode="r"))  # it may be one level of an image
    if not _has_rows(node) or node.dtype.kind not in "buif":
        raise ValueError("not an array of images: expected numbers shaped ([slices,] height, width[, channels])")
    axes = _axes_by_name(node, multiscale) or _axes_by_shape(node.shape)
    return _Stack(node if node.attrs.get(SPARSE) or named.attrs.get(SPARSE) else refusing_missing_chunks(node), axes)


def _has_metadata(folder: str) -> bool:
    return any(files.find(f"{folder}/{name}") for name in _METADATA_FILES)


def _has_rows(node: Any) -> bool:
    return getattr(node, "ndim", 0) >= 2


def _multiscale(node: Any) -> dict[str, Any] | None:
    """What OME-Zarr says of the image that a group holds."""
    return node.attrs.get("ome", node.attrs).get("multiscales", [None])[0]


def _axes_by_name(array: Any, multiscale: dict[str, Any] | None) -> str | None:
    """By OME's axes, which were always the same five before it listed them, or else by the array's own names."""
    if multiscale:
        names = [_ome_name(axis) for axis in multiscale.get("axes", "tczyx")]
    else:
        names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS", [])
    axes = "".join(_AXES.get(str(name).lower(), _COUNTS) for name in names)
    if len(axes) != array.ndim or (axes.endswith(_COUNTS) and array.shape[-1] in _COLOUR_COUNTS):
        return None  # the latter are colours under a name of the user's own
    return axes if axes.count("y") == axes.count("x") == 1 and axes.count("c") + axes.count("s") <= 1 else None


def _ome_name(axis: str | dict[str, str]) -> str:
    if isinstance(axis, str):
        return axis
    return "c" if axis.get("type") == "channel" else axis["name"]


def _axes_by_shape(shape: tuple[int, ...]) -> str:
    if len(shape) >= 3 and shape[-1] in _COLOUR_COUNTS:
        return "yxs".rjust(len(shape), _COUNTS)
    if len(shape) == 4 and shape[1] == 3:
        return _COUNTS + "syx"
    return "yx".rjust(len(shape), _COUNTS)


def _chunk_files(folder: str) -> Iterator[files.Entry]:
    for entry in files.children(folder):
        yield from _chunk_files(entry.url) if entry.is_folder else (entry,)
