"""The loop that keeps a bounded window of scenes in flight until the backlog is empty."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from distrec.core.errors import DistrecError
from distrec.pipeline.backlog import MOST_LOSSES, Backlog
from distrec.pipeline.children import CRASHED
from distrec.pipeline.fan_outs import FanOut
from distrec.pipeline.work import Failure, Item, Tally
from distrec.store.folders import open_folder
from distrec.store.progress import HEARTBEAT_SECONDS, Progress, write_heartbeat

TICK_SECONDS = 0.25  # between reports of progress, and looks at the cluster
RATE_TICKS = 480  # the rate is that of the last two minutes, which span several of the longest batches
WAKING_SHARE = 1 / 8  # of the units in flight; to wake the driver for every scene costs a quarter of a millisecond
LEAST_ISOLATED_SCENES = 16  # given to one child, if there are as many: it takes seconds to start


class Driver:
    def __init__(self, fan_out: FanOut, backlog: Backlog, on_progress: Callable[[Progress], None]) -> None:
        self._fan_out, self._backlog, self._on_progress = fan_out, backlog, on_progress
        self._in_flight: dict[Any, tuple[Sequence[Item], bool]] = {}  # each unit, and whether it is isolated
        self._finished: deque[Any] = deque()
        self._enough_finished = threading.Event()
        self._tally = Tally()
        self._history: deque[tuple[float, int]] = deque(maxlen=RATE_TICKS)  # time, scenes by then
        self._next_tick = self._next_heartbeat = self._last_loss = 0.0

    def drive(self) -> Tally:
        """Do the backlog. However this ends, the scenes that have come back are committed."""
        try:
            while self._backlog or self._in_flight:
                self._fill_window()
                if time.monotonic() >= self._next_tick:
                    self._tick()
                self._enough_finished.wait(TICK_SECONDS)
                self._enough_finished.clear()
                finished = [self._finished.popleft() for _ in range(len(self._finished))]
                tallies = self._fan_out.tallies_of(finished)
                for future in finished:
                    self._collect(future, tallies.get(future))
        finally:
            self._in_flight.clear()  # which takes back a cluster's tasks
            self._fan_out.close()
        self._report()
        return self._tally

    def _fill_window(self) -> None:
        if time.monotonic() < self._last_loss + TICK_SECONDS:
            return  # the lost worker's other scenes are on their way back, and can share a child
        units: list[Sequence[Item]] = []
        while self._backlog and len(self._in_flight) + len(units) < self._fan_out.window():
            size = self._fan_out.unit_size(len(self._backlog), self._tally)
            if self._backlog.has_suspects:
                items = self._backlog.take_suspects(max(size, LEAST_ISOLATED_SCENES))
                self._watch(self._fan_out.submit_isolated(items), items, isolated=True)
            else:
                units.append(self._backlog.take(size))
        for future, unit in zip(self._fan_out.submit_all(units), units, strict=True):
            self._watch(future, unit, isolated=False)

    def _watch(self, future: Any, items: Sequence[Item], isolated: bool) -> None:
        self._in_flight[future] = items, isolated
        future.add_done_callback(self._on_finished)

    def _on_finished(self, future: Any) -> None:
        self._finished.append(future)
        if len(self._finished) >= WAKING_SHARE * len(self._in_flight):
            self._enough_finished.set()

    def _collect(self, future: Any, tally: Tally | None) -> None:
        items, isolated = self._in_flight.pop(future)
        try:
            self._tally = self._tally.plus(tally or future.result())
        except DistrecError:
            raise
        except Exception as error:
            if not self._fan_out.is_lost_worker(error):
                self._tick()  # which has the better message, if the cause is a lost cluster
                raise
            self._last_loss = time.monotonic()
            for item in self._backlog.put_back(items, isolated):
                self._fan_out.ledger.add(item.ref, Failure(f"{CRASHED} ({MOST_LOSSES} workers were lost under it)"))
                self._tally = self._tally.plus(Tally(failed=1))

    def _tick(self) -> None:
        self._next_tick = time.monotonic() + TICK_SECONDS
        self._fan_out.tend(self._report().pending, self._tally)

    def _report(self) -> Progress:
        now, job, tally = time.monotonic(), self._fan_out.job, self._tally
        if not tally.scenes and self._fan_out.is_waiting():
            self._history.clear()
        self._history.append((now, tally.scenes))
        then, scenes_then = self._history[0]
        rate = (tally.scenes - scenes_then) / (now - then) if tally.scenes > scenes_then and now > then else None
        progress = Progress(job.state.scene_count, self._backlog.already_done + tally.done, tally.failed, rate, True)
        self._on_progress(progress)
        if now >= self._next_heartbeat:
            self._next_heartbeat = now + HEARTBEAT_SECONDS
            write_heartbeat(open_folder(job.run_url), progress)
        return progress
