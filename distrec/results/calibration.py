"""From a scene's pixels to millimetres on the plane in which its objects lie."""

import math
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from distrec.core.arrays import Floats
from distrec.core.errors import DistrecError
from distrec.core.poses import angle_scale_mirrored, apply
from distrec.core.shapes import Shape
from distrec.results.instance import Instance

DISTORTION_LENGTHS = (4, 5, 8, 12, 14)  # of OpenCV's lens models
UNDISTORTION_STEPS = 50  # OpenCV's own five leave the corners of a wide lens pixels off
_SPELLINGS = {
    "homography": ("homography", "H"),
    "camera_matrix": ("camera_matrix", "cameraMatrix", "K"),
    "distortion_coefficients": ("distortion_coefficients", "dist_coeffs", "distCoeffs", "D"),
    "image_width": ("image_width",),
    "image_height": ("image_height",),
}


class OnPlane(NamedTuple):
    """An instance in the plane's own coordinates."""

    x_mm: float  # centroid of the whole object
    y_mm: float
    area_mm2: float
    angle_deg: float  # from the plane's x axis, counter-clockwise as the camera sees it


@dataclass(frozen=True)
class Calibration:
    """A plane's homography and a lens's distortion, as OpenCV has them: the first pixel's centre is (0, 0)."""

    homography: list[float]  # 3 x 3 by rows, from undistorted pixels to millimetres
    camera_matrix: list[float] | None = None  # 3 x 3 by rows
    distortion_coefficients: list[float] | None = None
    image_size: list[int] | None = None  # width and height of the pictures that it holds for

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Calibration":
        """Read a YAML, XML or JSON file as ``cv2.FileStorage`` writes it; the matrices may also be plain lists."""
        try:
            return cls._checked(_numbers_in(Path(path).expanduser().read_text("utf-8-sig")))
        except OSError as error:
            raise DistrecError(f"{path}: {error.strerror}") from error
        except ValueError as error:
            raise DistrecError(f"{path}: not a calibration: {error}") from error

    @classmethod
    def _checked(cls, numbers: dict[str, list[float]]) -> "Calibration":
        if "homography" not in numbers:
            raise ValueError("it has no 'homography', the 3 x 3 matrix from undistorted pixels to millimetres")
        for key in ("homography", "camera_matrix"):
            if key in numbers and (len(numbers[key]) != 9 or np.linalg.matrix_rank(_matrix(numbers[key])) < 3):
                raise ValueError(f"{key} must be a 3 x 3 matrix that can be inverted")
        distortion = numbers.get("distortion_coefficients")
        if distortion is not None and len(distortion) not in DISTORTION_LENGTHS:
            raise ValueError(f"distortion_coefficients must be 4, 5, 8, 12 or 14 numbers, not {len(distortion)}")
        if (distortion is None) != ("camera_matrix" not in numbers):
            raise ValueError("give both camera_matrix and distortion_coefficients, or neither")
        size = [int(side) for key in ("image_width", "image_height") for side in numbers.get(key, ())]
        if len(size) not in (0, 2):
            raise ValueError("give both image_width and image_height, or neither")
        return cls(numbers["homography"], numbers.get("camera_matrix"), distortion, size or None)

    def to_json(self) -> dict[str, Any]:
        """The arguments that make it again."""
        return asdict(self)

    def fits(self, width: int, height: int) -> bool:
        """Whether it can hold for a scene of this size."""
        return self.image_size in (None, [width, height])

    def to_plane(self, points: Floats) -> Floats:
        """Map (K, 2) x, y in a scene, as distrec gives them, to millimetres."""
        points = np.asarray(points, np.float64) - 0.5
        if self.camera_matrix and len(points):
            points = _undistorted(points, _matrix(self.camera_matrix), np.array(self.distortion_coefficients))
        return apply(self._homography, points)

    def measure(self, instance: Instance) -> OnPlane:
        """Where an instance lies on the plane."""
        shape = Shape(tuple(map(self.to_plane, instance.shape.rings)))
        steps = np.array([[0, 0], [1, 0], [0, 1]])
        near = apply(instance.transform, instance.model_shape.centroid + steps)
        origin, *ends = self.to_plane(near)
        local = np.eye(3)
        local[:2, :2] = np.transpose(ends - origin)
        if shape.area < 0:  # the plane's y runs the other way than the picture's
            local[1] *= -1
        x_mm, y_mm = shape.centroid.tolist()
        return OnPlane(x_mm, y_mm, abs(shape.area), angle_scale_mirrored(local, np.zeros(2))[0])

    @cached_property
    def _homography(self) -> Floats:
        return _matrix(self.homography)


Units = float | Calibration | None
"""What gives a table its millimetres: the width of a pixel, a calibration, or nothing."""


def units_of(pixel_size_mm: float | None, calibration: Calibration | str | os.PathLike[str] | None) -> Units:
    """Check the two options, of which at most one may be given."""
    if pixel_size_mm is None:
        return Calibration.load(calibration) if isinstance(calibration, str | os.PathLike) else calibration
    if calibration is not None:
        raise DistrecError("give a pixel size or a calibration, not both")
    if not 0 < pixel_size_mm < math.inf:
        raise DistrecError(f"the pixel size must be a positive number of millimetres, not {pixel_size_mm:g}")
    return pixel_size_mm


def _matrix(numbers: list[float]) -> Floats:
    return np.reshape(numbers, (3, 3))


def _undistorted(points: Floats, camera: Floats, distortion: Floats) -> Floats:
    import cv2  # a slow import, which reading a run's tables otherwise does without

    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, UNDISTORTION_STEPS, 1e-6
    return cv2.undistortImagePoints(points[:, None], camera, distortion, None, criteria).reshape(-1, 2)


def _numbers_in(text: str) -> dict[str, list[float]]:
    """The numbers under each of the keys that a file has."""
    import cv2

    if not text.lstrip().startswith(("%YAML", "<", "{")):
        text = f"%YAML:1.0\n{text}"
    try:
        storage = cv2.FileStorage(text.lstrip(), cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        nodes = {
            key: storage.getNode(name) for key, names in _SPELLINGS.items() for name in names if _has(storage, name)
        }
        return {key: _flattened(key, node) for key, node in nodes.items()}
    except (cv2.error, SystemError) as error:
        raise ValueError("OpenCV cannot read it as YAML, XML or JSON with keys and values") from error


def _has(storage: Any, name: str) -> bool:
    return not storage.getNode(name).empty()


def _flattened(key: str, node: Any) -> list[float]:
    if node.isMap():
        return _flattened(key, node.getNode("data"))
    if node.isSeq():
        return [number for place in range(node.size()) for number in _flattened(key, node.at(place))]
    if not (node.isReal() or node.isInt()) or not np.isfinite(node.real()):
        raise ValueError(f"{key} must hold numbers only")
    return [node.real()]
