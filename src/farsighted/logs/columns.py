"""Which of a table's columns play which part in a log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from farsighted._core.errors import ModelError, suggest
from farsighted.formats.headers import Wanted, name_key
from farsighted.formats.tables import Table

MAX_OTHERS = 20
_CANDIDATES = 30  # read to find those, since some will be constant
_SEVERAL = ("state", "next_state", "action", "unit", "where", "others")
ALIASES = {
    "state": ("observation", "obs", "current_state", "from_state", "state_from"),
    "action": ("decision",),
    "reward": ("rewards",),
    "cost": ("costs",),
    "next_state": ("next_observation", "next_obs", "new_state", "to_state", "state_to", "state_next"),
    "unit": ("episode", "unit_id", "episode_id", "trajectory"),
    "time": ("step", "date", "timestamp", "datetime", "timestep"),
    "ends": ("done", "terminated", "terminal"),
    "duration": (),
}
_KEYS = {keyword: set(map(name_key, (keyword, *names))) for keyword, names in ALIASES.items()}


@dataclass(frozen=True)
class LogColumns(Wanted):
    """A role is a keyword, or 'state:0', 'state:1' ... for a keyword that may name several columns."""

    given: Mapping[str, list[Any]] = field(default_factory=dict)  # by keyword; an empty list for no column

    @classmethod
    def of(cls, **keywords: Any) -> "LogColumns":
        given = {}
        for keyword, value in keywords.items():
            if value is not None:
                names = list(value) if isinstance(value, list | tuple) else [] if value is False else [value]
                if not all(type(name) is int or isinstance(name, str) for name in names):
                    raise ModelError(f"{keyword}= must name a column, not {value!r:.80}.")
                if len(names) > 1 and keyword not in _SEVERAL:
                    raise ModelError(f"{keyword}= must name one column, not {value!r:.80}.")
                given[keyword] = names
        if given.get("reward") or given.get("cost"):
            given = {"reward": [], "cost": []} | given
        return cls((), numeric=("reward", "cost"), given=given)

    def dispensable(self, role: str) -> bool:
        return role.startswith("others:")

    def matches(self, header: Sequence[Any]) -> dict[str, list[int]]:
        keys = list(map(name_key, header))
        found = {
            _role(keyword, n): [i for i, cell in enumerate(header) if cell == name]
            or [i for i, key in enumerate(keys) if key and key == name_key(name)]
            for keyword, names in self.given.items()
            for n, name in enumerate(names)
        }
        taken = {i for role, at in found.items() if not role.startswith(("where", "duration")) for i in at}

        def free(names: Any) -> list[int]:
            return [i for i, key in enumerate(keys) if key in names and i not in taken]

        for keyword in (keyword for keyword in ALIASES if keyword not in self.given):
            at = free(_KEYS[keyword])
            if keyword == "unit":  # episodes may be numbered afresh within each unit
                found |= {_role(keyword, n): [i] for n, i in enumerate(at)}
            elif keyword == "next_state" and (names := self.given.get("state")):
                nexts = [free((f"next{name_key(name)}", f"{name_key(name)}next")) for name in names]
                # Beside a column 'state' that is not the state, 'next_state' is not the next state.
                plain = [at] if len(names) == 1 and not free(_KEYS["state"]) else []
                found |= {_role(keyword, n): at for n, at in enumerate(nexts if all(nexts) else plain)}
            else:
                found[_role(keyword, 0)] = free((name_key(keyword),)) or at
        return {role: at for role, at in found.items() if at}

    def locate(self, header: Sequence[Any], where: str) -> dict[str, int]:
        found = self.matches(header)
        names = [str(cell).strip()[:60] for cell in header if cell not in (None, "")]
        for keyword, wanted in self.given.items():
            for name in (name for n, name in enumerate(wanted) if _role(keyword, n) not in found):
                raise ModelError(
                    f"{where}: {keyword}= names {name!r}, but the columns are {names[:20]}.{suggest(name, names)}"
                )
        for keyword in (keyword for keyword in ("state", "action") if _role(keyword, 0) not in found):
            raise ModelError(
                f"{where}: there is no column {keyword!r} among {names[:20]}. Say which it is, with {keyword}=."
            )
        rivals = {role.partition(":")[0]: at for role, at in found.items() if len(at) > 1}
        for keyword, at in rivals.items():
            fix = "Rename one of them" if keyword in self.given else f"Say which, with {keyword}="
            raise ModelError(
                f"{where}: the columns {header[at[0]]!r} and {header[at[1]]!r} could both be the {keyword}. {fix}."
            )
        if "reward" in found and "cost" in found:
            raise ModelError(f"{where}: there are both rewards and costs. Name one, with reward= or cost=.")
        positions = {role: at[0] for role, at in found.items()}
        for i, cell in enumerate(header):  # as in Gymnasium
            if name_key(cell) == "truncated" and i not in positions.values():
                positions["truncated"] = i
        if "others" not in self.given:
            taken = set(positions.values())
            spare = [i for i, cell in enumerate(header) if i not in taken and _informative(name_key(cell))]
            positions |= {_role("others", n): i for n, i in enumerate(spare[:_CANDIDATES])}
        return positions


def _informative(key: str) -> bool:
    """Not a saved index, nor plainly an outcome, which would predict the next state in any log."""
    outcome = key.startswith("next") or any(key in _KEYS[k] for k in ("next_state", "ends", "reward", "cost"))
    return bool(key) and not outcome and not key.startswith("unnamed") and key != "truncated"


def _role(keyword: str, n: int) -> str:
    return f"{keyword}:{n}" if keyword in _SEVERAL else keyword


def roles(table: Table, keyword: str) -> list[str]:
    return [role for role in table.headings if role.startswith(f"{keyword}:")]
