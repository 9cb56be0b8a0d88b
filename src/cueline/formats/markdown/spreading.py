"""Moves the checks on a simulation's long turn to the single turns of a script."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.budgets import FirstToken, Latency
from cueline.checks.json.structure import State
from cueline.checks.logic import Not
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll
from cueline.checks.tools.order import FunctionBefore
from cueline.model.results import TurnResult
from cueline.model.scenario import Expect
from cueline.model.verdict import Outcome

# The checks that have a scope, each with the key that its short form stands for.
_MAIN_KEYS = {"FunctionCall": "function_name", "FunctionSet": "calls", "FunctionOrder": "tools"}


def spread(
    expects: Sequence[Expect], turns: Sequence[TurnResult], *, is_first: bool
) -> tuple[list[list[Expect]], list[str]]:
    """The checks for each turn, and a sentence for each that is left out or no longer means the same."""
    if len(turns) == 1:
        return [list(expects)], []
    placed: list[list[Expect]] = [[] for _ in turns]
    notes = []
    failed = {check.line for check in turns[-1].checks if check.outcome is Outcome.FAILED}
    for expect in expects:
        check, named = as_check(expect.check), f"the check {expect.name} at {expect.location}"
        inner = check.inner if isinstance(check, Not) else None
        if isinstance(check, Latency | FirstToken) or isinstance(inner, ContainsAll | Regex):
            for checks in placed:
                checks.append(expect)
        elif isinstance(inner or check, State | FunctionBefore):
            placed[-1].append(expect)
        elif wider := _on_the_conversation(check):
            placed[-1].append(replace(expect, check=wider, detail=wider.detail))
            notes += [] if is_first else [f"{named} now sees the calls of the earlier turns too"]
        elif expect.location.line in failed:
            placed[-1].append(expect)
            notes.append(f"{named} now sees only the simulation's last turn. Move it to the turn that it is about")
        else:
            notes.append(f"{named} is left out, since it saw several turns as one. Add it to the turn that it is about")
    return placed, notes


def _on_the_conversation(check: BaseCheck) -> BaseCheck | None:
    if check.made_from is None or (key := _MAIN_KEYS.get(check.made_from[0].plain_name)) is None:
        return None
    kind, operands = check.made_from
    given: Any = operands[0] if len(operands) == 1 else list(operands)
    if not (isinstance(given, Mapping) and key in given):
        given = {key: given if isinstance(given, list) or key == "function_name" else [given]}
    return kind.make({**given, "scope": "conversation"}) if kind.is_built_in and len(operands) else None
