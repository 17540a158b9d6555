"""The networks' layers against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from distrec.core import layers
from distrec.core.layers import Convolution, Layers

pytestmark = pytest.mark.kernels

FORMS = {
    "plain": Convolution(8, 16),
    "strided": Convolution(48, 32, stride=2),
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
    return Layers(FORMS, "", "weights.npz")


@pytest.mark.parametrize("shape", [(1, 2, 2), (3, 6, 10), (2, 16, 8)], ids=str)
@pytest.mark.parametrize("name", FORMS)
def test_a_convolution_equals_a_sum_over_windows(network, name, shape):
    form, (weight, bias) = FORMS[name], weights_of(FORMS[name])
    planes, margin = normal(*shape, form.inputs), 2 * [(form.side - 1) // 2]
    windows = sliding_window_view(np.pad(planes, ((0, 0), margin, margin, (0, 0))), (form.side,) * 2, axis=(1, 2))
    expected = np.einsum("nyxcij,ijco->nyxo", windows[:, :: form.stride, :: form.stride], weight) + bias
    rounding = 2e-3 * expected.std()
    np.testing.assert_allclose(
        network.convolve(name, planes), expected.clip(0) if form.relu else expected, atol=rounding
    )


@pytest.mark.parametrize("size", [0, 1e-3, 1e6])
def test_the_greatest_sum_does_not_overflow_and_each_picture_is_rounded_by_itself(network, size):
    weight, bias = weights_of(FORMS["strided"])
    planes = np.zeros((2, 4, 4, 48), np.float32)
    planes[0], planes[1, 1:, 1:] = 1e9, size * np.sign(weight[..., 0])
    expected = max(size * abs(weight[..., 0]).sum() + bias[0], 0)
    assert network.convolve("strided", planes)[1, 1, 1, 0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("firsts", [1, 3])
def test_contrasted_planes_are_both_and_their_absolute_difference(network, firsts):
    first, second = normal(firsts, 3, 5, 32, seed=1), normal(3, 3, 5, 32)
    expected = np.concatenate(np.broadcast_arrays(first, second, abs(first - second)), axis=3)
    np.testing.assert_array_equal(network.contrasted(first, second), expected)


def test_pooling_gives_each_planes_mean_and_maximum(network):
    planes = normal(2, 3, 5, 16) - 4
    expected = np.hstack([planes.mean(axis=(1, 2)), planes.max(axis=(1, 2))])
    np.testing.assert_allclose(network.pooled(planes), expected[:, None, None], atol=1e-5)
