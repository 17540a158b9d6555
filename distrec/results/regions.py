"""Sets of pixels, kept as runs so that their cost follows the outline and not the size of the frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from distrec.core.arrays import Bools, Floats, Ints, offsets_of
from distrec.core.kernels import kernel


class Box(NamedTuple):
    """Whole pixels: columns x to x + width - 1, and likewise for rows."""

    x: int
    y: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns, for indexing a picture."""
        return slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)


@dataclass(eq=False, slots=True)
class Region:
    """Pixels of a frame, in runs down its columns. Pixel (x, y) has the number x * height + y, as in COCO."""

    runs: Ints  # (2R,) int64, rising: each run's first pixel, then the pixel after its last; a run stays in its column
    area: int  # number of pixels
    width: int  # of the frame
    height: int

    @classmethod
    def inside(cls, points: Floats, ring_offsets: Ints, width: int, height: int) -> "Region":
        """The pixels whose centres the rings wind around: rings that run the same way unite, others cut holes.

        `points` is (K, 2) float64 and finite, and ring r is ``points[ring_offsets[r]:ring_offsets[r + 1]]``.
        """
        return cls(*_fill(points, ring_offsets, width, height), width, height)

    @classmethod
    def inside_rings(cls, rings: Sequence[Floats], width: int, height: int) -> "Region":
        """The same as `inside`, for separate (K, 2) rings."""
        return cls.inside(*packed(rings), width, height)

    @classmethod
    def from_mask(cls, mask: Bools) -> "Region":
        """The true pixels of a (H, W) array."""
        height, width = mask.shape
        x, y = np.nonzero(np.diff(mask.T.astype(bool), prepend=False, append=False))
        return cls((x * height + y).astype(np.int64), int(np.count_nonzero(mask)), width, height)

    def minus(self, other: "Region") -> "Region":
        """The pixels that are not also in `other`, a region of the same frame."""
        return Region(*_subtract(self.runs, other.runs), self.width, self.height)

    def within(self, other: "Region") -> "Region":
        """The pixels that are also in `other`."""
        return self.minus(self.minus(other))

    def contains(self, points: Floats) -> Bools:
        """Whether each of (K, 2) points x, y lies on one of the pixels."""
        x, y = np.floor(points).astype(np.int64).T
        in_run = np.searchsorted(self.runs, x * self.height + y, side="right") % 2 == 1
        return in_run & (y >= 0) & (y < self.height)

    @property
    def box(self) -> Box:
        """The smallest box around the pixels; all zero if there are none."""
        if not self.area:
            return Box(0, 0, 0, 0)
        x, top, bottom = self._columns()
        left, first_row = int(x[0]), int(top.min())
        return Box(left, first_row, int(x[-1]) + 1 - left, int(bottom.max()) - first_row)

    def mask(self, box: Box | None = None) -> Bools:
        """A (H, W) array of the whole frame, or only of a `box` that holds all the pixels."""
        box = box or Box(0, 0, self.width, self.height)
        x, top, bottom = self._columns()
        bounds = np.zeros(len(self.runs) + 2, np.int64)
        column_starts = (x - box.x) * box.height - box.y
        bounds[1:-1:2], bounds[2:-1:2], bounds[-1] = column_starts + top, column_starts + bottom, box.width * box.height
        is_run = np.arange(len(bounds) - 1) % 2 == 1
        return np.repeat(is_run, np.diff(bounds)).reshape(box.width, box.height).T

    def _columns(self) -> tuple[Ints, Ints, Ints]:
        """Each run's column, first row, and the row after its last."""
        x, top = np.divmod(self.runs[::2], self.height)
        return x, top, self.runs[1::2] - x * self.height


def packed(rings: Sequence[Floats]) -> tuple[Floats, Ints]:
    """Rings as the points and offsets that kernels take."""
    points = np.ascontiguousarray(np.concatenate([np.empty((0, 2)), *rings]))
    return points, offsets_of([len(ring) for ring in rings])


@kernel
def _fill(points: Floats, ring_offsets: Ints, width: int, height: int) -> tuple[Ints, int]:
    """Scan-convert rings along the centre lines of the columns, by the non-zero winding rule."""
    column = np.empty(len(points), np.int64)  # the first one whose centre is not left of the point
    left, right = width, 0
    for k in range(len(points)):
        column[k] = int(np.ceil(min(max(points[k, 0] - 0.5, 0.0), float(width))))
        left, right = min(left, column[k]), max(right, column[k])
    right = max(left, right)

    # A counting sort by column: first the room that each column's crossings need.
    starts = np.empty(right - left + 1, np.int64)
    for x in range(len(starts)):
        starts[x] = 0
    for ring in range(len(ring_offsets) - 1):
        a = ring_offsets[ring + 1] - 1
        for b in range(ring_offsets[ring], ring_offsets[ring + 1]):
            for x in range(min(column[a], column[b]), max(column[a], column[b])):
                starts[x - left] += 1
            a = b
    for x in range(1, len(starts)):
        starts[x] += starts[x - 1]

    crossings = np.empty(starts[-1], np.int64)  # twice the row, plus 1 if the edge runs to the right
    for ring in range(len(ring_offsets) - 1):
        a = ring_offsets[ring + 1] - 1
        for b in range(ring_offsets[ring], ring_offsets[ring + 1]):
            p, q = (a, b) if column[a] < column[b] else (b, a)
            for x in range(column[p], column[q]):
                along = (x + 0.5 - points[p, 0]) / (points[q, 0] - points[p, 0])
                y = points[p, 1] + along * (points[q, 1] - points[p, 1])
                starts[x - left] -= 1
                crossings[starts[x - left]] = 2 * int(np.ceil(min(max(y - 0.5, 0.0), float(height)))) + (p == a)
            a = b

    runs = np.empty(len(crossings), np.int64)
    count = area = 0
    for x in range(left, right):
        first, end = starts[x - left], starts[x - left + 1]
        for k in range(first + 1, end):  # insertion sort: a column has few crossings
            j = k
            while j > first and crossings[j - 1] > crossings[j]:
                crossings[j - 1], crossings[j] = crossings[j], crossings[j - 1]
                j -= 1
        winding = 0
        for k in range(first, end):
            winding += 2 * (crossings[k] & 1) - 1
            row = crossings[k] >> 1
            if (k + 1 == end or crossings[k + 1] >> 1 != row) and (winding != 0) != (count & 1 == 1):
                runs[count] = x * height + row
                area += row if count & 1 else -row
                count += 1
    return runs[:count], area


@kernel
def _subtract(kept: Ints, removed: Ints) -> tuple[Ints, int]:
    """Merge two lists of runs into the runs of the first that lie outside the second."""
    runs = np.empty(len(kept) + len(removed), np.int64)
    count = area = first = 0
    for k in range(0, len(kept), 2):
        start, end = kept[k], kept[k + 1]
        while start < end:
            while first < len(removed) and removed[first + 1] <= start:
                first += 2
            hit = first < len(removed) and removed[first] < end
            stop = removed[first] if hit else end
            if stop > start:
                runs[count], runs[count + 1] = start, stop
                area += stop - start
                count += 2
            start = removed[first + 1] if hit else end
    return runs[:count], area
