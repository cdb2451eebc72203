"""A backpropagation network in float32: hidden layers, and linear outputs that are worked out only when asked for.

All weights are in one flat array. A hidden layer has a row for each of its inputs and one more for its bias. Then comes
a row for each output, so that outputs can be added by making the array longer. A `Net` holds no weights, only the room
to run some: so one serves for a network, its copies and its gradient.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.jit import inlined, outlined
from farsighted._core.lanes import LANES, load, mad, splat, store, total

ACTIVATIONS = ("relu", "tanh", "sigmoid")
_RELU, _TANH, _SIGMOID = range(3)
single: Any = np.float32


def aligned(size: int) -> Any:
    """Zeros that begin on a cache line, so that no vector straddles two."""
    array = np.zeros(size + LANES, single)
    return array[-array.ctypes.data % 64 // 4 :][:size]


class Net(NamedTuple):
    """Layer 0 is the input. Each example has a row in each layer: its units, a 1 for the bias, and padding."""

    width: Any
    base: Any  # where each layer's rows begin
    onward: Any  # where the weights out of each layer begin
    units: Any
    errors: Any  # the gradient with respect to each unit
    spare: Any
    activation: int

    @classmethod
    def of(cls, inputs: int, hidden: Sequence[int], activation: str, rows: int = 1) -> "Net":
        """Room for `rows` examples at once. Hidden layers are widened to a multiple of 16."""
        width = np.array([inputs, *(-(-size // LANES) * LANES for size in hidden)], np.int64)
        begin = np.cumsum([0, *(width + LANES) * rows])
        onward = np.cumsum([0, *(width[:-1] + 1) * width[1:]])
        units, errors = aligned(begin[-1]), aligned(begin[-1])
        for layer, size in enumerate(width):
            units[begin[layer] + size : begin[layer + 1] : size + LANES] = 1
        spare = np.zeros(max(width[1:-1] * width[2:], default=1), single)
        return cls(width, begin, onward, units, errors, spare, ACTIVATIONS.index(activation))

    def size(self, outputs: int) -> int:
        return int(self.onward[-1] + outputs * (self.width[-1] + LANES))

    def layer(self, weights: Any, number: int) -> Any:
        """A view of the weights out of a layer: (inputs + 1, units), or for the last, (outputs, units + 1)."""
        if number == len(self.width) - 1:
            return weights[self.onward[-1] :].reshape(-1, self.width[-1] + LANES)[:, : self.width[-1] + 1]
        return weights[self.onward[number] : self.onward[number + 1]].reshape(self.width[number] + 1, -1)

    def scatter(self, weights: Any, seed: Any, active: int | None = None) -> None:
        """Random hidden weights, for inputs of which `active` are not 0. Outputs stay at 0."""
        random = np.random.default_rng(seed)
        for number, width in enumerate([active or self.width[0], *self.width[1:-1]]):
            layer = self.layer(weights, number)
            layer[:] = random.uniform(-1, 1, layer.shape) * (3 / (width + 1)) ** 0.5


@inlined
def row_at(net: Net, layer: int, row: int) -> int:
    return net.base[layer] + row * (net.width[layer] + LANES)


@inlined
def output_at(net: Net, unit: int) -> int:
    return net.onward[len(net.width) - 1] + unit * (net.width[len(net.width) - 1] + LANES)


@outlined
def _multiply(
    c: Any, c_at: int, c_row: int, a: Any, a_at: int, a_row: int, a_step: int, b: Any, b_at: int, b_row: int,
    rows: int, columns: int, depth: int, scale: float, keep: Any,
) -> None:  # fmt: skip
    """c = scale * a b, plus c if `keep`. Blocks of 4 rows by 32 columns; at an edge, a block repeats its last part."""
    zero, factor = splat(0.0), splat(scale)
    for i in range(0, rows, 4):
        i1, i2, i3 = min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
        for j in range(0, columns, 2 * LANES):
            j1 = min(j + LANES, columns - LANES)
            p0 = p1 = p2 = p3 = q0 = q1 = q2 = q3 = zero
            for k in range(depth):
                left, right, at = (
                    load(b, b_at + k * b_row + j),
                    load(b, b_at + k * b_row + j1),
                    a_at + k * a_step,
                )
                x = splat(a[unsigned(at + i * a_row)])
                p0, q0 = mad(x, left, p0), mad(x, right, q0)
                x = splat(a[unsigned(at + i1 * a_row)])
                p1, q1 = mad(x, left, p1), mad(x, right, q1)
                x = splat(a[unsigned(at + i2 * a_row)])
                p2, q2 = mad(x, left, p2), mad(x, right, q2)
                x = splat(a[unsigned(at + i3 * a_row)])
                p3, q3 = mad(x, left, p3), mad(x, right, q3)
            for row, p, q in ((i, p0, q0), (i + 1, p1, q1), (i + 2, p2, q2), (i + 3, p3, q3)):
                if row < rows:
                    at = c_at + row * c_row
                    left, right = (load(c, at + j), load(c, at + j1)) if keep else (zero, zero)
                    store(c, at + j, mad(p, factor, left))
                    store(c, at + j1, mad(q, factor, right))


@inlined
def add_to(into: Any, at: int, source: Any, begin: int, count: int, scale: float) -> None:
    """`count` is a multiple of 16."""
    factor = splat(scale)
    for j in range(0, count, LANES):
        store(into, at + j, mad(load(source, begin + j), factor, load(into, at + j)))


@inlined
def dot(one: Any, at: int, other: Any, begin: int, count: int) -> float:
    lanes = splat(0.0)
    for j in range(0, count, LANES):
        lanes = mad(load(one, at + j), load(other, begin + j), lanes)
    return total(lanes)


@inlined
def _tanh(x: Any) -> Any:
    """Lambert's continued fraction, which is within 1e-4, and vectorises."""
    x = min(max(x, single(-4.97)), single(4.97))
    s = x * x
    above = single(135135) + s * (single(17325) + s * (single(378) + s))
    return x * above / (single(135135) + s * (single(62370) + s * (single(3150) + s * single(28))))


