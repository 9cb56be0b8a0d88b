"""Checks on the order in which the agent called its tools."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from msgspec import UNSET

from cueline.checks.base import BaseCheck
from cueline.checks.tools.calls import (
    CALL_KEYS,
    HIDDEN_CALLS,
    SCOPES,
    ExpectedCall,
    calls_in,
    compare,
    near_misses,
    read_choice,
    read_exact,
    read_keys,
    summary_of,
    with_scope,
)
from cueline.checks.tools.pairing import Pairs, in_order, pair_up
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, opposite
from cueline.support.plain import json_text

_BARE_NAME = re.compile(r"[\w./:@-]+")


class FunctionOrder(BaseCheck):
    """These tools were called in this order. Other calls may come before, between and after them.

    Write the names, one on each line or with commas, or a JSON list of steps, or JSON with these keys:

    - `tools`: the steps. Each is a name, or an object with `FunctionCall`'s keys `function_name`, `arguments`,
      `exact` and `result`.
    - `exact`: `true` allows no other calls.
    - `scope`: `turn` (default), or `conversation` for all turns so far.
    """

    names = ("FunctionOrder",)
    body = "tools"
    example: ClassVar[str] = "find_order, refund"

    def __init__(self, *tools: Any, exact: bool = False, scope: str = "turn", literal: bool = False) -> None:
        steps: Any = tools
        if len(tools) == 1 and isinstance(tools[0], list | tuple):
            steps = tools[0]
        elif len(tools) == 1 and isinstance(tools[0], Mapping):
            fields = read_keys(self.name, tools[0], ("tools", "exact", "scope"), "tools")
            steps, exact, scope = fields["tools"], fields.get("exact", exact), fields.get("scope", scope)
        if not isinstance(steps, list | tuple) or not steps:
            raise ValueError(f'{self.name} needs a list of tools, such as ["find", "refund"], not {json_text(steps)}.')
        self.steps = [_step(self.name, step) for step in steps]
        self.literal = literal
        self._exact = read_exact(exact)
        self._scope = read_choice("scope", scope, SCOPES)
        self.parts = [part for step in self.steps for part in step.parts]
        self.detail = with_scope("exactly " * exact + ", ".join(step.detail for step in self.steps), self._scope)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := calls_in(self._scope, context)) is None:
            return HIDDEN_CALLS
        if self._exact and len(calls) != len(self.steps):
            return Verdict(Outcome.FAILED, f"expected {self.detail}, but {summary_of(calls)}")
        # With as many calls as steps, the only pairing in order is step by step, which is what `exact` asks.
        table = await compare(self.steps, calls, context.with_literal(self.literal))

        def failure(pairs: Pairs) -> str:
            stuck = len(pairs)
            after = f" after {self.steps[stuck - 1].detail}" if stuck else ""
            misses = near_misses(table[stuck][pairs.get(stuck - 1, -1) + 1 :])
            return f"{self.steps[stuck].detail} was not called{after}: {summary_of(calls)}{misses}"

        return pair_up(table, in_order, failure)


class FunctionBefore(BaseCheck):
    """In the whole conversation so far, every call of the second tool comes after a call of the first.

    It holds if the second tool was never called, so it suits `always:`. To require that call, add a `FunctionCall`.
    Write the two names, or JSON with these keys, each a name or a step as in `FunctionOrder`:

    - `first`: the call that must come first. One is enough for any number of later calls.
    - `later`: the call that must wait for it.
    """

    names = ("FunctionBefore",)
    body = "tools"
    example: ClassVar[str] = "verify_identity, refund"

    def __init__(self, first: Any, later: Any = UNSET, *surplus: Any, literal: bool = False) -> None:
        steps: Sequence[Any] = [first] if later is UNSET else [first, later, *surplus]
        if later is UNSET and isinstance(first, list | tuple):
            steps = first
        elif later is UNSET and isinstance(first, Mapping):
            fields = read_keys(self.name, first, ("first", "later"), "first", "later")
            steps = [fields["first"], fields["later"]]
        if len(steps) != 2:
            raise ValueError(f"{self.name} needs two tools, not {len(steps)}. Name the first, then the later one.")
        self.first, self.later = (_step(self.name, step) for step in steps)
        self.parts = (*self.first.parts, *self.later.parts)
        self.negated_parts = self.later.parts
        self.literal = literal
        self.detail = f"{self.first.detail} before {self.later.detail}"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := calls_in("conversation", context)) is None:
            return HIDDEN_CALLS
        context = context.with_literal(self.literal)
        [firsts] = await compare([self.first], calls, context)
        [laters] = await compare([self.later], calls, context.negated())
        first, later = self.first.detail, self.later.detail
        verdicts = []
        for position, is_later in enumerate(laters):
            if is_later.outcome is Outcome.FAILED:
                if is_later.warnings:
                    verdicts.append(Verdict(Outcome.PASSED, f"{later} was not called", warnings=is_later.warnings))
                continue
            verdict = any_of([opposite(is_later), *firsts[:position]])
            if verdict.outcome is Outcome.FAILED:
                reason = f"{later} was called with no {first} before it: {summary_of(calls)}"
                return Verdict(Outcome.FAILED, reason + near_misses(firsts[:position]))
            verdicts.append(replace(verdict, reason=f"{later} came only after {first}") if verdict.passed else verdict)
        return all_of(verdicts) if verdicts else Verdict(Outcome.PASSED, f"{later} was not called")


def _step(owner: str, step: Any) -> ExpectedCall:
    if isinstance(step, Mapping):
        fields = dict(read_keys(f"a step of {owner}", step, CALL_KEYS, "function_name"))
        return ExpectedCall(fields.pop("function_name"), **fields)
    # Taken for one name, "a -> b" would match no call, and a check that forbids it could never fail.
    if not isinstance(step, str) or not _BARE_NAME.fullmatch(step.strip()):
        raise ValueError(
            f"{json_text(step)} is not the name of one tool. Give {owner} each name as an item of its own; "
            'for a rule or an unusual name, write {"function_name": ...}.'
        )
    return ExpectedCall(step)
