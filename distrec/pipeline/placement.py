"""Where a run's tasks go, as the user asked."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, get_args

from dask.system import CPU_COUNT

from distrec.core.errors import DistrecError
from distrec.pipeline.cluster_files import ClusterFile, read_cluster_file

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)

FanOutName = Literal["auto", "pairs", "batches"]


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
