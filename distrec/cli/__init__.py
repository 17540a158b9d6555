"""The command line. Each command parses, calls and prints, and imports what it calls only when it runs."""

import atexit
import gc
import os
import sys

from distrec.cli.console import print_notes
from distrec.core.errors import DistrecError
from distrec.core.threads import ONE_THREAD_EACH
from distrec.pipeline.memory import keep_freed_memory

WRONG_CALL = 2  # exit status


def main() -> None:
    """Run the command in ``sys.argv``."""
    from distrec.cli.app import app

    os.environ.update(ONE_THREAD_EACH)
    keep_freed_memory()
    atexit.register(gc.freeze)  # saves the 0.2 s in which Python would collect its modules' garbage at the end
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]  # names are any text
    print_notes()
    try:
        app(prog_name="distrec")
    except DistrecError as error:
        print(f"distrec: {error}", file=sys.stderr)
        sys.exit(WRONG_CALL)
