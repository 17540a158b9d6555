"""The folder for what can be made again, such as compiled kernels."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path


@cache
def cache_folder() -> Path:
    """Return ``$DISTREC_CACHE``, else the user's cache folder; if that is read-only, a folder for this process."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    try:
        folder = Path(os.environ.get("DISTREC_CACHE") or base / "distrec").expanduser()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder
        folder = Path(tempfile.mkdtemp(prefix="distrec-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
