"""The commands of each job queue: submit a script, see which jobs are left, and cancel them."""

import getpass
import logging
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from distrec.core.errors import DistrecError

log = logging.getLogger(__name__)

ANSWER_SECONDS = 90  # while their server is down, some commands try for ever
RETRY_WAITS_SECONDS = (1.0, 3.0, 9.0)  # a busy server refuses in the same way as a wrong request, so each is retried


class RefusedError(DistrecError):
    """The queue has not taken a job."""


@dataclass(frozen=True)
class Queue:
    """Patterns are matched against whole lines, since a site may print any banner around them."""

    submit_command: str
    submitted: str  # the line that gives the job's id, as its first group that matches
    list_command: tuple[str, ...]  # the user's name follows
    listed: str  # the start of a line for a job that waits or runs; the group is its number
    cancel_command: str
    script_on_stdin: bool = False
    none_listed: str | None = None  # what the list command says when it fails only because there is no job

    def check_installed(self) -> None:
        if not shutil.which(self.submit_command):
            raise DistrecError(f"{self.submit_command} is not on the PATH; is this a machine that submits jobs?")

    def submit(self, script: str) -> str:
        """Queue a job and return its id, or raise RefusedError with all that the queue said."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "distrec.sh")
            file.write_bytes(os.fsencode(script))
            if self.script_on_stdin:
                answer = _call([self.submit_command], file.read_bytes())
            else:
                answer = _call([self.submit_command, str(file)])
        found = list(re.finditer(rf"^(?:{self.submitted})\s*$", answer.stdout, re.MULTILINE))
        if answer.returncode or not found:
            said = f"{answer.stderr.strip()}\n{answer.stdout.strip()}".strip() or f"exit status {answer.returncode}"
            raise RefusedError(f"{self.submit_command} refused the job: {said}")
        return next(filter(None, found[-1].groups()))

    def submit_with_retries(self, script: str) -> str:
        for wait in RETRY_WAITS_SECONDS:
            try:
                return self.submit(script)
            except RefusedError as error:
                log.info("%s; trying again in %g s.", error, wait)
                time.sleep(wait)
        return self.submit(script)

    def ended(self, ids: Collection[str]) -> set[str]:
        """Those of the user's jobs that neither wait nor run. None has ended while the queue does not answer."""
        answer = _call([*self.list_command, getpass.getuser()])
        if answer.returncode and not (self.none_listed and self.none_listed in answer.stderr + answer.stdout):
            return set()
        left = set(re.findall(rf"^ *{self.listed}", answer.stdout, re.MULTILINE))
        return {job for job in ids if job.partition(".")[0] not in left}

    def cancel(self, ids: Collection[str]) -> None:
        """A job that has ended already is no fault, and one that is missed ends when it finds no scheduler."""
        if ids:
            _call([self.cancel_command, *ids])


QUEUES = {
    "slurm": Queue(
        "sbatch",
        r"Submitted batch job (\d+)(?: on cluster \S+)?|(\d+)(?:;\S+)?",  # the latter after --parsable
        ("squeue", "--all", "--noheader", "--format=%i", "--user"),
        r"(\d+)\s*$",
        "scancel",
    ),
    "pbs": Queue(
        "qsub",
        r"(\d+(?:\.[\w.@-]+)?)",
        ("qstat", "-u"),
        r"(\d+)\S*(?!.* [CF] +\S+ *$) ",  # the last column but one is the state: complete, or finished
        "qdel",
    ),
    "sge": Queue(
        "qsub",
        r"Your job (\d+) .*|(\d+)",  # the latter after -terse
        ("qstat", "-u"),
        r"(\d+) +\S+ +\S+ +\S+ +[^E\s]",  # a job in the state E, for error, stays listed and never runs
        "qdel",
    ),
    "lsf": Queue(
        "bsub",
        r"Job <(\d+)> is submitted.*",
        ("bjobs", "-w", "-u"),
        r"(\d+) +\S+ +(?!DONE|EXIT)\S",
        "bkill",
        script_on_stdin=True,
        none_listed="No unfinished job found",
    ),
}


def _call(command: list[str], given: bytes = b"") -> subprocess.CompletedProcess[str]:
    # These variables would narrow what squeue lists.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    try:
        # In a session of its own, a signal to the driver's terminal or job cannot cut a cancellation short.
        answer = subprocess.run(
            command, input=given, capture_output=True, env=environment, timeout=ANSWER_SECONDS, start_new_session=True
        )
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"no answer in {ANSWER_SECONDS} s")
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, "", str(error))
    output, messages = (text.decode(errors="replace") for text in (answer.stdout, answer.stderr))
    return subprocess.CompletedProcess(command, answer.returncode, output, messages)
