"""Exact anti-aliasing: the share of each pixel that a region covers."""

from collections.abc import Iterable

import numpy as np

from distrec.core.arrays import Floats, offsets_of


def coverage(rings: Iterable[Floats], width: int, height: int) -> Floats:
    """Return the (height, width) float32 share of each pixel inside rings that are wound as in `Shape`.

    By Green's theorem, each piece of outline adds its height to all that lies on its right. Rings may leave the frame.
    """
    stride = width + 2
    steps = np.zeros(height * stride)
    for ring in rings:
        points = _cut_at_pixel_borders(ring)
        middle, rise = (points[1:] + points[:-1]) / 2, points[:-1, 1] - points[1:, 1]
        in_rows = (middle[:, 1] >= 0) & (middle[:, 1] < height)
        x, y, rise = middle[in_rows, 0].clip(0, width), middle[in_rows, 1], rise[in_rows]
        cell = y.astype(np.int64) * stride + x.astype(np.int64)
        np.add.at(steps, cell, rise * (1 - x % 1))
        np.add.at(steps, cell + 1, rise * (x % 1))
    return steps.reshape(height, stride).cumsum(axis=1)[:, :width].clip(0, 1).astype(np.float32)


def _cut_at_pixel_borders(ring: Floats) -> Floats:
    """Close a ring and add a point wherever it passes from one pixel to the next."""
    closed = np.vstack([ring, ring[:1]])
    vertices = np.arange(len(closed))
    places = [vertices.astype(np.float64)]
    for values in closed.T:
        cells = np.floor(values).astype(np.int64)
        crossings = np.abs(np.diff(cells))
        side = np.repeat(vertices[:-1], crossings)
        border = np.minimum(cells[side], cells[side + 1]) + 1 + np.arange(len(side)) - offsets_of(crossings)[side]
        places.append(side + (border - values[side]) / (values[side + 1] - values[side]))
    along = np.sort(np.concatenate(places))
    return np.column_stack([np.interp(along, vertices, values) for values in closed.T])
