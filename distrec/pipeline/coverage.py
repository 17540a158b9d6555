"""Which scenes a call does, and which the run holds afterwards. A run loses a scene only when its file is gone."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, islice
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools
from distrec.inputs import files
from distrec.inputs.scenes.refs import SceneList, SceneRef, common_parent, parent_of_name
from distrec.pipeline.moves import Move, moved_scenes, relocated
from distrec.store.batches import KEY_TYPE, own_key, scene_key, scene_keys, stored_checksums
from distrec.store.folders import Folder
from distrec.store.groups import DamagedError
from distrec.store.layout import State, in_store
from distrec.store.listings import read_section, section_count

log = logging.getLogger(__name__)


class Coverage(NamedTuple):
    """Both in name order, with the keys that the run has them under."""

    asked: Sequence[SceneRef]  # by this call
    held: Sequence[SceneRef]  # those, and the run's other scenes

    @property
    def left_out(self) -> int:
        return len(self.held) - len(self.asked)


def coverage_of(
    listed: SceneList, limit: int | None, forget_others: bool, folder: Folder, earlier: State | None
) -> Coverage:
    """Compare the scenes that are listed now with those of the run's `earlier` state."""
    is_held = np.zeros(len(listed), bool)
    keys: dict[int, bytes] = {}  # by row, where the run has another than the scene's own
    left_out: list[SceneRef] = []
    if earlier and (absent := _mark_unchanged(listed, _sections(folder, earlier), is_held, keys)):
        unknown = {listed[row]: row for row in np.flatnonzero(~is_held).tolist()}
        checksums = stored_checksums(folder, in_store(earlier.results), absent) if unknown else {}
        moves = moved_scenes(absent, list(unknown), checksums)
        for old, new in moves:
            keys[unknown[new]] = scene_key(old)
        replaced, left_out = _fates(absent, moves, listed)
        is_held[[row for ref, row in unknown.items() if row in keys or ref.url in replaced]] = True
    if forget_others:
        left_out, is_held[:] = [], False

    def keyed() -> Iterator[SceneRef]:
        return (ref._replace(earlier_key=keys[row]) if row in keys else ref for row, ref in enumerate(listed))

    if not (keys or left_out or limit):
        return Coverage(listed, listed)
    # Names stay as the run has them, unless scenes lie outside the folder that they start from.
    parent = common_parent({listed.parent, *map(parent_of_name, left_out)}) if left_out else listed.parent
    is_held[:limit] = True
    return Coverage(
        SceneList(parent, islice(keyed(), limit)), SceneList(parent, chain(compress(keyed(), is_held), left_out))
    )


def _sections(folder: Folder, state: State) -> Iterator[list[SceneRef]]:
    for section in range(section_count(state.scene_count)):
        with suppress(DamagedError):  # its scenes are found again by their own keys, if they are listed
            yield read_section(folder, in_store(state.listing), section)


def _mark_unchanged(
    listed: SceneList, sections: Iterator[list[SceneRef]], is_held: Bools, keys: dict[int, bytes]
) -> list[SceneRef]:
    """Note the run's scenes that are listed as they were in `is_held` and `keys`, and return its others."""
    listed_keys = scene_keys(listed)
    order = np.argsort(listed_keys)
    absent = []
    for refs in sections:
        wanted = np.fromiter(map(own_key, refs), KEY_TYPE)
        rows = order[np.searchsorted(listed_keys, wanted, sorter=order).clip(max=len(order) - 1)]
        found = listed_keys[rows] == wanted
        is_held[rows[found]] = True
        for ref, row, is_listed in zip(refs, rows.tolist(), found.tolist(), strict=True):
            if not is_listed:
                absent.append(ref)
            elif ref.earlier_key:
                keys[row] = ref.earlier_key
    return absent


def _fates(absent: list[SceneRef], moves: list[Move], listed: SceneList) -> tuple[set[str], list[SceneRef]]:
    """Of the run's scenes that are not listed as they were: the URLs of those that changed, and those left out."""
    recognised = {old for old, _ in moves}
    others = [ref for ref in absent if ref not in recognised]
    places = list(zip(relocated(others, moves), others, strict=True))  # where each may be now, the likelier first
    urls = {ref.url for refs in places for ref in refs}
    replaced = urls.intersection(ref.url for ref in listed)
    missing = files.missing(urls - replaced)
    followed, stayed, gone = [], [], []
    for moved, unmoved in places:
        if moved.url in replaced or unmoved.url in replaced:
            continue
        if moved.url != unmoved.url and moved.url not in missing:
            followed.append(moved)
        elif unmoved.url not in missing:
            stayed.append(unmoved)
        else:
            gone.append(unmoved)
    if len(stayed) > len(moves):  # so a few scenes were copied, and the collection is where it was
        originals = [old for old, new in moves if old.url != new.url]
        missing = files.missing({ref.url for ref in originals})
        stayed += [ref for ref in originals if ref.url not in missing]
    if gone:
        log.warning(
            "%s of the run's scenes can no longer be found, such as %s. They leave the tables; their results stay "
            "in the store for when they are back.",
            f"{len(gone):,}",
            files.printable(gone[0].url),
        )
    return replaced, followed + stayed
