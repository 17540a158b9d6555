"""Non-maximum suppression against a comparison of all pairs."""

import numpy as np
import pytest

from distrec.geometry.nms import RADIUS, leaders_of

pytestmark = pytest.mark.kernels


def gaps(centres, similarities, one, symmetry):
    """Squared, from one pose to all."""
    sizes, ratios = abs(similarities), similarities / similarities[one]
    if symmetry == 1:
        twists = abs(similarities - similarities[one]) ** 2
    else:
        angles = np.angle(ratios**symmetry) / max(symmetry, 1)
        twists = (sizes - sizes[one]) ** 2 + sizes * sizes[one] * angles**2
    return (abs(centres - centres[one]) ** 2 + RADIUS**2 * twists) / (sizes * sizes[one])


@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("symmetry", [0, 1, 2, 6])
def test_leaders_equal_those_of_all_pairs(symmetry, count):
    rng = np.random.default_rng(symmetry)
    centres = rng.uniform(0, 80, (count, 2)) @ [1, 1j]
    similarities = rng.uniform(70, 130, count) * np.exp(2j * np.pi * rng.random(count))
    expected = np.full(count, -1)
    for one in range(count):
        if expected[one] < 0:
            expected[(expected < 0) & (gaps(centres, similarities, one, symmetry) <= 0.2**2)] = one
    assert count < 2 or 10 < len(set(expected)) < 0.8 * count
    assert leaders_of(centres, similarities, symmetry, 0.2).tolist() == expected.tolist()
