"""The float32 network's kernels, against a float64 network in NumPy."""

import numpy as np
import pytest

from farsighted._core.jit import specialised
from farsighted.represent import network
from farsighted.represent.network import ACTIVATIONS, Net

INPUTS, OUTPUTS = 5, 3
SQUASH = {"relu": lambda x: np.maximum(x, 0), "tanh": np.tanh, "sigmoid": lambda x: 1 / (1 + np.exp(-x))}


def both_ways(net, weights, gradient, blames, outputs, index, amount):
    """The outputs, and the gradient of their sum weighted by `blames`. With an `index`, by the sparse path."""
    rows = len(blames)
    if len(index):
        network.forward_sparse(net, weights, index, amount, np.int64(0), len(index))
    else:
        network.forward(net, weights, rows)
    network.absolve(net, rows)
    for row in range(rows):
        for unit in range(OUTPUTS):
            outputs[row, unit] = network.output(net, weights, row, unit)
            network.blame(net, weights, row, unit, blames[row, unit])
            network.add_output_gradient(net, gradient, row, unit, blames[row, unit])
    network.backward(net, weights, rows)
    if len(index):
        network.add_sparse_gradient(net, gradient, index, amount, np.int64(0), len(index), 1.0)
    else:
        network.add_gradient(net, gradient, np.int64(0), rows, 1.0)


def reference(net, weights, x, activation):
    *hidden, last = (net.layer(weights, number) for number in range(len(net.width)))
    for layer in hidden:
        x = SQUASH[activation](x @ layer[:-1] + layer[-1])
    return x @ last[:, :-1].T + last[:, -1]


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(7,), (40, 16), (17, 48, 5)], ids=str)
@pytest.mark.parametrize("rows", ["sparse", 1, 3, 9])
def test_gradients_agree_with_finite_differences(activation, hidden, rows):
    rng, sparse = np.random.default_rng(0), rows == "sparse"
    rows = 1 if sparse else rows
    net = Net.of(INPUTS, hidden, activation, rows + 2)  # a batch need not fill its room
    weights = np.zeros(net.size(OUTPUTS), np.float32)
    net.scatter(weights, 1)
    last = net.layer(weights, len(hidden))
    last[:] = rng.normal(0, 0.5, last.shape)
    x, blames = rng.normal(size=(rows, INPUTS)), rng.normal(size=(rows, OUTPUTS))
    x[:, [1, 3]] *= not sparse
    index = np.array([0, 2, 4] * sparse, np.uint32)
    if not sparse:
        net.units[: net.base[1]].reshape(rows + 2, -1)[:rows, :INPUTS] = x
    gradient, outputs = np.zeros_like(weights), np.zeros_like(blames)
    args = net, weights, gradient, blames, outputs, index, x[0, index]
    specialised(both_ways, *args)(*args)

    exact, slopes = weights.astype(np.float64), np.zeros(len(weights))
    assert outputs == pytest.approx(reference(net, exact, x, activation), abs=1e-4)
    loss = np.vdot(blames, reference(net, exact, x, activation))
    for i, weight in enumerate(weights.tolist()):
        exact[i] = weight + 1e-7
        slopes[i] = (np.vdot(blames, reference(net, exact, x, activation)) - loss) / 1e-7
        exact[i] = weight
    assert np.abs(slopes[: net.onward[1]]).max() > 1e-3  # even the first layer has something to check
    np.testing.assert_allclose(gradient, slopes, rtol=1e-3, atol=2e-5)


def test_adam_follows_its_paper():
    rng = np.random.default_rng(0)
    (weights, mean, square), (w, m, v) = np.zeros((3, 37), np.float32), np.zeros((3, 37))
    for count in range(1, 30):
        g = rng.normal(size=37)
        args = weights, g.astype(np.float32), mean, square, 0.01, float(count)
        specialised(network.adam, *args)(*args)
        m, v = 0.9 * m + 0.1 * g, 0.999 * v + 0.001 * g * g
        w = w - 0.01 * m / (1 - 0.9**count) / (np.sqrt(v / (1 - 0.999**count)) + 1e-8)
    np.testing.assert_allclose(weights, w, atol=1e-5)
