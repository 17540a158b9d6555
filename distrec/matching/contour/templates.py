"""The outlines to look for, flattened for kernels. A template is an entry or its mirror image, in a band of sizes."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints, offsets_of
from distrec.core.settings import SMALLEST_OBJECT_PX
from distrec.core.shapes import Shape
from distrec.matching.contour.levels import MAX_LEVEL, working_sizes
from distrec.matching.contour.tracing import Contours, effective_size, trace

POINT_STEP_PX = 2  # between a template's points, at its working size
SMALL_PX, BAND_RATIO = 64.0, 1.5  # a range of diameters that reaches this far to both sides is split here
TRACE_SIZES_PX = (32.0, 220.0)  # limits of that size: enough points for a tiny object, not too many for a large one
SAMPLES = 96  # points of a template that a probe reads
CORE_POINTS = 32
INTRICACY = ((1.5, 4.0), (1.0, 1.45))  # over this range of full turns along the outer ring, it grows over this one
MASK_CELLS = 64  # along each side of a template's mask


@dataclass(frozen=True, eq=False)
class Sought:
    """A catalogue entry as the outline cue needs it."""

    entry: int
    shape: Shape
    symmetry: int
    diameters: tuple[float, float]  # least and greatest, in scene pixels
    mirrored: bool = False
    labelled: bool = True  # else no site is looked up as this; the template serves poses found otherwise


class Templates(NamedTuple):
    """T templates of P points altogether. Their frame has the centroid at 0 and the diameter 1."""

    points: Array  # (P,) complex64
    tangents: Array  # (P,) complex64 unit, with the object on the right as seen
    offsets: Ints  # (T + 1,) int64 into the points
    samples: Floats  # (T, 4, SAMPLES) float32 x, y and the outward normal's x, y, evenly spread over all rings
    spacing: Floats  # (T,) float64 between points
    intricacy: Floats  # (T,) float64 how much more a share of this outline proves than one of a convex outline
    symmetry: Ints  # (T,) int64 as in the catalogue
    served: Floats  # (T, levels, 2) float64 least and greatest diameter in scene pixels that a level seeks; 0 for none
    allowed: Floats  # (T, 2) float64 least and greatest diameter in scene pixels
    angles: Floats  # (2,) float64 middle and reach of the allowed turns, in radians from x towards y
    masks: Array  # (T, MASK_CELLS, MASK_CELLS) uint8 1 around the outline, 2 further in
    mask_boxes: Floats  # (T, 3) float64 x, y of a mask's corner, and its cells per diameter
    cores: Array  # (T, CORE_POINTS) complex64 spread over the inside
    entry: Ints  # (T,) int64 index into the catalogue
    labelled: Array  # (T,) bool see `Sought`
    from_picture: Floats  # (T, 3, 3) float64 model picture to template frame


class Traced(NamedTuple):
    """A template's outline at its working size."""

    contours: Contours
    diameter: float  # pixels of `contours`
    size: float  # effective size over diameter
    allowed: tuple[float, float]
    served: dict[int, tuple[float, float]]  # level -> diameters in its own pixels


def size_bands(shape: Shape, scale: tuple[float, float] | None) -> list[tuple[float, float]]:
    """The diameters at which a shape is sought. Small ones get a template of their own, as blur changes them more."""
    low, high = (scale[0] * shape.diameter, scale[1] * shape.diameter) if scale else (SMALLEST_OBJECT_PX, math.inf)
    is_wide = low * BAND_RATIO < SMALL_PX < high / BAND_RATIO
    return [(low, SMALL_PX), (SMALL_PX, high)] if is_wide else [(low, high)]


