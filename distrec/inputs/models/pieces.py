"""Which connected pieces of a mask belong to the object."""

from typing import NamedTuple

import cv2
import numpy as np

from distrec.core.arrays import Array, Bools, Floats, Ints

SPECK_SHARE = 0.02  # a piece with less than this share of the main one's area is dust
SLIVER_WEIGHT = 0.25  # a piece on the frame is probably a neighbour's, so its area counts this much
PINHOLE_PX = 6  # holes of up to this many pixels are noise...
PINHOLE_SHARE = 2e-4  # ...as are those under this share of the object, which no scene would show
_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Pieces(NamedTuple):
    """A mask's pieces. Label 0 is the rest of the picture, and is given no area."""

    labels: Ints  # (H, W)
    areas: Ints  # (N,) pixels
    boxes: Ints  # (N, 4) left, top, width, height
    on_frame: Bools  # (N,)

    @property
    def main(self) -> int:
        """The label of the piece that is most likely the object."""
        return int(np.argmax(self.areas * np.where(self.on_frame, SLIVER_WEIGHT, 1)))

    def mask_of(self, chosen: Bools) -> Bools:
        """The pixels of the chosen labels."""
        return np.take(chosen & (self.areas > 0), self.labels)


def pieces_of(mask: Bools, connectivity: int = 8) -> Pieces:
    """Label a mask."""
    found = cv2.connectedComponentsWithStats(mask.astype(np.uint8), connectivity=connectivity)
    labels, stats = (np.asarray(each, np.int32) for each in found[1:3])
    stats[0] = 0
    boxes = stats[:, :4]
    on_frame = ((boxes[:, :2] == 0) | (boxes[:, :2] + boxes[:, 2:] == mask.shape[::-1])).any(axis=1)
    return Pieces(labels, stats[:, 4], boxes, on_frame)


def is_one_blob(mask: Bools) -> bool:
    """Whether a mask is one piece without holes, as most are. This takes a tenth of the time of labelling it."""
    return len(cv2.findContours(mask.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]) == 1


def border_of(picture: Array) -> Array:
    """The outermost pixels, in one row."""
    return np.concatenate([picture[0], picture[-1], picture[1:-1, 0], picture[1:-1, -1]])


def grown(mask: Bools, steps: int = 1) -> Bools:
    """Dilate by so many pixels, or erode if that is negative. The frame erodes nothing."""
    operation = cv2.dilate if steps > 0 else cv2.erode
    return operation(mask.view(np.uint8), _NEIGHBOURS, iterations=abs(steps)).view(np.bool_)


def filled(mask: Bools) -> Bools:
    """A mask with its holes closed."""
    gaps = pieces_of(~mask, connectivity=4)
    return mask | gaps.mask_of(~gaps.on_frame)


def without_holes(cover: Floats) -> Floats:
    """A coverage map with its holes closed."""
    inside = cover > 0.5
    return np.where(filled(inside) & ~inside, 1, cover)


def object_pieces(pieces: Pieces, least_share: float = SPECK_SHARE) -> Bools:
    """The main piece and those of some size, less the slivers of neighbours that reach in over the frame."""
    shares = pieces.areas / max(1, pieces.areas[pieces.main])
    least_on_frame = SLIVER_WEIGHT if pieces.on_frame[pieces.main] else np.inf
    return pieces.mask_of(shares >= np.where(pieces.on_frame, max(least_on_frame, least_share), least_share))


def tidied(cover: Floats, spared: Bools | None = None) -> Floats:
    """A coverage map without specks, slivers and pinholes. What is `spared` is no sliver."""
    inside = cover > 0.5
    if is_one_blob(inside):
        return cover
    kept = object_pieces(pieces_of(inside)) | (False if spared is None else spared)
    gaps = pieces_of(~kept, connectivity=4)
    pinholes = ~gaps.on_frame & (gaps.areas <= max(PINHOLE_PX, PINHOLE_SHARE * np.count_nonzero(kept)))
    cover = np.where(inside & ~kept, 0, cover)
    return np.where(gaps.mask_of(pinholes), 1, cover) if pinholes.any() else cover


def is_cropped_to(mask: Bools, is_white: bool = False) -> bool:
    """Whether `mask`, which holds most of the border, is all the same an object that fills its frame.

    A background holds the corners. Where a white mask does so round a wide notch, custom decides: white is the object.
    """
    if border_of(mask).all():
        return False
    corners = np.s_[[0, 0, -1, -1], [0, -1, 0, -1]]
    own, other = pieces_of(mask), pieces_of(~mask)
    largest, gap = np.argmax(own.areas), np.argmax(other.areas)
    if tuple(own.boxes[largest, 2:]) != mask.shape[::-1] or not other.areas[gap]:
        return False
    if np.count_nonzero(own.labels[corners] == largest) <= 1:
        return True
    if tuple(other.boxes[gap, 2:]) == mask.shape[::-1]:
        return False
    contact = np.count_nonzero(border_of(other.labels) == gap)
    return gap in other.labels[corners] or (is_white and contact > SLIVER_WEIGHT * np.sqrt(other.areas[gap]))
