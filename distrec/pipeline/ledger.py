"""Gathers finished scenes and commits them in batches."""

import threading
import time

from distrec.inputs.scenes.refs import SceneRef
from distrec.pipeline.work import Failure, Job, Outcome, Result
from distrec.store.batches import new_batch_name, write_batch
from distrec.store.features import write_features
from distrec.store.folders import open_folder
from distrec.store.layout import in_store
from distrec.store.tables import keep_rows

# A commit costs about 20 ms and 60 files whatever it holds, while a kill loses what is not committed.
BATCH_SCENES = 256
BATCH_BYTES = 32 << 20  # of features, which wait in memory
SHORTEST_WAIT_SECONDS = 2.0  # a scene waits as long as the ledger had been open before it, within these limits
LONGEST_WAIT_SECONDS = 30.0


class Ledger:
    """Safe to share between threads: whichever fills a batch commits it, while the others go on."""

    def __init__(self, job: Job, shortest_wait_seconds: float = SHORTEST_WAIT_SECONDS) -> None:
        self._job, self._shortest_wait = job, shortest_wait_seconds
        self._opened = time.monotonic()
        self._lock = threading.Lock()
        self._waiting: list[tuple[SceneRef, Outcome]] = []
        self._bytes = 0
        self._due = 0.0

    def add(self, ref: SceneRef, outcome: Outcome) -> None:
        with self._lock:
            if not self._waiting:
                now = time.monotonic()
                self._due = now + min(max(now - self._opened, self._shortest_wait), LONGEST_WAIT_SECONDS)
            self._waiting.append((ref, outcome))
            if isinstance(outcome, Result):
                self._bytes += sum(array.nbytes for part in outcome.features.values() for array in part.values())
        self.commit(only_if_due=True)

    def commit(self, *, only_if_due: bool = False) -> None:
        with self._lock:
            due = len(self._waiting) >= BATCH_SCENES or self._bytes >= BATCH_BYTES or time.monotonic() >= self._due
            if not self._waiting or (only_if_due and not due):
                return
            scenes, self._waiting, self._bytes = self._waiting, [], 0
        _commit(self._job, sorted(scenes, key=lambda scene: scene[0].name))


def _commit(job: Job, scenes: list[tuple[SceneRef, Outcome]]) -> None:
    """The results come last, so a scene that is done has its features and its rows."""
    folder, state, batch = open_folder(job.run_url), job.state, new_batch_name()
    results = {row: outcome for row, (_, outcome) in enumerate(scenes) if isinstance(outcome, Result)}
    errors = {row: outcome.error for row, (_, outcome) in enumerate(scenes) if isinstance(outcome, Failure)}
    if features := [(scenes[row][0], result.features) for row, result in results.items() if result.features]:
        write_features(folder, in_store(f"{state.features}/{batch}"), features)
    keep_rows(folder, state, batch, {row: result.rows for row, result in results.items()})
    findings = [(ref, results[row].findings._asdict() if row in results else {}) for row, (ref, _) in enumerate(scenes)]
    checksums = [results[row].checksum if row in results else None for row in range(len(scenes))]
    write_batch(folder, in_store(f"{state.results}/{batch}"), findings, {"errors": errors, "checksums": checksums})
