"""How far a run has got. The driver writes this down every few seconds, for `distrec status`."""

import json
import os
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from distrec.store.folders import Folder, InUseError
from distrec.store.layout import WORK

HEARTBEAT_SECONDS = 2.0  # between two writes
SILENCE_SECONDS = 120.0  # after which a driver on another machine is taken for dead; allows for clocks that differ
_PATH = f"{WORK}/progress.json"


@dataclass(frozen=True)
class Progress:
    """Counts of scenes."""

    total: int
    done: int
    failed: int
    rate: float | None = None  # scenes a second, lately; None before it is known, and when nothing runs
    running: bool = False

    @property
    def pending(self) -> int:
        return self.total - self.done - self.failed

    @property
    def seconds_left(self) -> float | None:
        return self.pending / self.rate if self.rate else None


@dataclass(frozen=True)
class _Driver:
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    time: float = field(default_factory=time.time)

    def is_alive(self) -> bool:
        import psutil

        if time.time() - self.time > SILENCE_SECONDS:
            return False
        try:
            return self.host != socket.gethostname() or psutil.Process(self.pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False


def write_heartbeat(folder: Folder, progress: Progress) -> None:
    with suppress(InUseError):  # the next one comes soon
        folder.write(_PATH, json.dumps({"progress": asdict(progress), "driver": asdict(_Driver())}).encode())


def clear_heartbeat(folder: Folder) -> None:
    folder.remove(_PATH)


def read_heartbeat(folder: Folder) -> Progress | None:
    """What the driver last reported, if it is still at work."""
    try:
        heartbeat = json.loads(folder.read(_PATH) or b"")
    except ValueError:
        return None
    return Progress(**heartbeat["progress"]) if _Driver(**heartbeat["driver"]).is_alive() else None
