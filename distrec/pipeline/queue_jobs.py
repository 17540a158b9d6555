"""Workers from a job queue: started, replaced when they end, and given back when they are not needed.

Dask's own adaptive mode does not replace a job that holds several workers, and takes one refusal by the queue for the
end of the cluster, so the jobs are counted here.
"""

import logging
import math
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from distributed import Client, Scheduler, SpecCluster

from distrec.core.errors import DistrecError
from distrec.pipeline import tls
from distrec.pipeline.cluster_files import ClusterFile
from distrec.pipeline.job_scripts import header, log_folder, script
from distrec.pipeline.queues import QUEUES, RETRY_WAITS_SECONDS, RefusedError

log = logging.getLogger(__name__)

WORK_PER_JOB_SECONDS = 60.0  # a further job is asked for only if it would be busy this long
GONE_SECONDS = 10.0  # without a worker, after which a job has ended; a crashed worker is back sooner
START_SECONDS = 180.0  # from a job's start until its workers have connected, on a slow shared disk
ASKING_SECONDS = 30.0  # between two questions to the queue about jobs that have had no worker yet
LONGEST_RETRY_WAIT_SECONDS = 60.0
MOST_REFUSALS = 15  # in a row, with no job left; that takes over ten minutes, in which a queue's server can restart
MOST_FAILED_ROUNDS = 3  # of jobs that end before they have had a worker, with none connected in between
ORPHAN_SECONDS = 60  # after which a worker that finds no scheduler ends its job
LOG_LINES_SHOWN = 10


class Worker(NamedTuple):
    name: str
    is_busy: bool


@dataclass
class _Job:
    id: str  # the queue's
    started: float | None = None  # when its log was first seen
    last_seen: float | None = None  # when it last had a worker


class WorkerJobs:
    """`script_of` gives the script of the job with a name, whose workers are named after it."""

    def __init__(self, file: ClusterFile, logs: Path, script_of: Callable[[str], str]) -> None:
        self._file, self._logs, self._script_of = file, logs, script_of
        self._queue = QUEUES[file.system]
        self.most_threads = file.jobs[1] * file.worker.cores
        self._jobs: dict[str, _Job] = {}  # by name
        self._ever_accepted = self._ever_connected = False
        self._refusals = self._failed_rounds = 0
        self._next_submission = 0.0
        self._next_question = time.monotonic() + ASKING_SECONDS

    def tend(self, workers: Iterable[Worker], cpu_seconds_left: float | None) -> None:
        """Bring the number of jobs to what the remaining work needs."""
        now, busy = time.monotonic(), set()
        for worker in workers:
            name = worker.name.rpartition("-")[0] if self._file.processes > 1 else worker.name
            if name in self._jobs:
                self._jobs[name].last_seen = now
            if worker.is_busy:
                busy.add(name)
            self._ever_connected, self._failed_rounds = True, 0
        if ended := self._ended(now):
            log.info("Worker jobs have ended, and will be replaced if needed: %s", ", ".join(ended))
            self._cancel(ended)

        least, most = self._file.jobs
        needed = math.ceil((cpu_seconds_left or 0) / (WORK_PER_JOB_SECONDS * self._file.worker.cores))
        wanted = min(max(needed, least, 1), most)
        idle = [name for name in reversed(self._jobs) if name not in busy]
        self._cancel(idle[: max(len(self._jobs) - wanted, 0)])
        while len(self._jobs) < wanted and now >= self._next_submission:
            self._submit()

    def cancel_all(self) -> None:
        self._cancel(list(self._jobs))

    def _cancel(self, names: list[str]) -> None:
        self._queue.cancel([self._jobs[name].id for name in names])
        for name in names:
            del self._jobs[name]

    def _submit(self) -> None:
        # A request that timed out may have been queued all the same, so no name is used twice.
        name = f"worker-{uuid.uuid4().hex[:8]}"
        try:
            self._jobs[name] = _Job(self._queue.submit(self._script_of(name)))
        except RefusedError as error:
            waits = [*RETRY_WAITS_SECONDS, LONGEST_RETRY_WAIT_SECONDS]
            wait = waits[min(self._refusals, len(waits) - 1)]
            self._refusals += 1
            if not self._jobs and self._refusals >= (MOST_REFUSALS if self._ever_accepted else len(waits)):
                raise
            if self._refusals == 1:
                log.warning("%s; trying again", error)
            self._next_submission = time.monotonic() + wait
        else:
            self._ever_accepted, self._refusals = True, 0

    def _ended(self, now: float) -> list[str]:
        lost = [name for name, job in self._jobs.items() if job.last_seen and now - job.last_seen > GONE_SECONDS]
        silent = {name: job for name, job in self._jobs.items() if job.last_seen is None}
        stuck = [name for name, job in silent.items() if self._is_stuck(name, job, now)]
        if stuck and not self._ever_connected:  # so the fault is not one node's
            raise self._failure("a job started, but its workers did not connect", stuck[0])
        vanished = self._vanished(silent, now)
        self._failed_rounds += bool(vanished)
        if self._failed_rounds >= MOST_FAILED_ROUNDS:
            job = silent[vanished[0]]
            raise self._failure(
                f"jobs keep leaving the queue before their workers connect, as {job.id} did", vanished[0]
            )
        return list(dict.fromkeys(lost + stuck + vanished))

    def _is_stuck(self, name: str, job: _Job, now: float) -> bool:
        if job.started is None and (self._logs / f"{name}.log").exists():
            job.started = now
        return job.started is not None and now - job.started > START_SECONDS

    def _vanished(self, silent: Mapping[str, _Job], now: float) -> list[str]:
        if not silent:
            self._next_question = now + ASKING_SECONDS  # a queue may take a moment to list a new job
        if not silent or now < self._next_question:
            return []
        self._next_question = now + ASKING_SECONDS
        ended = self._queue.ended([job.id for job in silent.values()])
        return [name for name, job in silent.items() if job.id in ended]

    def _failure(self, what: str, name: str) -> DistrecError:
        job_log = self._logs / f"{name}.log"
        if not job_log.exists():
            return DistrecError(f"{what}; it never wrote {job_log}, so ask the queue why, and check that nodes see it")
        ending = job_log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
        return DistrecError("\n".join([f"{what}; {job_log} ends:", *ending]))


