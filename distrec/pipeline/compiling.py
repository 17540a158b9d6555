"""Compiling the kernels: once on each machine, by one process while the others wait."""

import logging
import sys
from functools import cache

import numpy as np

from distrec.core.cache import cache_folder
from distrec.core.digests import build_name, digest_of
from distrec.core.findings import OUTLINE_CUE, CatalogueEntry, Findings
from distrec.core.kernels import cpu_type
from distrec.core.shapes import Shape
from distrec.pipeline.memory import rare_collections
from distrec.recognition.warm_up import warm_up
from distrec.results.detections import Detections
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
    log.info("Compiling for this machine. This happens once, and takes up to a minute.")
    folder.mkdir(exist_ok=True)
    with locked(folder / f"{name}.lock"), rare_collections():
        if not ready.exists():
            warm_up()
            _warm_up_masks()
            ready.touch()


def _warm_up_masks() -> None:
    """Call the kernels behind a row of the table, for one triangle that lies on another."""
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
    list(Detections(findings, (triangle,), None))
