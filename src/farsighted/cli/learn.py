"""`farsighted learn`."""

import contextlib
import dataclasses
import functools
import os
import secrets
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import farsighted as fs
from farsighted.cli.exits import DONE, with_flags
from farsighted.cli.options import Aim, Budget, Knowledge, Method, RunOutput, Source, given

if TYPE_CHECKING:
    from farsighted.verbs.verdict import Verdict


def learn(
    source: Source, method: Method, known: Knowledge, budget: Budget, aim: Aim, output: RunOutput
) -> int:
    """Learn a policy by trial and error, and say how far from optimal it is."""
    from farsighted.cli import agents, problems, progress, results, scripts
    from farsighted.verbs.verdict import estimated, judged, unjudged

    named = source.problem, method.policy, method.features, *given(known).values()
    inputs = [scripts.split(name)[0] for name in named if name is not None]
    results.check_out(output, *inputs)
    _check_checkpoint(budget, inputs)
    verdict = None
    try:
        with scripts.running() as files, progress.shown() as tell, contextlib.ExitStack() as stack:
            problem = problems.load_any(source, files, live=True)
            stack.enter_context(problems.in_use(problem, source.problem))
            if source.start is not None and not isinstance(problem, fs.MDP | fs.POMDP):
                raise fs.Error(
                    f"--start applies only to a model. Learning begins where {source.problem} does."
                )
            keywords = problems.keywords(problem, source, aim) | given(budget)
            if budget.resume is None:
                keywords.setdefault("seed", secrets.randbelow(10**6))  # short enough to type again
            if "start" in keywords:
                problem = problem.starting_at(keywords.pop("start"))
            model = functools.cache(
                functools.partial(problems.explored, problem, source, Aim() if budget.resume else aim, tell)
            )
            load_policy = functools.partial(problems.load_policy, problem, files, model)
            agent = agents.chosen(method, files, load_policy)
            keywords["prior"] = agents.prior(known, problem, files, load_policy)
            seen = problem if method.window is None else fs.Window(problem, method.window)
            _check_table(output, seen)
            run, stop = _attempt(seen, agent, tell, keywords)
            faulty = isinstance(stop, Exception)
            # From here on there is something to print, whatever else goes wrong.
            verdict = unjudged(
                run, "An error stopped the run." if faulty else "It stopped before that was found."
            )
            if output.out is not None:
                fs.save(run, output.out)
            if not faulty:
                if tell:
                    tell("Judging the result (Ctrl-C to go without)")
                verdict = judged(run, model) if output.gap else estimated(run, "--no-gap was given.")
            if output.report is not None:  # while the problem is still open, for its pictures
                if tell:
                    tell("Writing the report")
                from farsighted.report.kinds.runs import with_problem

                whole = verdict if faulty else with_problem(verdict, run)
                results.write_report(whole, output, source.problem)
            if stop is not None:
                raise stop
    finally:
        if verdict is not None:
            _print(verdict, output.json)
    return DONE


def _check_checkpoint(budget: Budget, inputs: list[str]) -> None:
    """It is written before the first step, so a slip here would lose a file at once."""
    from farsighted.cli.results import refuse_overwriting

    if (path := budget.checkpoint) is not None:
        refuse_overwriting("--checkpoint", path.expanduser(), inputs)
        if budget.resume is None and os.path.exists(path.expanduser()):
            raise fs.Error(f"{path} exists. Add --resume to go on from it, or delete it to start afresh.")


def _check_table(output: RunOutput, problem: Any) -> None:
    from farsighted.formats.streams import extension
    from farsighted.verbs.choice import has_continuous_states

    if output.out is not None and extension(output.out) != ".fsz" and has_continuous_states(problem):
        raise fs.Error(
            "The states are continuous, so no table can list them. Give --out a name that ends in .fsz."
        )


def _attempt(
    problem: Any, agent: Any, tell: Callable[[str], None] | None, keywords: dict[str, Any]
) -> tuple[Any, BaseException | None]:
    """The run, and what stopped it early, if anything did."""

    def report(steps: int) -> None:
        if tell:
            tell(f"Learning: {steps:,} steps (Ctrl-C for the result so far)")

    try:
        return fs.learn(problem, agent, progress=report, **keywords), None
    except (Exception, KeyboardInterrupt) as error:
        if not (run := getattr(error, "run", None)) or not run.steps:
            raise  # nothing was learned, so no file should be replaced
        return run, error


def _print(verdict: "Verdict", json: bool) -> None:
    from farsighted.report.run_json import run_json
    from farsighted.report.run_text import run_summary

    if verdict.why_unknown:
        verdict = dataclasses.replace(verdict, why_unknown=with_flags(verdict.why_unknown))
    print(run_json(verdict) if json else run_summary(verdict), flush=True)
