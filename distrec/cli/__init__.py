"""The command line. Each command parses, calls and prints, and imports what it calls only when it runs."""

import atexit
import gc
import os
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from distrec.cli.console import print_notes
from distrec.cli.statuses import CRASHED, SOME_FAILED, WRONG_CALL, SomeScenesFailed
from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.inputs.urls import public_text
from distrec.pipeline.memory import keep_freed_memory


def main() -> None:
    """Run the command in ``sys.argv``."""
    try:
        _run_command()
    except SomeScenesFailed:
        sys.exit(SOME_FAILED)
    except DistrecError as error:
        _fail(WRONG_CALL, f"distrec: {error}\n")
    except SystemExit as ending:
        if ending.code != SOME_FAILED:
            raise
        _fail(CRASHED, traceback.format_exc())  # Typer has taken an EOFError or a broken pipe for the user's wish
    except Exception:
        _fail(CRASHED, traceback.format_exc())


def _run_command() -> None:
    from distrec.cli.app import app

    os.environ.update(ONE_THREAD_EACH)
    keep_freed_memory()
    atexit.register(gc.freeze)  # saves the 0.2 s in which Python would collect its modules' garbage at the end
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # names are any text
    print_notes()
    app(prog_name="distrec")


def _fail(status: int, message: str) -> NoReturn:
    with suppress(OSError):
        sys.stderr.write(public_text(message))
    sys.exit(status)
