"""A child process that does one scene at a time for its parent, through pipes. It writes nothing and opens no port."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.graph import SerialScheduler, run_scene
from distrec.pipeline.libraries import matcher_of
from distrec.pipeline.tasks import failure_from
from distrec.pipeline.work import Failure, Item, Job, Outcome

CRASHED = "it crashed its process"  # starts the error of such a scene, which is never tried outside a child again


class Child(subprocess.Popen[bytes]):
    """Not from `multiprocessing`, which allows a Dask worker no children and runs the user's script again."""

    def __init__(self) -> None:
        package_parent = str(Path(__file__).parents[2])
        program = (
            f"import sys; sys.path.append({package_parent!r})\n"
            "from distrec.pipeline.memory import lasting_objects\n"
            f"with lasting_objects(): from {__name__} import serve\n"
            "serve()"
        )
        super().__init__(
            [sys.executable, "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD_EACH,
            # Ctrl-C must not look like a crash; the child ends when its input does. Windows has only the latter way.
            start_new_session=os.name == "posix",
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def prepare(self, job: Job) -> Failure | None:
        """Wait until it has loaded the library. This comes before any scene."""
        return cast(Failure | None, self._ask(job))

    def do(self, item: Item) -> Outcome:
        return cast(Outcome, self._ask(item))

    def close(self) -> None:
        """Close its pipes and wait for it, as leaving a `with` block does."""
        with suppress(BrokenPipeError), self:
            pass

    def _ask(self, question: Job | Item) -> Any:
        assert self.stdin and self.stdout
        try:
            _send(question, self.stdin)
            return pickle.load(self.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError) as error:
            if isinstance(error, pickle.UnpicklingError):  # it may live on, and wait for the next question
                self.kill()
            status = self.wait()
            return Failure(f"{CRASHED} ({signal.strsignal(-status) if status < 0 else f'exit status {status}'})")


def serve() -> None:
    """The child's side: read a job, and then answer each scene with its outcome."""
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # nothing that a library prints may reach the answers
    with suppress(EOFError, BrokenPipeError):
        job = pickle.load(questions)
        try:
            matcher_of(job.library)
        except DistrecError as error:
            return _send(failure_from(error), answers)
        _send(None, answers)
        while True:
            _send(run_scene(job, pickle.load(questions), SerialScheduler()), answers)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
