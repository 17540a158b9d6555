"""The ways to place one graph: on this process's threads, or on a cluster as pairs or as batches."""

import logging
import math
import pickle
import threading
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.budget import PixelBudget
from distrec.pipeline.graph import ClusterScheduler, Scheduler, SerialScheduler, ThreadedScheduler, run_scene
from distrec.pipeline.helpers import Helpers, LostHelper
from distrec.pipeline.isolation import run_isolated
from distrec.pipeline.ledger import LONGEST_WAIT_SECONDS, Ledger
from distrec.pipeline.libraries import matcher_of, publish_library
from distrec.pipeline.work import Item, Job, Tally
from distrec.store.folders import open_folder
from distrec.store.under_way import UnderWay

if TYPE_CHECKING:
    from distrec.pipeline.clusters import Cluster

log = logging.getLogger(__name__)

UNITS_PER_THREAD = 2  # in flight: one at work and one waiting, so that no thread waits for the driver
SCENES_PER_THREAD = 128  # waiting for a thread of this process; only their names are in memory
MOST_PAIR_SCENES = 128  # in flight as pairs: more than one scheduler can feed
FIRST_BATCH_SCENES = 8  # until a scene's time is known
MOST_BATCH_SCENES = 1024
GRAPH_BATCHES = 48  # submitted at once; their scenes' names then stay under the 10 MB at which Dask warns
SHORTEST_BATCH_SECONDS = 0.5  # or its commit would show
LONGEST_BATCH_SECONDS = 20.0  # or progress would jump, and a lost worker cost much
TIMED_SCENES = 16  # before the length of a task is taken as known
SHORTEST_TASK_SECONDS = 0.01  # for each thread; a task costs scheduler and driver about a quarter of that


class FanOut(ABC):
    """Takes units of scenes. The future of a unit gives its `Tally`."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.ledger = Ledger(job)

    @abstractmethod
    def window(self) -> int:
        """How many units may be in flight."""

    def unit_size(self, remaining: int, so_far: Tally) -> int:
        """How many scenes the next unit takes."""
        return 1

    @abstractmethod
    def submit(self, items: Sequence[Item]) -> Any:
        """Start a unit."""

    def submit_all(self, units: Sequence[Sequence[Item]]) -> list[Any]:
        """Start several."""
        return list(map(self.submit, units))

    def tallies_of(self, finished: Sequence[Any]) -> dict[Any, Tally]:
        """The results of those futures that are cheaper to fetch together than one by one."""
        return {}

    @abstractmethod
    def submit_isolated(self, items: Sequence[Item]) -> Any:
        """Start a unit of scenes that may crash a process."""

    def is_lost_worker(self, error: BaseException) -> bool:
        """Whether a unit's error says only that a worker died under it."""
        return False

    def is_waiting(self) -> bool:
        """Whether there is no thread to work on."""
        return False

    def tend(self, remaining: int, so_far: Tally) -> None:
        """Called a few times a second."""
        self.ledger.commit(only_if_due=True)

    def close(self) -> None:
        """Start nothing more, and commit what is finished."""
        self.ledger.commit()


