"""Compares a value with the expected ones, for `Equals`, `IsAnyOf` and the plain values of a pattern."""

from collections.abc import Mapping, Sequence
from typing import Any

from cueline.checks.text.near_misses import near_value
from cueline.checks.text.operand import TextOperand
from cueline.checks.values import same_value
from cueline.model.check import Context


def is_equal(actual: Any, expected: Any, context: Context, *, ignore_case: bool = False) -> bool:
    """Equality of JSON values. In a prohibition, texts at any depth are compared in both readings."""
    if same_value(actual, expected, ignore_case):
        return True
    return context.searches_widely and _equal_as_read(actual, expected, ignore_case)


def near_miss(actual: Any, expected: Sequence[Any], context: Context) -> str | None:
    """In a prohibition, the warning for a value that nearly equals one of those expected."""
    if not context.searches_widely:
        return None
    return next(filter(None, (near_value(actual, each, context) for each in expected)), None)


def _equal_as_read(actual: Any, expected: Any, ignore_case: bool) -> bool:
    if isinstance(expected, str) and isinstance(actual, str):
        if TextOperand(expected, ignore_case=ignore_case).equals_as_read(actual):
            return True
    elif isinstance(expected, Mapping) and isinstance(actual, Mapping) and actual.keys() == expected.keys():
        return all(_equal_as_read(actual[key], item, ignore_case) for key, item in expected.items())
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return all(_equal_as_read(*pair, ignore_case) for pair in zip(actual, expected, strict=True))
    return same_value(actual, expected, ignore_case)
