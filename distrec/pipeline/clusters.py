"""Dask clusters: the user's own, or one started here. What is started here listens on loopback, or else needs TLS."""

import logging
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import dask
from distributed import Client, LocalCluster

from distrec.core.digests import build_name
from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.libraries import check_build

if TYPE_CHECKING:
    from distrec.pipeline.placement import Placement
    from distrec.pipeline.queue_jobs import WorkerJobs

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
ANY_LOOPBACK_PORT = f"{LOOPBACK}:0"  # Dask serves HTTP even without a dashboard, by default on every interface
DEAF_TO_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"  # the driver stops its workers itself
CONNECT_SECONDS = 15.0  # before a scheduler that does not answer is given up
POLL_SECONDS = 1.0  # between two looks at the workers


class Cluster:
    """A client, and what the driver needs to know of the workers behind it."""

    def __init__(self, client: Client, jobs: "WorkerJobs | None" = None) -> None:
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
            self._check_builds(threads.keys() - self._threads.keys())
        except OSError as error:
            raise self._lost() from error
        self._threads = threads
        if self._jobs:
            self._jobs.tend(cpu_seconds_left)
        if not threads and not self._said_waiting:
            log.info("Waiting for workers.")
        self._said_waiting = not threads
        self._next_poll = time.monotonic() + POLL_SECONDS

    def wait_for_a_worker(self) -> None:
        self.tend(None)
        while not self.planned_threads:
            time.sleep(POLL_SECONDS)
            self.tend(None)

    def _check_builds(self, workers: set[str]) -> None:
        def build_of_worker() -> str:  # nested, so that it travels whole and runs where distrec does not
            try:
                from distrec.core.digests import build_name
            except ImportError:
                return "(none)"
            return build_name()

        if workers:
            for worker, build in self.client.run(build_of_worker, workers=list(workers), on_error="ignore").items():
                check_build(f"the worker at {worker}", build, build_name())

    def _lost(self) -> DistrecError:
        return DistrecError(
            f"lost the scheduler at {self._address}; finished scenes are kept, and the same command does the rest"
        )


@contextmanager
def open_cluster(placement: "Placement", run_url: str) -> Iterator[Cluster]:
    """Connect to the cluster that `placement` names, or start it. Only what is started here is stopped afterwards."""
    with ExitStack() as started:
        client, jobs = placement.client, None
        if placement.scheduler:
            client = started.enter_context(_connect(placement.scheduler))
        elif placement.cluster_file:
            from distrec.pipeline.queue_jobs import worker_jobs

            jobs = started.enter_context(worker_jobs(placement.cluster_file, run_url, scheduler_options(placement)))
            client = jobs.client
        elif client is None:
            client = started.enter_context(_connect(started.enter_context(_local_cluster(placement))))
        if placement.dashboard:
            _announce_dashboard(client.dashboard_link, behind_a_queue=jobs is not None)
        cluster = Cluster(client, jobs)
        cluster.wait_for_a_worker()
        yield cluster


def scheduler_options(placement: "Placement") -> dict[str, Any]:
    # By default a scene that crashes workers may kill four before the driver hears of it and isolates it.
    return {"dashboard": placement.dashboard, "dashboard_address": ANY_LOOPBACK_PORT, "allowed_failures": 0}


def _local_cluster(placement: "Placement") -> LocalCluster:
    """Worker processes of one thread each; or, for the dashboard of a threaded run, one worker in this process."""
    threads = placement.local_threads
    if placement.cluster:
        workers = {"n_workers": threads, "threads_per_worker": 1, "env": ONE_THREAD_EACH, "preload": [DEAF_TO_CTRL_C]}
    else:
        workers = {"n_workers": 1, "threads_per_worker": threads, "processes": False}
    with dask.config.set({"distributed.worker.profile.enabled": False}):
        return LocalCluster(
            host=LOOPBACK,
            protocol="tcp://",
            dashboard_address=ANY_LOOPBACK_PORT,
            scheduler_kwargs=scheduler_options(placement),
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
