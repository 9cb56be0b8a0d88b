"""Finds what a prohibition nearly matched, and words the warning."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from cueline.checks.json.numbers import read_number
from cueline.checks.text.list_operands import items_of
from cueline.checks.text.reading import as_read
from cueline.checks.values import shown, subject
from cueline.model.check import Context
from cueline.model.verdict import Verdict

OR_LITERAL = "or add Literal to the check's name if only this is meant."

_SHORTEST_SLIP = 4
_WORDS = {"true": 1, "false": 0, "null": None, "none": None}
_NOT_IN_NAMES = str.maketrans("", "", "_- ")


def nearly(verdict: Verdict, warning: str | None) -> Verdict:
    """The verdict of a search that found nothing, with a warning if there is one."""
    return replace(verdict, warnings=(*verdict.warnings, warning)) if warning else verdict


def other_case(found: str, operand: str, context: Context, check: str) -> str:
    return (
        f"{subject(context)} has {shown(found)}, which differs from {shown(operand)} only in letter case. "
        f"To forbid both, make the rule {check} IgnoreCase, {OR_LITERAL}"
    )


def one_item(item: Any, operand: Any, context: Context) -> str:
    return (
        f"{subject(context)} has {shown(item)}, but {shown(operand)} is looked for as a whole. "
        f"Give each item on its own to forbid each, as in [ContainsAny, a, b] or [IsAnyOf, a, b], {OR_LITERAL}"
    )


def near_value(actual: Any, expected: Any, context: Context) -> str | None:
    """A warning if two values that are not equal differ only in letter case, in type, or by having more."""
    if isinstance(actual, str) and isinstance(expected, str) and _lower(actual) == _lower(expected):
        # Texts that differ in markup alone are told apart on purpose.
        differs = as_read(actual)[0].strip() != as_read(expected)[0].strip()
        return other_case(actual, expected, context, "Equals") if differs else None
    if _is_alike(actual, expected):
        return (
            f"{subject(context)} is {shown(actual)}, which differs from {shown(expected)} only in type, letter case "
            f"or further parts. Write the value as it arrives, or a rule or path that covers both, {OR_LITERAL}"
        )
    items = items_of(expected) if isinstance(expected, str) else ()
    return next((one_item(item, expected, context) for item in items if _is_alike(actual, item)), None)


def near_field(key: str, fields: Iterable[Any], context: Context) -> str | None:
    """A warning if a field that is missing has nearly the name of one that is there."""
    for field in map(str, fields):
        if is_slip(key, field):
            return (
                f"{subject(context)} has no field {shown(key)}, but it has {shown(field)}. "
                f"Correct the name, {OR_LITERAL}"
            )
    return None


def name_key(name: str) -> str:
    """The same for `delete_user`, `deleteUser` and `Delete-User`."""
    return name.translate(_NOT_IN_NAMES).casefold()


def is_slip(name: str, other: str) -> bool:
    """Whether two names differ by at most one added, changed or swapped letter. Another digit is no slip."""
    short, long = sorted((name_key(name), name_key(other)), key=len)
    if short == long:
        return True
    if len(long) < _SHORTEST_SLIP or len(long) - len(short) > 1:
        return False
    at = next((index for index, letter in enumerate(short) if letter != long[index]), len(short))
    if long[at].isdigit() and (len(short) < len(long) or short[at].isdigit()):
        return False
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or short[at + 1 :] == long[at + 1 :]


def json_inside(value: Any) -> Any:
    """The object or list that a text holds as JSON. Any other value is given back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _is_alike(actual: Any, expected: Any) -> bool:
    actual, expected = json_inside(actual), json_inside(expected)
    if isinstance(expected, list | tuple):
        if isinstance(actual, list):
            return all(_is_alike(actual, item) for item in expected) if expected else not actual
        return any(_is_alike(actual, item) for item in expected)
    if isinstance(actual, list):
        return any(_is_alike(item, expected) for item in actual)
    if not isinstance(expected, Mapping) or not isinstance(actual, Mapping):
        return bool(_untyped(actual) == _untyped(expected))
    if not expected:
        return not actual
    return all(
        any(is_slip(str(key), str(field)) and _is_alike(value, item) for field, value in actual.items())
        for key, item in expected.items()
    )


def _untyped(value: Any) -> Any:
    """The same for `true`, `1` and `"true"`, and for `1500`, `"1500.00"` and `"$1,500"`."""
    if not isinstance(value, str):
        return value
    number = read_number(re.sub(r"^[$€£¥]|[$€£¥]$", "", text := _lower(value)))
    return _WORDS.get(text, text) if number is None else number


def _lower(text: str) -> str:
    return as_read(text)[0].strip().casefold()
