"""Patterns: JSON in which any value may be a rule, such as `{"age": ["GreaterThan", 0]}`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.filled import Filled, plain_operand
from cueline.checks.registry import find_check, is_check_name, is_near_check_name
from cueline.checks.values import Untyped, equality, same_value, shown, subject
from cueline.core.checking import Context
from cueline.core.plain import json_text
from cueline.core.verdict import Outcome, Verdict, all_of

_KEY = r"(?:[^.\[\]]++)"
_INDEX = r"(?:\*|-?[0-9]{1,9})"
_PATH = re.compile(rf"(?:{_KEY}|\[{_INDEX}\])(?:\.{_KEY}|\[{_INDEX}\])*")
_FIRST_STEP = re.compile(rf"(?:(?P<key>{_KEY})|\[(?P<index>{_INDEX})\])\.?")
# Rules that other tools have, or that an author may guess at. Data hardly ever starts with these.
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
_NOT_IN_NAMES = str.maketrans("", "", " _-")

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
    if is_rule(spec) or _is_rule_as_object(spec):
        return True
    inside = spec.values() if isinstance(spec, Mapping) else spec if isinstance(spec, list | tuple) else ()
    return any(map(has_rule, inside))


async def match(check: BaseCheck, value: Any, context: Context) -> Verdict:
    """Inside a pattern, a value of the wrong type is a plain mismatch, which `Not` may turn into a pass."""
    verdict = await check(value, context)
    return verdict if verdict.negatable else replace(verdict, negatable=True)


def inside(context: Context, step: str | int) -> Context:
    if isinstance(step, int):
        return context.at(f"{context.field or ''}[{step}]")
    return context.at(step if context.field is None else f"{context.field}.{step}")


class SameValue(BaseCheck):
    def __init__(self, expected: Any) -> None:
        self.expected = plain_operand(expected)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        return equality(same_value(value, self.expected), value, self.expected, context)


class Fields(BaseCheck):
    def __init__(self, rules: Mapping[str, BaseCheck]) -> None:
        self.rules = rules
        self.parts = list(rules.values())

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if not isinstance(value, Mapping) and not (
            self.rules and all(key.startswith(("[", "$[")) for key in self.rules)
        ):
            return _mismatch(value, "an object", context)
        return all_of([await _follow(key, rule, value, context) for key, rule in self.rules.items()])


async def _follow(path: str, rule: BaseCheck, value: Any, context: Context) -> Verdict:
    """Applies the rule at the end of the path. At each level, a key spelt like the rest of the path wins."""
    if isinstance(value, Mapping) and path in value:
        return await match(rule, value[path], inside(context, path))
    if path.startswith(("$.", "$[")) and not (isinstance(value, Mapping) and "$" in value):
        return await _follow(path[1:].removeprefix("."), rule, value, context)
    step = _FIRST_STEP.match(path) if _PATH.fullmatch(path) else None
    key, index, rest = (step["key"], step["index"], path[step.end() :]) if step else (path, None, "")
    if index is None and isinstance(value, list) and re.fullmatch(_INDEX, key):
        index = key
    found: list[tuple[str | int, Any]]
    if index is None:
        if not isinstance(value, Mapping):
            return _mismatch(value, "an object", context)
        found = [(key, value[key])] if key in value else []
    elif not isinstance(value, list):
        return _mismatch(value, "a list", context)
    elif index == "*":
        if not value:
            return Verdict(Outcome.FAILED, f"{subject(context)} is an empty list")
        found = list(enumerate(value))
    else:
        key = int(index)
        found = [(key, value[key])] if -len(value) <= key < len(value) else []
    if not found:
        return Verdict(Outcome.FAILED, f"{subject(inside(context, key))} is missing")
    places = [(item, inside(context, name)) for name, item in found]
    return all_of([await (_follow(rest, rule, item, at) if rest else match(rule, item, at)) for item, at in places])


def _mismatch(value: Any, wanted: str, context: Context) -> Verdict:
    return Verdict(Outcome.FAILED, f"{subject(context)} is {shown(value)}, not {wanted}")


class Items(BaseCheck):
    def __init__(self, rules: Sequence[BaseCheck]) -> None:
        self.parts = rules

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if not isinstance(value, list) or len(value) != len(self.parts):
            return _mismatch(value, f"a list of {len(self.parts)}", context)
        return all_of(
            [await match(rule, value[index], inside(context, index)) for index, rule in enumerate(self.parts)]
        )
