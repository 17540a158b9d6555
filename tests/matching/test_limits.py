"""The ranges of scale and angle."""

from dataclasses import replace

import numpy as np
import pytest

from distrec.core.poses import angle_scale_mirrored, similarity
from distrec.matching.limits import held_to_limits, is_allowed
from tests.drawing import angle_gap, parts
from tests.warps import as_warps, reference_of

SCALE = (0.9, 1.1)


def limited(symmetry=1, scale=SCALE, angle=None):
    return reference_of(replace(parts()["wedge"], symmetry=symmetry), scale=scale, angle=angle)


def held(reference, angle, scale, distortion=None):
    warp = similarity(angle, scale * reference.unit, 70, 50) @ (np.eye(3) if distortion is None else distortion)
    pose = held_to_limits(reference, warp)
    np.testing.assert_allclose(pose[:, 2], warp[:, 2])
    return angle_scale_mirrored(pose @ reference.from_picture, reference.shape.centroid)[:2]


@pytest.mark.parametrize("window", [(-20, 20), (150, -150), (40, 40)])
@pytest.mark.parametrize("symmetry", [0, 1, 6])
def test_any_warp_is_held_to_the_limits_exactly(symmetry, window):
    reference, rng = limited(symmetry, angle=window), np.random.default_rng(0)
    reach = (window[1] - window[0]) % 360 / 2
    for _ in range(50):
        distortion = np.eye(3) + rng.normal(0, 0.08, (3, 3)) * (1, 1, 0)
        angle, scale = held(reference, rng.uniform(-180, 180), rng.uniform(0.7, 1.4), distortion)
        assert SCALE[0] <= scale <= SCALE[1]
        assert angle_gap(angle, window[0] + reach) <= max(reach, 1e-9)


@pytest.mark.parametrize(
    ("limits", "given", "expected"),
    [
        ({"angle": (-20, 20)}, (15, 1.05), (15, 1.05)),
        ({"angle": (-20, 20)}, (-22, 0.88), (-20, 0.9)),
        ({"angle": (150, -150)}, (-148, 1.13), (-150, 1.1)),
        ({"scale": None}, (179, 0.01), (179, 0.01)),
        ({"symmetry": 6}, (130, 1), (10, 1)),
        ({"symmetry": 6, "angle": (100, 140)}, (10, 1), (130, 1)),
        ({"symmetry": 0}, (130, 1), (0, 1)),
    ],
)
def test_a_warp_is_moved_no_further_than_it_must_be(limits, given, expected):
    assert held(limited(**limits), *given) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("angle", "scale", "distortion", "expected"),
    [
        (0, 1.0, np.eye(3), True),
        (21, 1.12, np.eye(3), True),
        (30, 1.0, np.eye(3), False),
        (0, 0.8, np.eye(3), False),
        (0, 1.25, np.eye(3), False),
        (0, 1.0, np.diag([1.2, 1 / 1.2, 1]), True),
        (0, 1.0, np.diag([2, 1 / 2, 1]), False),
        (0, 1.0, np.array([[1, 0, 0], [0, 1, 0], [0.8, 0, 1]]), False),
    ],
)
def test_a_warp_is_allowed_near_the_limits_if_a_camera_can_give_it(angle, scale, distortion, expected):
    reference = limited(angle=(-20, 20))
    warps = as_warps(similarity(angle, scale * reference.unit) @ distortion)
    assert is_allowed(reference, 1.0, warps).tolist() == [expected]
