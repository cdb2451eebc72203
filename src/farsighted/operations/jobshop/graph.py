"""A schedule as an order on each machine, with each operation as early as that allows."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.jit import inlined, outlined
from farsighted.operations.jobshop.shop import Routes


class Side(NamedTuple):
    """Looking back in time from each operation, or ahead. One more operation, of no length, stands for none."""

    in_job: Any  # its neighbour
    on_machine: Any
    span: Any  # the longest path that way, itself included


class Graph(NamedTuple):
    ticks: Any
    back: Side
    ahead: Side
    order: Any  # every operation comes after all that it waits for
    place: Any  # in `order`
    lasts: Any  # of the jobs
    marked: Any
    held: Any

    @classmethod
    def of(cls, routes: Routes) -> "Graph":
        count = len(routes.ticks)
        before, after, earlier, later, order, place, held = np.full((7, count + 1), count, np.uint32)
        before[1:count], after[:count] = np.arange(count - 1), np.arange(1, count + 1)
        lasts = (routes.first[1:] - 1).astype(np.uint32)
        before[routes.first[:-1]] = after[lasts] = count
        heads, tails = np.zeros((2, count + 1), np.int64)
        back, ahead = Side(before, earlier, heads), Side(after, later, tails)
        marked = np.zeros(count + 1, np.bool_)
        return cls(np.append(routes.ticks, 0), back, ahead, order[:count], place, lasts, marked, held)

    def arrange(self, machine: Any, times: Any) -> None:
        """Order the machines by `times`, which must not fall along a job. `retime` must follow."""
        count = len(machine)
        self.order[:] = order = np.argsort(times, kind="stable")
        self.place[order] = np.arange(count)
        queues = order[np.argsort(machine[order], kind="stable")]
        same = machine[queues[1:]] == machine[queues[:-1]]
        self.back.on_machine[:] = self.ahead.on_machine[:] = count
        self.back.on_machine[queues[1:][same]] = queues[:-1][same]
        self.ahead.on_machine[queues[:-1][same]] = queues[1:][same]


@outlined
def retime(graph: Graph, low: int, high: int) -> int:
    """After a change between these places in the order. Gives the makespan."""
    order, ticks, count = graph.order, graph.ticks, len(graph.order)
    back, ahead = graph.back, graph.ahead
    for i in range(low, count):
        op = order[unsigned(i)]
        back.span[op] = max(back.span[back.in_job[op]], back.span[back.on_machine[op]]) + ticks[op]
    for i in range(high, -1, -1):
        op = order[unsigned(i)]
        ahead.span[op] = max(ahead.span[ahead.in_job[op]], ahead.span[ahead.on_machine[op]]) + ticks[op]
    makespan = 0
    for i in range(len(graph.lasts)):
        makespan = max(makespan, back.span[graph.lasts[i]])
    return makespan


@inlined
def can_pass(graph: Graph, behind: Side, onward: Side, op: int, other: int, way: int) -> bool:
    """Whether `op` is sure to make no cycle by moving just beyond `other`: later if `way` is 1, earlier if -1.

    It would if its job's next operation that way led to `other`, and such a path would show in both their spans.
    """
    then = onward.in_job[op]
    return then != other and (
        onward.span[then] - graph.ticks[then] < onward.span[other]
        or behind.span[then] > behind.span[other] - graph.ticks[other]
        or then == len(graph.order)
        or (signed(graph.place[then]) - signed(graph.place[other])) * way > 0
    )


@inlined
def move(graph: Graph, behind: Side, onward: Side, op: int, other: int, way: int) -> int:
    """Put `op` just beyond `other`, and mend the order between the two. Gives the makespan."""
    one, two, beyond = behind.on_machine[op], onward.on_machine[op], onward.on_machine[other]
    onward.on_machine[one], behind.on_machine[two] = two, one
    onward.on_machine[other], behind.on_machine[op] = op, other
    onward.on_machine[op], behind.on_machine[beyond] = beyond, op
    begin, end = signed(graph.place[op]), signed(graph.place[other])
    # What depends on `op` goes along with it, and the rest closes up.
    graph.marked[op], graph.held[0], count, to = True, op, 1, begin
    for i in range(abs(end - begin)):
        each = graph.order[unsigned(begin + (i + 1) * way)]
        if graph.marked[behind.in_job[each]] | graph.marked[behind.on_machine[each]]:
            graph.marked[each], graph.held[unsigned(count)] = True, each
            count += 1
        else:
            graph.order[unsigned(to)], graph.place[each] = each, to
            to += way
    for i in range(count):
        each = graph.held[i]
        graph.order[unsigned(to)], graph.place[each], graph.marked[each] = each, to, False
        to += way
    return retime(graph, min(begin, end), max(begin, end))
