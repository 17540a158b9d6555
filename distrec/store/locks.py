"""Locks between processes, which end with their holder however it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import locket


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold a lock, or raise ``locket.LockError`` instead of waiting.

    Some shared disks have no locks. There the block runs without one, so it must be harmless to run twice at once.
    """
    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(locket.lock_file(str(path), timeout=None if wait else 0))
        yield
