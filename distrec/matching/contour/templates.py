"""The outlines to look for, flattened for kernels. A template is a reference in a band of sizes."""

from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.library.references import Reference
from distrec.matching.contour.levels import MAX_LEVEL, working_sizes
from distrec.matching.contour.tracing import Contours, effective_size, trace

POINT_STEP_PX = 2  # between a template's points, at its working size
SMALL_PX, BAND_RATIO = 64.0, 1.5  # a range of diameters that reaches this far to both sides is split here
TRACE_SIZES_PX = (32.0, 220.0)  # limits of that size: enough points for a tiny object, not too many for a large one
SAMPLES = 96  # points of a template that the coarse ICP reads
INTRICACY = ((1.5, 4.0), (1.0, 1.45))  # over this range of full turns along the outer ring, it grows over this one


class Sought(NamedTuple):
    """A reference in one band of sizes."""

    number: int
    reference: Reference
    diameters: tuple[float, float]  # least and greatest, in scene pixels


class Templates(NamedTuple):
    """T templates of P points altogether. Their frame has the centroid at 0 and the diameter 1."""

    points: Array  # (P,) complex64
    tangents: Array  # (P,) complex64 unit, with the object on the right as seen
    offsets: Ints  # (T + 1,) int64 into the points
    samples: Floats  # (T, 4, SAMPLES) float32 x, y and the outward normal's x, y, evenly spread over all rings
    spacing: Floats  # (T,) float64 between points
    intricacy: Floats  # (T,) float64 how much more a fraction of this outline proves than one of a convex outline
    symmetry: Ints  # (T,) int64 of the contour alone
    served: Floats  # (T, levels, 2) float64 least and greatest diameter in scene pixels that a level seeks; 0 for none
    allowed: Floats  # (T, 2) float64 least and greatest diameter in scene pixels
    angle_windows: Floats  # (T, 2) float64 as in `Reference`
    reference: Ints  # (T,) int64


class Traced(NamedTuple):
    """A template's outline at its working size."""

    contours: Contours
    diameter: float  # pixels of `contours`
    size: float  # effective size over diameter
    allowed: tuple[float, float]
    served: dict[int, tuple[float, float]]  # level -> diameters in its own pixels


def size_bands(reference: Reference) -> list[tuple[float, float]]:
    """The diameters at which a shape is sought. Small ones get a template of their own, as blur changes them more."""
    low, high = (size / reference.unit * reference.shape.diameter for size in reference.sizes)
    is_wide = low * BAND_RATIO < SMALL_PX < high / BAND_RATIO
    return [(low, SMALL_PX), (SMALL_PX, high)] if is_wide else [(low, high)]


def trace_sought(sought: Sought) -> Traced:
    """Work out at which sizes and levels a reference is sought, and draw it at a typical one."""
    shape = sought.reference.shape
    size = effective_size(shape) / shape.diameter
    low, high = sought.diameters
    sizes = working_sizes(low * size, high * size)
    typical = np.exp(np.mean(np.log(list(sizes.values()))))
    diameter = float(np.clip(typical, *TRACE_SIZES_PX)) / size
    served = {level: (least / size, most / size) for level, (least, most) in sizes.items()}
    return Traced(trace(shape, diameter, sought.reference.mirrored), diameter, size, (low, high), served)


def flatten(sought: list[Sought], traced: list[Traced]) -> Templates:
    """Gather at least one traced reference into arrays."""
    served = np.zeros((len(traced), MAX_LEVEL + 1, 2))
    for row, one in zip(served, traced, strict=True):
        for level, diameters in one.served.items():
            row[level] = np.multiply(diameters, 2**level)
    return Templates(
        points=np.concatenate([one.contours.points[::POINT_STEP_PX] / np.float32(one.diameter) for one in traced]),
        tangents=np.concatenate([one.contours.tangents[::POINT_STEP_PX] for one in traced]),
        offsets=offsets_of([len(one.contours.points) // POINT_STEP_PX for one in traced]),
        samples=np.array([_samples(one) for one in traced], np.float32),
        spacing=np.array([POINT_STEP_PX / one.diameter for one in traced]),
        intricacy=np.array([_intricacy(one.contours) for one in traced]),
        symmetry=np.array([one.reference.contour_symmetry for one in sought], np.int64),
        served=served,
        allowed=np.array([one.allowed for one in traced]),
        angle_windows=np.array([one.reference.angle_window for one in sought]),
        reference=np.array([one.number for one in sought], np.int64),
    )


def _intricacy(contours: Contours) -> float:
    headings = contours.tangents[: -contours.sizes[0] : 2 * POINT_STEP_PX]
    return float(np.interp(abs(np.diff(headings)).sum() / (2 * np.pi), *INTRICACY))


def _samples(traced: Traced) -> Floats:
    chosen = np.arange(SAMPLES) * len(traced.contours.points) // SAMPLES
    points, tangents = traced.contours.points[chosen] / traced.diameter, traced.contours.tangents[chosen]
    return np.stack([points.real, points.imag, tangents.imag, -tangents.real])
