"""What the peers share: the command line, the clock and the output. They know nothing of distrec.

Points are complex numbers x + iy throughout, so that a similarity is ``turn * point + shift``.
"""

import argparse
import json
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

Array = np.ndarray
Range = tuple[float, float]


class Detection(NamedTuple):
    view: int  # index into the pictures that the peer was given
    score: float  # any scale; higher is surer
    transform: Array  # (3, 3) picture to scene, with the corner of the first pixel at 0, 0


class Library(NamedTuple):
    pictures: list[Array]  # BGR or BGRA, one for each view
    models: list[str]  # whose view each is
    scales: Range


Finder = Callable[[Array], Iterable[Detection]]


def command_line(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the arguments that `serve` needs, for a peer to add its settings to."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "job", type=Path, help="JSON file: paths of `views`, their `models`, paths of `scenes`, `scale`"
    )
    return parser


def serve(settings: argparse.Namespace, prepare: Callable[[Library, argparse.Namespace], Finder]) -> None:
    """Print each scene's detections and the CPU time per scene as JSON. Decoding and indexing are not timed."""
    cv2.setNumThreads(1)
    job = json.loads(settings.job.read_text())
    pictures = [_read(path, cv2.IMREAD_UNCHANGED) for path in job["views"]]
    find = prepare(Library(pictures, job["models"], job["scale"]), settings)
    list(find(_read(job["scenes"][0], cv2.IMREAD_COLOR)))  # compiles
    found, seconds = [], 0.0
    for path in job["scenes"]:
        scene, started = _read(path, cv2.IMREAD_COLOR), time.process_time()
        detections = list(find(scene))
        seconds += time.process_time() - started
        found.append([(view, score, transform.tolist()) for view, score, transform in detections])
    print(json.dumps({"found": found, "ms_per_scene": 1000 * seconds / len(found)}))


def _read(path: str, mode: int) -> Array:
    image = cv2.imread(path, mode)
    if image is None:
        raise SystemExit(f"{path}: OpenCV cannot read it")
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def change_from_ground(image: Array) -> tuple[Array, Array]:
    """Return how far each pixel, and each pixel of the rim, lies from the rim's usual colour."""
    rim = np.vstack([image[0], image[-1], image[:, 0], image[:, -1]])
    ground = np.median(rim, axis=0)
    return np.abs(image - ground).max(axis=2).astype(np.uint8), np.abs(rim - ground).max(axis=1)


def outer_ring(mask: Array) -> Array:
    """Return the largest contour, in OpenCV's form."""
    return max(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=cv2.contourArea)


def xy(points: Array) -> Array:
    """Complex points as (K, 2) float32."""
    return np.column_stack([points.real, points.imag]).astype(np.float32)
