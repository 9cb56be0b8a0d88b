"""Checks on the order in which the agent called its tools."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from msgspec import UNSET

from cueline.checks.base import BaseCheck
from cueline.checks.tools.calls import (
    HIDDEN_CALLS,
    SCOPES,
    calls_in,
    compare,
    near_misses,
    read_choice,
    read_exact,
    read_keys,
    read_step,
    summary_of,
    with_scope,
)
from cueline.checks.tools.pairing import Pairs, in_order, pair_up
from cueline.checks.values import if_all_seen
from cueline.model.check import Context, Turn
from cueline.model.verdict import Outcome, Verdict, any_of, opposite, warnings_of
from cueline.support.plain import json_text

_MOST_KEPT = 10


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
        self.steps = [read_step(self.name, step) for step in steps]
        self.literal = literal
        self._exact = read_exact(exact)
        self._scope = self.trace_scope = read_choice("scope", scope, SCOPES)
        self.parts = [part for step in self.steps for part in step.parts]
        self.detail = with_scope("exactly " * exact + ", ".join(step.detail for step in self.steps), self._scope)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := calls_in(self._scope, context)) is None:
            return HIDDEN_CALLS
        if self._exact and len(calls) != len(self.steps):
            verdict = Verdict(Outcome.FAILED, f"expected {self.detail}, but {summary_of(calls)}")
            return verdict if len(calls) > len(self.steps) else if_all_seen(verdict, self._scope, context)
        # With as many calls as steps, the only pairing in order is step by step, which is what `exact` asks.
        table = await compare(self.steps, calls, context.with_literal(self.literal))

        def failure(pairs: Pairs) -> str:
            stuck = len(pairs)
            after = f" after {self.steps[stuck - 1].detail}" if stuck else ""
            misses = near_misses(table[stuck][pairs.get(stuck - 1, -1) + 1 :])
            return f"{self.steps[stuck].detail} was not called{after}: {summary_of(calls)}{misses}"

        verdict = pair_up(table, in_order, failure)
        return verdict if verdict.passed and not self._exact else if_all_seen(verdict, self._scope, context)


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
    trace_scope = "conversation"

    def __init__(self, first: Any, later: Any = UNSET, *surplus: Any, literal: bool = False) -> None:
        steps: Sequence[Any] = [first] if later is UNSET else [first, later, *surplus]
        if later is UNSET and isinstance(first, list | tuple):
            steps = first
        elif later is UNSET and isinstance(first, Mapping):
            fields = read_keys(self.name, first, ("first", "later"), "first", "later")
            steps = [fields["first"], fields["later"]]
        if len(steps) != 2:
            raise ValueError(f"{self.name} needs two tools, not {len(steps)}. Name the first, then the later one.")
        self.first, self.later = (read_step(self.name, step) for step in steps)
        self.parts = (*self.first.parts, *self.later.parts)
        self.negated_parts = self.later.parts
        self.literal = literal
        self.detail = f"{self.first.detail} before {self.later.detail}"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        context = context.with_literal(self.literal)
        *earlier, latest = context.turns
        # Under `always` this runs on every turn, so it goes on from where it got to in the earlier turns.
        memo, key = {} if context._memo is None else context._memo, (self, context.negations, context.literal)
        count, last, state = memo.get(key, (0, None, _SoFar()))
        if count > len(earlier) or (count and earlier[count - 1] is not last):
            count, state = 0, _SoFar()
        for turn in earlier[count:]:
            state = await self._after(turn, state, context)
        memo[key] = (len(earlier), earlier[-1] if earlier else None, state)
        state = await self._after(latest, state, context)
        if state.hidden:
            return HIDDEN_CALLS
        if state.gap:
            return Verdict(Outcome.ERROR, state.gap)
        if state.verdict is not None and state.verdict.outcome is Outcome.FAILED:
            calls = summary_of(calls_in("conversation", context) or ())
            reason = f"{self.later.detail} was called with no {self.first.detail} before it: {calls}"
            return Verdict(Outcome.FAILED, reason + state.verdict.reason)
        return (
            Verdict(Outcome.PASSED, f"{self.later.detail} was not called") if state.verdict is None else state.verdict
        )

    async def _after(self, turn: Turn, state: "_SoFar", context: Context) -> "_SoFar":
        if state.hidden or turn.reply.tool_calls is None:
            return _SoFar(hidden=True)
        if state.gap or turn.reply.incomplete_trace:
            # A call that was not seen may be of either tool.
            return _SoFar(gap=state.gap or turn.reply.incomplete_trace)
        verdict, firsts, respelt, *_ = state
        for call in turn.reply.tool_calls:
            if verdict is not None and verdict.outcome is Outcome.FAILED:
                break
            is_later = await self.later.matches(call, context.negated())
            if is_later.outcome is not Outcome.FAILED:
                # If the later tool counts under another spelling, such as `bank.wire`, so does the first.
                is_exact = (await self.later.names(call, context)).passed
                found = self._allowed(is_later, firsts if is_exact else (*firsts, *respelt))
            elif is_later.warnings:
                found = Verdict(Outcome.PASSED, f"{self.later.detail} was not called", warnings=is_later.warnings)
            else:
                found = None
            if found is not None:
                worse = found if verdict is None or found.outcome.rank < verdict.outcome.rank else verdict
                verdict = replace(worse, warnings=warnings_of([worse, found]))
            is_first = await self.first.matches(call, context)
            if is_first.reason:
                firsts = _with(firsts, is_first)
            elif (is_first := await self.first.matches(call, context.negated())).passed:
                respelt = (is_first,)
        return _SoFar(verdict, firsts, respelt)

    def _allowed(self, is_later: Verdict, firsts: Sequence[Verdict]) -> Verdict:
        """The verdict on one call that may be of the later tool."""
        verdict = any_of([opposite(is_later), *firsts])
        if verdict.outcome is Outcome.FAILED:
            return Verdict(Outcome.FAILED, near_misses(firsts))
        came_after = f"{self.later.detail} came only after {self.first.detail}"
        return replace(verdict, reason=came_after) if verdict.passed else verdict


class _SoFar(NamedTuple):
    """What `FunctionBefore` has found up to some call."""

    verdict: Verdict | None = None
    firsts: tuple[Verdict, ...] = ()
    """On the calls of the first tool."""
    respelt: tuple[Verdict, ...] = ()
    """On a call of the first tool under another spelling."""
    hidden: bool = False
    gap: str | None = None
    """Why the trace of a turn is incomplete."""


def _with(firsts: tuple[Verdict, ...], new: Verdict) -> tuple[Verdict, ...]:
    """Keeps the best few. One that passed is enough, and the others only explain a failure."""
    return tuple(sorted((*firsts, new), key=lambda each: -each.outcome.rank)[:_MOST_KEPT])
