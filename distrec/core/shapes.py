"""A flat object's region, as closed rings."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.poses import apply

NamedPoint = tuple[str, float, float]  # name, x, y


def signed_area(ring: Floats) -> float:
    """Area of a (K, 2) ring: positive if it runs clockwise as seen."""
    x, y = ring.T.astype(np.float64)
    return 0.5 * float(x[:-1] @ y[1:] - x[1:] @ y[:-1] + x[-1] * y[0] - x[0] * y[-1])


@dataclass(frozen=True, eq=False)
class Shape:
    """Rings of (K, 2) float64 points x, y, without a repeated last point.

    Outer rings have a positive `signed_area` and holes a negative one, so that along a tangent (tx, ty) the
    outward normal is always (ty, -tx). The first ring is the largest outer one.
    """

    rings: tuple[Floats, ...]

    @cached_property
    def area(self) -> float:
        """In square pixels, holes left out."""
        return sum(signed_area(ring) for ring in self.rings)

    @cached_property
    def centroid(self) -> Floats:
        """(2,) x, y of the area's centre, holes left out."""
        moment = np.zeros(2)
        for ring in self.rings:
            following = np.roll(ring, -1, axis=0)
            moment += (ring[:, 0] * following[:, 1] - following[:, 0] * ring[:, 1]) @ (ring + following)
        return moment / (6 * self.area)

    @cached_property
    def diameter(self) -> float:
        """The greatest width in pixels, over directions 11 degrees apart."""
        angles = np.linspace(0, np.pi, 16, endpoint=False)
        along = np.stack([np.cos(angles), np.sin(angles)]).T @ np.concatenate(self.rings).T
        return float(np.ptp(along, axis=1).max())

    @cached_property
    def hull(self) -> Floats:
        """(K, 2) ring of the convex hull, wound like an outer ring."""
        import cv2  # a slow import, which reading a run's tables does without

        points = np.concatenate(self.rings)
        ring = points[cv2.convexHull(points.astype(np.float32), returnPoints=False).ravel().astype(int)]
        return ring if signed_area(ring) >= 0 else ring[::-1]

    @cached_property
    def outline(self) -> Floats:
        """(K, 2) one ring around all pieces: the first ring if the others lie within it, else the convex hull."""
        first, *others = self.rings
        pieces = [ring for ring in others if signed_area(ring) > 0]
        if not pieces:
            return first
        import cv2

        around = first.astype(np.float32)
        is_inside = (cv2.pointPolygonTest(around, point, False) >= 0 for ring in pieces for point in ring.tolist())
        return first if all(is_inside) else self.hull

    def placed(self, pose: Floats) -> "Shape":
        """Map the shape by a pose; under a mirrored pose the rings are reversed, to keep their winding."""
        rings = [apply(pose, ring) for ring in self.rings]
        step = 1 if signed_area(rings[0]) >= 0 else -1
        return Shape(tuple(ring[::step] for ring in rings))
