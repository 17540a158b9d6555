"""A batch: the arrays of many scenes joined end to end in one group, and the index that finds a scene's batch."""

import hashlib
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import imagecodecs
import numpy as np

from distrec.core.arrays import Array, Arrays, Ints, Pixels, offsets_of
from distrec.inputs.scenes.refs import SceneRef
from distrec.store.folders import Folder
from distrec.store.groups import committed_groups, read_group, remove_group, write_group
from distrec.store.markers import Attributes

KEY_BYTES = 16  # of a scene's key: no two of 10^12 scenes are likely to share one
KEY_TYPE = np.dtype(f"S{KEY_BYTES}")
LENGTHS = "lengths"  # the (scenes, arrays) table of how many rows each scene has in each array
ABSENT = -1  # in that table: the scene has no such array


class Place(NamedTuple):
    """Where a scene is stored."""

    batch: str
    row: int


def scene_key(ref: SceneRef) -> bytes:
    """What a scene's features and results are stored under. It changes with the file, but not with the scene's name."""
    return ref.earlier_key or own_key(ref)


def own_key(ref: SceneRef) -> bytes:
    """The key of a scene that has not been recognised from another place."""
    identity = f"{ref.url}\0{ref.page}\0{ref.fingerprint}{ref.route}".encode(errors="surrogatepass")
    return hashlib.blake2b(identity, digest_size=KEY_BYTES).digest()


def scene_keys(refs: Iterable[SceneRef]) -> Array:
    return np.fromiter(map(scene_key, refs), KEY_TYPE)


def pixel_checksum(pixels: Pixels) -> int:
    """CRC-32, by which a scene is recognised in another place."""
    return imagecodecs.zlibng_crc32(cast(bytes, pixels))  # any buffer will do


def stored_checksums(folder: Folder, results: str, refs: Iterable[SceneRef]) -> dict[bytes, int]:
    """The `pixel_checksum` of each of these scenes that is done, by key."""
    wanted = {scene_key(ref).hex() for ref in refs}
    return {
        bytes.fromhex(key): checksum
        for _, attributes in committed_groups(folder, results)
        for key, checksum in zip(attributes["scenes"], attributes.get("checksums", ()), strict=False)
        if key in wanted and checksum is not None
    }


def new_batch_name() -> str:
    """A name that no other writer has, and that sorts by time."""
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(seconds))}.{nanoseconds // 1000:06}-{uuid.uuid4().hex[:8]}"


def write_batch(
    folder: Folder, path: str, scenes: Sequence[tuple[SceneRef, Arrays]], attributes: Mapping[str, Any]
) -> None:
    """Commit the scenes' arrays; a write that fails leaves nothing behind."""
    names = sorted({name for _, arrays in scenes for name in arrays})
    joined = {name: np.concatenate([arrays[name] for _, arrays in scenes if name in arrays]) for name in names}
    lengths = [[len(arrays[name]) if name in arrays else ABSENT for name in names] for _, arrays in scenes]
    keys = [scene_key(ref).hex() for ref, _ in scenes]
    try:
        stored = {**joined, LENGTHS: np.array(lengths, np.int64)}
        write_group(folder, path, stored, {"scenes": keys, "arrays": names, **attributes})
    except Exception:
        remove_group(folder, path)
        raise


def read_batch(folder: Folder, path: str) -> list[Arrays]:
    """Each scene's arrays, by row."""
    arrays, attributes = read_group(folder, path)
    scenes: list[Arrays] = [{} for _ in attributes["scenes"]]
    for name, lengths in zip(attributes["arrays"], arrays[LENGTHS].T, strict=True):
        offsets = offsets_of(np.maximum(lengths, 0)).tolist()
        for row in np.flatnonzero(lengths != ABSENT).tolist():
            scenes[row][name] = arrays[name][offsets[row] : offsets[row + 1]]
    return scenes


class BatchIndex:
    """Which batches hold which scenes, in 25 bytes a scene. An entry is one scene in one batch."""

    def __init__(self, batches: Iterable[tuple[str, Attributes]]) -> None:
        self._names: list[str] = []
        self.errors: dict[Place, str] = {}  # why a scene failed
        keys, failures, sizes = bytearray(), [], []
        for name, attributes in batches:
            for row, error in attributes.get("errors", {}).items():
                self.errors[Place(name, int(row))] = error
                failures.append(len(keys) // KEY_BYTES + int(row))
            self._names.append(name)
            sizes.append(len(attributes["scenes"]))
            keys += bytes.fromhex("".join(attributes["scenes"]))
        unsorted = np.frombuffer(keys, KEY_TYPE)
        succeeded = np.ones(len(unsorted), bool)
        succeeded[failures] = False
        # A scene's last entry is the one that counts: a success before any failure, then the newest.
        self._order = np.lexsort((succeeded, unsorted))
        self._keys, self._succeeded = unsorted[self._order], succeeded[self._order]
        self._starts = offsets_of(sizes)

    def __len__(self) -> int:
        return len(self._keys)

    def standing(self, keys: Array) -> tuple[Array, Array]:
        """For each key, whether its scene is done, and whether it failed."""
        if not len(self):
            return np.zeros(len(keys), bool), np.zeros(len(keys), bool)
        last = np.searchsorted(self._keys, keys, side="right") - 1
        stored = self._keys[last] == keys
        return stored & self._succeeded[last], stored & ~self._succeeded[last]

    def places(self, keys: Array) -> list[tuple[Place, ...]]:
        """For each key, everywhere that its scene is stored; the place that counts comes first."""
        starts, stops = np.searchsorted(self._keys, keys), np.searchsorted(self._keys, keys, side="right")
        counts = stops - starts
        offsets = offsets_of(counts)
        entries = np.repeat(stops - 1 + offsets[:-1], counts) - np.arange(offsets[-1])
        places = self._places_of(self._order[entries])
        return [tuple(places[start:stop]) for start, stop in pairwise(offsets.tolist())]

    def _places_of(self, positions: Ints) -> list[Place]:
        batches = np.searchsorted(self._starts, positions, side="right") - 1
        rows = positions - self._starts[batches]
        return [Place(self._names[batch], row) for batch, row in zip(batches.tolist(), rows.tolist(), strict=True)]
