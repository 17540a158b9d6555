"""Work on pictures, spread over threads with a bound on memory."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from distrec.results.detections import Detections

MOST_THREADS = 8  # beyond this the disk and the one thread that makes masks set the pace
PIXELS_IN_FLIGHT = 100_000_000  # about 1 GB while they are decoded; a larger scene is worked on alone

Submit = Callable[[Detections, Callable[[], object]], None]


@contextmanager
def picture_threads() -> Iterator[Submit]:
    """Give a function that starts a task on a scene. The first error is raised, and all tasks end with the block."""
    threads = min(os.cpu_count() or 1, MOST_THREADS)
    running: deque[tuple[int, Future[object]]] = deque()

    def submit(scene: Detections, task: Callable[[], object]) -> None:
        pixels = scene.width * scene.height
        while running and (len(running) >= 4 * threads or pixels + sum(n for n, _ in running) > PIXELS_IN_FLIGHT):
            running.popleft()[1].result()
        running.append((pixels, pool.submit(task)))

    pool = ThreadPoolExecutor(threads)
    try:
        yield submit
        for _, future in running:
            future.result()
    finally:
        pool.shutdown(cancel_futures=True)
