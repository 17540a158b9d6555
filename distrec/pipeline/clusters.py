"""Dask clusters: the user's own, or one started here, which takes only TLS with keys made for the run."""

import logging
import os
import platform
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from urllib.parse import urlsplit

import dask
from distributed import Client, LocalCluster, Security

from distrec.core.digests import build_name
from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline import tls
from distrec.pipeline.libraries import check_build
from distrec.pipeline.placement import Placement
from distrec.pipeline.queue_jobs import Worker, WorkerJobs, worker_jobs

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
ANY_LOOPBACK_PORT = f"{LOOPBACK}:0"  # Dask serves HTTP even without a dashboard, by default on every interface
DEAF_TO_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"  # the driver stops its workers itself
CONNECT_SECONDS = 15.0  # before a scheduler that does not answer is given up
POLL_SECONDS = 1.0  # between two looks at the workers
# HTTP has no password, so of Dask's pages only the dashboard is served: no logs, call stacks or proxy to other ports.
FEW_PAGES = {
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
}


class Cluster:
    """A client, and what the driver needs to know of the workers behind it."""

    def __init__(self, client: Client, jobs: WorkerJobs | None = None) -> None:
        self.client, self._jobs = client, jobs
        self._address = client.scheduler.address
        self._threads: dict[str, int] = {}  # by worker
        self._next_poll = 0.0
        self._said_waiting = False

    @property
    def threads(self) -> int:
        return sum(self._threads.values())

    @property
    def planned_threads(self) -> int:
        """With those that may still come from a job queue."""
        return self._jobs.most_threads if self._jobs else self.threads

    def tend(self, cpu_seconds_left: float | None) -> None:
        """Look for workers that have come or gone, and raise DistrecError if the scheduler has."""
        if self.client.status != "running":
            raise self._lost()
        if time.monotonic() < self._next_poll:
            return
        try:
            threads = self.client.nthreads()
            self._check_workers(list(threads.keys() - self._threads.keys()))
            workers = self._workers() if self._jobs else []
        except OSError as error:
            raise self._lost() from error
        self._threads = threads
        if self._jobs:
            self._jobs.tend(workers, cpu_seconds_left)
        if not threads and not self._said_waiting:
            log.info("Waiting for workers.")
        self._said_waiting = not threads
        self._next_poll = time.monotonic() + POLL_SECONDS

    def wait_for_a_worker(self) -> None:
        self.tend(None)
        if not self.planned_threads:
            lure = self.client.submit(os.getpid, pure=False)  # an adaptive cluster starts workers only for a task
            while not self.planned_threads:
                time.sleep(POLL_SECONDS)
                self.tend(None)
            lure.release()

    def _workers(self) -> list[Worker]:
        processing = self.client.processing()
        known = self.client.cluster.scheduler_info["workers"].copy()
        return [Worker(str(worker["name"]), bool(processing.get(address))) for address, worker in known.items()]

    def _check_workers(self, workers: list[str]) -> None:
        """Only functions that travel by name are run: another Python would crash on this one's bytecode."""
        if not workers:
            return
        for worker, version in self.client.run(platform.python_version, workers=workers, on_error="ignore").items():
            if version.split(".")[:2] != list(platform.python_version_tuple()[:2]):
                raise DistrecError(
                    f"the worker at {worker} has Python {version}, but this driver has {platform.python_version()}: "
                    "Dask needs the same minor version on all of them"
                )
        for worker, build in self.client.run(build_name, workers=workers, on_error="return").items():
            if not isinstance(build, OSError):  # which says that it has died since
                check_build(f"the worker at {worker}", build if isinstance(build, str) else "(none)", build_name())

    def _lost(self) -> DistrecError:
        return DistrecError(
            f"lost the scheduler at {self._address}; finished scenes are kept, and the same command does the rest"
        )


@contextmanager
def open_cluster(placement: Placement, run_url: str) -> Iterator[Cluster]:
    """Connect to the cluster that `placement` names, or start it. Only what is started here is stopped afterwards."""
    with ExitStack() as started:
        started.enter_context(tls.independent_connections())
        client, jobs = placement.client, None
        with dask.config.set(FEW_PAGES):
            if placement.scheduler:
                client = started.enter_context(_connect(placement.scheduler))
            elif placement.cluster_file:
                options = _scheduler_options(placement)
                client, jobs = started.enter_context(worker_jobs(placement.cluster_file, run_url, options))
            elif client is None:
                security = started.enter_context(tls.temporary_keys())
                client = started.enter_context(_connect(started.enter_context(_local_cluster(placement, security))))
        if placement.dashboard:
            _announce_dashboard(client.dashboard_link, behind_a_queue=jobs is not None)
        cluster = Cluster(client, jobs)
        cluster.wait_for_a_worker()
        yield cluster


def _scheduler_options(placement: Placement) -> dict[str, Any]:
    # By default a scene that crashes workers may kill four before the driver hears of it and isolates it.
    return {"dashboard": placement.dashboard, "dashboard_address": ANY_LOOPBACK_PORT, "allowed_failures": 0}


def _local_cluster(placement: Placement, security: Security) -> LocalCluster:
    """Worker processes of one thread each; or, for the dashboard of a threaded run, one worker in this process."""
    threads = placement.local_threads
    if placement.cluster:
        preload = [DEAF_TO_CTRL_C, tls.PRELOAD]
        workers = {"n_workers": threads, "threads_per_worker": 1, "env": ONE_THREAD_EACH, "preload": preload}
    else:
        workers = {"n_workers": 1, "threads_per_worker": threads, "processes": False}
    with dask.config.set({"distributed.worker.profile.enabled": False}):
        return LocalCluster(
            host=LOOPBACK,
            protocol="tls://",
            security=security,
            dashboard_address=ANY_LOOPBACK_PORT,
            scheduler_kwargs=_scheduler_options(placement),
            memory_limit=0,  # an equal share for each would refuse a large scene that the machine has room for
            silence_logs=logging.CRITICAL,
            **workers,
        )


def _connect(scheduler: str | LocalCluster) -> Client:
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise DistrecError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


def _announce_dashboard(link: str, behind_a_queue: bool) -> None:
    log.info("Dashboard: %s", link)
    if behind_a_queue:
        port = urlsplit(link).port
        log.info("From another machine, first: ssh -N -L %s:%s:%s %s", port, LOOPBACK, port, socket.gethostname())
