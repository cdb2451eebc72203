"""Sequential decisions: optimal policies with proved bounds.

The public names are imported on first use, so that the command line starts quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from farsighted import agents as agents
    from farsighted import domains as domains
    from farsighted import games as games
    from farsighted import operations as operations
    from farsighted import planners as planners
    from farsighted._core.errors import Diverged as Diverged
    from farsighted._core.errors import Error as Error
    from farsighted._core.errors import Interrupted as Interrupted
    from farsighted._core.errors import ModelError as ModelError
    from farsighted._core.errors import NotConverged as NotConverged
    from farsighted.agents.prior import Prior as Prior
    from farsighted.beliefs.policy import PolicyGraph as PolicyGraph
    from farsighted.domains.gittins import gittins_index as gittins_index
    from farsighted.formats.gym import from_gymnasium as from_gymnasium
    from farsighted.formats.toolboxes import from_mdptoolbox as from_mdptoolbox
    from farsighted.formats.toolboxes import from_quantecon as from_quantecon
    from farsighted.formats.transitions import from_table as from_table
    from farsighted.hierarchy.option import Option as Option
    from farsighted.model.large import LargeMDP as LargeMDP
    from farsighted.model.mdp import MDP as MDP
    from farsighted.model.policy import Policy as Policy
    from farsighted.model.pomdp import POMDP as POMDP
    from farsighted.problem.delay import Delay as Delay
    from farsighted.problem.delay import race as race
    from farsighted.problem.draws import Draws as Draws
    from farsighted.problem.game import Game as Game
    from farsighted.problem.problem import Problem as Problem
    from farsighted.problem.sensors import Sensors as Sensors
    from farsighted.report.animate import animate as animate
    from farsighted.report.page import write_report as write_report
    from farsighted.report.plot import plot as plot
    from farsighted.verbs.compare import compare as compare
    from farsighted.verbs.compared import Comparison as Comparison
    from farsighted.verbs.estimate import Estimate as Estimate
    from farsighted.verbs.evaluate import evaluate as evaluate
    from farsighted.verbs.explain import Explanation as Explanation
    from farsighted.verbs.explain import explain as explain
    from farsighted.verbs.files import load as load
    from farsighted.verbs.files import load_policy as load_policy
    from farsighted.verbs.files import save as save
    from farsighted.verbs.findings import Improvement as Improvement
    from farsighted.verbs.findings import Score as Score
    from farsighted.verbs.fit import Fit as Fit
    from farsighted.verbs.fit import fit as fit
    from farsighted.verbs.from_problem import from_problem as from_problem
    from farsighted.verbs.hidden import BeliefSolution as BeliefSolution
    from farsighted.verbs.learn import learn as learn
    from farsighted.verbs.learner import Learner as Learner
    from farsighted.verbs.options import with_options as with_options
    from farsighted.verbs.override import Override as Override
    from farsighted.verbs.override import override as override
    from farsighted.verbs.results import Evaluation as Evaluation
    from farsighted.verbs.results import Solution as Solution
    from farsighted.verbs.run import Run as Run
    from farsighted.verbs.schedule import Schedule as Schedule
    from farsighted.verbs.schedule import schedule as schedule
    from farsighted.verbs.search import Search as Search
    from farsighted.verbs.search import search as search
    from farsighted.verbs.solve import solve as solve
    from farsighted.verbs.sweep import sweep as sweep
    from farsighted.verbs.swept import Sweep as Sweep
    from farsighted.verbs.to_gymnasium import to_gymnasium as to_gymnasium
    from farsighted.verbs.tune import Tuning as Tuning
    from farsighted.verbs.tune import tune as tune
    from farsighted.verbs.window import Window as Window

_HOMES = {
    "learn": "verbs.learn",
    "Learner": "verbs.learner",
    "Run": "verbs.run",
    "sweep": "verbs.sweep",
    "Sweep": "verbs.swept",
    "fit": "verbs.fit",
    "Fit": "verbs.fit",
    "Improvement": "verbs.findings",
    "Score": "verbs.findings",
    "Prior": "agents.prior",
    "Diverged": "_core.errors",
    "Problem": "problem.problem",
    "Game": "problem.game",
    "Delay": "problem.delay",
    "race": "problem.delay",
    "Draws": "problem.draws",
    "from_problem": "verbs.from_problem",
    "Error": "_core.errors",
    "Interrupted": "_core.errors",
    "ModelError": "_core.errors",
    "NotConverged": "_core.errors",
    "from_gymnasium": "formats.gym",
    "to_gymnasium": "verbs.to_gymnasium",
    "from_mdptoolbox": "formats.toolboxes",
    "from_quantecon": "formats.toolboxes",
    "from_table": "formats.transitions",
    "load": "verbs.files",
    "load_policy": "verbs.files",
    "save": "verbs.files",
    "MDP": "model.mdp",
    "Policy": "model.policy",
    "evaluate": "verbs.evaluate",
    "Evaluation": "verbs.results",
    "Solution": "verbs.results",
    "solve": "verbs.solve",
    "Estimate": "verbs.estimate",
    "Search": "verbs.search",
    "search": "verbs.search",
    "explain": "verbs.explain",
    "Explanation": "verbs.explain",
    "tune": "verbs.tune",
    "Tuning": "verbs.tune",
    "override": "verbs.override",
    "Override": "verbs.override",
    "compare": "verbs.compare",
    "Comparison": "verbs.compared",
    "plot": "report.plot",
    "animate": "report.animate",
    "write_report": "report.page",
    "schedule": "verbs.schedule",
    "Schedule": "verbs.schedule",
    "LargeMDP": "model.large",
    "POMDP": "model.pomdp",
    "gittins_index": "domains.gittins",
    "with_options": "verbs.options",
    "Option": "hierarchy.option",
    "Window": "verbs.window",
    "Sensors": "problem.sensors",
    "BeliefSolution": "verbs.hidden",
    "PolicyGraph": "beliefs.policy",
}
_PACKAGES = ["agents", "domains", "games", "operations", "planners"]
__all__ = [*_PACKAGES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return importlib.import_module(f"farsighted.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("farsighted")
    if name not in _HOMES:
        raise AttributeError(f"module 'farsighted' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"farsighted.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
