"""What a generated scene is known to hold."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from scipy.spatial import KDTree

from distrec.core.arrays import Bools, Floats, Ints
from distrec.core.models import View
from distrec.core.poses import apply, similarity
from distrec.core.shapes import Shape
from distrec.synth.surfaces import has_marks

LEAST_VISIBLE = 0.3  # an instance that shows less of itself counts neither as a miss nor as a false alarm
LEAST_OVERLAP = 0.05  # share of an instance that another must lie over to be listed in `occluded_by`
SYMMETRY_TOLERANCE = 0.01  # in diameters: how far a turned outline may stray from itself
SYMMETRY_FOLDS = (2, 3, 5, 7, 11, 13, 17, 19, 23)  # any n-fold symmetry includes those of n's prime factors
OUTLINE_SAMPLES = 1000  # per ring


@dataclass(frozen=True, eq=False)
class TrueInstance:
    """One labelled object."""

    model: str
    pose: Floats  # (3, 3) model picture to scene; for a thick object, to its top face
    shape: Shape  # whole, in the scene
    visible: float  # share of its area that shows in the frame
    layer: int | None  # higher lies on lower; None among merged silhouettes
    occluded_by: tuple[int, ...]  # indices in the scene's truth
    symmetric: bool  # other poses look the same
    owners: Ints  # (H, W) the whole scene, shared by its instances: the `label` of what shows in each pixel
    label: int

    @property
    def ignore(self) -> bool:
        """Whether too little shows to ask for it."""
        return self.visible < LEAST_VISIBLE

    def visible_mask(self) -> Bools:
        """Return the (H, W) pixels that mostly show this object."""
        return self.owners == self.label


Truth = tuple[TrueInstance, ...]
"""A scene's instances, lowest first."""


@lru_cache(maxsize=256)
def is_symmetric(view: View) -> bool:
    """Whether a view looks the same after some turn."""
    points = np.concatenate([_resample(ring) for ring in view.shape.rings]) - view.shape.centroid
    tree, tolerance = KDTree(points), SYMMETRY_TOLERANCE * view.shape.diameter
    return any(
        tree.query(apply(turn, points[::10]), distance_upper_bound=tolerance)[0].max() < tolerance
        and _keeps_print(view, turn)
        for turn in (similarity(360 / fold, 1) for fold in SYMMETRY_FOLDS)
    )


def _keeps_print(view: View, turn: Floats) -> bool:
    x, y = view.shape.centroid * view.zoom - 0.5  # OpenCV counts from the centre of the first pixel
    smooth = np.atleast_3d(cv2.GaussianBlur(view.pixels.astype(np.float32), (0, 0), 1))
    about_centroid = similarity(0, 1, x, y) @ turn @ similarity(0, 1, -x, -y)
    turned = cv2.warpAffine(smooth, about_centroid[:2], smooth.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return not has_marks(view, np.abs(np.atleast_3d(turned) - smooth))


def _resample(ring: Floats) -> Floats:
    closed = np.vstack([ring, ring[:1]])
    along = np.concatenate([[0], np.hypot(*np.diff(closed, axis=0).T).cumsum()])
    return np.column_stack([np.interp(np.linspace(0, along[-1], OUTLINE_SAMPLES), along, xy) for xy in closed.T])