def trace_sought(sought: Sought) -> Traced:
    """Work out at which sizes and levels an entry is sought, and draw it at a typical one."""
    shape = sought.shape
    size = effective_size(shape) / shape.diameter
    low, high = sought.diameters
    sizes = working_sizes(low * size, high * size)
    typical = np.exp(np.mean(np.log(list(sizes.values()))))
    diameter = float(np.clip(typical, *TRACE_SIZES_PX)) / size
    served = {level: (least / size, most / size) for level, (least, most) in sizes.items()}
    return Traced(trace(shape, diameter, sought.mirrored), diameter, size, (low, high), served)


def flatten(sought: list[Sought], traced: list[Traced], angle_window_deg: tuple[float, float]) -> Templates:
    """Gather at least one traced entry into arrays."""
    served = np.zeros((len(traced), MAX_LEVEL + 1, 2))
    for row, one in zip(served, traced, strict=True):
        for level, diameters in one.served.items():
            row[level] = np.multiply(diameters, 2**level)
    masks, boxes = zip(*map(_mask, traced), strict=True)
    return Templates(
        points=np.concatenate([one.contours.points[::POINT_STEP_PX] / np.float32(one.diameter) for one in traced]),
        tangents=np.concatenate([one.contours.tangents[::POINT_STEP_PX] for one in traced]),
        offsets=offsets_of([len(one.contours.points) // POINT_STEP_PX for one in traced]),
        samples=np.array([_samples(one) for one in traced], np.float32),
        spacing=np.array([POINT_STEP_PX / one.diameter for one in traced]),
        intricacy=np.array([_intricacy(one.contours) for one in traced]),
        symmetry=np.array([one.symmetry for one in sought], np.int64),
        served=served,
        allowed=np.array([one.allowed for one in traced]),
        angles=np.radians([-angle_window_deg[0], angle_window_deg[1]]),
        masks=np.array(masks),
        mask_boxes=np.array(boxes),
        cores=np.array(list(map(_core, masks, boxes)), np.complex64),
        entry=np.array([one.entry for one in sought], np.int64),
        labelled=np.array([one.labelled for one in sought]),
        from_picture=np.array([_from_picture(one) for one in sought]),
    )


def _intricacy(contours: Contours) -> float:
    headings = contours.tangents[: -contours.sizes[0] : 2 * POINT_STEP_PX]
    return float(np.interp(abs(np.diff(headings)).sum() / (2 * np.pi), *INTRICACY))


def _samples(traced: Traced) -> Floats:
    chosen = np.arange(SAMPLES) * len(traced.contours.points) // SAMPLES
    points, tangents = traced.contours.points[chosen] / traced.diameter, traced.contours.tangents[chosen]
    return np.stack([points.real, points.imag, tangents.imag, -tangents.real])


def _mask(traced: Traced) -> tuple[Array, tuple[float, float, float]]:
    points = traced.contours.points.view(np.float32).reshape(-1, 2) / traced.diameter
    cells = (MASK_CELLS - 4) / float(np.ptp(points, axis=0).max())
    corner = points.min(axis=0) - 2 / cells
    rings = np.split(((points - corner) * cells).astype(np.int32), np.cumsum(-traced.contours.sizes)[:-1])
    mask = np.zeros((MASK_CELLS, MASK_CELLS), np.uint8)
    cv2.fillPoly(mask, rings, (1,))
    return mask + cv2.erode(mask, np.ones((3, 3), np.uint8)), (float(corner[0]), float(corner[1]), cells)


def _core(mask: Array, box: tuple[float, float, float]) -> Array:
    rows, columns = np.nonzero(mask == mask.max())
    chosen = (np.arange(CORE_POINTS) * 2 + 1) * len(rows) // (2 * CORE_POINTS)
    return complex(*box[:2]) + (columns[chosen] + 1j * rows[chosen] + (0.5 + 0.5j)) / box[2]


def _from_picture(sought: Sought) -> Floats:
    x, y = sought.shape.centroid
    flip = -1.0 if sought.mirrored else 1.0
    return np.array([[flip, 0, -flip * x], [0, 1, -y], [0, 0, sought.shape.diameter]]) / sought.shape.diameter
