"""The check on what a turn changed in the agent's state."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

from msgspec import UNSET

from cueline.checks.base import BaseCheck
from cueline.checks.json.patterns import Fields, Place, pattern, places
from cueline.checks.json.structure import NO_STATE
from cueline.checks.values import shown
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, all_of, any_of
from cueline.support.plain import json_text

_MOST_LISTED = 10
# An object that is not data is kept as its text, which by default is only its class and its address.
_OPAQUE = re.compile(r"<\S+ object at 0x[0-9a-fA-F]+>")
_NO_EARLIER_STATE = Verdict(
    Outcome.ERROR,
    "the state before this turn is not known. Call run.observe in 'around', which also sees it before the first turn.",
)


class _Change(NamedTuple):
    place: Place
    old: Any
    new: Any

    @property
    def path(self) -> str:
        return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.place)

    def __str__(self) -> str:
        path = self.path
        if self.old is UNSET or self.new is UNSET:
            verb, value = ("added", self.new) if self.old is UNSET else ("removed", self.old)
            return f"'state{path}' was {verb} ({shown(value)})"
        return f"'state{path}' went from {shown(self.old)} to {shown(self.new)}"


class StateChange(BaseCheck):
    """The named paths changed during the turn and now meet their rules, and nothing else changed.

    `{}` means that nothing changed. Paths and rules are `JsonCheck`'s. A rule or a list covers all that is inside its
    path, so `{"orders": ["Length", 1]}` allows a removal. An object covers only the fields that it names, unless it is
    new. Under `Not`, no named path may change to meet its rule.

    The state before the first turn comes from `run.observe` or an ADK session.
    With `Reply.state` alone, the first turn is an error.
    """

    names = ("StateChange",)
    body = "json"
    example: ClassVar[str] = '{"refunds": 1, "orders.A-42.status": "refunded"}'
    needs_first_state = True

    def __init__(self, fields: Any, *, literal: bool = False) -> None:
        if not isinstance(fields, Mapping):
            raise ValueError(f'{self.name} needs an object, such as {{"refunds": 1}}, or {{}} for no change.')
        whole = pattern(fields)
        self._rules = whole.rules if isinstance(whole, Fields) else {}
        self._one_is_enough = False
        self.parts = (whole,) if fields else ()
        self.literal = literal
        self.detail = json_text(fields)

    def for_prohibition(self) -> BaseCheck:
        any_one = copy(self)
        any_one._one_is_enough = bool(self._rules)
        return any_one

    async def __call__(self, value: Any, context: Context) -> Verdict:
        old = context.turns[-2].reply.state if len(context.turns) > 1 else context.first_state
        if (new := context.reply.state) is None:
            return NO_STATE
        if old is None:
            return _NO_EARLIER_STATE
        for leaf in _changes(UNSET, new, ()):
            if isinstance(leaf.new, str) and _OPAQUE.fullmatch(leaf.new):
                return Verdict(
                    Outcome.ERROR,
                    f"'state{leaf.path}' is {leaf.new}, so a change inside it cannot be seen. "
                    "Give its fields as a dict or a dataclass, or leave it out of the state.",
                )
        changes, context = list(_changes(old, new, ())), context.at("state").with_literal(self.literal)
        verdicts: list[Verdict] = []
        covered: set[Place] = set()
        for path, rule in self._rules.items():
            named = set(places(path, new))
            verdict = await Fields({path: rule})(new, context)
            if verdict.outcome is not Outcome.FAILED and not any(_is_inside(each.place, named) for each in changes):
                verdict = Verdict(Outcome.FAILED, f"'{path}' did not change")
            verdicts.append(verdict)
            covered.update(_covered(path, rule, old, new))
        if self._one_is_enough:
            return any_of(verdicts)
        if others := [each for each in changes if not _is_inside(each.place, covered)]:
            verdicts.append(Verdict(Outcome.FAILED, f"unexpected: {_listed(others)}"))
        verdict = all_of(verdicts or [Verdict(Outcome.PASSED)])
        return replace(verdict, reason=_listed(changes) or "nothing changed") if verdict.passed else verdict


def _changes(old: Any, new: Any, place: Place) -> Iterator[_Change]:
    """The leaves that differ. An empty list or object is a leaf."""
    before, after = _members(old), _members(new)
    if type(old) is type(new) and (before or after):
        for key in before | after:
            yield from _changes(before.get(key, UNSET), after.get(key, UNSET), (*place, key))
    elif after and (old is UNSET or old is None):
        yield from (each for key, item in after.items() for each in _changes(UNSET, item, (*place, key)))
    # To Python, `True` equals 1.
    elif old != new or isinstance(old, bool) != isinstance(new, bool):
        yield _Change(place, old, new)


def _members(value: Any) -> dict[Any, Any]:
    return value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}


def _at(value: Any, place: Place) -> Any:
    for step in place:
        in_list = isinstance(value, list) and isinstance(step, int) and step < len(value)
        value = value[step] if in_list else value.get(step) if isinstance(value, dict) else None
    return value


def _covered(path: str, rule: BaseCheck, old: Any, new: Any) -> Iterator[Place]:
    """The places in which this rule allows a change."""
    for place in places(path, new):
        before = _at(old, place)
        if isinstance(rule, Fields) and isinstance(before, dict | list) and before != []:
            for inner, part in rule.rules.items():
                yield from ((*place, *rest) for rest in _covered(inner, part, before, _at(new, place)))
        else:
            yield place


def _is_inside(place: Place, outer: set[Place]) -> bool:
    return any(place[:length] in outer for length in range(len(place) + 1))


def _listed(changes: list[_Change]) -> str:
    more = f", and {len(changes) - _MOST_LISTED:,} more" if len(changes) > _MOST_LISTED else ""
    return ", ".join(map(str, changes[:_MOST_LISTED])) + more
