"""A reference's texture, cut into square cells that can each be correlated with a scene and aligned on it."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Floats, Ints
from distrec.features.pyramid import softened
from distrec.library.references import MASK, Picture

CELL_PX = 8
CELL_AREA = CELL_PX**2
TEMPLATE_SIZES_PX = np.array([36.0, 56.0, 88.0])  # per unit: for the cascade, for small instances, and for the rest
ENLARGEMENT = 1.3  # a template may be this much larger than the instance that it is compared with
PURE = 0.97  # fraction of a blurred pixel that must be object; nearer to the outline, a scene shows some background
MIN_FILL = 0.3  # a cell with less of the object in it is left out
FAINT_CONTRAST = 2.5  # grey levels, standard deviation: texture this faint counts half, as noise may drown it
CORNER_SHARPNESS = 0.04  # 1 / px^2: a cell that pins both directions this firmly counts half
EDGE_WEIGHT = 0.15  # of a cell with one straight edge, which matches by chance anywhere along any edge
MIN_TEXTURE = 12.0  # of `texture_of`; with less, a reference has too few keypoints to be found by them

# Columns of `Cells.table`: the centre in units; the fraction that is object; the weight of a match, 0 to 1; the gain
# that gives the texture plane length 1; and the structure tensor, which says how firmly the cell pins each direction.
U, V, FILL, WEIGHT, GAIN, XX, XY, YY = range(8)
# Planes of `Cells.planes`: 1 on the object; its texture less the mean; and the texture's gradient.
INSIDE, TEXTURE, SLOPE_X, SLOPE_Y = range(4)


class Cells(NamedTuple):
    """C cells, of one template or of many end to end."""

    planes: Array  # (C, 4, CELL_AREA) int8
    table: Floats  # (C, 8) float32


def template_for(sizes: Floats) -> Ints:
    """The finest of TEMPLATE_SIZES_PX that suits each instance, given its pixels per unit."""
    return TEMPLATE_SIZES_PX[1:].searchsorted(sizes * ENLARGEMENT, side="right")


def filled_grey(picture: Picture, size_px: float, margin: int) -> tuple[Floats, Floats, Floats]:
    """Draw the object's bounding box and a margin in pixels.

    Returns float32 brightness, continued smoothly past the outline; the fraction that is object; and the centroid.
    """
    left, top, width, height = cv2.boundingRect(picture.planes[..., MASK].copy())
    box = picture.planes[top : top + height, left : left + width]
    alpha = box[..., MASK] * np.float32(1 / 255)
    weighted = np.dstack([cv2.cvtColor(box[..., :MASK], cv2.COLOR_RGB2GRAY) * alpha, alpha])
    padded = cv2.copyMakeBorder(weighted, 0, 8, 0, 8, cv2.BORDER_CONSTANT)  # so that it is never resized to nothing
    small = Picture(padded, picture.size_px, picture.origin - (left, top)).resized(size_px)
    columns, rows = np.ceil(np.array([width, height]) * size_px / picture.size_px).astype(int)
    padded = cv2.copyMakeBorder(small.planes[:rows, :columns], margin, margin, margin, margin, cv2.BORDER_CONSTANT)
    grey, alpha = np.ascontiguousarray(np.moveaxis(padded, 2, 0), np.uint8)
    mean = float(grey.sum()) / max(float(alpha.sum()), 1e-6)
    around = (cv2.blur(grey, (7, 7)) + 0.01 * mean) / (cv2.blur(alpha, (7, 7)) + 0.01)
    return grey + (1 - alpha) * around, alpha, small.origin + margin


def cells_of(picture: Picture, size_px: float) -> Cells:
    """Cut up a reference drawn at `size_px` pixels per unit."""
    grey, alpha, origin = filled_grey(picture, size_px, CELL_PX)
    grey = softened(grey)
    rows, columns = (max(1, round(side / CELL_PX) - 2) for side in grey.shape)
    left, top = (grey.shape[1] - columns * CELL_PX) // 2, (grey.shape[0] - rows * CELL_PX) // 2

    def cut(planes: Array) -> Floats:
        grid = planes[top : top + rows * CELL_PX, left : left + columns * CELL_PX]
        squares = grid.reshape(rows, CELL_PX, columns, CELL_PX, -1).transpose(0, 2, 4, 1, 3)
        return squares.reshape(rows * columns, -1, CELL_AREA)

    inside = cut(softened(alpha) > PURE)
    areas = inside.sum(axis=(1, 2))
    kept = np.flatnonzero(areas >= MIN_FILL * CELL_AREA)
    kept = kept if len(kept) else areas.argmax(keepdims=True)  # even a wire has a cell
    inside = inside[kept].astype(np.float32)
    area = np.maximum(areas[kept, None, None], 1).astype(np.float32)
    slopes = [cv2.Sobel(grey, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
    planes = cut(cv2.merge([grey, *slopes]))[kept] * inside
    planes -= inside * (planes.sum(axis=2, keepdims=True) / area)
    length = np.linalg.norm(planes[:, :1], axis=2, keepdims=True) + 1e-3
    planes /= length
    # A shift shows only in the part of the gradient that a change of contrast cannot imitate.
    planes[:, 1:] -= (planes[:, 1:] @ planes[:, 0, :, None]) * planes[:, :1]
    xx, xy, _, yy = (planes[:, 1:] @ planes[:, 1:].transpose(0, 2, 1)).reshape(-1, 4).T
    sharpness = np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0)
    contrast, fill = (length / np.sqrt(area)).ravel(), area.ravel() / CELL_AREA
    weight = EDGE_WEIGHT + (1 - EDGE_WEIGHT) * sharpness**2 / (sharpness**2 + CORNER_SHARPNESS**2)
    weight *= contrast**2 / (contrast**2 + FAINT_CONTRAST**2) * fill
    gain = np.abs(planes).max(axis=(1, 2), keepdims=True, initial=1e-3) / 127
    centres = ((np.column_stack([kept % columns, kept // columns]) + 0.5) * CELL_PX + (left, top) - origin) / size_px
    table = np.column_stack([centres, fill, weight, gain.ravel(), xx, xy, yy])
    return Cells(np.hstack([inside, np.rint(planes / gain)]).astype(np.int8), table.astype(np.float32))


def texture_of(picture: Picture) -> float:
    """How much sharp, two-dimensional texture a reference has away from its outline, in cells."""
    table = cells_of(picture, TEMPLATE_SIZES_PX[-1]).table
    return float(table[table[:, FILL] == 1, WEIGHT].sum())
