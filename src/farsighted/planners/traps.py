"""Without a discount, backups alone can settle on a cycle that leads nowhere, or climb for ever in one.

The remedies follow FRET (Kolobov, Mausam, Weld and Geffner 2011). Each keeps the values optimistic.
"""

import math
from collections.abc import Callable, Iterable, Iterator

from farsighted._core.errors import ModelError
from farsighted.planners.graph import Choice, Graph, Node, free_cycles

_MOVE, _STAY = object(), object()  # the actions of the options that a merger makes


class Traps:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._may_stay = graph.objective.kind != "goal"
        self._members: dict[Node, dict[Node, None]] = {}  # of each merged cycle, by its leader
        self._routes: dict[Node, tuple[Choice, dict[Node, Choice]]] = {}

    def repair(self, nodes: list[Node], tolerance: float) -> bool:
        """Deal with a set of these nodes that their best choices never leave. False if there is none."""
        trap = _closed_class(nodes)
        if not trap:
            return False
        self._graph.upset = self._graph.backups
        costs = [node.best.cost for node in trap if node.best]
        if not any(costs):
            self._merge(trap)
        elif min(costs) >= 0:
            self._lift(trap)
        elif all(n.best and n.best.q() <= n.value + tolerance * abs(min(costs)) for n in trap):
            raise ModelError(
                f"A cycle through state {next(iter(trap)).state!r:.300} gains for ever, or its rewards cancel. "
                "Use a discount below 1, a horizon or fs.solve."
            )
        return True

    def _lift(self, trap: dict[Node, None]) -> None:
        """Staying only costs, so no node is worth more than the best way out."""
        if self._may_stay and (free := free_cycles(trap)):
            exits = [(0.0, next(node for node in trap if node in free), None)]
        else:
            exits = [(math.inf, next(iter(trap)), None)]
        ways = [(c.q(), node, c) for node in trap for c in node.options if c.cost < 0 or not _inside(c, trap)]
        bound, owner, choice = min([*exits, *ways], key=lambda way: way[0])
        for node in trap:
            node.value = max(node.value, bound)
        owner.best = choice or owner.best

    def _merge(self, trap: dict[Node, None]) -> None:
        """Moving within a free cycle costs nothing, so its nodes act as one that has all their ways out."""
        leader = max(trap, key=lambda node: (len(self._members.get(node, ())), _owns_options(node)))
        members = self._members.setdefault(leader, {leader: None})
        options, link = list(leader.options), Choice(0.0, [(1.0, leader)], _MOVE, False)
        for head in [node for node in trap if node is not leader and _owns_options(node)]:
            options += head.options
            for node in self._members.pop(head, {head: None}):
                members[node], node.options, node.best = None, [link], link
        leader.options = [
            c for c in options if c.action is not _STAY and (c.cost < 0 or not c.within(members))
        ]
        if self._may_stay:
            leader.options.append(Choice(0.0, [], _STAY, False))
        leader.best = None

    def choice(self, node: Node) -> Choice | None:
        """The node's own choice that carries out its best option."""
        leader = node if _owns_options(node) else node.options[0].outcomes[0][1]
        if leader not in self._members:
            return node.best
        best = leader.best or min(leader.options, key=Choice.q, default=None)
        if best is None:
            return None
        if (
            leader not in self._routes
            or self._routes[leader][0] is not best
            or node not in self._routes[leader][1]
        ):
            self._routes[leader] = best, _routes(self._members[leader], best)
        return self._routes[leader][1][node]

    def dead_ends(self) -> Iterator[None]:
        """Give an infinite cost to the nodes that cannot be sure of an end. It yields often, to be paused."""
        alive = {node: None for node in self._graph.expanded if not node.solved}
        safe = free_cycles(alive) if self._may_stay else set()
        while True:
            reached, users = [], dict[Node, list[Node]]()
            for node in alive:
                yield
                for choice in node.choices:
                    if all(after.value < math.inf for _, after in choice.outcomes):
                        hope = choice.leaks or node in safe or (self._may_stay and choice.cost < 0)
                        if hope or not choice.within(alive):
                            reached.append(node)
                            break
                        for _, after in choice.outcomes:
                            users.setdefault(after, []).append(node)
            hopeful = _spread(reached, lambda node: users.get(node, ()))  # noqa: B023
            if len(hopeful) == len(alive):
                return
            for node in alive.keys() - hopeful.keys():
                node.value, node.solved = math.inf, True
            alive, self._graph.upset = hopeful, self._graph.backups


def _owns_options(node: Node) -> bool:
    return not node.options or node.options[0].action is not _MOVE


def _inside(choice: Choice, nodes: dict[Node, None]) -> bool:
    return bool(choice.outcomes) and choice.within(nodes)


def _spread(first: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> dict[Node, None]:
    found = dict.fromkeys(first)
    queue = list(found)
    for node in queue:
        for other in neighbours(node):
            if other not in found:
                found[other] = None
                queue.append(other)
    return found


def _closed_class(nodes: list[Node]) -> dict[Node, None]:
    """Some of the nodes that all reach each other by their best choices, and nothing else."""
    among = {node: None for node in nodes if not node.solved}
    users: dict[Node, list[Node]] = {}
    leaving = []
    for node in among:
        if node.best is None or not _inside(node.best, among):
            leaving.append(node)
        else:
            for _, after in node.best.outcomes:
                users.setdefault(after, []).append(node)
    free = _spread(leaving, lambda node: users.get(node, ()))
    stuck, trap = [node for node in among if node not in free], dict[Node, None]()
    while stuck:
        trap = _spread(stuck[-1:], Node.onward)
        back = _spread(stuck[-1:], lambda node: users.get(node, ()))
        stuck = [node for node in trap if node not in back]
    return trap


def _routes(members: dict[Node, None], way_out: Choice) -> dict[Node, Choice]:
    """For each member a free choice that leads, sooner or later, to the one that has the way out."""
    routes = {node: c for node in members for c in node.choices if c is way_out}
    users: dict[Node, list[tuple[Node, Choice]]] = {}
    for node in members:
        for choice in node.choices:
            if choice.cost == 0 and choice.within(members):
                if way_out.action is _STAY:
                    routes[node] = choice
                for _, after in choice.outcomes:
                    users.setdefault(after, []).append((node, choice))
    queue = list(routes)
    for after in queue:
        for node, choice in users.get(after, ()):
            if node not in routes:
                routes[node] = choice
                queue.append(node)
    return routes
