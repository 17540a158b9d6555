"""A face's print, cut into square cells for the dense check."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.core.models import View
from distrec.core.poses import similarity
from distrec.features.pyramid import softened
from distrec.matching.texture.faces import Face, face_of, filled_grey

CELL_PX = 8
CELL_AREA = CELL_PX**2
TEMPLATE_SIZES_PX = np.array([36.0, 56.0, 88.0])  # per face unit: for a first glance, for small instances, for the rest
ENLARGEMENT = 1.3  # a template may be this much larger than the instance that it is compared with
PURE_SHARE = 0.97  # of a blurred pixel that must be object; nearer to the outline, a scene shows some background
SMALLEST_CELL_SHARE = 0.3  # a cell with less of the object in it is left out
FAINT_CONTRAST = 2.5  # grey levels, standard deviation: print this faint counts half, as noise may drown it
CORNER_SHARPNESS = 0.04  # 1 / px^2: a cell that pins both directions this firmly counts half
EDGE_WORTH = 0.15  # of a cell with one straight edge, which matches by chance anywhere along any edge
MIN_PRINT = 12.0  # cells' worth of sharp, two-dimensional print that a view needs for this cue

# Columns of `Cells.facts`.
U, V, SHARE, CONTRAST, WORTH, GAIN, XX, XY, YY, RED, GREEN, BLUE = range(12)
# Planes of `Cells.planes`.
INSIDE, PRINT, SLOPE_X, SLOPE_Y = range(4)


class Cells(NamedTuple):
    """C cells, of one template or of many end to end.

    `facts` holds the centre in face units (U, V); the SHARE that is object; the CONTRAST in grey levels; the WORTH
    of a match, 0 to 1; the GAIN that gives the PRINT plane length 1; the slopes' products (XX, XY, YY), which say
    how firmly the cell pins each direction; and the mean colour.
    """

    planes: Array  # (C, 4, CELL_AREA) int8: 1 on the object; its print less the mean; the print's slopes
    facts: Floats  # (C, 12) float32
    place: Ints  # (C, 2) int32 column and row in the template's grid


class Template(NamedTuple):
    """A face at one resolution."""

    cells: Cells
    from_grid: Floats  # (3, 3) the grid, in which a cell is a unit square, to face units
    rim: Ints  # (CONTOUR_POINTS,) the cell nearest to each point of the contour


def template_for(sizes: Floats) -> Ints:
    """The finest of TEMPLATE_SIZES_PX that suits each instance, given its pixels per face unit."""
    return TEMPLATE_SIZES_PX[1:].searchsorted(sizes * ENLARGEMENT, side="right")


def template_of(face: Face, size_px: float) -> Template:
    """Cut up a face drawn at `size_px` pixels per unit."""
    drawing = face.drawing.resized(size_px)
    grey, share = filled_grey(drawing, CELL_PX)
    grey = softened(grey)
    height, width = drawing.pixels.shape[:2]
    rows, columns = (max(1, round(side / CELL_PX)) for side in (height, width))
    left, top = CELL_PX + (width - columns * CELL_PX) // 2, CELL_PX + (height - rows * CELL_PX) // 2

    def cut(picture: Array) -> Floats:
        grid = picture[top : top + rows * CELL_PX, left : left + columns * CELL_PX]
        return (
            grid.reshape(rows, CELL_PX, columns, CELL_PX, -1)
            .transpose(0, 2, 4, 1, 3)
            .reshape(rows * columns, -1, CELL_AREA)
        )

    inside = cut(softened(share) > PURE_SHARE)
    areas = inside.sum(axis=(1, 2))
    kept = np.flatnonzero(areas >= SMALLEST_CELL_SHARE * CELL_AREA)
    kept = kept if len(kept) else areas.argmax(keepdims=True)  # even a wire has a cell
    inside, area = inside[kept].astype(np.float32), np.maximum(areas[kept, None, None], 1).astype(np.float32)
    slopes = [cv2.Sobel(grey, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
    planes = cut(cv2.merge([grey, *slopes]))[kept] * inside
    planes -= inside * (planes.sum(axis=2, keepdims=True) / area)
    length = np.linalg.norm(planes[:, :1], axis=2, keepdims=True) + 1e-3
    planes /= length
    # A shift shows only in the part of the slopes that a change of contrast cannot imitate.
    planes[:, 1:] -= (planes[:, 1:] @ planes[:, 0, :, None]) * planes[:, :1]
    xx, xy, _, yy = (planes[:, 1:] @ planes[:, 1:].transpose(0, 2, 1)).reshape(-1, 4).T
    sharpness = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    contrast = (length / np.sqrt(area)).ravel()
    worth = EDGE_WORTH + (1 - EDGE_WORTH) * sharpness**2 / (sharpness**2 + CORNER_SHARPNESS**2)
    worth *= contrast**2 / (contrast**2 + FAINT_CONTRAST**2) * area.ravel() / CELL_AREA
    gain = np.abs(planes).max(axis=(1, 2), keepdims=True, initial=1e-3) / 127
    padded = cv2.copyMakeBorder(drawing.pixels, CELL_PX, CELL_PX, CELL_PX, CELL_PX, cv2.BORDER_CONSTANT)
    colour = (cut(padded)[kept, :3] * inside / area).sum(axis=2)
    place = np.column_stack([kept % columns, kept // columns]).astype(np.int32)
    pitch, corner = CELL_PX / size_px, (np.array([left, top]) - CELL_PX - drawing.origin) / size_px
    centre = (place + 0.5) * pitch + corner
    facts = np.column_stack([centre, area.ravel() / CELL_AREA, contrast, worth, gain.ravel(), xx, xy, yy, colour])
    cells = Cells(np.hstack([inside, np.rint(planes / gain)]).astype(np.int8), facts.astype(np.float32), place)
    rim = ((centre**2).sum(axis=1) - 2 * face.contour[:, :2] @ centre.T).argmin(axis=1)
    return Template(cells, similarity(0, pitch, *corner), rim)


def print_worth(view: View) -> float:
    """How many cells' worth of sharp, two-dimensional print a view has away from its outline."""
    facts = template_of(face_of(view), TEMPLATE_SIZES_PX[-1]).cells.facts
    return float(facts[facts[:, SHARE] == 1, WORTH].sum())
