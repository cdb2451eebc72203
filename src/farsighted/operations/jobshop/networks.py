"""What the dispatcher and the guide ask of the shared network: one number for each row of features."""

from typing import Any

from farsighted._core.arrays import signed, unsigned
from farsighted._core.jit import inlined, kernel, outlined
from farsighted.represent import network
from farsighted.represent.network import Net

ROWS = 64  # that a Net here has room for


@inlined
def squash(x: float) -> float:
    """Into -1 to 1, so that a shop larger than any in training gives no larger inputs."""
    return x / (2.0 + abs(x))


@outlined
def run(net: Net, weights: Any, features: Any, begin: int, rows: int) -> None:
    """After this, `network.output` gives the numbers for `rows` rows of `features`, from `begin` on."""
    for row in range(rows):
        at = network.row_at(net, signed(0), row)
        for i in range(features.shape[1]):
            net.units[unsigned(at + i)] = features[unsigned(begin + row), unsigned(i)]
    network.forward(net, weights, rows)


@kernel
def add_gradient(net: Net, weights: Any, gradient: Any, features: Any, excess: Any) -> None:
    """The number for each row of `features` is too high by its `excess`."""
    for begin in range(0, len(excess), ROWS):
        rows = min(ROWS, len(excess) - begin)
        run(net, weights, features, begin, rows)
        network.absolve(net, rows)
        for row in range(rows):
            network.blame(net, weights, row, signed(0), excess[begin + row])
            network.add_output_gradient(net, gradient, row, signed(0), excess[begin + row])
        network.backward(net, weights, rows)
        network.add_gradient(net, gradient, signed(0), rows, 1.0)
