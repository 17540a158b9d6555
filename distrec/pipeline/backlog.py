"""The scenes that a run still has to do."""

from collections import Counter, deque
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from distrec.core.arrays import Array, Ints
from distrec.inputs.containers.routes import is_read_in_order
from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.children import CRASHED
from distrec.pipeline.work import Item
from distrec.store.batches import BatchIndex
from distrec.store.folders import Folder
from distrec.store.groups import committed_groups, intact_groups
from distrec.store.layout import State, in_store
from distrec.store.under_way import left_under_way

MOST_LOSSES = 3  # of workers that had nothing but one scene in isolation, before that scene is given up


class Backlog:
    """All scenes without intact results, failed ones included, in name order. Suspects are kept apart."""

    def __init__(self, run: Folder, state: State, scenes: Sequence[SceneRef], keys: Array) -> None:
        self._run, self._state, self._scenes, self._keys = run, state, scenes, keys
        results = BatchIndex(intact_groups(run, in_store(state.results)))
        done, failed = results.standing(keys)
        suspect = ~done & np.isin(keys, left_under_way(run))
        suspect[failed] |= np.array(
            [results.errors[at[0]].startswith(CRASHED) for at in results.places(keys[failed])], bool
        )
        self.already_done = int(done.sum())
        self._ordinary = np.flatnonzero(~done & ~suspect)
        self.suspects = deque(self._items(np.flatnonzero(suspect)))
        self._halves: deque[list[Item]] = deque()
        self._losses_alone: Counter[SceneRef] = Counter()

    def __len__(self) -> int:
        return len(self._ordinary) + len(self.suspects) + sum(map(len, self._halves))

    @property
    def has_suspects(self) -> bool:
        return bool(self.suspects or self._halves)

    def has_streams(self) -> bool:
        """Whether some scenes lie in an archive or a video."""
        return any(is_read_in_order(self._scenes[number].route) for number in self._ordinary.tolist())

    def take(self, count: int) -> list[Item]:
        taken, self._ordinary = self._ordinary[:count], self._ordinary[count:]
        return self._items(taken)

    def take_suspects(self, count: int) -> list[Item]:
        """Up to `count` scenes that lost workers left behind, or half of a group whose isolation was lost as well."""
        if self._halves:
            return self._halves.popleft()
        return [self.suspects.popleft() for _ in range(min(count, len(self.suspects)))]

    def put_back(self, items: Sequence[Item], were_isolated: bool) -> list[Item]:
        """Take back scenes whose worker was lost; return those that are given up."""
        if not were_isolated:
            self.suspects.extend(items)
        elif len(items) > 1:
            self._halves.extend([list(items[: len(items) // 2]), list(items[len(items) // 2 :])])
        else:
            self._losses_alone[items[0].ref] += 1
            if self._losses_alone[items[0].ref] == MOST_LOSSES:
                return list(items)
            self._halves.append(list(items))
        return []

    @cached_property
    def _features(self) -> BatchIndex:
        return BatchIndex(committed_groups(self._run, in_store(self._state.features)))

    def _items(self, numbers: Ints) -> list[Item]:
        refs = [self._scenes[number] for number in numbers.tolist()]
        if refs and len(self._features):
            return list(map(Item, refs, self._features.places(self._keys[numbers])))
        return list(map(Item, refs))
