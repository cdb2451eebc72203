"""`farsighted explain`."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import farsighted as fs
from farsighted.cli.handover import hand_over
from farsighted.cli.options import Aim, Output, Source, flag, given

_rule = functools.partial(flag, "Rule")
_FEATURES = "What the rule may ask about: a function that returns a dict, or a dict of functions."
_POLICY = "Explain this policy, as for evaluate, in place of the optimal one."
_OVERRIDE = "Price taking ACTION in STATE, once and as a habit. Repeatable."


@dataclass(frozen=True)
class Brevity:
    """How short and how good the rule must be. None leaves the verb's default."""

    tolerance: Annotated[
        float | None,
        _rule("--tolerance", "X", "The fraction of the value that may be lost; 0.005 by default."),
    ] = None
    lines: Annotated[int | None, _rule("--lines", "N", "The most lines; 8 by default.")] = None
    seconds: Annotated[
        float | None, _rule("--seconds", "S", "Stop searching after S seconds; 30 by default.")
    ] = None


def explain(
    source: Source,
    aim: Aim,
    brevity: Brevity,
    output: Output,
    features: Annotated[str | None, _rule("--features", "FILE.py:NAME", _FEATURES)] = None,
    policy: Annotated[str | None, _rule("--policy", "FILE", _POLICY)] = None,
    override: Annotated[list[str] | None, _rule("--override", "STATE=ACTION", _OVERRIDE)] = None,
) -> int:
    """Find a short readable rule that is nearly optimal, and its exact cost."""
    from farsighted.cli import exits, problems, progress, results, scripts
    from farsighted.report import explain_text
    from farsighted.verbs.explain import check_settings

    check_settings(**{"tolerance": 0, "lines": 1, "seconds": None} | given(brevity))
    results.check_out(
        output, *(scripts.split(name)[0] for name in (source.problem, policy, features) if name)
    )
    code = exits.DONE
    with scripts.running() as files, progress.shown() as tell:
        model = problems.explored(problems.load(source, files), source, aim, tell)
        seen = None if features is None else scripts.function("--features", features, files)
        decisions = [_decision(model, text) for text in override or []]
        keywords = problems.keywords(model, source, aim)
        if policy is None:
            base: Any = fs.solve(model, progress=tell, **keywords)
        else:
            chosen = problems.load_policy(model, files, lambda: model, policy)
            base = fs.evaluate(model, chosen, progress=tell, **keywords)
        overrides = [fs.override(base, *decision) for decision in decisions]
        if tell:
            tell("Looking for a rule (Ctrl-C for the best so far)")
        try:
            found = fs.explain(base, seen, **given(brevity))
        except fs.Interrupted as stop:
            found, code = stop.solution, exits.INTERRUPTED
    text = explain_text.as_json if output.json else explain_text.summary
    hand_over(found, lambda: text(found, overrides), output, source.problem, found.evaluation)
    return code


def _decision(model: "fs.MDP", text: str) -> tuple[Any, Any]:
    """The state and action in STATE=ACTION. Either may have = signs of its own, as in Control(rate=2, admit=True)."""
    from farsighted.formats.naming import label_from_text

    complaint = f"it takes STATE=ACTION, as in 6,5=8; not {text!r}."
    for place in (i for i, letter in enumerate(text) if letter == "="):
        state, action = text[:place].strip(), text[place + 1 :].strip()
        if state.count("(") != state.count(")"):
            continue
        try:
            return label_from_text(model.states, state), label_from_text(model.actions, action)
        except fs.Error as error:
            complaint = f"t{str(error)[1:]}"
    raise fs.Error(f"--override: {complaint}")
