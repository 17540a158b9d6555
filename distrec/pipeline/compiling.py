"""Compiling the kernels: once on each machine, by one process while the others wait."""

import logging
import sys
from functools import cache
from pathlib import Path

import numpy as np
from dask.system import CPU_COUNT
from numba.core.dispatcher import Dispatcher

from distrec.core.cache import cache_folder
from distrec.core.digests import digest_of
from distrec.core.errors import DistrecError
from distrec.core.findings import OUTLINE_CUE, CatalogueEntry, Findings
from distrec.core.kernel_seals import mark_ready, ready_mark
from distrec.core.kernels import cpu_type
from distrec.core.shapes import Shape
from distrec.pipeline.memory import rare_collections
from distrec.recognition.warm_up import warm_up
from distrec.results.detections import Detections
from distrec.results.polygons import pixel_rings
from distrec.store.locks import locked

log = logging.getLogger(__name__)


@cache
def ensure_compiled() -> None:
    """Return when every kernel is in the cache. Kernels that are there are not loaded before they are needed."""
    ready = ready_mark(cache_folder(), digest_of(cpu_type()))
    if ready.exists():
        return
    # Without any set-up, Python shows a logger's warnings only, and a minute of silence looks like a hang.
    level = logging.INFO if log.isEnabledFor(logging.INFO) else logging.WARNING
    log.log(level, "Compiling for this machine. This happens once, and takes a minute or two.")
    try:
        ready.parent.mkdir(exist_ok=True)
        with locked(ready.with_suffix(".lock")), rare_collections():
            if not ready.exists():
                warm_up(CPU_COUNT)
                _warm_up_masks()
                mark_ready(ready, _kernel_folders())
    except OSError as error:
        raise DistrecError(
            f"cannot keep compiled code in {ready.parent}: {error.strerror}; make room, or set DISTREC_CACHE"
        ) from error


def _kernel_folders() -> set[Path]:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("distrec.")]
    kernels = (value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher))
    return {Path(kernel.stats.cache_path) for kernel in kernels if kernel.stats.cache_path}


def _warm_up_masks() -> None:
    """Call the kernels behind tables and exports, for one triangle that lies on another."""
    triangle = CatalogueEntry("", 0, Shape((np.array([[1.0, 1.0], [7.0, 1.0], [1.0, 7.0]]),)), 1, OUTLINE_CUE, None)
    sure = np.ones(2, np.float32)
    findings = Findings(
        size=np.array([8, 8]),
        entry=np.zeros(2, np.int32),
        pose=np.stack([np.eye(3)] * 2),
        score=sure,
        coverage=sure,
        fit_error=sure,
        cues=np.full(2, OUTLINE_CUE, np.uint8),
        above=np.array([[0, 1]], np.int32),
        cover_rings=np.zeros((0, 2), np.int32),
        cover_points=np.zeros((0, 2), np.float32),
        stage2=np.zeros(3, np.int64),
    )
    for instance in Detections(findings, (triangle,), None):
        pixel_rings(instance.whole_region)
