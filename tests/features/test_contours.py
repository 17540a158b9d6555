"""Edge points, curves and invariants, against plain twins and known geometry."""

import numpy as np
import pytest
from scipy import ndimage

from distrec.core.shapes import Shape
from distrec.features import contours as features
from distrec.features.curves import link_curves
from distrec.features.edges import Noise, find_edge_points, measure_noise
from distrec.features.sites import cut_segments
from distrec.synth.sketch import polar
from tests.drawing import draw, parts, placed

pytestmark = pytest.mark.kernels


def test_edge_points_are_maxima_of_a_plain_gradient():
    pixels = draw(placed(parts()["key"], 120, 90, 33), size=(240, 180))
    smooth = pixels[..., 0].astype(float)
    for axis in range(2):
        smooth = ndimage.convolve1d(smooth, np.array([1, 4, 6, 4, 1]) / 16, axis, mode="nearest")
    down, across = np.gradient(smooth)
    size = np.hypot(down, across)
    edges = find_edge_points(pixels, Noise(1.0, 1.0), 0, len(pixels))
    y, x = edges.pixel.T
    sideways = abs(across[y, x]) > abs(down[y, x])
    assert len(y) > 300
    for step in (-1, 1):
        assert (size[y, x] + 1e-3 >= size[y + step * ~sideways, x + step * sideways]).all()
    assert abs((edges.tangent * (across - 1j * down)[y, x]).real / size[y, x]).max() < 1e-3


def test_noise_is_measured_in_proportion():
    levels = [measure_noise(draw(noise=sigma)).level for sigma in (3, 6)]
    assert levels[1] / levels[0] == pytest.approx(2, rel=0.05)


@pytest.mark.parametrize("colours", [(40,), ((255, 215, 160),)])
def test_a_disc_gives_one_closed_curve_to_a_tenth_of_a_pixel(colours):
    pixels = draw(Shape((polar(60, 100.3, 90.6),)), size=(200, 180), colours=colours, noise=0.5)
    part = features.extract(pixels, ("outline-0",))["outline-0"]
    assert part["curve_sizes"].tolist() == [pytest.approx(-2 * np.pi * 60, abs=2)]
    assert np.abs(abs(features.curves_of(part).points - (100.3 + 90.6j)) - 60).mean() < 0.1


def test_packed_curves_keep_their_points_to_half_a_step():
    pixels = (ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(300, 900)), 4) > 0).astype(np.uint8)
    pixels = 200 * pixels[..., None]
    pixels.flags.writeable = False
    traced = link_curves(find_edge_points(pixels, measure_noise(pixels), 0, 300), 300, 900)
    unpacked = features.curves_of(features.extract(pixels, ("outline-0",))["outline-0"])
    assert len(traced.sizes) > 50
    assert np.array_equal(unpacked.sizes, traced.sizes)
    assert abs((unpacked.points - traced.points).view(np.float32)).max() <= 0.5 / features.STEPS_PER_PX


def test_invariants_do_not_change_under_a_similarity_or_reversal():
    def middle_segment(zoom, turn, step):
        arc = np.linspace(0, 1, round(100 * zoom), endpoint=False) + 0.005 / zoom
        points = (np.append(0, np.exp(1j * (turn + 3 * arc**2 + np.sin(7 * arc))).cumsum()) + 50j)[::step]
        sizes, lengths = np.array([len(points)], np.int32), np.array([100.0 * zoom])
        return cut_segments(points.astype(np.complex64), sizes, lengths, 0.5, at_corners=False)

    plain = middle_segment(1, 0, 1)
    for zoom, turn, step in [(2, 1.0, 1), (0.6, -2.0, 1), (1.5, 0.3, -1)]:
        other = middle_segment(zoom, turn, step)
        assert np.abs(other.invariants[0].astype(int) - plain.invariants[0]).max() <= 1
        ratio = complex(*other.frames[0, 2:]) / complex(*plain.frames[0, 2:])
        assert ratio == pytest.approx(zoom * np.exp(1j * turn), abs=0.02)
