"""Making labels of boxes and polygons, and asking any label for either."""

from collections.abc import Sequence

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.shapes import signed_area
from distrec.evaluate.truth import Label, plain_name
from distrec.results.polygons import pixel_rings
from distrec.results.regions import Region

Size = tuple[int, int]  # width, height

BOX_FILL = 0.98  # a polygon that fills this much of its upright box is only that box


def box_label(name: str, corners: Floats, ignore: bool = False) -> Label:
    """From (K, 2) points that span the box."""
    low, high = corners.min(axis=0), corners.max(axis=0)
    return Label(_checked(name, corners), ignore, False, None, None, None, None, np.append(low, high - low))


def polygon_label(name: str, polygons: Sequence[Floats]) -> Label:
    """From (K, 2) polygons that unite."""
    if min(map(len, polygons)) < 3:
        raise ValueError(f"a polygon of {name!r} has fewer than three points")
    return Label(_checked(name, np.concatenate(polygons)), False, False, None, None, tuple(polygons), None, None)


def rings_of(label: Label) -> list[Floats]:
    """Its outline, wound as a `Shape`'s rings are; none if it is only a box."""
    if isinstance(label.segmentation, Region):
        return pixel_rings(label.segmentation)
    rings = [ring if signed_area(ring) > 0 else ring[::-1] for ring in label.segmentation or () if len(ring) > 2]
    is_box = len(rings) == 1 and signed_area(rings[0]) >= BOX_FILL * np.ptp(rings[0], axis=0).prod()
    return [] if is_box else rings


def bounds_of(label: Label) -> Floats:
    """(4,) left, top, right, bottom."""
    if label.box is not None:
        return np.append(label.box[:2], label.box[:2] + label.box[2:])
    if isinstance(label.segmentation, Region):
        x, y, width, height = label.segmentation.box
        return np.array([x, y, x + width, y + height], float)
    return bounds_around(np.concatenate(label.segmentation or ()))


def bounds_around(points: Floats) -> Floats:
    """(4,) left, top, right, bottom of (K, 2) points."""
    return np.append(points.min(axis=0), points.max(axis=0))


def shared_areas(bounds: Floats, others: Floats) -> Floats:
    """(N,) areas that one box shares with each of (N, 4) others."""
    return (np.minimum(bounds[2:], others[:, 2:]) - np.maximum(bounds[:2], others[:, :2])).clip(0).prod(axis=1)


def box_ious(bounds: Floats, others: Floats) -> Floats:
    """(N,) IoU of one box with each of (N, 4) others."""
    shared = shared_areas(bounds, others)
    areas = (others[:, 2:] - others[:, :2]).prod(axis=1) + (bounds[2:] - bounds[:2]).prod()
    return shared / np.maximum(areas - shared, 1e-9)


def _checked(name: str, points: Floats) -> str:
    if not plain_name(name):
        raise ValueError("a label has no name")
    if not np.isfinite(points).all():
        raise ValueError(f"a coordinate of {name!r} is no number")
    return plain_name(name)
