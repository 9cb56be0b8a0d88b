"""The check that the agent made exactly these calls, in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import Fields, is_rule, match
from cueline.checks.tools.calls import (
    CALL_KEYS,
    HIDDEN_CALLS,
    SCOPES,
    ExpectedCall,
    calls_in,
    compare,
    read_choice,
    read_keys,
    read_step,
    summary_of,
    with_scope,
)
from cueline.checks.tools.names import ANY_TOOL, ToolName
from cueline.checks.tools.pairing import Table, one_to_one, pair_up
from cueline.checks.values import incomplete_trace, shown
from cueline.model.check import Context
from cueline.model.messages import ToolCall
from cueline.model.verdict import Difference, Outcome, Verdict, all_of, any_of, opposite, warnings_of, worst
from cueline.support.plain import json_text

_MOST_LISTED = 10


class FunctionSet(BaseCheck):
    """The calls pair one to one with those listed, in any order, and none is left over. `[]` means no call.

    Write the names, a JSON list of steps as in `FunctionOrder`, or JSON with these keys:

    - `calls`: the steps.
    - `among`: names, or a rule for them. Calls of other tools, such as those that only read, are left out.
    - `ignore`: a step whose name is optional, or a list of them. Calls that match are left out, such as those that
      the tool rejected: `{"result": ["ReMatch", "Error"]}`.
    - `scope`: `turn` (default), or `conversation` for all turns so far.

    It forbids what it does not list, so `among` follows the [rules for prohibitions](prohibitions.md).
    """

    names = ("FunctionSet",)
    body = "tools"
    example: ClassVar[str] = (
        '{"calls": [{"function_name": "refund", "arguments": {"order_id": "A-42"}}], "among": ["refund", "cancel"]}'
    )

    def __init__(
        self, *calls: Any, among: Any = None, ignore: Any = None, scope: str = "turn", literal: bool = False
    ) -> None:
        steps: Any = calls or None
        if len(calls) == 1 and isinstance(calls[0], list | tuple):
            steps = calls[0]
        elif len(calls) == 1 and isinstance(calls[0], Mapping) and "function_name" not in calls[0]:
            keys = read_keys(self.name, calls[0], ("calls", "among", "ignore", "scope"), "calls")
            steps, among = keys["calls"], keys.get("among", among)
            ignore, scope = keys.get("ignore", ignore), keys.get("scope", scope)
        if not isinstance(steps, list | tuple):
            raise ValueError(f'{self.name} needs a list of calls, such as ["refund"], or [] for none.')
        self.steps = [read_step(self.name, step) for step in steps]
        self.among = _read_among(among, self.steps)
        self._ignore = _read_ignore(ignore)
        self._scope = self.trace_scope = read_choice("scope", scope, SCOPES)
        self.literal = literal
        self.parts = [*self.among, *(part for step in (*self.steps, *self._ignore) for part in step.parts)]
        self.negated_parts = self.among
        detail = ", ".join(step.detail for step in self.steps) or "no call"
        detail += "" if among is None else f" among {json_text(among)}"
        self.detail = with_scope(detail + ("" if ignore is None else f" ignoring {json_text(ignore)}"), self._scope)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (made := calls_in(self._scope, context)) is None:
            return HIDDEN_CALLS
        context = context.with_literal(self.literal)
        every = [(call, await self._counts(call, context)) for call in made]
        calls = [call for call, counts in every if counts.outcome is not Outcome.FAILED]
        counting = [counts for _, counts in every if counts.outcome is not Outcome.FAILED]
        table = await compare(self.steps, calls, context)
        missing, extra = _left_over(table, counting)
        if not extra and (gap := incomplete_trace(self._scope, context)):
            return Verdict(Outcome.ERROR, gap)
        if missing or extra:
            return await self._failure(missing, [calls[at] for at in extra], made, context)
        if undecided := [each for each in counting if not each.passed]:
            reason = f"it is not known whether a call counts: {all_of(undecided).reason}"
            return Verdict(worst(each.outcome for each in undecided), reason)
        verdict = pair_up(table, one_to_one, str) if table else Verdict(Outcome.PASSED, summary_of(made))
        return replace(verdict, warnings=warnings_of([verdict, *(counts for _, counts in every)]))

    async def _counts(self, call: ToolCall, context: Context) -> Verdict:
        """Passes for a call that must have a partner, and fails for one that is left out."""
        named = any_of([await match(name, call.name, context.negated().at("function_name")) for name in self.among])
        if named.outcome is Outcome.FAILED or not self._ignore:
            return named
        ignored = any_of([await step.matches(call, context) for step in self._ignore])
        # A call that `ignore` has nothing to say of, such as one with no text to match, is not left out.
        return all_of([named, opposite(Verdict(ignored.outcome, ignored.reason, warnings=ignored.warnings))])

    async def _failure(
        self, missing: Sequence[int], extra: Sequence[ToolCall], made: Sequence[ToolCall], context: Context
    ) -> Verdict:
        parts, spare = [], list(extra)
        differences: list[Difference] = []
        for step in (self.steps[at] for at in missing[:_MOST_LISTED]):
            parts.append(f"missing {step.detail}")
            if near := [call for call in spare if (await step.names(call, context)).passed]:
                wrong = [await _wrong_arguments(step, call, context) for call in near]
                nearest = min(range(len(near)), key=lambda at: len(wrong[at]))
                spare.remove(near[nearest])
                parts[-1] += f" (nearest: {(await step.fits(near[nearest], context)).reason})"
                differences += [each for verdict in wrong[nearest] for each in verdict.differences]
        parts += [f"extra {call.name} {shown(call.arguments)}" for call in extra[:_MOST_LISTED]]
        if more := max(len(missing) - _MOST_LISTED, 0) + max(len(extra) - _MOST_LISTED, 0):
            parts.append(f"and {more:,} more")
        if not extra:
            parts.append(summary_of(made))
        return Verdict(Outcome.FAILED, "; ".join(parts), differences=tuple(differences))


def _left_over(table: Table, counting: Sequence[Verdict]) -> tuple[list[int], list[int]]:
    """The steps and the calls that have no partner, however the undecided verdicts turn out.

    If one matching covers all steps and another all calls that surely count, then some matching covers both.
    """
    possible = [[at for at, each in enumerate(row) if each.outcome is not Outcome.FAILED] for row in table]
    paired = one_to_one(possible)
    sure = [at for at, each in enumerate(counting) if each.passed]
    taken = set(one_to_one([[at for at in row if counting[at].passed] for row in possible]).values())
    return [row for row in range(len(table)) if row not in paired], [at for at in sure if at not in taken]


async def _wrong_arguments(step: ExpectedCall, call: ToolCall, context: Context) -> list[Verdict]:
    inside = context.at("arguments")
    verdicts = [await Fields({path: rule})(call.arguments, inside) for path, rule in step.rules.items()]
    return [each for each in verdicts if not each.passed]


def _read_among(among: Any, steps: Sequence[ExpectedCall]) -> list[ToolName]:
    if among is None:
        return [ToolName(ANY_TOOL)]
    # A tool may be named `state` or `tokens`, so only a capital makes the first item the name of a check.
    is_list = isinstance(among, list | tuple) and not (is_rule(among) and among[0][:1].isupper())
    given = list(among) if is_list else [among]
    if not given:
        raise ValueError('"among" is empty, so no call would count. Name the tools, or leave the key out.')
    names = [ToolName(each) for each in given]
    if all(isinstance(each, str) for each in given):
        listed = {each.strip() for each in given}
        if stray := next((step.label for step in steps if step.has_plain_name and step.label not in listed), None):
            raise ValueError(f'"calls" has {stray}, which "among" leaves out, so this cannot pass. Add it to "among".')
    return names


def _read_ignore(ignore: Any) -> list[ExpectedCall]:
    steps = []
    for step in [] if ignore is None else ignore if isinstance(ignore, list | tuple) else [ignore]:
        if isinstance(step, Mapping):
            keys = read_keys('"ignore"', step, CALL_KEYS)
            if not ("function_name" in keys or "result" in keys or keys.get("arguments") or keys.get("exact")):
                raise ValueError('"ignore" would leave out every call. Give it a name, arguments or a result.')
            step = {"function_name": ANY_TOOL, **keys}
        steps.append(read_step('"ignore"', step))
    return steps
