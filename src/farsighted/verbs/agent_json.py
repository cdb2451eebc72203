"""An agent's settings as JSON. Code among them is not saved, and must be given again."""

import dataclasses
import math
from numbers import Real
from typing import Any

from farsighted import agents
from farsighted.represent.settings import Representation

GIVEN_AGAIN = "given again on resuming"  # stands for a policy or features


def not_saved(state: Any) -> Any:
    """In place of a loaded run's features."""
    raise LookupError("a file holds no code; load the run with features=, or resume it with the agent")


def encode(setting: Any, name: str = "") -> Any:
    if isinstance(setting, agents.Agent | agents.Linear | agents.Decay | Representation):
        own = {
            field.name: encode(getattr(setting, field.name), field.name)
            for field in dataclasses.fields(setting)
        }
        return {"class": type(setting).__name__} | own
    if isinstance(setting, str | int | None):
        return setting
    if isinstance(setting, tuple) and name != "policy":
        return list(map(encode, setting))
    if isinstance(setting, dict) and name == "bounds":
        return {"named": {key: encode(pair) for key, pair in setting.items()}}
    if not isinstance(setting, Real):
        return GIVEN_AGAIN
    return float(setting) if math.isfinite(setting) else {"float": str(setting)}


def decode(saved: Any, name: str = "") -> Any:
    """None for a class that is not in `fs.agents`."""
    if isinstance(saved, list):
        return tuple(map(decode, saved))
    if not isinstance(saved, dict):
        return saved if saved != GIVEN_AGAIN else not_saved if name == "features" else GIVEN_AGAIN
    if "float" in saved:
        return float(saved["float"])
    if "named" in saved:
        return {key: decode(pair) for key, pair in saved["named"].items()}
    if saved["class"] not in agents.__all__:
        return None
    return getattr(agents, saved["class"])(
        **{key: decode(x, key) for key, x in saved.items() if key != "class"}
    )
