"""The scripts that go to a job queue.

dask-jobqueue writes their headers. It quotes nothing, and queues expand characters in a header's paths,
so no path goes into a header: each script opens its own log, and every word of its command is quoted here.
"""

import shlex
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.cluster_files import ClusterFile, Resources
from distrec.pipeline.queues import QUEUES
from distrec.store.folders import DiskFolder, open_folder

_NO_QUEUE_LOG = {
    "slurm": ["-o /dev/null"],
    "pbs": ["-o /dev/null", "-j oe"],
    "sge": ["-o /dev/null", "-S /bin/bash"],  # SGE ignores a script's first line
    "lsf": ["-o /dev/null"],
}
_ACCOUNT_OPTION = {"slurm": "account", "pbs": "account", "sge": "project", "lsf": "project"}


def header(cluster: ClusterFile, resources: Resources, name: str) -> str:
    """The lines that tell the queue what a job needs."""
    try:
        job_class = getattr(import_module(f"dask_jobqueue.{cluster.system}"), f"{cluster.system.upper()}Job")
    except ImportError as error:
        raise DistrecError("job queues need one more package: pip install dask-jobqueue") from error
    job = job_class(
        name=name,
        job_name=name,
        cores=resources.cores,
        memory=resources.memory,
        walltime=resources.walltime,
        queue=resources.queue,
        job_extra_directives=[*_NO_QUEUE_LOG[cluster.system], *resources.directives],
        **{_ACCOUNT_OPTION[cluster.system]: resources.account},
    )
    return str(job.job_header)


def script(cluster: ClusterFile, job_header: str, log: Path, module: str, arguments: Sequence[str]) -> str:
    """A script that runs a Python module in the present folder."""
    lines = [
        "#!/usr/bin/env bash",
        job_header,
        "",
        f"exec >>{shlex.quote(str(log))} 2>&1",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        "export " + " ".join(f"{name}={value}" for name, value in ONE_THREAD_EACH.items()),
        *cluster.prologue,
        "exec " + shlex.join([cluster.python, "-m", module, *arguments]),
    ]
    return "\n".join(lines) + "\n"


def log_folder(run_url: str) -> Path:
    run = open_folder(run_url)
    return run.path / "logs" if isinstance(run, DiskFolder) else Path.cwd() / "distrec-logs"


class DriverJob:
    """The job that runs ``distrec run``."""

    def __init__(self, cluster: ClusterFile, run_url: str, arguments: Sequence[str]) -> None:
        self._queue = QUEUES[cluster.system]
        self.log = log_folder(run_url) / "driver.log"
        job_header = header(cluster, cluster.driver, "distrec")
        self.script = script(cluster, job_header, self.log, "distrec", ["run", *arguments])

    def submit(self) -> str:
        """Queue the job, and return its id."""
        self._queue.check_installed()
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DistrecError(f"cannot write to {self.log.parent}: {error.strerror}") from error
        return self._queue.submit_with_retries(self.script)