@outlined
def _activate(net: Net, layer: int, rows: int) -> None:
    units, width, half = net.units, net.width[layer], single(0.5)
    for row in range(rows):
        at = row_at(net, layer, row)
        if net.activation == _RELU:
            for j in range(width):
                units[unsigned(at + j)] = max(units[unsigned(at + j)], single(0))
        else:
            gain, lift = (half, half) if net.activation == _SIGMOID else (single(1), single(0))
            for j in range(width):
                units[unsigned(at + j)] = lift + gain * _tanh(gain * units[unsigned(at + j)])
        units[unsigned(at + width)] = 1


@outlined
def _from_layer(net: Net, weights: Any, first: int, rows: int) -> None:
    for layer in range(first, len(net.width) - 1):
        inputs, width = net.width[layer], net.width[layer + 1]
        _multiply(
            net.units, net.base[layer + 1], width + LANES, net.units, net.base[layer], inputs + LANES, signed(1),
            weights, net.onward[layer], width, rows, width, inputs + 1, 1.0, np.bool_(False),
        )  # fmt: skip
        _activate(net, layer + 1, rows)


@inlined
def forward(net: Net, weights: Any, rows: int) -> None:
    """Run the examples in the first `rows` rows of layer 0."""
    _from_layer(net, weights, signed(0), signed(rows))


@outlined
def enter_sparse(net: Net, weights: Any, index: Any, amount: Any, begin: int, end: int, row: int) -> None:
    """Begin an example whose inputs are 0 but for index[k] = amount[k], for k from `begin` to `end`."""
    width, bias, into = net.width[1], net.width[0] * net.width[1], row_at(net, 1, row)
    for j in range(
        0, width, 4 * LANES
    ):  # four sums at once keep the processor busy; at an edge, the last repeats
        j1, j2, j3 = (
            min(j + LANES, width - LANES),
            min(j + 2 * LANES, width - LANES),
            min(j + 3 * LANES, width - LANES),
        )
        a, b = load(weights, bias + j), load(weights, bias + j1)
        c, d = load(weights, bias + j2), load(weights, bias + j3)
        for k in range(begin, end):
            x, at = splat(amount[unsigned(k)]), signed(index[unsigned(k)]) * width
            a, b = mad(x, load(weights, at + j), a), mad(x, load(weights, at + j1), b)
            c, d = mad(x, load(weights, at + j2), c), mad(x, load(weights, at + j3), d)
        for at, lanes in ((j, a), (j1, b), (j2, c), (j3, d)):
            store(net.units, into + at, lanes)


@inlined
def forward_entered(net: Net, weights: Any, rows: int) -> None:
    """Run the examples that `enter_sparse` has begun."""
    _activate(net, signed(1), signed(rows))
    _from_layer(net, weights, signed(1), signed(rows))


@outlined
def forward_sparse(net: Net, weights: Any, index: Any, amount: Any, begin: int, end: int) -> None:
    """Run one sparse example."""
    enter_sparse(net, weights, index, amount, signed(begin), signed(end), signed(0))
    forward_entered(net, weights, 1)


@inlined
def output(net: Net, weights: Any, row: int, unit: int) -> float:
    last = len(net.width) - 1
    return np.float64(
        dot(net.units, row_at(net, last, row), weights, output_at(net, unit), net.width[last] + LANES)
    )


