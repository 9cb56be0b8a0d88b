"""The patterns of Microsoft's data-driven tests, for activities or any other JSON data.

They differ from `patterns`: a list matches a prefix, `null` matches an absent field, and names may be in snake_case.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cueline.checks.activity.fields import FREE_FORM, Operator, as_rule, wire_name
from cueline.checks.base import BaseCheck, name_of
from cueline.checks.json.patterns import (
    SameValue,
    in_any_order,
    inside,
    is_rule,
    match,
    other_shape,
    read_rule,
    refuse_false_rule,
)
from cueline.checks.placeholders import Filled
from cueline.checks.registry import find_check
from cueline.checks.text.near_misses import near_field, nearly
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, Empty, Equals, IsAnyOf
from cueline.checks.values import shown, subject
from cueline.model.check import Context, Turn
from cueline.model.judging.judge import Question
from cueline.model.messages import Message, Reply
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, holds


@dataclass(frozen=True, slots=True)
class Mismatch:
    """Where a value departs from a pattern."""

    path: str
    """Such as `attachments[0].name`, in the pattern's spelling. Empty for the value itself."""
    actual: Any
    """`None` for an absent field."""
    operand: Any
    operator: str
    """As written, or `EQUALS` where the pattern is a plain value."""


@dataclass(frozen=True, slots=True)
class Match:
    """The verdict of a pattern on one value."""

    verdict: Verdict
    mismatch: Mismatch | None = None
    """The first place at which the value did not pass."""


class Pattern(ABC):
    """Made by `read_pattern`."""

    operand: Any
    operator = "EQUALS"
    allows_absence = False
    checks: Sequence[BaseCheck] = ()

    @abstractmethod
    async def match(self, value: Any, context: Context) -> Match: ...

    async def verdict(self, value: Any, context: Context) -> Verdict:
        return (await self.match(value, context)).verdict

    async def match_field(self, value: Any, context: Context) -> Match:
        """Agents write an unset field as null or leave it out, so the two are one."""
        if value is not None:
            return await self.match(value, context)
        missing = f"{subject(context)} is missing"
        wanted = shown(self.operand) if self.operator == "EQUALS" else f"{self.operator} {shown(self.operand)}"
        return self._result(holds(self.allows_absence, missing, f"{missing}, expected {wanted}"), None, context)

    def _result(self, verdict: Verdict, value: Any, context: Context) -> Match:
        if verdict.passed:
            return Match(verdict)
        return Match(verdict, Mismatch(context.field or "", value, self.operand, self.operator))


def read_pattern(spec: Any, *, exact_keys: bool = False) -> Pattern:
    """Raises `ValueError` or `TypeError` for a malformed operator."""
    refuse_false_rule(spec := as_rule(spec))
    if isinstance(spec, Operator) or is_rule(spec):
        return _Rule(spec)
    if isinstance(spec, Mapping):
        return _Fields(spec, exact_keys)
    if isinstance(spec, list | tuple):
        return _Prefix(spec, exact_keys)
    return _Value(spec)


async def _no_judge(question: Question) -> Verdict:
    return Verdict(Outcome.ERROR, "this operator needs a judge. Use it in a scenario file.")


NO_CONVERSATION = Context((Turn(Message("user", ""), Reply(None)),), (), _no_judge)
"""The context in which to match data outside a run."""


class _Value(Pattern):
    def __init__(self, expected: Any) -> None:
        self.operand = expected
        self.allows_absence = expected is None
        self.checks = (SameValue(expected),)

    async def match(self, value: Any, context: Context) -> Match:
        return self._result(await match(self.checks[0], value, context), value, context)


class _Rule(_Value):
    def __init__(self, rule: Any) -> None:
        check = _operator(rule)
        self.checks = (check,)
        if callable(rule):
            self.operator, self.operand = name_of(check), check.detail
        else:
            self.operator, self.operand = rule[0], rule[1] if len(rule) == 2 else list(rule[1:])
        self.allows_absence = (
            isinstance(check, Empty)
            or (isinstance(check, Equals) and check.expected is None)
            or (isinstance(check, IsAnyOf) and None in check.items)
        )


