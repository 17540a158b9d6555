"""Compiling the kernels: once on each machine, by one process while the others wait."""

import logging
import sys
from functools import cache

from distrec.core.cache import cache_folder
from distrec.core.digests import build_name, digest_of
from distrec.core.kernels import cpu_type
from distrec.recognition.warm_up import warm_up
from distrec.store.locks import locked

log = logging.getLogger(__name__)


@cache
def ensure_compiled() -> None:
    """Return when every kernel is in the cache. Kernels that are there are not loaded before they are needed."""
    folder = cache_folder() / "kernels"
    name = digest_of(build_name(), cpu_type(), sys.version, __file__)
    ready = folder / f"{name}.ready"
    if ready.exists():
        return
    log.info("Compiling for this machine. This happens once, and takes about half a minute.")
    folder.mkdir(exist_ok=True)
    with locked(folder / f"{name}.lock"):
        if not ready.exists():
            warm_up()
            ready.touch()
