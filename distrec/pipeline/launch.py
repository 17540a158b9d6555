"""Starting what a placement asks for, and choosing the fan-out."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from distrec.pipeline.backlog import Backlog
from distrec.pipeline.fan_outs import Batches, FanOut, Pairs, PairsOrBatches, Threads
from distrec.pipeline.libraries import publish_library
from distrec.pipeline.placement import Placement
from distrec.pipeline.work import Job
from distrec.store.folders import open_folder

log = logging.getLogger(__name__)

MOST_PAIR_THREADS = 16  # on more, a scheduler feeds only the pairs of very large scenes


@contextmanager
def launched(job: Job, placement: Placement, backlog: Backlog) -> Iterator[FanOut]:
    """Start whatever the placement needs, and stop it at the end of the block."""
    on_cluster = any((placement.cluster, placement.scheduler, placement.client, placement.dashboard))
    if not on_cluster:
        threads, fan_out = placement.local_threads, placement.fan_out
        # Each child would read an archive or a video from its start.
        may_hand_over = threads > 1 and fan_out != "pairs" and not backlog.has_streams()
        yield Threads(job, threads, backlog.suspects, fan_out != "batches", may_hand_over)
        return

    from distrec.pipeline.clusters import open_cluster

    job = replace(job, library=publish_library(job.library, open_folder(job.run_url)))
    with open_cluster(placement, job.run_url) as cluster:
        if placement.fan_out != "auto":
            yield Batches(job, cluster) if placement.fan_out == "batches" else Pairs(job, cluster)
        elif cluster.planned_threads > MOST_PAIR_THREADS:
            log.info(
                "Fanning out in batches: one scheduler cannot feed %d threads with pairs.", cluster.planned_threads
            )
            yield Batches(job, cluster)
        elif backlog.has_streams():
            log.info("Fanning out in batches, so that each stretch of an archive or a video is read by one worker.")
            yield Batches(job, cluster)
        else:
            yield PairsOrBatches(job, cluster)
