import numpy as np
import pytest

from distrec.results.regions import Box, Region
from tests.results.piles import rectangle

WIDTH, HEIGHT = 37, 29


def plain_mask(rings):
    """Winding numbers from the angles that the edges subtend at each pixel's centre."""
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    turns = np.zeros((HEIGHT, WIDTH))
    for ring in rings:
        rays = (ring[:, 0] + 1j * ring[:, 1])[:, None, None] - (x + 1j * y)
        turns += np.angle(np.roll(rays, -1, axis=0) / rays).sum(axis=0) / (2 * np.pi)
    return np.rint(turns) != 0


def random_rings(rng):
    return [rng.uniform(-15, 50, (rng.integers(3, 12), 2)) for _ in range(rng.integers(0, 4))]


@pytest.mark.parametrize("seed", range(40))
def test_regions_equal_plain_masks(seed):
    rng = np.random.default_rng(seed)
    first, second = random_rings(rng), random_rings(rng)
    region = Region.inside_rings(first, WIDTH, HEIGHT)
    rest = region.minus(Region.inside_rings(second, WIDTH, HEIGHT))
    y, x = np.mgrid[-3 : HEIGHT + 3, -3 : WIDTH + 3]
    for found, expected in ((region, plain_mask(first)), (rest, plain_mask(first) & ~plain_mask(second))):
        assert np.array_equal(found.mask(), expected)
        assert found.area == expected.sum() == found.mask(found.box).sum()
        assert np.array_equal(found.mask(found.box), expected[found.box.slices])
        assert np.array_equal(found.runs, Region.from_mask(expected).runs)
        assert np.array_equal(found.contains(np.c_[x.ravel(), y.ravel()] + 0.5), np.pad(expected, 3).ravel())


def test_the_top_left_pixel_covers_the_unit_square():
    assert Region.inside_rings([rectangle(0, 0, 1, 1)], 5, 4).box == Box(0, 0, 1, 1)
    assert Region.inside_rings([rectangle(1.4, 0.6, 2.2, 1.8)], 5, 4).box == Box(1, 1, 3, 1)


def test_a_ring_far_larger_than_the_frame_fills_it():
    assert Region.inside_rings([rectangle(-1e15, -1e15, 2e15, 2e15)], 5, 4).mask().all()
