"""Activations and the backward pass, against their definitions and finite differences."""

import numpy as np
import pytest
from scipy import special

from fpca.core.activations import ACTIVATIONS
from fpca.core.backprop import Pass, views
from fpca.core.network import Network

DEFINITIONS = {
    "relu": lambda z: np.maximum(z, 0),
    "tanh": np.tanh,
    "erf": special.erf,
    "gelu": lambda z: z * special.ndtr(z),
}
X = np.random.default_rng(0).standard_normal((40, 3))


def network(activation, seed=1):
    rng = np.random.default_rng(seed)
    return Network.from_layers([rng.normal(size=s) for s in [(5, 4), (4, 6), (1, 5)]], activation)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_is_exact_in_either_precision(name):
    z, activation, f = np.linspace(-30, 30, 2000), ACTIVATIONS[name], DEFINITIONS[name]
    slopes = (f(z + 1e-6) - f(z - 1e-6)) / 2e-6
    np.testing.assert_allclose(activation(z), f(z), atol=1e-14)
    np.testing.assert_allclose(activation.derivative(z), slopes, atol=1e-8)
    assert np.abs(slopes).max() <= activation.lipschitz + 1e-8
    single = z.astype(np.float32)
    for values, expected in [(activation(single), f(z)), (activation.derivative(single), slopes)]:
        assert values.dtype == np.float32
        np.testing.assert_allclose(values, expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_the_jacobian_and_the_gradients_are_finite_differences(name):
    link = network(name)
    layers = link.layers()
    forward = Pass(layers, X.T, ACTIVATIONS[name])
    np.testing.assert_allclose(forward.output, link(X), atol=1e-12)
    flat = np.concatenate([layer.ravel() for layer in layers])
    for row, step in zip(
        forward.jacobian(forward.backward()), 1e-6 * np.eye(len(flat)), strict=True
    ):
        up, down = (Network.from_layers(views(flat + s, layers), name)(X) for s in (step, -step))
        np.testing.assert_allclose(row, (up - down) / 2e-6, atol=1e-7)
    differences = [(link(X + step) - link(X - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(link.gradients(X).T, differences, atol=1e-7)


def test_stacked_networks_run_side_by_side():
    each = [network("relu", seed).layers(np.float32) for seed in range(3)]
    stacked = Pass([np.stack(layers) for layers in zip(*each, strict=True)], X.T)
    alone = Pass(each[2], X.T)
    assert stacked.output.dtype == np.float32
    np.testing.assert_allclose(stacked.output[2], alone.output, atol=1e-5)
    np.testing.assert_allclose(stacked.backward()[0][2], alone.backward()[0], atol=1e-5)


def test_an_unknown_activation_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"one of relu, tanh, erf, gelu, or a formula.*'swish'"):
        network("swish")