class Threads(FanOut):
    """Each thread takes a scene at a time. With `share_pairs`, threads without one help with the others' pairs.

    With `may_hand_over`, the threads of a long run hand their scenes to child processes.
    """

    def __init__(
        self, job: Job, threads: int, suspects: Iterable[Item], share_pairs: bool, may_hand_over: bool
    ) -> None:
        super().__init__(job)
        self._threads, self._may_hand_over = threads, may_hand_over
        self._helpers, self._publishing = Helpers(job, threads), threading.Lock()
        self._budget = PixelBudget(threads)
        self._under_way = UnderWay(open_folder(job.run_url), (item.ref for item in suspects))
        self._scenes, self._pairs = ThreadPoolExecutor(threads, "scene"), ThreadPoolExecutor(threads, "pair")
        self._scheduler = (
            ThreadedScheduler(self._pairs, self._budget.has_idle_threads) if share_pairs else SerialScheduler()
        )

    def window(self) -> int:
        return SCENES_PER_THREAD * self._threads

    def submit(self, items: Sequence[Item]) -> Any:
        return self._scenes.submit(self._do, *items)

    def submit_isolated(self, items: Sequence[Item]) -> Any:
        return self._scenes.submit(self._do_isolated, items)

    def is_lost_worker(self, error: BaseException) -> bool:
        return isinstance(error, LostHelper)

    def tend(self, remaining: int, so_far: Tally) -> None:
        super().tend(remaining, so_far)
        if self._may_hand_over:
            self._helpers.tend(remaining, so_far)

    def close(self) -> None:
        for pool in (self._scenes, self._pairs):
            pool.shutdown(wait=False, cancel_futures=True)
        self._helpers.close()
        self._under_way.close()
        super().close()

    def _do(self, item: Item) -> Tally:
        with self._under_way.noting(item.ref):
            return _do_scene(self.job, item, self._scheduler, self._budget, self.ledger, self._helpers)

    def _do_isolated(self, items: Sequence[Item]) -> Tally:
        with self._publishing:
            library = publish_library(self.job.library, open_folder(self.job.run_url))
        tally = run_isolated(replace(self.job, library=library), items)
        self._under_way.tried(item.ref for item in items)
        return tally


class _OnCluster(FanOut):
    def __init__(self, job: Job, cluster: "Cluster") -> None:
        super().__init__(job)
        self._cluster = cluster

    def submit_isolated(self, items: Sequence[Item]) -> Any:
        return self._submit_tasks("isolate", run_isolated, [items])[0]

    def tallies_of(self, finished: Sequence[Any]) -> dict[Any, Tally]:
        on_workers = [future for future in finished if getattr(future, "status", None) == "finished"]
        with suppress(Exception):  # each future then tells its own error
            return dict(zip(on_workers, self._cluster.client.gather(on_workers) if on_workers else (), strict=True))
        return {}

    def is_lost_worker(self, error: BaseException) -> bool:
        from distributed import KilledWorker

        return isinstance(error, KilledWorker)

    def is_waiting(self) -> bool:
        return not self._cluster.threads

    def tend(self, remaining: int, so_far: Tally) -> None:
        super().tend(remaining, so_far)
        self._cluster.tend(remaining * so_far.seconds / so_far.scenes if so_far.scenes else None)

    def _submit_tasks(self, name: str, function: Callable[..., Tally], units: Sequence[Sequence[Item]]) -> list[Any]:
        """Many to a graph, which is cheaper for the scheduler. They start in order, as archives need."""
        # Dask walks, hashes and copies a task's arguments several times, and named tuples pickle slowly.
        packed = [pickle.dumps((self.job, [(tuple(ref), stored) for ref, stored in items])) for items in units]
        keys = [(name, uuid.uuid4().hex) for _ in units]
        client, functions = self._cluster.client, [function] * len(keys)
        return list(client.map(_call_packed, functions, packed, key=keys, batch_size=GRAPH_BATCHES, fifo_timeout="0s"))


class Pairs(_OnCluster):
    """The cluster's scheduler places every task. A thread of the driver sees each scene through, and commits it."""

    def __init__(self, job: Job, cluster: "Cluster") -> None:
        super().__init__(job, cluster)
        self._budget = PixelBudget(max(cluster.planned_threads, UNITS_PER_THREAD))
        self._scenes = ThreadPoolExecutor(MOST_PAIR_SCENES, "scene")
        self._scheduler = ClusterScheduler(cluster.client)

    def window(self) -> int:
        return min(UNITS_PER_THREAD * (self._cluster.threads + 1), MOST_PAIR_SCENES)

    def submit(self, items: Sequence[Item]) -> Any:
        return self._scenes.submit(_do_scene, self.job, items[0], self._scheduler, self._budget, self.ledger)

    def close(self) -> None:
        self._scenes.shutdown(wait=False, cancel_futures=True)
        self._scheduler.close()
        super().close()


