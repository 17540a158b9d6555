"""A scene's Dask graph, and the two kinds of scheduler that run it.

                 / match (model 3)  \\
        extract -- match (model 17) -- recognize
                 \\ match (model 40) /

The screen decides which pairs exist, so the graph is submitted in two phases.
"""

import uuid
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Protocol

import dask.local
import dask.threaded
from dask.task_spec import List, Task, TaskRef

from distrec.pipeline import tasks
from distrec.pipeline.work import Failure, Item, Job, Outcome

if TYPE_CHECKING:
    from distributed import Client

ALL_READY_TASKS = -1  # as a chunk size: one round of the local scheduler then runs all pairs of a scene
SCENES_LEFT_SHOWING = 4  # the dashboard drops a bar whenever it knows no task of that name, which would make it flicker


class Scheduler(Protocol):
    def screen(self, extract: Task) -> tuple[Any, list[int] | Failure]:
        """Run a scene's first task. Return the argument by which later tasks get its result, and its shortlist."""

    def compute(self, graph: list[Task]) -> Any:
        """Run tasks, and return the result of the last."""


def run_scene(job: Job, item: Item, scheduler: Scheduler) -> Outcome:
    # The first word of a key names the task's bar on the dashboard; the token keeps attempts apart.
    token = uuid.uuid4().hex
    screened, models = scheduler.screen(Task(("extract", token), tasks.extract, job, item))
    if isinstance(models, Failure):
        return models
    pairs = [Task(("match", token, model), tasks.match, job.library, screened, model) for model in models]
    matches = List(*(TaskRef(pair.key) for pair in pairs)) if pairs else []
    return scheduler.compute([*pairs, Task(("recognize", token), tasks.recognize, job, screened, matches)])


class SerialScheduler:
    """Dask's local scheduler on the calling thread."""

    def screen(self, extract: Task) -> tuple[Any, list[int] | Failure]:
        screened = self.compute([extract])
        return screened, tasks.shortlist(screened)

    def compute(self, graph: list[Task]) -> Any:
        return dask.local.get_sync({task.key: task for task in graph}, graph[-1].key, chunksize=ALL_READY_TASKS)


class ThreadedScheduler(SerialScheduler):
    """Dask's local scheduler, which hands a scene's pairs to the threads that have no scene of their own."""

    def __init__(self, pool: Executor, has_idle_threads: Callable[[], bool]) -> None:
        self._pool, self._has_idle_threads = pool, has_idle_threads

    def compute(self, graph: list[Task]) -> Any:
        if len(graph) > 2 and self._has_idle_threads():
            return dask.threaded.get({task.key: task for task in graph}, graph[-1].key, pool=self._pool)
        return super().compute(graph)


class ClusterScheduler:
    """A ``distributed`` scheduler. Results stay on the workers until the scene is done."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._showing: deque[Any] = deque(maxlen=SCENES_LEFT_SHOWING)

    def screen(self, extract: Task) -> tuple[Any, list[int] | Failure]:
        shortlist = Task(("shortlist", uuid.uuid4().hex), tasks.shortlist, extract.ref())
        graph = {task.key: task for task in (extract, shortlist)}
        screened, models = self._client.get(graph, list(graph), sync=False)
        return screened, models.result()

    def compute(self, graph: list[Task]) -> Any:
        # Scenes that have begun come first, which frees their memory.
        future = self._client.get({task.key: task for task in graph}, graph[-1].key, sync=False, priority=1)
        result = future.result()
        self._showing.append(future)
        return result

    def close(self) -> None:
        """Leave nothing on the cluster."""
        self._showing.clear()
