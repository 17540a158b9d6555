"""Child processes that take over the scenes of a long threaded run, as threads take turns at the interpreter's lock."""

import logging
import threading
import time
from collections import deque

from dask.system import CPU_COUNT

from distrec.pipeline.children import Child
from distrec.pipeline.memory import room_for_copies
from distrec.pipeline.work import OUT_OF_MEMORY, Failure, Item, Job, Outcome, Tally

log = logging.getLogger(__name__)

WARM_SCENES = 2  # for each thread; the first ones also load the kernels
TIMED_SECONDS = 1.0  # before the threads' pace is taken as known
LEAST_GAIN = 0.2  # of the time, which processes save even if the threads seem busy, as passing the lock costs CPU
START_SECONDS = 4.0  # that a child needs until it works at full pace
MEMORY_SHARE = 0.5  # of what is available, for children as large as this process
_GOING_ON = "A thread goes on without a child process, which could not start: %s"


class LostHelper(Exception):
    """A child died under a scene, which may or may not be to blame."""


class Helpers:
    """Up to one child for each thread and core, started once the scenes that are left repay that."""

    def __init__(self, job: Job, threads: int) -> None:
        self._job, self._threads, self._cores = job, threads, min(threads, CPU_COUNT)
        self._idle: deque[Child] = deque()
        self._children: list[Child] = []
        self._warm: tuple[float, float, int] | None = None  # wall time, CPU time and scenes
        self._is_decided = self._is_closed = False

    def tend(self, remaining: int, so_far: Tally) -> None:
        """Called a few times a second."""
        if self._is_decided or so_far.scenes < WARM_SCENES * self._threads:
            return
        now = time.monotonic(), time.process_time(), so_far.scenes
        self._warm = self._warm or now
        seconds, cpu_seconds, scenes = (new - old for new, old in zip(now, self._warm, strict=True))
        if seconds >= TIMED_SECONDS and scenes >= self._threads:
            gain = max(1 - cpu_seconds / seconds / self._cores, LEAST_GAIN)
            if gain * remaining * seconds / scenes > START_SECONDS:
                self._start()

    def do(self, item: Item) -> Outcome | None:
        """A scene's outcome in a child. None if no child is idle, or it failed where this process may succeed."""
        try:
            child = self._idle.pop()
        except IndexError:
            return None
        outcome = child.do(item)
        if child.poll() is not None:
            child.close()
            raise LostHelper
        self._idle.append(child)
        return None if isinstance(outcome, Failure) and outcome != OUT_OF_MEMORY else outcome

    def close(self) -> None:
        self._is_closed = True
        for child in self._children:
            child.kill()
        for child in self._children:
            child.wait()
        for child in list(self._idle):
            child.close()

    def _start(self) -> None:
        self._is_decided = True
        wanted, room = self._cores, int(MEMORY_SHARE * room_for_copies())
        if room < wanted:
            log.info("There is memory for %d child processes, not %d, so the run may be slower.", max(room, 0), wanted)
        try:
            for _ in range(min(wanted, room)):
                self._children.append(Child())
                threading.Thread(target=self._prepare, args=self._children[-1:], daemon=True).start()
        except OSError as error:
            log.info(_GOING_ON, error)

    def _prepare(self, child: Child) -> None:
        if refusal := child.prepare(self._job):
            child.close()
            if not self._is_closed:
                log.info(_GOING_ON, refusal.error)
        else:
            self._idle.append(child)
