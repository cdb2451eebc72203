"""Which cycles gain for ever, which lose, and which cancel out."""

from dataclasses import dataclass

import numpy as np

from farsighted._core.arrays import EPSILON, NOWHERE, Floats, Indices, Mask
from farsighted.exact import check
from farsighted.exact.answer import Request
from farsighted.exact.gains import component_gains
from farsighted.exact.potential import exact_potential
from farsighted.model.graph import EndComponents, Graph
from farsighted.model.rows import Rows

_ROUNDING = 1e-12  # a gain this small beside the rewards cannot be told from none


class NoSum(Exception):
    """The expected total does not exist from these states; the verb adds their labels."""

    def __init__(self, reason: str, states: Mask) -> None:
        self.reason, self.states = reason, states


@dataclass
class Cycles:
    profitable: Mask  # states that gain for ever, by taking
    taken: Indices  # these rows
    cancelling: Mask  # states of the end components whose best gain is 0
    balanced: Mask  # those of them that lie on a cycle of gain 0
    label: Indices
    inner: Mask

    def shaping(self, graph: Graph, rows: Rows, members: Mask) -> tuple[Rows, Floats, Floats]:
        """Rewards shaped so that none in these components is positive; the potential, and its rounding."""
        inner = self.inner & graph.rows_of(members)
        found = exact_potential(graph, members, self.label, inner)
        if found is None:
            raise NoSum("cancels", self.balanced & members)
        potential, advantages = found
        shaped = check.reshaped(rows, 1.0, potential)
        slack = EPSILON * np.abs(potential)
        reward, error = shaped.reward.copy(), shaped.reward_error + 2 * slack.max()
        reward[inner], error[inner] = advantages, EPSILON * np.abs(advantages)
        return shaped.but(reward=reward, reward_error=error), potential, slack


def judge_cycles(graph: Graph, usable: Mask, request: Request) -> Cycles:
    """For a model with no end component of zero rewards."""
    rows = graph.rows
    none = np.zeros(rows.n_states, np.bool_)
    cycles = Cycles(none, rows.first[:-1].copy(), none, none, np.zeros(0, np.uint32), usable)
    pays = usable & (rows.reward > 0)
    if not pays.any():
        return cycles
    parts = graph.end_components(usable)
    if not (pays := pays & parts.inner).any():
        return cycles
    # A cycle that never costs is profitable however little it pays, which no arithmetic need decide.
    sure = graph.end_components(parts.inner & (rows.reward >= 0))
    cycles.profitable, via, _ = graph.attract(graph.states_of(pays & sure.inner), sure.inner)
    np.copyto(cycles.taken, via, where=via != NOWHERE)
    graph.rows.one_each(pays & sure.inner, cycles.taken)
    mixed = np.isin(parts.label, parts.label[graph.states_of(pays)]) & ~np.isin(
        parts.label, parts.label[cycles.profitable]
    )
    if not mixed.any():
        return cycles
    parts = EndComponents(mixed, parts.label, parts.inner & graph.rows_of(mixed))
    sizes = np.abs(rows.reward[parts.inner])
    noise = _ROUNDING * float(sizes.min(where=sizes > 0, initial=np.inf))
    gains = component_gains(graph, parts, Request(0.5, noise, "auto", request.watch))
    request.watch.halt_if_stopped()
    winning = gains.lower > 0
    cycles.profitable |= winning
    cycles.taken[winning] = (rows.first[:-1] + gains.choice)[winning]
    cycles.cancelling, cycles.label, cycles.inner = (
        mixed & ~winning & (gains.upper >= 0),
        parts.label,
        parts.inner,
    )
    if cycles.cancelling.any():
        shaped = check.reshaped(rows, 1.0, gains.relative)
        width = (gains.upper - gains.lower)[graph.incoming.owner]
        tight = shaped.reward >= -1e6 * (width + shaped.reward_error + noise)
        cycles.balanced = graph.end_components(tight & parts.inner & graph.rows_of(cycles.cancelling)).member
    return cycles
