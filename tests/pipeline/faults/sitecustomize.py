"""Injects the faults named in ``$FAULTS`` into every Python process that has this folder on its path.

It watches files being opened, so the product needs no hooks for it.
"""

import errno
import itertools
import json
import os
import signal
import sys
import time
import traceback
from pathlib import Path

FAULTS = json.loads(os.environ.get("FAULTS", "{}"))
_writes = itertools.count(1)


def _is_decoding():
    return any(frame.f_code.co_name == "read_scene" for frame, _ in traceback.walk_stack(sys._getframe()))


def _on_scene(name):
    if name in FAULTS.get("crash_on", ()) and _is_decoding():
        signal.raise_signal(signal.SIGSEGV)
    if name == FAULTS.get("hold_on") and _is_decoding():
        gate = Path(FAULTS["gate"])
        if gate.exists():
            (gate / str(os.getpid())).touch()
        while gate.exists():
            time.sleep(0.02)


def _on_write(path):
    if FAULTS.get("disk_full_in", "\0") in path:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if FAULTS.get("kill_in", "\0") in path and next(_writes) == FAULTS["kill_at_write"]:
        signal.raise_signal(signal.SIGKILL)


def _watch(event, arguments):
    if event == "open" and isinstance(arguments[0], str | Path):
        path = str(arguments[0])
        if arguments[2] & os.O_WRONLY:
            _on_write(path)
        else:
            _on_scene(path.rpartition("/")[2])


if FAULTS:
    sys.addaudithook(_watch)
