"""Workers from a job queue: started, replaced when they end, and given back when they are not needed.

Dask's own adaptive mode does not replace a job that holds several workers, so the jobs are counted here.
"""

import logging
import math
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from distributed import Client, Security

from distrec.core.errors import DistrecError
from distrec.pipeline.cluster_files import ClusterFile
from distrec.pipeline.job_scripts import explaining_the_queue, job_class, job_options, log_folder, script

log = logging.getLogger(__name__)

WORK_PER_JOB_SECONDS = 60.0  # a further job is asked for only if it would be busy this long
GONE_SECONDS = 10.0  # without a worker, after which a job has ended; a crashed worker is back sooner
START_SECONDS = 180.0  # from a job's start until its workers have connected, on a slow shared disk
ORPHAN_SECONDS = 60  # after which a worker that finds no scheduler ends its job
LOG_LINES_SHOWN = 10


class WorkerJobs:
    def __init__(self, file: ClusterFile, cluster: Any, client: Client, logs: Path) -> None:
        self._file, self._cluster, self.client, self._logs = file, cluster, client, logs
        self.most_threads = file.jobs[1] * file.worker.cores
        self._last_seen: dict[str, float] = {}  # when each job last had a worker
        self._started: dict[str, float] = {}  # when each job that never had one was first seen to run

    def tend(self, cpu_seconds_left: float | None) -> None:
        """Bring the number of jobs to what the remaining work needs."""
        now, jobs = time.monotonic(), list(self._cluster.worker_spec)
        workers = self._cluster.scheduler_info["workers"].copy()
        job_of = {address: self._job_of(worker["name"]) for address, worker in workers.items()}
        self._last_seen.update(dict.fromkeys(job_of.values(), now))
        unwanted = [job for job in jobs if self._has_ended(job, now)]
        if unwanted:
            log.info("Worker jobs have ended, and will be replaced if needed: %s", ", ".join(unwanted))

        least, most = self._file.jobs
        needed = math.ceil((cpu_seconds_left or 0) / (WORK_PER_JOB_SECONDS * self._file.worker.cores))
        wanted = min(max(needed, least, 1), most)
        if (surplus := len(jobs) - len(unwanted) - wanted) > 0:
            busy = {job_of.get(address) for address, tasks in self.client.processing().items() if tasks}
            unwanted += [job for job in reversed(jobs) if job not in busy and job not in unwanted][:surplus]

        if unwanted or len(jobs) < wanted:
            with explaining_the_queue(self._file):
                self._cluster.sync(self._change, unwanted, wanted)

    async def _change(self, unwanted: list[str], wanted: int) -> None:
        """Not `scale`, which picks its own jobs to end, and leaves a refusal by the queue unreported."""
        specifications = self._cluster.worker_spec
        for job in unwanted:
            del specifications[job]
        while len(specifications) < wanted:
            specifications[f"worker-{uuid.uuid4().hex[:8]}"] = self._cluster.new_spec
        await self._cluster

    def _job_of(self, worker: str) -> str:
        return worker.rpartition("-")[0] if self._file.processes > 1 else worker

    def _has_ended(self, job: str, now: float) -> bool:
        if job in self._last_seen:
            return now - self._last_seen[job] > GONE_SECONDS
        job_log = self._logs / f"{job}.log"
        if not job_log.exists() or now - self._started.setdefault(job, now) <= START_SECONDS:
            return False
        if not self._last_seen:  # so the fault is not one node's
            ending = job_log.read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
            raise DistrecError("\n".join([f"a job started, but its workers did not connect; {job_log} ends:", *ending]))
        return True


@contextmanager
def worker_jobs(file: ClusterFile, run_url: str, scheduler_options: dict[str, Any]) -> Iterator[WorkerJobs]:
    """Start a scheduler that takes only TLS with keys made for this run. The block's end cancels all jobs."""
    logs = log_folder(run_url)
    worker_class = _worker_class(file, logs, scheduler_options["dashboard_address"])
    from dask_jobqueue import JobQueueCluster

    with ExitStack() as started:
        try:
            for folder in (logs, file.tls_folder):
                folder.mkdir(parents=True, exist_ok=True)
            cluster = JobQueueCluster(
                job_cls=worker_class,
                processes=file.processes,
                interface=file.interface,
                security=started.enter_context(_temporary_keys(file.tls_folder)),
                scheduler_options=scheduler_options,
                silence_logs=logging.CRITICAL,
                **job_options(file, file.worker, "distrec-worker"),
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise DistrecError(f"cannot start the scheduler: {error}") from error
        started.enter_context(cluster)
        log.info("Workers come from %s, and log to %s", file.system.upper(), logs)
        yield WorkerJobs(file, cluster, started.enter_context(Client(cluster, set_as_default=False)), logs)


@contextmanager
def _temporary_keys(parent: Path) -> Iterator[Security]:
    """In files that end with the block; those of dask-jobqueue last until they are garbage, which may be never."""
    made = Security.temporary()
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        files = {kind: Path(folder, f"{kind}.pem") for kind in ("cert", "key")}
        for kind, file in files.items():
            file.touch(0o600)
            file.write_text(made.get_tls_config_for_role("worker")[kind])
        paths = {f"tls_{role}_{kind}": str(files[kind]) for role in ("client", "scheduler", "worker") for kind in files}
        yield Security(require_encryption=True, tls_ca_file=str(files["cert"]), **paths)


def _worker_class(file: ClusterFile, logs: Path, http_address: str) -> Any:
    class WorkerJob(job_class(file.system)):  # type: ignore[misc]
        def __init__(self, scheduler: str, name: str, security: Any, **options: Any) -> None:
            super().__init__(scheduler, name, **options)
            self._tls = security.get_tls_config_for_role("worker")

        def job_script(self) -> str:
            options = {
                "name": self.name,
                "nworkers": file.processes,
                "nthreads": file.worker.cores // file.processes,
                "memory-limit": 0,  # the queue limits the job; Dask would limit each process to an equal share
                "death-timeout": ORPHAN_SECONDS,
                "dashboard-address": http_address,
                "interface": file.interface,
                "protocol": "tls",
                "tls-ca-file": self._tls["ca_file"],
                "tls-cert": self._tls["cert"],
                "tls-key": self._tls["key"],
            }
            arguments = [f"--{option}={value}" for option, value in options.items() if value is not None]
            command = [self.scheduler, "--no-dashboard", *arguments]
            return script(file, self.job_header, logs / f"{self.name}.log", "distributed.cli.dask_worker", command)

    return WorkerJob
