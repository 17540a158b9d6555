"""Keypoints and their jets."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, maximum_filter

from distrec.features import keypoints as points
from distrec.features.extraction import extract
from distrec.features.jets import JET_LENGTH, describe
from distrec.features.pyramid import grey_of
from tests.cards import card, pose_at, scene_of

pytestmark = pytest.mark.kernels


def test_points_are_the_strongest_blob_of_each_block():
    margin, side = 12, 3 * points.BLOCK_PX
    smooth = gaussian_filter(np.random.default_rng(0).uniform(0, 255, (side + 2 * margin,) * 2), 1.5).astype(np.float32)
    yy, xx = (np.roll(smooth, 1, axis) + np.roll(smooth, -1, axis) - 2 * smooth for axis in (0, 1))
    response = xx * yy - np.gradient(np.gradient(smooth, axis=0), axis=1) ** 2 - points.EDGE_PENALTY * (xx + yy) ** 2
    peaks = np.where(response == maximum_filter(response, 3), response, 0)
    expected = []
    for top, left in margin + points.BLOCK_PX * np.array(list(np.ndindex(3, 3))):
        block = peaks[top : top + points.BLOCK_PX, left : left + points.BLOCK_PX]
        row, column = np.unravel_index(block.argmax(), block.shape)
        expected.append((left + column, top + row))
    assert points.find_points(smooth, margin, 1, 1)[:, :2] == pytest.approx(np.array(expected), abs=0.5)


def test_points_and_jets_turn_with_the_picture_and_ignore_its_light():
    grey = np.ascontiguousarray(grey_of(card(0))[: 8 * points.BLOCK_PX, : 8 * points.BLOCK_PX])
    upright, turned = describe(grey, 1, 1), describe(np.rot90(grey // 2 + 60).copy(), 1, 1)
    x, y, direction = upright["points"].T
    gaps = np.hypot(turned["points"][:, 0] - y[:, None], turned["points"][:, 1] - (len(grey) - x[:, None]))
    again, partner = gaps.min(axis=1) < 0.5, gaps.argmin(axis=1)
    assert again.mean() > 0.8
    assert np.median(np.sin(direction - turned["points"][partner, 2])[again]) > 0.99
    assert (
        np.median((upright["jets"] * turned["jets"][partner].astype(float)).sum(axis=1)[again]) > 0.95 * JET_LENGTH**2
    )


@pytest.mark.parametrize("part", ["appearance-3", "outline-1"])
def test_a_part_is_the_same_whichever_others_are_extracted(part):
    pixels = scene_of((card(0), pose_at(240, 200, 25)))
    together = extract(pixels, ("outline-0", "outline-1", "appearance-1", "appearance-3"))
    np.testing.assert_equal(together[part], extract(pixels, (part,))[part])
