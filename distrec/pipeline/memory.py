"""Memory management for the processes that are distrec's own: the command line and the workers."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
KEPT_BYTES = 128 << 20  # of freed memory, at most, for each thread's next scene
LARGEST_KEPT_BYTES = 32 << 20  # of one array; the most that glibc allows
OBJECTS_PER_COLLECTION = 200_000  # some tens of megabytes
OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def room_for_copies() -> float:
    """How many more processes as large as this one fit in free memory, within a container's or job's limit."""
    import psutil

    own, free = psutil.Process().memory_info().rss, psutil.virtual_memory().available
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for above in (group, *group.parents):
            for limit in (CGROUPS / above / "memory.max", CGROUPS / "memory" / above / "memory.limit_in_bytes"):
                with suppress(OSError, ValueError):  # it is of the other version of cgroups, or says "max"
                    free = min(free, int(limit.read_text()) - own)
    return float(free / own)


def keep_freed_memory() -> None:
    """By default glibc returns each scene's arrays to the system, and getting them back costs an eighth of its time."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, KEPT_BYTES)
        mallopt(_M_MMAP_THRESHOLD, LARGEST_KEPT_BYTES)


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For imports: what the block makes stays for good, so the garbage collector need never search it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def rare_collections() -> Iterator[None]:
    """For compiling, which otherwise spends a tenth of its time looking for garbage."""
    thresholds = gc.get_threshold()
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