@contextmanager
def worker_jobs(
    file: ClusterFile, run_url: str, scheduler_options: dict[str, Any]
) -> Iterator[tuple[Client, WorkerJobs]]:
    """Start a scheduler that takes only TLS with keys made for this run. The block's end cancels all jobs."""
    logs, job_header = log_folder(run_url), header(file, file.worker, "distrec-worker")
    QUEUES[file.system].check_installed()
    with ExitStack() as started:
        try:
            for folder in (logs, file.tls_folder):
                folder.mkdir(parents=True, exist_ok=True)
            security = started.enter_context(tls.temporary_keys(file.tls_folder))
            listening = {"protocol": "tls://", "interface": file.interface, "port": 0, "security": security}
            scheduler = {"cls": Scheduler, "options": listening | scheduler_options}
            cluster = started.enter_context(
                SpecCluster(scheduler=scheduler, security=security, silence_logs=logging.CRITICAL)
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise DistrecError(f"cannot start the scheduler: {error}") from error
        keys = security.get_tls_config_for_role("worker")
        options = {
            "nworkers": file.processes,
            "nthreads": file.worker.cores // file.processes,
            "memory-limit": 0,  # the queue limits the job; Dask would limit each process to an equal share
            "death-timeout": ORPHAN_SECONDS,
            "dashboard-address": scheduler_options["dashboard_address"],
            "interface": file.interface,
            "protocol": "tls",
            "tls-ca-file": keys["ca_file"],
            "tls-cert": keys["cert"],
            "tls-key": keys["key"],
            "preload": tls.PRELOAD,
            "preload-nanny": tls.PRELOAD,
        }
        arguments = [f"--{option}={value}" for option, value in options.items() if value is not None]

        def script_of(name: str) -> str:
            command = [cluster.scheduler_address, "--no-dashboard", f"--name={name}", *arguments]
            return script(file, job_header, logs / f"{name}.log", "distributed.cli.dask_worker", command)

        log.info("Workers come from %s, and log to %s", file.system.upper(), logs)
        client, jobs = started.enter_context(Client(cluster, set_as_default=False)), WorkerJobs(file, logs, script_of)
        started.callback(jobs.cancel_all)  # comes first, as a queue allows little time after its signal
        yield client, jobs
