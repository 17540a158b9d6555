"""A bound on the pixels being worked on at once, since memory grows with them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from distrec.core.errors import DistrecError
from distrec.inputs.scenes.listing import scene_size
from distrec.inputs.scenes.refs import SceneRef

LEAST_PIXELS = 250e6  # the largest scene there can be; any budget allows one
PIXELS_PER_THREAD = 25e6  # so that every thread can have a camera's photograph


class PixelBudget:
    """Admits scenes to a number of threads, in the order in which they ask."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._limit = max(LEAST_PIXELS, PIXELS_PER_THREAD * threads)
        self._pixels = self._scenes = 0
        self._next_in_line = threading.Lock()  # without it, small scenes could keep a large one waiting for ever
        self._changed = threading.Condition()

    def has_idle_threads(self) -> bool:
        return self._scenes < self._threads

    @contextmanager
    def admitted(self, ref: SceneRef) -> Iterator[None]:
        """Wait until there is room for a scene."""
        pixels = _pixels_of(ref) if self._threads > 1 else 0
        with self._next_in_line, self._changed:
            self._changed.wait_for(lambda: not self._scenes or self._pixels + pixels <= self._limit)
            self._pixels += pixels
            self._scenes += 1
        try:
            yield
        finally:
            with self._changed:
                self._pixels -= pixels
                self._scenes -= 1
                self._changed.notify()


def _pixels_of(ref: SceneRef) -> int:
    try:
        width, height = scene_size(ref)
    except DistrecError:
        return 0  # its own task will say what is wrong
    return width * height
