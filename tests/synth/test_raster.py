import numpy as np
import pytest
from skimage.measure import points_in_poly

from distrec.core.shapes import Shape
from distrec.geometry.raster import coverage
from distrec.synth.sketch import box, polar, regular


def test_a_box_covers_exact_shares_of_its_border_pixels():
    expected = np.outer([0.5, 1, 0.25, 0], [0, 0.75, 1, 0.5, 0])
    np.testing.assert_allclose(coverage([box(1.25, 0.5, 3.5, 2.25)], 5, 4), expected, atol=1e-6)


def test_coverage_sums_to_the_area_less_holes():
    washer = Shape((polar(9.3, 12.2, 11.7), polar(4.1, 13, 11)[::-1]))
    assert coverage(washer.rings, 25, 24).sum() == pytest.approx(washer.area, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_coverage_equals_supersampling_also_where_a_ring_leaves_the_frame(seed):
    rng = np.random.default_rng(seed)
    ring = regular(7, 1) * rng.uniform(3, 9, (7, 1)) + rng.uniform(0, 8, 2)
    y, x = (np.indices((8 * 32, 10 * 32)) + 0.5) / 32
    inside = points_in_poly(np.column_stack([x.ravel(), y.ravel()]), ring)
    np.testing.assert_allclose(coverage([ring], 10, 8), inside.reshape(8, 32, 10, 32).mean(axis=(1, 3)), atol=0.02)
