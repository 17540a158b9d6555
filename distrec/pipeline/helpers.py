"""Child processes that take over the scenes of a long threaded run, as threads take turns at the interpreter's lock."""

import threading
import time
from collections import deque
from contextlib import suppress

from distrec.pipeline.children import Child
from distrec.pipeline.work import Failure, Item, Job, Result, Tally

WARM_SCENES = 2  # for each thread; the first ones also load the kernels
TIMED_SECONDS = 1.0  # before the threads' pace is taken as known
LEAST_GAIN = 0.2  # of the time, which processes save even if the threads seem busy, as passing the lock costs CPU
START_SECONDS = 4.0  # that a child needs until it works at full pace
MEMORY_SHARE = 0.5  # of what is available, for children as large as this process


class LostHelper(Exception):
    """A child died under a scene, which may or may not be to blame."""


class Helpers:
    """Up to one child for each thread, started once the scenes that are left repay that."""

    def __init__(self, job: Job, threads: int) -> None:
        self._job, self._threads = job, threads
        self._idle: deque[Child] = deque()
        self._children: list[Child] = []
        self._warm: tuple[float, float, int] | None = None  # wall time, CPU time and scenes
        self._is_decided = False

    def tend(self, remaining: int, so_far: Tally) -> None:
        """Called a few times a second."""
        if self._is_decided or so_far.scenes < WARM_SCENES * self._threads:
            return
        now = time.monotonic(), time.process_time(), so_far.scenes
        self._warm = self._warm or now
        seconds, cpu_seconds, scenes = (new - old for new, old in zip(now, self._warm, strict=True))
        if seconds >= TIMED_SECONDS and scenes >= self._threads:
            gain = max(1 - cpu_seconds / seconds / self._threads, LEAST_GAIN)
            if gain * remaining * seconds / scenes > START_SECONDS:
                self._start()

    def do(self, item: Item) -> Result | None:
        """A scene's result from a child. None if no child is idle, or it failed: this process may have other means."""
        try:
            child = self._idle.pop()
        except IndexError:
            return None
        outcome = child.do(item)
        if child.poll() is not None:
            raise LostHelper
        self._idle.append(child)
        return None if isinstance(outcome, Failure) else outcome

    def close(self) -> None:
        for child in self._children:
            child.kill()
        for child in self._children:
            child.wait()
        for child in list(self._idle):
            with suppress(BrokenPipeError), child:
                pass  # leaving the block closes its pipes

    def _start(self) -> None:
        import psutil

        self._is_decided = True
        room = int(MEMORY_SHARE * psutil.virtual_memory().available / psutil.Process().memory_info().rss)
        with suppress(OSError):  # the threads go on without them
            for _ in range(min(self._threads, room)):
                self._children.append(Child())
                threading.Thread(target=self._prepare, args=self._children[-1:], daemon=True).start()

    def _prepare(self, child: Child) -> None:
        if child.prepare(self._job) is None:
            self._idle.append(child)
