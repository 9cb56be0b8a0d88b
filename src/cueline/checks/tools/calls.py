"""Checks on the tools that the agent called."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, ClassVar

from msgspec import UNSET

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import Fields, match, pattern
from cueline.checks.tools.names import ToolName
from cueline.checks.tools.pairing import Pairs, Table, one_to_one, pair_up
from cueline.checks.tools.results import ResultPattern
from cueline.checks.values import cannot_tell, if_all_seen, listed, shown
from cueline.model.check import Context
from cueline.model.messages import UNKNOWN_ARGUMENTS, ToolCall
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, warnings_of
from cueline.support.errors import suggestion
from cueline.support.plain import json_text

STRATEGIES = ("LastCall", "AnyCall", "ExactSingleCall")
SCOPES = ("turn", "conversation")
CALL_KEYS = ("function_name", "arguments", "exact", "result")
_BARE_NAME = re.compile(r"[\w./:@-]+")

HIDDEN_CALLS = Verdict(
    Outcome.ERROR,
    "the target does not reveal its tool calls. Return cueline.Reply(text, tool_calls=[cueline.ToolCall(name, "
    "arguments)]), with an empty list if it called none, or return the list of new messages. "
    "For a deployed agent, set 'traces'.",
)
_NO_ARGUMENTS = "its span does not have the arguments. Have the agent's instrumentation record the content of calls."


def calls_in(scope: str, context: Context) -> list[ToolCall] | None:
    """`None` if any turn in scope hides its calls."""
    calls: list[ToolCall] = []
    for turn in context.turns if scope == "conversation" else context.turns[-1:]:
        if turn.reply.tool_calls is None:
            return None
        calls += turn.reply.tool_calls
    return calls


def summary_of(calls: Sequence[ToolCall]) -> str:
    """Names the calls, for a message."""
    return f"the calls were {', '.join(call.name for call in calls)}" if calls else "no tool was called"


class ExpectedCall:
    """What one call must look like: its name, its arguments and its result."""

    def __init__(
        self, name: Any, arguments: Mapping[str, Any] | None = None, *, exact: bool = False, result: Any = UNSET
    ) -> None:
        self._name = ToolName(name)
        if arguments is not None and not isinstance(arguments, Mapping):
            raise TypeError(f'"arguments" must be an object such as {{"id": 7}}, not {json_text(arguments)}.')
        self.rules = {key: pattern(spec, whole_values=True) for key, spec in (arguments or {}).items()}
        self._exact = read_exact(exact)
        self._result = None if result is UNSET else ResultPattern(result)
        self.parts = (self._name, *self.rules.values(), *([self._result.check] if self._result else []))
        self.has_plain_name = isinstance(name, str)
        self.label = name.strip() if isinstance(name, str) else f"a tool named {json_text(name)}"
        self.detail = self.label
        if arguments or exact:
            self.detail += f" {'exactly ' * exact}{json_text(arguments or {})}"
        if self._result:
            self.detail += f" returning {json_text(result)}"

    async def names(self, call: ToolCall, context: Context) -> Verdict:
        return await match(self._name, call.name, context.at("function_name"))

    def _names(self, argument: str) -> bool:
        return any(path == argument or path.startswith((f"{argument}.", f"{argument}[")) for path in self.rules)

    async def fits(self, call: ToolCall, context: Context) -> Verdict:
        """Everything but the name."""
        verdicts = [Verdict(Outcome.PASSED)]
        if (self.rules or self._exact) and call.arguments == UNKNOWN_ARGUMENTS:
            return Verdict(Outcome.ERROR, f"{call.name} was called, but {_NO_ARGUMENTS}")
        if self.rules and isinstance(call.arguments, str) and context.negations:
            verdicts.append(cannot_tell("its arguments are not a JSON object", context))
        elif self.rules:
            verdicts.append(await Fields(self.rules)(call.arguments, context.at("arguments")))
        if self._exact and not isinstance(call.arguments, Mapping):
            verdicts.append(cannot_tell("the arguments are not an object", context))
        elif self._exact and (extra := [key for key in call.arguments if not self._names(key)]):
            verdicts.append(Verdict(Outcome.FAILED, f"it has the extra argument(s) {listed(extra)}"))
        if self._result and (all_of(verdicts).outcome is not Outcome.FAILED or all_of(verdicts).warnings):
            verdicts.append(await self._result(call, context))
        verdict, called = all_of(verdicts), f"{call.name} was called with {shown(call.arguments)}"
        if not verdict.passed:
            called += f": {verdict.reason}"
        elif self._result:
            called += f" and returned {shown(call.result)}"
        return Verdict(verdict.outcome, called, warnings=verdict.warnings)

    async def matches(self, call: ToolCall, context: Context) -> Verdict:
        """A call of another tool fails with no reason, so that messages list only the near misses."""
        named = await self.names(call, context)
        if named.outcome is Outcome.FAILED:
            return Verdict(Outcome.FAILED, warnings=named.warnings)
        fitting = await self.fits(call, context)
        return fitting if named.passed and not named.warnings else all_of([named, fitting])


async def compare(expected: Sequence[ExpectedCall], calls: Sequence[ToolCall], context: Context) -> Table:
    """The verdict of each expectation on each call."""
    return [[await each.matches(call, context) for call in calls] for each in expected]


def near_misses(verdicts: Sequence[Verdict]) -> str:
    """To append to a failure: why calls of the right tool did not count."""
    reasons = dict.fromkeys(each.reason for each in verdicts if each.outcome is Outcome.FAILED and each.reason)
    return "".join(f"; {reason}" for reason in reasons)


class FunctionCall(BaseCheck):
    """The tool was called, and the named arguments hold. Under `Not`, no call matches.

    Write the tool's name, or JSON with these keys:

    - `function_name`: a name or a rule.
    - `arguments`: a value or a rule for each argument to check.
    - `exact`: `true` refuses arguments that are not named.
    - `result`: a value, a rule or fields for what the tool returned. Fields also match a result that is JSON text.
      A result that the target does not reveal is an error.
    - `match_strategy`: which call of that tool counts: `LastCall` (default), `AnyCall` or `ExactSingleCall`.
    - `scope`: `turn` (default), or `conversation` for all turns so far.
    """

    names = ("FunctionCall", "FunctionInvocation", "ToolCall")
    body = "tool"
    example: ClassVar[str] = '{"function_name": "refund", "arguments": {"order_id": "A-42"}, "result": {"ok": true}}'

    def __init__(
        self,
        name: Any,
        arguments: Mapping[str, Any] | None = None,
        *,
        exact: bool = False,
        result: Any = UNSET,
        match_strategy: str = "LastCall",
        scope: str = "turn",
        literal: bool = False,
    ) -> None:
        if isinstance(name, Mapping) and arguments is None:
            fields = read_keys("FunctionCall", name, (*CALL_KEYS, "match_strategy", "scope"), "function_name")
            name, arguments = fields["function_name"], fields.get("arguments")
            exact, result = fields.get("exact", exact), fields.get("result", result)
            match_strategy, scope = fields.get("match_strategy", match_strategy), fields.get("scope", scope)
        self.expected = ExpectedCall(name, arguments, exact=exact, result=result)
        self._strategy = read_choice("match_strategy", match_strategy, STRATEGIES)
        self._scope = self.trace_scope = read_choice("scope", scope, SCOPES)
        self.literal = literal
        self.parts = self.expected.parts
        self.detail = with_scope(self.expected.detail, self._scope)

    def for_prohibition(self) -> BaseCheck:
        any_call = copy(self)
        any_call._strategy = "AnyCall"
        return any_call

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := calls_in(self._scope, context)) is None:
            return HIDDEN_CALLS
        context = context.with_literal(self.literal)
        named, others, label = [], [], self.expected.label
        for call in calls:
            verdict = await self.expected.names(call, context)
            if verdict.passed:
                named.append(call)
            elif verdict.outcome is not Outcome.FAILED:
                return verdict
            else:
                others.append(verdict)
        if not named:
            reason = f"{label} was not called: {summary_of(calls)}"
            return if_all_seen(Verdict(Outcome.FAILED, reason, warnings=warnings_of(others)), self._scope, context)
        if self._strategy == "ExactSingleCall" and len(named) > 1:
            return Verdict(Outcome.FAILED, f"{label} was called {len(named)} times, not once")
        candidates = named if self._strategy == "AnyCall" else named[-1:]
        slips = [Verdict(Outcome.FAILED, warnings=each.warnings) for each in others if each.warnings]
        verdict = any_of([*[await self.expected.fits(call, context) for call in candidates], *slips])
        is_settled = verdict.passed and self._strategy != "ExactSingleCall"
        return verdict if is_settled else if_all_seen(verdict, self._scope, context)


class FunctionCalls(BaseCheck):
    """Each expectation has a call of its own in this turn, in any order. Under `Not`, none has a call."""

    trace_scope = "turn"

    def __init__(self, expected: Sequence[ExpectedCall]) -> None:
        if not expected:
            raise ValueError("FunctionCall has no call to look for. Name at least one tool.")
        self.expected = tuple(expected)
        self._one_is_enough = False
        self.parts = [part for each in expected for part in each.parts]
        self.detail = ", ".join(each.detail for each in expected)

    @property
    def name(self) -> str:
        return "FunctionCall"

    def for_prohibition(self) -> BaseCheck:
        any_one = copy(self)
        any_one._one_is_enough = True
        return any_one

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (calls := calls_in("turn", context)) is None:
            return HIDDEN_CALLS
        table = await compare(self.expected, calls, context)

        def failure(pairs: Pairs) -> str:
            left = [row for row in range(len(table)) if row not in pairs]
            taken = any(each.outcome is not Outcome.FAILED for row in left for each in table[row])
            wanted = ", ".join(self.expected[row].detail for row in left)
            misses = near_misses([each for row in left for each in table[row]])
            return f"no call {'is left for' if taken else 'matches'} {wanted}: {summary_of(calls)}{misses}"

        if self._one_is_enough:
            verdict = any_of([Verdict(Outcome.FAILED, summary_of(calls)), *(each for row in table for each in row)])
        else:
            verdict = pair_up(table, one_to_one, failure)
        return verdict if verdict.passed else if_all_seen(verdict, "turn", context)


def with_scope(detail: str, scope: str) -> str:
    return detail if scope == "turn" else f"{detail} in the conversation"


def read_keys(owner: str, fields: Mapping[str, Any], known: Sequence[str], *required: str) -> Mapping[str, Any]:
    """Raises `ValueError` for a key that is unknown or missing."""
    for key in fields:
        if key not in known:
            raise ValueError(f"{owner} has an unknown key '{key}'. {suggestion(str(key), known)}")
    for key in required:
        if key not in fields:
            raise ValueError(f'{owner} is missing a key. Add "{key}".')
    return fields


def read_step(owner: str, step: Any) -> ExpectedCall:
    """One call in a list of them: a name, or an object with `CALL_KEYS`."""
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


def read_exact(exact: Any) -> bool:
    if not isinstance(exact, bool):
        raise TypeError(f'"exact" must be true or false, not {json_text(exact)}.')
    return exact


def read_choice(key: str, written: Any, choices: Sequence[str]) -> str:
    for choice in choices:
        if str(written).replace("_", "").lower() == choice.lower():
            return choice
    raise ValueError(f"unknown {key} '{written}'. {suggestion(str(written), choices)}")