@inlined
def absolve(net: Net, rows: int) -> None:
    """Begin a backward pass: then `blame` each output, go `backward`, and add up the gradient."""
    last = len(net.width) - 1
    for at in range(net.base[last], row_at(net, last, rows), LANES):
        store(net.errors, at, splat(0.0))


@inlined
def blame(net: Net, weights: Any, row: int, unit: int, amount: float) -> None:
    """`amount` is the gradient with respect to this output."""
    last = len(net.width) - 1
    add_to(net.errors, row_at(net, last, row), weights, output_at(net, unit), net.width[last], amount)


@outlined
def backward(net: Net, weights: Any, rows: int) -> None:
    units, errors, one = net.units, net.errors, single(1)
    for layer in range(len(net.width) - 1, 0, -1):
        width, below, start = net.width[layer], net.width[layer - 1], net.onward[layer - 1]
        for row in range(rows):
            at = row_at(net, layer, row)
            for j in range(width):
                y = units[unsigned(at + j)]
                smooth = one - y * y if net.activation == _TANH else y * (one - y)
                errors[unsigned(at + j)] *= (
                    (one if y > 0 else single(0)) if net.activation == _RELU else smooth
                )
        if layer > 1 and rows == 1:
            for i in range(below):
                errors[net.base[layer - 1] + i] = dot(
                    weights, start + i * width, errors, net.base[layer], width
                )
        elif layer > 1:
            for j in range(width):
                for i in range(below):
                    net.spare[unsigned(j * below + i)] = weights[unsigned(start + i * width + j)]
            _multiply(
                errors, net.base[layer - 1], below + LANES, errors, net.base[layer], width + LANES, signed(1),
                net.spare, signed(0), below, rows, below, width, 1.0, np.bool_(False),
            )  # fmt: skip


@inlined
def add_output_gradient(net: Net, into: Any, row: int, unit: int, scale: float) -> None:
    last = len(net.width) - 1
    add_to(into, output_at(net, unit), net.units, row_at(net, last, row), net.width[last] + LANES, scale)


@outlined
def add_gradient(net: Net, into: Any, first: int, rows: int, scale: float) -> None:
    """Of the hidden weights out of layer `first` and those above it, summed over the rows."""
    for layer in range(first, len(net.width) - 1):
        inputs, width = net.width[layer], net.width[layer + 1]
        _multiply(
            into, net.onward[layer], width, net.units, net.base[layer], signed(1), inputs + LANES,
            net.errors, net.base[layer + 1], width + LANES, inputs + 1, width, rows, scale, np.bool_(True),
        )  # fmt: skip


@inlined
def add_entry_gradient(
    net: Net, into: Any, index: Any, amount: Any, begin: int, end: int, row: int, scale: float
) -> None:
    """Of the weights out of one sparse example's inputs."""
    width, errors = net.width[1], row_at(net, 1, row)
    for k in range(begin, end):
        at = signed(index[unsigned(k)]) * width
        add_to(into, at, net.errors, errors, width, scale * amount[unsigned(k)])
    add_to(into, net.width[0] * width, net.errors, errors, width, scale)


@outlined
def add_sparse_gradient(
    net: Net, into: Any, index: Any, amount: Any, begin: int, end: int, scale: float
) -> None:
    """Of all the hidden weights, after `forward_sparse`. `into` may be the weights themselves."""
    add_entry_gradient(net, into, index, amount, begin, end, 0, scale)
    add_gradient(net, into, signed(1), signed(1), scale)


@inlined
def steepness(net: Net, input_square: float) -> float:
    """The squared length of one output's gradient, for one example whose inputs have this squared length."""
    found, below = 0.0, input_square + 1
    for layer in range(1, len(net.width)):
        at, width = net.base[layer], net.width[layer]
        found += below * dot(net.errors, at, net.errors, at, width)
        below = dot(net.units, at, net.units, at, width) + 1.0
    return found + below


@outlined
def adam(weights: Any, gradient: Any, mean: Any, square: Any, step_size: float, count: float) -> None:
    """The `count`-th step of Adam (Kingma and Ba 2015) down the gradient, which is then cleared."""
    rate = single(step_size * (1 - 0.999**count) ** 0.5 / (1 - 0.9**count))
    for i in range(len(weights)):
        at = unsigned(i)
        g = gradient[at] + single(1e-15)  # or a dead unit's moments would decay into slow, subnormal numbers
        mean[at] += single(0.1) * (g - mean[at])
        square[at] += single(0.001) * (g * g - square[at])
        weights[at] -= rate * mean[at] / (np.sqrt(square[at]) + single(1e-8))
        gradient[at] = 0
