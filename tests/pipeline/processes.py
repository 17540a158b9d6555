"""Real processes for tests: the command line and Dask's, with faults if wanted."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

import distrec

PATIENCE_SECONDS = 120  # only so that a hang ends
TLS_ALERT = b"\x15\x03"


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
        time.sleep(0.05)
    return result


def distrec_command(*arguments, cwd=None, **faults):
    """Run the command line to its end."""
    command = [sys.executable, "-m", "distrec", *map(str, arguments)]
    return subprocess.run(
        command, env=environment(**faults), cwd=cwd, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def family(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def listeners(pid):
    found = (connection for process in family(pid) for connection in process.net_connections())
    return {connection.laddr for connection in found if connection.status == psutil.CONN_LISTEN}


def listening_hosts(pid):
    return {address.ip for address in listeners(pid)}


def talks_to_strangers(port):
    """Whether a port of the test's own cluster gives Dask's greeting to a client without the run's keys."""
    keyless = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    keyless.check_hostname, keyless.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as plain:
        plain.sendall(b"no TLS\r\n\r\n")  # a port without TLS sends its greeting all the same
        with suppress(ConnectionError):
            answer = plain.recv(4096)
            if answer.startswith(b"HTTP"):
                return False
            if answer and not answer.startswith(TLS_ALERT):
                return True
    with socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as plain, suppress(OSError):
        return bool(keyless.wrap_socket(plain).recv(1))
    return False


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

    def is_holding(self):
        return self._folder.exists() and any(self._folder.iterdir())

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
