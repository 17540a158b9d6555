"""Hand-built findings: plates and washers at known places."""

import numpy as np

from distrec.core.findings import MISSING, OUTLINE_CUE, CatalogueEntry, Findings
from distrec.core.poses import similarity
from distrec.core.shapes import Shape


def rectangle(x, y, width, height):
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height]], float)


def circle(x, y, radius, points=120):
    turn = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return np.c_[x + radius * np.cos(turn), y + radius * np.sin(turn)]


PLATE, WASHER, BAR = range(3)
CATALOGUE = (
    CatalogueEntry("plate", 0, Shape((rectangle(0, 0, 60, 40),)), 2, OUTLINE_CUE, None),
    CatalogueEntry("washer", 0, Shape((circle(30, 30, 30), circle(30, 30, 12)[::-1])), 0, OUTLINE_CUE, None),
    CatalogueEntry("=bar <b>ü", 0, Shape((rectangle(0, 0, 10, 80),)), 2, OUTLINE_CUE, None),
)


def at(x, y, angle_deg=0.0, scale=1.0, mirrored=False):
    return similarity(angle_deg, scale, x, y, mirrored)


def findings_of(placed, above=(), covers=(), size=(200, 150)):
    """`placed` holds (entry, pose, score), best first; `covers` holds (instance, ring)."""
    count = len(placed)
    return Findings(
        size=np.array(size, np.int64),
        entry=np.array([entry for entry, _, _ in placed], np.int32),
        pose=np.array([pose for _, pose, _ in placed], float).reshape(-1, 3, 3),
        score=np.array([score for _, _, score in placed], np.float32),
        coverage=np.full(count, 0.75, np.float32),
        fit_error=np.full(count, 0.25, np.float32),
        cues=np.full(count, OUTLINE_CUE, np.uint8),
        above=np.array(above, np.int32).reshape(-1, 2),
        cover_rings=np.array([(instance, len(ring)) for instance, ring in covers], np.int32).reshape(-1, 2),
        cover_points=np.concatenate([np.empty((0, 2)), *(ring for _, ring in covers)]).astype(np.float32),
        stage2=np.array([0, 0, 1], np.int64),
    )


def pile():
    """A plate that a doubtful bar cuts in two, a free washer, and a plate half out of the frame."""
    placed = [(PLATE, at(20, 30), 0.99), (WASHER, at(120, 10), 0.9), (PLATE, at(170, 100), 0.8), (BAR, at(40, 10), 0.7)]
    return findings_of(placed, above=[(3, 0)])


def with_strangers(findings, *rings):
    """The same on a plain background, with these objects that no model explains."""
    return findings._replace(
        plain_background=np.ones(1, np.uint8),
        stranger_rings=np.array([len(ring) for ring in rings], np.int32),
        stranger_points=np.concatenate([np.empty((0, 2)), *rings]).astype(np.float32),
    )


def with_defect(findings, instance, ring, kind=MISSING):
    """The same with one instance examined, and this found."""
    return findings._replace(
        inspected=np.array([instance], np.int32),
        defect_rings=np.array([[instance, kind, len(ring)]], np.int32),
        defect_points=ring.astype(np.float32),
    )
