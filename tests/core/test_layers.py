"""The networks' layers against NumPy."""

from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from distrec.core import layers
from distrec.core.convolution import Convolution
from distrec.core.layers import Network

pytestmark = pytest.mark.kernels

FORMS = {
    "plain": Convolution(8, 16),
    "strided": Convolution(48, 32, stride=2),
    "tiled": Convolution(48, 32),
    "even": Convolution(8, 16, side=4, stride=2),
    "linear": Convolution(6, 48, side=1, relu=False),
}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def weights_of(form):
    return normal(form.side, form.side, form.inputs, form.outputs, seed=1), normal(form.outputs, seed=2)


@pytest.fixture
def network(tmp_path, monkeypatch):
    stored = {}
    for name, form in FORMS.items():
        stored[f"{name}.weight"], stored[f"{name}.bias"] = weights_of(form)
    np.savez(tmp_path / "weights.npz", **stored)
    monkeypatch.setattr(layers, "files", lambda package: tmp_path)
    return Network(FORMS, "", "weights.npz")


def convolved(network, name, planes):
    return network.run(lambda layers, given: (layers.convolve(name, given),), planes)[0]


@pytest.mark.parametrize(
    ("name", "shape"),
    [*product(FORMS, [(1, 2, 2), (3, 6, 10), (2, 16, 8)]), ("tiled", (2, 7, 5)), ("tiled", (1, 1, 3))],
    ids=str,
)
def test_a_convolution_equals_a_sum_over_windows(network, name, shape):
    form, (weight, bias) = FORMS[name], weights_of(FORMS[name])
    planes, margin = normal(*shape, form.inputs), 2 * [(form.side - 1) // 2]
    windows = sliding_window_view(np.pad(planes, ((0, 0), margin, margin, (0, 0))), (form.side,) * 2, axis=(1, 2))
    expected = np.einsum("nyxcij,ijco->nyxo", windows[:, :: form.stride, :: form.stride], weight) + bias
    rounding = (5e-3 if form.is_tiled else 2e-3) * expected.std()
    np.testing.assert_allclose(
        convolved(network, name, planes), expected.clip(0) if form.relu else expected, atol=rounding
    )


@pytest.mark.parametrize("name", ["strided", "tiled"])
@pytest.mark.parametrize("size", [0, 1e-3, 1e6])
def test_the_greatest_sum_does_not_overflow_and_each_picture_is_rounded_by_itself(network, name, size):
    (weight, bias), at = weights_of(FORMS[name]), 2 // FORMS[name].stride
    planes = np.zeros((2, 4, 4, 48), np.float32)
    planes[0], planes[1, 1:, 1:] = 1e9, size * np.sign(weight[..., 0])
    expected = max(size * abs(weight[..., 0]).sum() + bias[0], 0)
    assert convolved(network, name, planes)[1, at, at, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["strided", "tiled"])
def test_a_bias_for_each_pixel_is_added_before_the_relu(network, name):
    planes = normal(2, 4, 6, 48)
    plain = convolved(network, name, planes)
    bias = -20 * abs(normal(*plain.shape[1:], seed=3))
    (found,) = network.run(lambda layers, given, shared: (layers.convolve(name, given, shared),), planes, bias)
    np.testing.assert_allclose(found, (plain + bias).clip(0), atol=1e-4)


def test_contrasted_planes_are_the_second_and_the_absolute_difference(network):
    first, second = normal(3, 5, 32, seed=1), normal(3, 3, 5, 32)
    expected = np.concatenate(np.broadcast_arrays(second, abs(first - second)), axis=3)
    (found,) = network.run(lambda layers, each, shared: (layers.contrasted(shared, each),), second, first)
    np.testing.assert_array_equal(found, expected)


def test_pooling_gives_each_planes_mean_and_maximum(network):
    planes = normal(2, 3, 5, 16) - 4
    expected = np.hstack([planes.mean(axis=(1, 2)), planes.max(axis=(1, 2))])
    (found,) = network.run(lambda layers, given: (layers.pooled(given),), planes)
    np.testing.assert_allclose(found, expected[:, None, None], atol=1e-5)


def test_a_program_gives_several_outputs_of_which_one_may_feed_another(network):
    def function(layers, planes, pixel):
        moved = planes + pixel
        return layers.doubled(moved + planes), moved

    planes, pixel = normal(2, 3, 5, 32), normal(1, 1, 32, seed=1)
    doubled, moved = network.run(function, planes, pixel)
    np.testing.assert_array_equal(moved, planes + pixel)
    np.testing.assert_array_equal(doubled, (planes + pixel + planes).repeat(2, axis=1).repeat(2, axis=2))
