"""Recognising a run's scenes in another place: moved, copied, or reached through a link or another mount.

Names, sizes and times only propose a match, since two cameras may give all three alike. Pixels decide.
"""

import logging
import posixpath
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from dask.system import CPU_COUNT

from distrec.core.errors import DistrecError
from distrec.inputs.scenes.listing import read_scene
from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.budget import PixelBudget
from distrec.store.batches import pixel_checksum, scene_key

log = logging.getLogger(__name__)

SAMPLE_SCENES = 16  # of those with the same size and time; if these are the same pictures, so are the others
MANY_SCENES = 1000  # decoding this many takes long enough to say so

Move = tuple[SceneRef, SceneRef]  # as the run has it, and as it is listed now


def moved_scenes(absent: Sequence[SceneRef], unknown: Sequence[SceneRef], checksums: Mapping[bytes, int]) -> list[Move]:
    """Pair scenes that are not where they were with newly listed ones. `checksums` are of their pixels, by key."""
    proposed = _proposals(absent, unknown)
    alike = list(filter(_is_alike, proposed))
    provable = [move for move in alike if scene_key(move[0]) in checksums]
    sample = provable[:: max(1, len(provable) // SAMPLE_SCENES)]
    if sample and len(_confirmed(sample, checksums)) == len(sample):
        return alike + _confirmed([move for move in proposed if not _is_alike(move)], checksums)
    return _confirmed(proposed, checksums)


def relocated(refs: Sequence[SceneRef], moves: Sequence[Move]) -> list[SceneRef]:
    """Where scenes are now, if they went along with most of those that were recognised."""
    if not moves:
        return list(refs)
    old, new = Counter(_changed_start(old.url, new.url) for old, new in moves).most_common(1)[0][0]
    return [
        ref._replace(url=new + ref.url.removeprefix(old), earlier_key=scene_key(ref))
        if ref.url.startswith(old)
        else ref
        for ref in refs
    ]


def _proposals(absent: Sequence[SceneRef], unknown: Sequence[SceneRef]) -> list[Move]:
    """Scenes with the same file name, size and time, or else with the same name. None is used twice."""
    moves = []
    for mark_of in (_file_and_stamp, _name):
        old_counts = Counter(map(mark_of, absent))
        unique = {mark_of(ref): ref for ref in absent if old_counts[mark_of(ref)] == 1}
        moves += [(unique.pop(mark_of(ref)), ref) for ref in unknown if mark_of(ref) in unique]
        paired = {ref for move in moves for ref in move}
        absent, unknown = ([ref for ref in refs if ref not in paired] for refs in (absent, unknown))
    return moves


def _is_alike(move: Move) -> bool:
    old, new = move
    return (old.fingerprint, old.route) == (new.fingerprint, new.route)


def _file_and_stamp(ref: SceneRef) -> object:
    return posixpath.basename(ref.name.removesuffix(ref.mark)) + ref.mark, ref.fingerprint


def _name(ref: SceneRef) -> object:
    return ref.name


def _confirmed(moves: Sequence[Move], checksums: Mapping[bytes, int]) -> list[Move]:
    provable = [move for move in moves if scene_key(move[0]) in checksums]
    if len(provable) >= MANY_SCENES:
        log.info("Comparing %s scenes with those of the same names in the run.", f"{len(provable):,}")
    budget = PixelBudget(CPU_COUNT)

    def is_same(move: Move) -> bool:
        old, new = move
        try:
            with budget.admitted(new):
                return pixel_checksum(read_scene(new)) == checksums[scene_key(old)]
        except DistrecError:
            return False

    pool = ThreadPoolExecutor(CPU_COUNT)
    try:
        return [move for move, same in zip(provable, pool.map(is_same, provable), strict=True) if same]
    finally:
        pool.shutdown(cancel_futures=True)


def _changed_start(old: str, new: str) -> tuple[str, str]:
    """What is left of two URLs without the folders and the file name that they end in alike, with a closing slash."""
    old_levels, new_levels = old.split("/"), new.split("/")
    while min(len(old_levels), len(new_levels)) > 1 and old_levels[-1] == new_levels[-1]:
        del old_levels[-1], new_levels[-1]
    return "/".join(old_levels) + "/", "/".join(new_levels) + "/"
