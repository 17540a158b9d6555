"""Scenes run side by side, so the libraries inside each must not start threads of their own."""

from collections.abc import Callable

ONE_THREAD_EACH = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
"""Environment variables; they act on libraries that are loaded afterwards."""


def limit_threads() -> Callable[[], None]:
    """Hold the libraries that are loaded already to one thread each, and return the function that undoes it."""
    import cv2
    from threadpoolctl import threadpool_limits

    opencv_threads, limits = cv2.getNumThreads(), threadpool_limits(1)
    cv2.setNumThreads(1)

    def undo() -> None:
        cv2.setNumThreads(opencv_threads)
        limits.restore_original_limits()

    return undo
