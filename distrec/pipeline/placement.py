"""Where a run's tasks go, as the user asked."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

from dask.system import CPU_COUNT

from distrec.core.errors import DistrecError
from distrec.pipeline.backlog import Backlog
from distrec.pipeline.cluster_files import ClusterFile, read_cluster_file
from distrec.pipeline.fan_outs import Batches, FanOut, Pairs, Threads
from distrec.pipeline.libraries import publish_library
from distrec.pipeline.work import Job
from distrec.store.folders import open_folder

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

FanOutName = Literal["auto", "pairs", "batches"]

MOST_PAIR_THREADS = 16  # about what one scheduler can feed with pairs
MOST_SHARING_THREADS = 4  # that small scenes keep busy in one process, or as pairs on one scheduler
MANY_SCENES = 5000  # enough to repay the start of worker processes


@dataclass(frozen=True)
class Placement:
    """None of this changes a result."""

    workers: int | None = None  # threads on this machine; None: all its cores
    cluster: str | os.PathLike[str] | None = None  # "local", or a cluster file
    scheduler: str | None = None  # the address of a running one
    client: "Client | None" = None
    fan_out: FanOutName = "auto"
    dashboard: bool = False

    def __post_init__(self) -> None:
        if sum(choice is not None for choice in (self.cluster, self.scheduler, self.client)) > 1:
            raise DistrecError("give only one of a cluster, a scheduler and a client")
        if self.workers is not None and self.workers < 1:
            raise DistrecError(f"workers must be at least 1, not {self.workers}")
        if self.fan_out not in get_args(FanOutName):
            raise DistrecError(f"fan_out must be auto, pairs or batches, not {self.fan_out!r}")
        if (self.cluster_file or self.scheduler or self.client) and self.workers:
            log.warning("the number of workers applies to this machine only, and a cluster has its own")

    @cached_property
    def cluster_file(self) -> ClusterFile | None:
        return None if self.cluster in (None, "local") else read_cluster_file(str(self.cluster))

    @property
    def local_threads(self) -> int:
        return self.workers or CPU_COUNT


@contextmanager
def placed(job: Job, placement: Placement, backlog: Backlog) -> Iterator[FanOut]:
    """Start whatever the placement needs, and stop it at the end of the block."""
    on_cluster = any((placement.cluster, placement.scheduler, placement.client, placement.dashboard))
    if on_cluster or backlog.suspects:
        job = replace(job, library=publish_library(job.library, open_folder(job.run_url)))
    if not on_cluster:
        if placement.local_threads > MOST_SHARING_THREADS and len(backlog) >= MANY_SCENES:
            log.info("On small scenes, this many cores do more as processes: --cluster local --fan-out batches")
        yield Threads(job, placement.local_threads, share_pairs=placement.fan_out != "batches")
        return

    from distrec.pipeline.clusters import open_cluster

    with open_cluster(placement, job.run_url) as cluster:
        wide = cluster.planned_threads > MOST_PAIR_THREADS
        if placement.fan_out == "auto" and wide:
            log.info(
                "Fanning out in batches: one scheduler cannot feed %d threads with pairs.", cluster.planned_threads
            )
        in_batches = placement.fan_out == "batches" or (placement.fan_out == "auto" and wide)
        if not in_batches and cluster.planned_threads > MOST_SHARING_THREADS and len(backlog) >= MANY_SCENES:
            log.info("On small scenes, this many cores do more with --fan-out batches.")
        yield Batches(job, cluster) if in_batches else Pairs(job, cluster)