def _operator(rule: Any) -> BaseCheck:
    match rule:
        case [_, Filled()]:
            pass  # A blank cell is never meant as white space to look for.
        # A blank item is a slip in a list of items. As an operator's one operand, such as "\n", it is meant.
        case [str(name), str(space)] if space.isspace() and (kind := find_check(name)).factory is ContainsAll:
            return replace(kind, factory=Regex).make(space.encode("unicode_escape").decode().replace(" ", "[ ]"))
    return read_rule(rule)


def _together(matches: Sequence[Match]) -> Match:
    verdict = all_of([each.verdict for each in matches]) if matches else Verdict(Outcome.PASSED)
    return Match(verdict, next((each.mismatch for each in matches if each.verdict.outcome is verdict.outcome), None))


class _Fields(Pattern):
    def __init__(self, spec: Mapping[Any, Any], exact_keys: bool) -> None:
        self.operand = spec
        self._exact_keys = exact_keys
        self._fields = {
            str(key): read_pattern(item, exact_keys=exact_keys or wire_name(str(key)) in FREE_FORM)
            for key, item in spec.items()
        }
        self.checks = [check for field in self._fields.values() for check in field.checks]

    async def match(self, value: Any, context: Context) -> Match:
        if isinstance(value, list) and value and self._fields and context.field:
            return await self._match_items(value, context)
        if not isinstance(value, Mapping):
            return self._result(await other_shape(value, "an object", self.verdict, context), value, context)
        matches = []
        for key, field in self._fields.items():
            found = await field.match_field(self._get(value, key), inside(context, key))
            if context.searches_widely and not found.verdict.passed and self._get(value, key) is None:
                others = [name for name, item in value.items() if item is not None and name not in self._fields]
                found = replace(found, verdict=nearly(found.verdict, near_field(key, others, context)))
            matches.append(found)
        return _together(matches)

    def _get(self, value: Mapping[Any, Any], key: str) -> Any:
        if key in value or self._exact_keys:
            return value.get(key)
        name = wire_name(key)
        return next((item for other, item in value.items() if wire_name(str(other)) == name), None)

    async def _match_items(self, items: list[Any], context: Context) -> Match:
        """Microsoft's files aim a mapping at a list. That is clear only while "any" and "every" agree."""
        matches = [await self.match(item, inside(context, index)) for index, item in enumerate(items)]
        outcomes = {each.verdict.outcome for each in matches}
        if outcomes == {Outcome.FAILED}:
            return Match(any_of([each.verdict for each in matches]), matches[0].mismatch)
        if Outcome.FAILED not in outcomes:
            return _together(matches)
        reason = (
            f"{subject(context)} is a list, and the pattern may match only some of its items. "
            'Say which must: write a list, ["AnyItem", {...}] or ["EveryItem", {...}].'
        )
        return self._result(Verdict(Outcome.ERROR, reason), items, context)


class _Prefix(Pattern):
    def __init__(self, spec: Sequence[Any], exact_keys: bool) -> None:
        self.operand = spec
        self.allows_absence = not spec
        self._items = [read_pattern(item, exact_keys=exact_keys) for item in spec]
        self.checks = [check for item in self._items for check in item.checks]

    async def match(self, value: Any, context: Context) -> Match:
        if not isinstance(value, list | tuple) or (value and not self._items):
            reason = f"{subject(context)} is {shown(value)}, not {shown(self.operand)}"
            found = self._result(Verdict(Outcome.FAILED, reason), value, context)
        else:
            padded = [*value, *[None] * len(self._items)]
            found = _together(
                [await each.match_field(padded[at], inside(context, at)) for at, each in enumerate(self._items)]
            )
        rules = [item.verdict for item in self._items]
        return replace(found, verdict=await in_any_order(found.verdict, value, rules, context))
