"""Real processes for tests: the command line and Dask's, with faults if wanted."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import distrec

PATIENCE_SECONDS = 120  # only so that a hang ends


def environment(**faults):
    folders = [Path(__file__).parent / "faults", Path(distrec.__file__).parents[1]]
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PYTHONDONTWRITEBYTECODE": "",  # without bytecode, every process would take three times as long to start
        "FAULTS": json.dumps(faults, default=str),
    }


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)
    return result


def distrec_command(*arguments, cwd=None, **faults):
    """Run the command line to its end."""
    command = [sys.executable, "-m", "distrec", *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**faults), cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def listening_hosts(pid):
    sockets = (socket for process in family(pid) for socket in process.net_connections())
    return {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN}


class Process(subprocess.Popen):
    """A Python module in the background. It and its children end with the `with` block."""

    def __init__(self, log, module, *arguments, env=None):
        self._log = log
        with log.open("w") as output:
            command = [sys.executable, "-m", module, *map(str, arguments)]
            super().__init__(command, env=env or environment(), stdout=output, stderr=output, start_new_session=True)

    @property
    def output(self):
        return self._log.read_text()

    def finish(self):
        return self.wait(PATIENCE_SECONDS)

    def __exit__(self, *_):
        with suppress(psutil.NoSuchProcess):
            for process in family(self.pid) if self.poll() is None else ():
                process.kill()
        self.wait()


class Gate:
    """Holds whichever process decodes one scene, so that a test can act in the middle of a run."""

    def __init__(self, folder, scene):
        self._folder = folder / "gate"
        self._folder.mkdir()
        self.faults = {"hold_on": scene, "gate": self._folder}
        self.environment = environment(**self.faults)

    def holder(self):
        """Wait until the scene is reached, and return the id of the process that has it."""
        return int(wait_until(lambda: next(self._folder.iterdir(), None)).name)

    def open(self):
        shutil.rmtree(self._folder)


class DaskCluster(ExitStack):
    """A scheduler and one worker on loopback, as a user would start them."""

    def __init__(self, folder, worker_environment):
        super().__init__()
        quiet = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        file = folder / "scheduler.json"
        self.scheduler = self.enter_context(
            Process(
                folder / "scheduler.log",
                "distributed.cli.dask_scheduler",
                "--port=0",
                f"--scheduler-file={file}",
                *quiet,
            )
        )
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        arguments = [self.address, "--nthreads=2", "--no-nanny", *quiet]
        self.enter_context(
            Process(folder / "worker.log", "distributed.cli.dask_worker", *arguments, env=worker_environment)
        )
