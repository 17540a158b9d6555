"""The folder for what can be made again, such as compiled kernels."""

import atexit
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from distrec.core import kernel_seals

KERNEL_BYTES = 32 << 20  # room for all kernels, several times over


@cache
def cache_folder() -> Path:
    """Return ``$DISTREC_CACHE``, else the user's cache folder, with no damaged kernel in it.

    If that is read-only or full, a folder among the temporary files stands in.
    """
    choice: Callable[[], Path]
    for choice in (_users_folder, _users_temporary_folder):
        with suppress(OSError, RuntimeError):  # RuntimeError: the user has no home folder
            folder = choice()
            is_compiled = kernel_seals.remove_damaged(folder)
            _check_room(folder, 0 if is_compiled else KERNEL_BYTES)
            return folder
    folder = Path(tempfile.mkdtemp(prefix="distrec-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _users_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    folder = Path(os.environ.get("DISTREC_CACHE") or base / "distrec").expanduser()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _users_temporary_folder() -> Path:
    user = os.getuid() if hasattr(os, "getuid") else None  # on Windows, each user has their own temporary files
    folder = Path(tempfile.gettempdir(), f"distrec-cache-{user or 0}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if user is not None and (status.st_uid != user or status.st_mode != stat.S_IFDIR | 0o700):
        raise PermissionError(f"others could put code into {folder}")
    return folder


def _check_room(folder: Path, size: int) -> None:
    """Only writing shows a quota."""
    with tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(bytes(size))
