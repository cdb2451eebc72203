"""All that can be said about how well a run did: exactly if that can be had, and otherwise by fresh episodes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from farsighted._core.errors import Error
from farsighted.model.mdp import MDP
from farsighted.verbs.accept import as_model
from farsighted.verbs.memoryless import MAX_STATES
from farsighted.verbs.referee import evaluate
from farsighted.verbs.run import Run
from farsighted.verbs.window import Window

if TYPE_CHECKING:
    import polars as pl

_FRESH_STEPS, _FRESH_SECONDS = 100_000, 10.0


@dataclass(frozen=True)
class Verdict:
    """The slow work is done by the time this is made, so that showing it cannot fail."""

    run: Run
    curve: "pl.DataFrame"
    why_unknown: str | None = None
    result: Any = None  # the `Evaluation` or `Estimate` of the learned policy, or of a predictor's given one
    gap: float | None = None
    regret: float | None = None
    losses: "pl.DataFrame | None" = None

    @property
    def notes(self) -> list[str]:
        """The result's own, less any that only repeats why the gap is unknown."""
        notes: list[str] = self.result.notes if self.result else []
        return [note for note in notes if not (self.why_unknown and self.why_unknown in note)]

    @property
    def gap_percent(self) -> float | None:
        """Of the optimum, where that is a size to compare with."""
        if self.gap is None or self.run.agent.predicts:
            return None
        best = self.run.optimum
        sized = math.isfinite(best.value) and not best.bounds[0] <= 0 <= best.bounds[1]
        return 100 * self.gap / abs(best.value) if sized else None


def unjudged(run: Run, why: str) -> Verdict:
    """Only what the run itself recorded."""
    alone = type(run)(run.session, run.world, None)
    return Verdict(alone, alone.curve, why)


def estimated(run: Run, why: str) -> Verdict:
    """With an estimate from fresh episodes."""
    policy, keywords = getattr(run.agent, "policy", run.policy), vars(run.objective)
    fresh = evaluate(
        run.problem, policy, steps=_FRESH_STEPS, seconds=_FRESH_SECONDS, seed=run.seed, **keywords
    )
    return replace(unjudged(run, why), result=fresh)


def judged(run: Run, model: Callable[[], MDP]) -> Verdict:
    """Against the exact answer for the model that `model` builds, or else `estimated`."""
    if isinstance(run.problem, Window):  # there is a true value, but no one optimum
        policy, why = getattr(run.agent, "policy", run.policy), str(run.why_unknown)
        try:
            as_model(run.problem.joint, MAX_STATES)
        except Error:
            return estimated(run, why)
        return replace(unjudged(run, why), result=evaluate(run.problem, policy, **vars(run.objective)))
    try:
        exact = type(run)(run.session, run.world, model())
        if exact.optimum is None:
            raise Error(exact.why_unknown)
    except Error as error:
        return estimated(run, str(error).partition(" Use fs.learn")[0])
    if run.agent.predicts:
        return Verdict(exact, exact.curve, None, exact.optimum, exact.gap())
    losses = exact.losses() if run.objective.horizon is None else None
    return Verdict(exact, exact.curve, None, exact.evaluate(), exact.gap(), exact.regret(), losses)
