"""The gradient field against its formula, and the pyramid that holds it."""

import numpy as np
import pytest
from scipy import ndimage

from distrec.core.shapes import Shape
from distrec.features import gradient
from distrec.features.gradient import FIELD_STEPS, gradient_field, squared_gradient
from distrec.features.levels import MIN_SIDE_PX, build_levels, zoom_of
from distrec.synth.sketch import polar
from tests.cards import card
from tests.drawing import GROUND, draw

pytestmark = pytest.mark.kernels

PICTURES = {
    "colour": card(0)[20:61, 30:97],
    "grey": card(0)[20:61, 30:97, :1],
    "noise": np.random.default_rng(0).integers(0, 256, (19, 23, 3), np.uint8),
    "row": card(0)[40:41],
    "column": card(0)[:, 40:41, :1],
    "pixel": card(0)[:1, :1],
}


def plain_squares(pixels):
    """The squared gradient as a complex number, and its power."""
    colours = np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(float)
    across, down = (
        np.dstack([ndimage.sobel(plane, axis, mode="nearest") for plane in colours.transpose(2, 0, 1)])
        for axis in (1, 0)
    )
    brightness = (across + 1j * down).mean(axis=2, keepdims=True)
    weighted = brightness + np.sqrt(gradient.HUE_WEIGHT) * (across + 1j * down - brightness)
    return (weighted**2).sum(axis=2), (abs(weighted) ** 2).sum(axis=2)


def as_complex(field):
    return field @ [1, 1j] / FIELD_STEPS


@pytest.mark.parametrize("name", PICTURES)
def test_the_squared_gradient_equals_sobels(name):
    square, power = plain_squares(PICTURES[name])
    expected = np.stack([square.real, square.imag, power], axis=1)
    np.testing.assert_allclose(squared_gradient(PICTURES[name]), expected, atol=1e-5 * power.max())


@pytest.mark.parametrize("name", PICTURES)
def test_the_field_equals_its_formula(name):
    def local_mean(plane):
        return ndimage.uniform_filter(plane, 2 * gradient.RADIUS + 1, mode="constant")

    margin = 2 * gradient.RADIUS
    square, power = plain_squares(np.pad(PICTURES[name], ((margin, margin), (0, 0), (0, 0)), "edge"))
    normalised = 1.3 * square / (power + local_mean(power) + 3 * (gradient.SOBEL_GAIN * gradient.NOISE) ** 2)
    expected = FIELD_STEPS * (normalised - gradient.SURROUND * local_mean(normalised))[margin:-margin]
    expected = np.dstack([expected.real, expected.imag]).clip(-127, 127)
    np.testing.assert_allclose(gradient_field(PICTURES[name]), expected, atol=0.51)


def test_the_field_ignores_polarity_and_counts_a_faint_edge_like_a_clear_one():
    ring = polar(30, 50, 50)
    clear, faint = (draw(Shape((ring,)), size=(100, 100), noise=0, colours=(GROUND - step,)) for step in (200, 15))
    np.testing.assert_array_equal(gradient_field(255 - clear), gradient_field(clear))
    (columns, rows), normals = ring.astype(int).T, (ring - 50) @ [1, 1j] / 30
    along = [(as_complex(gradient_field(one))[rows, columns] / normals**2).real.mean() for one in (clear, faint)]
    assert along[0] > along[1] > 0.85 * along[0] > 0.5


@pytest.mark.parametrize(("first", "last"), [(0, 3), (3, 4), (2, 30), (20, 30)])
def test_each_level_holds_the_scene_at_its_zoom_and_that_pictures_field(first, last):
    levels = build_levels(draw(Shape((polar(50, 130, 90),)), size=(301, 203), colours=((0, 90, 0),)), first, last)
    assert levels.first == min(first, len(levels.layout) - 1)
    for level, (start, width, height) in list(enumerate(levels.layout))[levels.first :]:
        assert min(width, height) >= MIN_SIDE_PX
        picture = levels.colours.reshape(-1, 3)[start : start + width * height].reshape(height, width, 3)
        centre = np.add(ndimage.center_of_mass(GROUND - picture[..., 0].astype(float)), 0.5)
        assert centre == pytest.approx(np.array([90, 130]) * zoom_of(level), abs=0.15)
        assert levels.field[start : start + width * height].tobytes() == gradient_field(picture).tobytes()
