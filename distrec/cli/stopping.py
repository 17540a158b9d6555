"""Ending a run in good order on a signal, or shortly before its job's wall time."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from distrec.cli.statuses import SIGNALLED

# Queues announce the wall time with the last three, and SIGALRM is the driver's own clock for it.
_OUT_OF_TIME = ("SIGALRM", "SIGUSR1", "SIGUSR2", "SIGXCPU")
_STOPPING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK", *_OUT_OF_TIME)
WIND_DOWN_SECONDS = 180.0  # to commit, cancel the workers and queue the next job, if the queue is slow
WIND_DOWN_SHARE = 0.25  # of a short wall time


@contextmanager
def stopping_on_signals(when_out_of_time: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Let the run commit what is finished and give back its jobs, and then exit without waiting for its threads.

    `when_out_of_time` is called after that if the wall time was the cause, and may return what to say.
    """
    received: list[signal.Signals] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(signal.Signals(number))
        if len(received) == 1 or received[0] == number == signal.SIGINT:  # queues and shells send several signals
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in _STOPPING if hasattr(signal, name)]
    heeded = [number for number in numbers if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, interrupt) for number in heeded}  # nohup ignores SIGHUP
    try:
        yield
    except BaseException:
        if not received:
            raise
        message = when_out_of_time() if received[0].name in _OUT_OF_TIME else None
        with suppress(OSError):  # the terminal may be gone
            message = message or "Stopped. Finished scenes are kept, and the same command does the rest."
            print(message, file=sys.stderr, flush=True)
        os._exit(SIGNALLED + received[0])
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


@contextmanager
def alarm_before(wall_seconds: float) -> Iterator[None]:
    """Raise SIGALRM while there is still time to stop. Queues end a job as they cancel it, or without any warning."""
    import psutil

    used = time.time() - psutil.Process().create_time()  # the job's shell has become this process
    left = wall_seconds - min(WIND_DOWN_SECONDS, WIND_DOWN_SHARE * wall_seconds) - used
    signal.alarm(max(round(left), 1) if wall_seconds else 0)
    try:
        yield
    finally:
        signal.alarm(0)