class Batches(_OnCluster):
    """The cluster's scheduler places batches of scenes. A worker runs their graphs itself, and commits them."""

    def window(self) -> int:
        return UNITS_PER_THREAD * max(self._cluster.threads, 1)

    def unit_size(self, remaining: int, so_far: Tally) -> int:
        even_share = math.ceil(remaining / max(self._cluster.planned_threads, 1))
        if not so_far.scenes:
            return min(FIRST_BATCH_SCENES, even_share)
        scenes_a_second = so_far.scenes / max(so_far.seconds, 1e-6)
        # Batches shrink towards the end, so that all threads finish together, as far as the scheduler can keep up.
        seconds = min(even_share / (2 * UNITS_PER_THREAD) / scenes_a_second, LONGEST_BATCH_SECONDS)
        seconds = max(seconds, SHORTEST_BATCH_SECONDS, SHORTEST_TASK_SECONDS * self._cluster.threads)
        return math.ceil(min(seconds * scenes_a_second, even_share, MOST_BATCH_SCENES))

    def submit(self, items: Sequence[Item]) -> Any:
        return self.submit_all([items])[0]

    def submit_all(self, units: Sequence[Sequence[Item]]) -> list[Any]:
        return self._submit_tasks("batch", run_batch, units) if units else []


class PairsOrBatches(Pairs):
    """Pairs, until their tasks prove too short for one scheduler to keep all threads busy; then batches."""

    def __init__(self, job: Job, cluster: "Cluster") -> None:
        super().__init__(job, cluster)
        self._batches: Batches | None = None
        self._warm: Tally | None = None  # when the first scenes, which also load the kernels, had come back

    def window(self) -> int:
        return self._batches.window() if self._batches else super().window()

    def unit_size(self, remaining: int, so_far: Tally) -> int:
        threads = max(self._cluster.threads, 1)
        if self._warm is None and so_far.done >= UNITS_PER_THREAD * threads:
            self._warm = so_far
        if self._warm and not self._batches and min(so_far.done - self._warm.done, remaining) >= TIMED_SCENES:
            task_seconds = (so_far.task_seconds - self._warm.task_seconds) / (so_far.done - self._warm.done)
            if task_seconds < SHORTEST_TASK_SECONDS * threads and remaining >= threads:
                message = "Going on in batches: tasks of %.0f ms are too short for one scheduler to feed %d threads."
                log.info(message, 1e3 * task_seconds, threads)
                self._batches = Batches(self.job, self._cluster)
        return self._batches.unit_size(remaining, so_far) if self._batches else 1

    def submit_all(self, units: Sequence[Sequence[Item]]) -> list[Any]:
        return self._batches.submit_all(units) if self._batches else super().submit_all(units)


def _call_packed(function: Callable[..., Tally], packed: bytes) -> Tally:
    job, items = pickle.loads(packed)
    return function(job, [Item(SceneRef(*ref), stored) for ref, stored in items])


def run_batch(job: Job, items: Sequence[Item]) -> Tally:
    """A worker's task: do and commit scenes, one after another."""
    from distributed import get_worker

    matcher_of(job.library)  # so that loading it does not count as a scene's time
    budget, ledger, tally = _workers_budget(get_worker().state.nthreads), Ledger(job, LONGEST_WAIT_SECONDS), Tally()
    for item in items:
        tally = tally.plus(_do_scene(job, item, SerialScheduler(), budget, ledger))
    ledger.commit()
    return tally


_workers_budget = cache(PixelBudget)


def _do_scene(
    job: Job, item: Item, scheduler: Scheduler, budget: PixelBudget, ledger: Ledger, helpers: Helpers | None = None
) -> Tally:
    with budget.admitted(item.ref):
        started = time.perf_counter()
        outcome = (helpers.do(item) if helpers else None) or run_scene(job, item, scheduler)
        seconds = time.perf_counter() - started
    ledger.add(item.ref, outcome)
    return Tally.of(outcome, seconds)
