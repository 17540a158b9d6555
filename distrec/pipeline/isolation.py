"""Scenes that were under way when a process died, done again in a process of their own.

Several scenes are under way at any time, and the cause may have been none of them. A child that is given one scene
at a time shows which, if any, is to blame.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.graph import SerialScheduler, run_scene
from distrec.pipeline.ledger import Ledger
from distrec.pipeline.libraries import matcher_of
from distrec.pipeline.work import Failure, Item, Job, Outcome, Tally

CRASHED = "it crashed its process"  # starts the error of such a scene, which is never tried outside a child again

_one_child = threading.Lock()  # each holds a copy of the library


def run_isolated(job: Job, items: Sequence[Item]) -> Tally:
    """Do and commit scenes, replacing the child whenever one kills it."""
    ledger, tally, waiting = Ledger(job), Tally(), list(reversed(items))
    with _one_child:
        while waiting:
            with _Child(job) as child:
                while waiting and child.poll() is None:
                    item, started = waiting.pop(), time.perf_counter()
                    outcome = child.do(item)
                    ledger.add(item.ref, outcome)
                    tally = tally.plus(Tally.of(outcome, time.perf_counter() - started))
    ledger.commit()
    return tally


class _Child(subprocess.Popen[bytes]):
    """Not from `multiprocessing`, which allows a Dask worker no children and runs the user's script again."""

    def __init__(self, job: Job) -> None:
        package_parent = str(Path(__file__).parents[2])
        program = f"import sys; sys.path.append({package_parent!r}); from {__name__} import serve; serve()"
        super().__init__(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD_EACH,
            # Ctrl-C must not look like a crash; the child ends when its input does. Windows has only the latter way.
            start_new_session=os.name == "posix",
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if refusal := self._ask(job):
            raise DistrecError(f"cannot start a process to try scenes one at a time: {refusal.error}")

    def do(self, item: Item) -> Outcome:
        return cast(Outcome, self._ask(item))

    def _ask(self, question: Job | Item) -> Any:
        assert self.stdin and self.stdout
        try:
            _send(question, self.stdin)
            return pickle.load(self.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            status = self.wait()
            return Failure(f"{CRASHED} ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})")


def serve() -> None:
    """The child's side: read a job, and then answer each scene with its outcome."""
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nothing that a library prints may reach the answers
    with suppress(EOFError, BrokenPipeError):
        job = pickle.load(questions)
        matcher_of(job.library)
        _send(None, answers)
        while True:
            _send(run_scene(job, pickle.load(questions), SerialScheduler()), answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()
