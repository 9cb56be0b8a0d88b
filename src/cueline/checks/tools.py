"""Checks on the tools that the agent called."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

from cueline.checks.base import BaseCheck
from cueline.checks.patterns import Fields, SameValue, is_rule, match, pattern, read_rule
from cueline.checks.values import shown
from cueline.core.checking import Context
from cueline.core.errors import suggestion
from cueline.core.messages import ToolCall
from cueline.core.plain import json_text
from cueline.core.verdict import Outcome, Verdict, any_of

STRATEGIES = ("LastCall", "AnyCall", "ExactSingleCall")
_KEYS = ("function_name", "arguments", "match_strategy")

HIDDEN_CALLS = Verdict(
    Outcome.ERROR,
    "the target does not reveal its tool calls. Return cueline.Reply(text, tool_calls=[cueline.ToolCall(name, "
    "arguments)]), with an empty list if it called none, or return the list of new messages.",
)


def summary_of(calls: Sequence[ToolCall]) -> str:
    return f"the calls were {', '.join(call.name for call in calls)}" if calls else "no tool was called"


class FunctionCall(BaseCheck):
    """The tool was called in this turn, and the named arguments hold. Under `Not`, no call matches."""

    names = ("FunctionCall", "FunctionInvocation", "ToolCall")
    body = "json"

    def __init__(self, name: Any, arguments: Mapping[str, Any] | None = None, *, match_strategy: str = "LastCall"):
        if isinstance(name, Mapping) and arguments is None:
            name, arguments, match_strategy = _read_fields(name)
        self._name = _name_rule(name)
        self._label = name.strip() if isinstance(name, str) else f"a tool named {json_text(name)}"
        if arguments is not None and not isinstance(arguments, Mapping):
            raise TypeError(f'"arguments" must be an object such as {{"id": 7}}, not {json_text(arguments)}.')
        rules = {key: pattern(spec, whole_values=True) for key, spec in (arguments or {}).items()}
        self._arguments = Fields(rules) if rules else None
        self._strategy = _strategy(match_strategy)
        self.parts = (self._name, *rules.values())
        self.detail = f"{self._label} {json_text(arguments)}" if arguments else self._label

    def in_part(self) -> BaseCheck:
        any_call = copy(self)
        any_call._strategy = "AnyCall"
        return any_call

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := context.reply.tool_calls) is None:
            return HIDDEN_CALLS
        named = []
        for call in calls:
            verdict = await match(self._name, call.name, context.at("function_name"))
            if verdict.passed:
                named.append(call)
            elif verdict.outcome is not Outcome.FAILED:
                return verdict
        if not named:
            return Verdict(Outcome.FAILED, f"{self._label} was not called: {summary_of(calls)}")
        if self._strategy == "ExactSingleCall" and len(named) > 1:
            return Verdict(Outcome.FAILED, f"{self._label} was called {len(named)} times, not once")
        candidates = named if self._strategy == "AnyCall" else named[-1:]
        return any_of([await self._fits(call, context) for call in candidates])

    async def _fits(self, call: ToolCall, context: Context) -> Verdict:
        called = f"{call.name} was called with {shown(call.arguments)}"
        verdict = await self._arguments(call.arguments, context.at("arguments")) if self._arguments else None
        if verdict is None or verdict.passed:
            return Verdict(Outcome.PASSED, called)
        return Verdict(verdict.outcome, f"{called}: {verdict.reason}")


def _read_fields(fields: Mapping[str, Any]) -> tuple[Any, Any, Any]:
    for key in fields:
        if key not in _KEYS:
            raise ValueError(f"FunctionCall has an unknown key '{key}'. {suggestion(key, _KEYS)}")
    if "function_name" not in fields:
        raise ValueError('FunctionCall names no tool. Add "function_name".')
    return fields["function_name"], fields.get("arguments"), fields.get("match_strategy", "LastCall")


def _name_rule(name: Any) -> BaseCheck:
    if is_rule(name):
        return read_rule(name)
    if not isinstance(name, str) or not name.strip():
        raise ValueError(f"FunctionCall needs the name of a tool, or a rule for it, not {json_text(name)}.")
    # No tool has such a name, so under `Not` the check could never fail.
    if any(sign in name.strip() for sign in "\n,(`\"'"):
        raise ValueError(f"{json_text(name)} is not the name of one tool. Write the bare name, and one check for each.")
    return SameValue(name.strip())


def _strategy(written: Any) -> str:
    for strategy in STRATEGIES:
        if str(written).replace("_", "").lower() == strategy.lower():
            return strategy
    raise ValueError(f"unknown match_strategy '{written}'. {suggestion(str(written), STRATEGIES)}")
