"""Scenes run side by side, so the libraries inside each must not start threads of their own."""

ONE_THREAD_EACH = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM"),
    "1",
)
"""Environment variables; they act on libraries that are loaded afterwards."""
