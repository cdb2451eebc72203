"""An hour's passengers. They are drawn before any car moves, so that every dispatcher can be given the same ones."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from farsighted.operations.elevators.building import Building

HOUR = 3600.0
_ORDER, _SHORTEST, _LONGEST = 20, 0.6, 6.0  # of the Erlang time to get in or out, as multiples of load_time
PASSENGER = np.dtype(
    [(name, float) for name in ("arrives", "time_in", "time_out", "boards", "leaves")]
    + [(name, np.int64) for name in ("origin", "target", "car", "behind")]
)


class Traffic:
    """Poisson arrivals. Here and in the kernels, the lobby is floor 0."""

    def __init__(self, building: "Building") -> None:
        floors, self._load_time = building.floors, building.load_time
        profiles = [
            np.array(x) for x in (building.down, building.up, building.interfloor, building.interfloor_up)
        ]
        cuts = np.unique(np.concatenate([np.arange(len(x) + 1) / len(x) for x in profiles]))
        down, up, lower, higher = (x[((cuts[:-1] + cuts[1:]) / 2 * len(x)).astype(int)] for x in profiles)
        people = np.array([0, *(building.population or [1] * (floors - 1))], float)
        people /= people.sum()
        lobby, pairs = np.outer(people, np.arange(floors) == 0), np.outer(people, people)
        ways = [lobby, lobby.T, np.tril(pairs, -1), np.triu(pairs, 1)]
        leaving = 12 * (floors - 1) * down
        hourly = np.array([leaving, 60 * up, leaving * lower, leaving * higher]) * np.diff(cuts)
        shares = np.array([way / (way.sum() or 1) for way in ways])
        means = np.einsum("wp,wft->pft", hourly, shares)  # by part of the hour, origin and target
        self.flows = means.sum(0)
        self._cells, self._cuts = np.nonzero(means), HOUR * cuts
        self._means = means[self._cells]

    def hour(self, random: np.random.Generator) -> Any:
        """The passengers in order of arrival."""
        cells = np.repeat(np.arange(len(self._means)), random.poisson(self._means))
        part = self._cells[0][cells]
        times = self._cuts[part] + random.random(len(cells)) * np.diff(self._cuts)[part]
        order, people = np.argsort(times), np.zeros(len(cells), PASSENGER)
        people["arrives"], cells = times[order], cells[order]
        people["origin"], people["target"] = self._cells[1][cells], self._cells[2][cells]
        steps, again = np.zeros(2 * len(cells)), np.arange(2 * len(cells))
        while len(again):
            steps[again] = drawn = random.standard_gamma(_ORDER, len(again)) / _ORDER
            again = again[(drawn < _SHORTEST) | (drawn > _LONGEST)]
        people["time_in"], people["time_out"] = self._load_time * steps.reshape(2, -1)
        return people
