"""Patterns: JSON in which any value may be a rule, such as `{"age": ["GreaterThan", 0]}`."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.placeholders import Filled, plain_operand
from cueline.checks.registry import find_check, is_check_name, is_near_check_name
from cueline.checks.text.equality import is_equal, near_miss
from cueline.checks.text.near_misses import OR_LITERAL, json_inside, near_field, nearly
from cueline.checks.values import Untyped, cannot_tell, equality, shown, subject
from cueline.model.check import Context
from cueline.model.verdict import Outcome, Verdict, all_of
from cueline.support.plain import json_text

_KEY = r"(?:[^.\[\]]++)"
_INDEX = r"(?:\*|-?[0-9]{1,9})"
_PATH = re.compile(rf"(?:{_KEY}|\[{_INDEX}\])(?:\.{_KEY}|\[{_INDEX}\])*")
_FIRST_STEP = re.compile(rf"(?:(?P<key>{_KEY})|\[(?P<index>{_INDEX})\])\.?")
# Names that other tools have, or that an author may guess. A list of data almost never starts with one of these.
_GUESSED = (
    r"[<>]=?|[=!]=|[≥≤≠]|(?-i:[gl]te?)|(?:is)?(?:(?:greater|less|more)than(?:orequals?(?:to)?)?|(?:greater|less)orequals?)"
    r"|at(?:least|most)|(?:starts|ends|begins)with|doesnot(?:contain|equal|match)|(?-i:Between)"
)
_GUESSED_RULE = re.compile(rf"(?:not)?(?:{_GUESSED})(?:ignorecase)?", re.I)
# Not every check's name, since `State` and `Length` are ordinary keys.
_RULE_AS_KEY = re.compile(
    rf"(?:not)?(?:{_GUESSED}|contains(?:all|any)?|equals|isanyof|regex|semantic(?:condition|similar))(?:ignorecase)?",
    re.I,
)
# Cut-off JSON, or a dict as Python prints it.
_BROKEN_JSON = re.compile(r"""\s*+\[?\s*+\{\s*+["']""")
_NOT_IN_NAMES = str.maketrans("", "", " _-")

Place = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_split: ContextVar[Callable[[str], Sequence[str]] | None] = ContextVar("cueline_split", default=None)


@contextmanager
def splitting_operands(split: Callable[[str], Sequence[str]]) -> Iterator[None]:
    """Inside, a rule's single text operand is split into items, however deep the rule stands. Only Markdown does so."""
    token = _split.set(split)
    try:
        yield
    finally:
        _split.reset(token)


def is_rule(spec: Any) -> bool:
    """A misspelt rule counts too, so that it is an error and not a list that nothing equals."""
    if isinstance(spec, list | tuple):
        if not spec or not isinstance(spec[0], str) or isinstance(spec[0], Filled):
            return False
        return is_check_name(spec[0]) or is_near_check_name(spec[0]) or _is_guessed(spec)
    return callable(spec)


def _is_guessed(spec: Sequence[Any]) -> bool:
    """With an operand, so that a list of signs or of operators' names stays data."""
    guessed = [isinstance(each, str) and _GUESSED_RULE.fullmatch(each.translate(_NOT_IN_NAMES)) for each in spec[:2]]
    return len(spec) > 1 and bool(guessed[0]) and not guessed[1]


def _is_rule_as_object(spec: Any) -> bool:
    """A key in lower case, such as "contains", is taken for data: many tools take such filters."""
    return (
        isinstance(spec, Mapping)
        and bool(spec)
        and all(
            isinstance(key, str) and not key[:1].islower() and _RULE_AS_KEY.fullmatch(key.translate(_NOT_IN_NAMES))
            for key in spec
        )
    )


def refuse_false_rule(spec: Any) -> None:
    """Taken as a value, it would match nothing, which `Not` turns into a pass."""
    if _is_rule_as_object(spec):
        problem = 'is not a rule. A rule is a list, such as ["GreaterThan", 10].'
    elif isinstance(spec, list | tuple) and _is_guessed(spec) and is_rule(spec) and not is_check_name(spec[0]):
        problem = "names no check. There are Equals, GreaterThan, LessThan, Regex and more, and Not before any of them."
    else:
        return
    raise ValueError(f'{json_text(spec)} {problem} If it is meant as a value, write ["Equals", {json_text(spec)}].')


def read_rule(rule: Any) -> BaseCheck:
    """`["Type", operand, ...]`, a check or a function."""
    if not isinstance(rule, list | tuple):
        return as_check(rule)
    if not rule or not isinstance(rule[0], str):
        raise ValueError(f'a rule starts with the name of a check, as in ["Contains", "text"], not {json_text(rule)}.')
    check_type, operands = find_check(rule[0]), list(rule[1:])
    if check_type.body == "none" and operands in ([""], [None]):
        operands = []
    split = _split.get()
    if split and check_type.body == "items" and len(operands) == 1 and isinstance(operands[0], str):
        items = operands[0].pieces(split) if isinstance(operands[0], Filled) else split(operands[0])
        operands = [item if isinstance(item, Untyped) else Untyped(item) for item in items]
    return check_type.make(*operands)


def pattern(spec: Any, *, whole_values: bool = False) -> BaseCheck:
    """An object matches one with more fields, unless `whole_values` is set and there is no rule inside it."""
    refuse_false_rule(spec)
    if is_rule(spec):
        return read_rule(spec)
    if isinstance(spec, Mapping) and spec and (not whole_values or has_rule(spec)):
        return Fields({str(key): pattern(item, whole_values=whole_values) for key, item in spec.items()})
    if isinstance(spec, list | tuple) and spec and (not whole_values or has_rule(spec)):
        return Items([pattern(item, whole_values=whole_values) for item in spec])
    return SameValue(spec)


def has_rule(spec: Any) -> bool:
    """Whether there is a rule at any depth."""
    if is_rule(spec) or _is_rule_as_object(spec):
        return True
    inside = spec.values() if isinstance(spec, Mapping) else spec if isinstance(spec, list | tuple) else ()
    return any(map(has_rule, inside))


async def match(check: BaseCheck, value: Any, context: Context) -> Verdict:
    """Applies a rule inside a pattern. The answer is yes, no, or that it cannot tell."""
    verdict = await check(value, context)
    if verdict.negatable or verdict.outcome is not Outcome.FAILED:
        return verdict
    # Null or an empty value is a plain no, as a missing field is. Any other may hold what is forbidden.
    is_empty = not value.strip() if isinstance(value, str) else value in (None, [], {})
    return replace(verdict, negatable=True) if is_empty else cannot_tell(verdict.reason, context)


def inside(context: Context, step: str | int) -> Context:
    """The context for a field or an item of the current value."""
    if isinstance(step, int):
        return context.at(f"{context.field or ''}[{step}]")
    return context.at(step if context.field is None else f"{context.field}.{step}")


class SameValue(BaseCheck):
    """A plain value in a pattern."""

    def __init__(self, expected: Any) -> None:
        self.expected = plain_operand(expected)
        self.items = [self.expected]

    async def __call__(self, value: Any, context: Context) -> Verdict:
        verdict = equality(is_equal(value, self.expected, context), value, self.expected, context)
        return verdict if verdict.passed else nearly(verdict, near_miss(value, [self.expected], context))


class Fields(BaseCheck):
    """An object in a pattern: a rule for each path."""

    def __init__(self, rules: Mapping[str, BaseCheck]) -> None:
        self.rules = rules
        self.parts = list(rules.values())

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if not isinstance(value, Mapping) and not (
            self.rules and all(key.startswith(("[", "$[")) for key in self.rules)
        ):
            return await other_shape(value, "an object", self, context)
        return all_of([await _follow(key, rule, value, context) for key, rule in self.rules.items()])


def _first_step(path: str, value: Any) -> tuple[Any, str | None, str]:
    """The path's first key or index, and its rest. At each level, a key spelt like the whole path wins."""
    if isinstance(value, Mapping) and path in value:
        return path, None, ""
    if path.startswith(("$.", "$[")) and not (isinstance(value, Mapping) and "$" in value):
        return _first_step(path[1:].removeprefix("."), value)
    step = _FIRST_STEP.match(path) if _PATH.fullmatch(path) else None
    key, index, rest = (step["key"], step["index"], path[step.end() :]) if step else (path, None, "")
    return key, key if index is None and isinstance(value, list) and re.fullmatch(_INDEX, key) else index, rest


def places(path: str, value: Any) -> Iterator[Place]:
    """Where the path leads in this value."""
    key, index, rest = _first_step(path, value)
    steps: Sequence[Any] = ()
    if index is None and isinstance(value, Mapping) and key in value:
        steps = [key]
    elif index == "*" and isinstance(value, list):
        steps = range(len(value))
    elif index is not None and isinstance(value, list) and -len(value) <= int(index) < len(value):
        steps = [int(index) % len(value)]
    for step in steps:
        yield from ((step, *inner) for inner in (places(rest, value[step]) if rest else [()]))


async def _follow(path: str, rule: BaseCheck, value: Any, context: Context) -> Verdict:
    """Applies the rule at the end of the path."""
    if isinstance(value, Mapping) and path in value:
        return await match(rule, value[path], inside(context, path))
    key, index, rest = _first_step(path, value)
    found: list[tuple[str | int, Any]]
    whole = partial(_follow, path, rule)
    if index is None:
        if not isinstance(value, Mapping):
            return await other_shape(value, "an object", whole, context)
        found = [(key, value[key])] if key in value else []
    elif not isinstance(value, list):
        return await other_shape(value, "a list", whole, context)
    elif index == "*":
        if not value:
            return Verdict(Outcome.FAILED, f"{subject(context)} is an empty list")
        found = list(enumerate(value))
    else:
        key = int(index)
        found = [(key, value[key])] if -len(value) <= key < len(value) else []
    if not found:
        missing = Verdict(Outcome.FAILED, f"{subject(inside(context, key))} is missing")
        if not (context.searches_widely and isinstance(value, Mapping)):
            return missing
        return nearly(missing, near_field(str(key), value, context) or await _in_wrapper(value, whole, context))
    items = [(item, inside(context, name)) for name, item in found]
    return every_item(
        [await (_follow(rest, rule, item, at) if rest else match(rule, item, at)) for item, at in items], context
    )


async def _in_wrapper(
    value: Mapping[str, Any], matches: Callable[[Any, Context], Awaitable[Verdict]], context: Context
) -> str | None:
    """A warning if the match is inside the object's only field, as in `{"input": {"amount": 5000}}`."""
    for key, inner in value.items() if len(value) == 1 else ():
        if isinstance(inner := json_inside(inner), Mapping) and _is_near(await matches(inner, inside(context, key))):
            return f"{subject(context)} has a match inside {shown(key)}. Put that field in the path, {OR_LITERAL}"
    return None


def every_item(verdicts: Sequence[Verdict], context: Context) -> Verdict:
    """For `[*]`. Whoever forbids it probably means any item, and not just all of them together."""
    verdict = all_of(verdicts)
    if verdict.outcome is Outcome.FAILED and context.searches_widely and any(map(_is_near, verdicts)):
        warning = (
            f"some items of {subject(context)} match, but [*] asks that all do. Use Not AnyItem to forbid any, "
            'as in {"items": ["Not AnyItem", {"sku": "X"}]}, ' + OR_LITERAL
        )
        return nearly(verdict, warning)
    return verdict


def _is_near(verdict: Verdict) -> bool:
    return verdict.outcome is not Outcome.FAILED or bool(verdict.warnings)


async def other_shape(
    value: Any, wanted: str, matches: Callable[[Any, Context], Awaitable[Verdict]], context: Context
) -> Verdict:
    """For a value that is not the object or the list that a pattern describes. `matches` applies that pattern."""
    reason = f"{subject(context)} is {shown(value)}, not {wanted}"
    decoded = json_inside(value)
    if isinstance(decoded, str) and _BROKEN_JSON.match(decoded):
        return cannot_tell(reason, context)
    if context.searches_widely:
        inner = [decoded] if decoded is not value else value if isinstance(value, list) else []
        if any([_is_near(await matches(each, context)) for each in inner]):
            rule = "JsonCheck" if isinstance(value, str) else "Not AnyItem"
            return nearly(
                Verdict(Outcome.FAILED, reason), f"{reason}, but holds a match. Use {rule} on it, {OR_LITERAL}"
            )
    return Verdict(Outcome.FAILED, reason)


async def in_any_order(
    failure: Verdict, value: Any, rules: Sequence[Callable[[Any, Context], Awaitable[Verdict]]], context: Context
) -> Verdict:
    """Adds a warning to the failure of a list's pattern if its items are there, but in other places."""
    if failure.outcome is not Outcome.FAILED or failure.warnings or not context.searches_widely or not rules:
        return failure
    items = decoded if isinstance(decoded := json_inside(value), list) else [value]
    there = [any([(await rule(item, context)).passed for item in items]) for rule in rules]
    if not (all(there) if isinstance(decoded, list) else any(there)):
        return failure
    warning = (
        f"{subject(context)} is {shown(value)}, which has what is forbidden, but a list is compared item by item. "
        f"Use AnyItem or IsAnyOf to find it anywhere, {OR_LITERAL}"
    )
    return nearly(failure, warning)


class Items(BaseCheck):
    """A list in a pattern: a rule for each item, in order."""

    def __init__(self, rules: Sequence[BaseCheck]) -> None:
        self.parts = rules

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, list) and len(value) == len(self.parts):
            verdict = all_of([await match(rule, value[at], inside(context, at)) for at, rule in enumerate(self.parts)])
        else:
            verdict = Verdict(Outcome.FAILED, f"{subject(context)} is {shown(value)}, not a list of {len(self.parts)}")
        return await in_any_order(verdict, value, self.parts, context)
