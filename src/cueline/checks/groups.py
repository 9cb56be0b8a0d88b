"""Checks that combine verdicts: of several checks on one value, or of one pattern on the items of a list."""

from collections.abc import Sequence
from copy import copy
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import inside, match, pattern, read_rule
from cueline.checks.json.structure import JsonContent
from cueline.checks.values import shown, subject
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, all_of, any_of, nothing_to_check
from cueline.support.plain import json_text


def _with_parts_for_prohibition(check: BaseCheck) -> BaseCheck:
    """So that `Not` means for a member what it means for that check alone."""
    looser = copy(check)
    looser.parts = [part.for_prohibition() for part in check.parts]
    return looser


class _Group(BaseCheck):
    body = "json"

    def __init__(self, *checks: Any) -> None:
        members: Sequence[Any] = checks
        # One list holds the members, unless it starts with a name and so is a rule itself.
        only = checks[0] if len(checks) == 1 else None
        if isinstance(only, list | tuple) and not (only and isinstance(only[0], str)):
            members = only
        if not members:
            raise ValueError(f"{self.name} has no check in it. Give it rules such as {self._RULES}.")
        for member in members:
            if not (callable(member) or isinstance(member, list | tuple)):
                raise TypeError(f"{self.name} takes checks, or rules such as {self._RULES}, not {json_text(member)}.")
        self.parts = [read_rule(member) for member in members]
        self.detail = ", ".join(map(repr, self.parts))

    _RULES = '[["Contains", "a"], ["Regex", "b"]]'

    def for_prohibition(self) -> BaseCheck:
        return _with_parts_for_prohibition(self)

    async def _verdicts(self, value: Any, context: Context) -> list[Verdict]:
        return [await part(value, context) for part in self.parts]


class AnyOfChecks(_Group):
    """At least one of the rules holds. Under `Not`, none does.

    If none passes and one is an error or unsure, so is the group.
    """

    names = ("AnyOfChecks",)
    example: ClassVar[str] = '[["Contains", "refund"], ["FunctionCall", "escalate"]]'

    async def __call__(self, value: Any, context: Context) -> Verdict:
        return any_of(await self._verdicts(value, context))


class AllOfChecks(_Group):
    """Every rule holds. Under `Not`, they do not all hold together; to forbid each one, use `Not AnyOfChecks`.

    If none fails and one is an error or unsure, so is the group.
    """

    names = ("AllOfChecks",)
    example: ClassVar[str] = '[["Contains", "refund"], ["MaxLength", 280]]'

    async def __call__(self, value: Any, context: Context) -> Verdict:
        return all_of(await self._verdicts(value, context))


class _OverItems(JsonContent):
    def __init__(self, item: Any, /, *, literal: bool = False) -> None:
        if isinstance(item, dict) and not item:
            raise ValueError(f'{self.name} has no field to check. Write rules such as {{"name": ["NotEmpty"]}}.')
        self.parts = (pattern(item),)
        self.literal = literal
        self.detail = json_text(item)

    def for_prohibition(self) -> BaseCheck:
        return _with_parts_for_prohibition(self)

    async def _verdicts(self, items: list[Any], context: Context) -> list[Verdict]:
        return [await match(self.parts[0], item, inside(context, index)) for index, item in enumerate(items)]


def _not_a_list(data: Any, context: Context) -> Verdict:
    return nothing_to_check(f"{subject(context)} is {shown(data)}, not a list")


class AnyItem(_OverItems):
    """The value is a list, and at least one item matches the pattern. Under `Not`, it is a list and none does."""

    names = ("AnyItem",)
    example: ClassVar[str] = '{"name": "lamp", "price": ["LessThan", 50]}'

    async def _check(self, data: Any, context: Context) -> Verdict:
        if not isinstance(data, list):
            return _not_a_list(data, context)
        if not data:
            return Verdict(Outcome.FAILED, f"{subject(context)} is an empty list")
        return any_of(await self._verdicts(data, context))


class EveryItem(_OverItems):
    """The value is a list, and every item matches the pattern. Under `Not`, at least one item does not.

    An empty list fails, negated or not.
    """

    names = ("EveryItem",)
    example: ClassVar[str] = '{"price": ["GreaterThan", 0]}'

    async def _check(self, data: Any, context: Context) -> Verdict:
        if not isinstance(data, list):
            return _not_a_list(data, context)
        if not data:
            return nothing_to_check(f"{subject(context)} is an empty list")
        return all_of(await self._verdicts(data, context))
