"""The scripts that go to a job queue.

dask-jobqueue writes their headers and submits them. It quotes nothing, and queues expand characters in a header's
paths, so no path goes into a header: each script opens its own log, and every word of its command is quoted here.
"""

import asyncio
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.cluster_files import ClusterFile, Resources
from distrec.store.folders import DiskFolder, open_folder

_NO_QUEUE_LOG = {
    "slurm": ["-o /dev/null"],
    "pbs": ["-o /dev/null", "-j oe"],
    "sge": ["-o /dev/null", "-S /bin/bash"],  # SGE ignores a script's first line
    "lsf": ["-o /dev/null"],
}
_ACCOUNT_OPTION = {"slurm": "account", "pbs": "account", "sge": "project", "lsf": "project"}


def job_class(system: str) -> Any:
    """dask-jobqueue's class for one job."""
    try:
        import_module("cryptography")
        return getattr(import_module(f"dask_jobqueue.{system}"), f"{system.upper()}Job")
    except ImportError as error:
        raise DistrecError("job queues need two more packages: pip install dask-jobqueue cryptography") from error


def job_options(cluster: ClusterFile, resources: Resources, name: str) -> dict[str, Any]:
    """The arguments from which `job_class` makes a header."""
    return {
        "job_name": name,
        "cores": resources.cores,
        "memory": resources.memory,
        "walltime": resources.walltime,
        "queue": resources.queue,
        _ACCOUNT_OPTION[cluster.system]: resources.account,
        "job_extra_directives": [*_NO_QUEUE_LOG[cluster.system], *resources.directives],
    }


def script(cluster: ClusterFile, header: str, log: Path, module: str, arguments: Sequence[str]) -> str:
    """A script that runs a Python module in the present folder."""
    lines = [
        "#!/usr/bin/env bash",
        header,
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


@contextmanager
def explaining_the_queue(cluster: ClusterFile) -> Iterator[None]:
    """Turn a failure to submit into a message with what the queue said."""
    command = job_class(cluster.system).submit_command
    if not shutil.which(command):
        raise DistrecError(
            f"{command} is not on the PATH; is this a machine that submits {cluster.system.upper()} jobs?"
        )
    try:
        yield
    except (RuntimeError, ValueError, OSError) as error:
        raise DistrecError(f"{command} refused the job: {str(error).rpartition('stderr:')[2].strip()}") from error


class DriverJob:
    """The job that runs ``distrec run``."""

    def __init__(self, cluster: ClusterFile, run_url: str, arguments: Sequence[str]) -> None:
        self._cluster = cluster
        self.log = log_folder(run_url) / "driver.log"
        self._job = job_class(cluster.system)(name="driver", **job_options(cluster, cluster.driver, "distrec"))
        self.script = script(cluster, self._job.job_header, self.log, "distrec", ["run", *arguments])
        self._job.job_script = lambda: self.script

    def submit(self) -> str:
        """Queue the job, and return its id."""
        with explaining_the_queue(self._cluster):
            self.log.parent.mkdir(parents=True, exist_ok=True)
            asyncio.run(self._job.start())
        return str(self._job.job_id)
