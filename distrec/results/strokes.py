"""An instance's rings, cut into the stretches that show and those that are hidden."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Floats
from distrec.results.instance import Instance

INSET_PX = 1.0  # how far inside the outline the masks are read: pixels on the outline itself could go either way
MOST_STEPS = 20_000  # per ring; bounds the work when a pose throws an outline far out of the frame


class Stroke(NamedTuple):
    """A stretch of outline."""

    points: Floats  # (K, 2) x, y in the scene, evenly spaced
    hidden: bool


def strokes(instance: Instance, step_px: float) -> list[Stroke]:
    """Walk each ring in steps of about `step_px`, and cut it wherever it passes out of sight or comes back."""
    found, whole = [], instance.whole_region
    for ring in instance.shape.rings:
        closed = np.append(ring[:, 0] + 1j * ring[:, 1], complex(*ring[0]))
        along = np.append(0.0, np.abs(np.diff(closed)).cumsum())
        steps = min(max(round(along[-1] / step_px), 8), MOST_STEPS)
        walked = np.interp(np.linspace(0.0, along[-1], steps + 1), along, closed)
        heading = np.diff(walked)
        inset = walked[:-1] + heading / 2 + 1j * INSET_PX * np.exp(1j * np.angle(heading))
        probes, points = inset.view(np.float64).reshape(-1, 2), walked.view(np.float64).reshape(-1, 2)
        hidden = whole.contains(probes) & ~instance.visible_region.contains(probes)
        if instance.cut_by_frame:
            hidden |= ((probes < 0) | (probes >= (whole.width, whole.height))).any(axis=1)
        cuts = [0, *(np.flatnonzero(np.diff(hidden)) + 1).tolist(), steps]
        found += [Stroke(points[start : end + 1], bool(hidden[start])) for start, end in pairwise(cuts)]
    return found
