"""Train the network on whole episodes: batches of sparse examples, their lambda-returns, and averaged Adam steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.checks import check_whole
from farsighted._core.jit import inlined, kernel, outlined
from farsighted.represent import network
from farsighted.represent.network import Net, aligned, single


def hidden_sizes(hidden: Any, widest: int) -> tuple[int, ...]:
    """A learner's `hidden` setting: one layer's units, or several layers'."""
    sizes = hidden if isinstance(hidden, tuple | list) else [hidden]
    check_whole("the number of hidden layers", len(sizes), 1, 4)
    return tuple(check_whole("hidden", size, 1, widest) for size in sizes)


class Batch(NamedTuple):
    """Example r has the inputs index[k] = amount[k], for k from r * room up to end[r]. Its others are 0."""

    net: Net
    index: Any
    amount: Any
    end: Any
    room: int

    @classmethod
    def of(cls, inputs: int, hidden: Sequence[int], activation: str, rows: int) -> "Batch":
        room = inputs + 1  # `put` writes before it knows whether to keep
        index, amount = np.zeros(rows * room, np.uint32), np.zeros(rows * room, single)
        return cls(Net.of(inputs, hidden, activation, rows), index, amount, np.zeros(rows, np.int64), room)


@inlined
def put(batch: Batch, at: int, index: int, amount: Any) -> int:
    """Write one input at `at`, unless it is 0. Gives the place for the next."""
    batch.index[unsigned(at)], batch.amount[unsigned(at)] = index, amount
    return at + (amount != 0)


@outlined
def run(batch: Batch, weights: Any, rows: int) -> None:
    """After this, `network.output` gives the outputs of the first `rows` examples."""
    for row in range(rows):
        network.enter_sparse(
            batch.net, weights, batch.index, batch.amount, row * batch.room, batch.end[row], row
        )
    network.forward_entered(batch.net, weights, rows)
    network.absolve(batch.net, rows)


@inlined
def fault(batch: Batch, weights: Any, gradient: Any, row: int, unit: int, excess: float) -> None:
    """After `run`: this output is too high by `excess`."""
    network.blame(batch.net, weights, row, unit, excess)
    network.add_output_gradient(batch.net, gradient, row, unit, excess)


@outlined
def propagate(batch: Batch, weights: Any, gradient: Any, rows: int) -> None:
    """After every `fault`: add the hidden weights' share of the gradient."""
    network.backward(batch.net, weights, rows)
    for row in range(rows):
        begin = row * batch.room
        network.add_entry_gradient(
            batch.net, gradient, batch.index, batch.amount, begin, batch.end[row], row, 1.0
        )
    network.add_gradient(batch.net, gradient, signed(1), rows, 1.0)


@inlined
def lambda_returns(values: Any, steps: int, trace_decay: float) -> None:
    """TD(lambda) for an episode whose one reward is its result, values[steps]: each value becomes its target.

    Moving the values toward these makes the same change as traces do, if the weights wait for the episode's end.
    """
    later = target = values[steps]
    for t in range(steps - 1, -1, -1):
        target = later + trace_decay * (target - later)
        later, values[t] = values[t], target


class Descent:
    """Weights that follow Adam, and their running `average`, which is less noisy and so is the one to use.

    Each of `parts` workers adds to a row of `gradients` of its own.
    """

    def __init__(self, size: int, parts: int = 1) -> None:
        self.weights, self.average, self._mean, self._square = (aligned(size) for _ in range(4))
        self.gradients = aligned(parts * size).reshape(parts, size)
        self._steps = np.zeros(1, np.uint64)

    def step(self, step_size: float, memory: float = 0.03) -> None:
        """The average reaches back over about the share `memory` of all steps so far."""
        self._steps += 1
        count = float(self._steps[0])
        share = 1 / max(memory * count, 1.0)
        _step(self.weights, self.average, self.gradients, self._mean, self._square, step_size, count, share)

    def arrays(self) -> dict[str, Any]:
        """All that must be saved."""
        names = ("weights", "average", "_mean", "_square", "_steps")
        return {name.lstrip("_"): getattr(self, name) for name in names}


@kernel
def _step(
    weights: Any,
    average: Any,
    gradients: Any,
    mean: Any,
    square: Any,
    step_size: float,
    count: float,
    share: float,
) -> None:
    for part in range(1, len(gradients)):
        for i in range(len(weights)):
            gradients[0, unsigned(i)] += gradients[part, unsigned(i)]
            gradients[part, unsigned(i)] = 0
    network.adam(weights, gradients[0], mean, square, step_size, count)
    for i in range(len(weights)):
        average[unsigned(i)] += single(share) * (weights[unsigned(i)] - average[unsigned(i)])
