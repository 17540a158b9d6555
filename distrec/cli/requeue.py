"""The driver's job hands its run on to a new job when its wall time is up."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from distrec.cli.stopping import alarm_before, stopping_on_signals
from distrec.core.errors import DistrecError


@contextmanager
def handing_over(cluster: str, out: str, has_advanced: Callable[[], bool]) -> Iterator[None]:
    """Like `stopping_on_signals`, for the job that `distrec submit` has queued."""
    from distrec.pipeline.cluster_files import read_cluster_file
    from distrec.pipeline.job_scripts import DriverJob
    from distrec.store.folders import open_folder

    file = read_cluster_file(cluster)
    next_job = DriverJob(file, open_folder(out).url, sys.argv[sys.argv.index("run") + 1 :])

    def hand_over() -> str:
        if not has_advanced():  # or jobs would follow one another for ever
            return "The wall time is up, and this job has done no scene. Give the driver more time, and submit again."
        try:
            return f"The wall time is up. Job {next_job.submit()} does the rest."
        except DistrecError as error:
            return f"The wall time is up, and {error}. Submit the same command again."

    with stopping_on_signals(hand_over), alarm_before(file.driver_seconds):
        yield
