"""Checks on the words of a text."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.filled import Cell, Filled
from cueline.checks.regex_size import refuse_huge_repeats
from cueline.checks.values import comparable, described, equality, listed, no_text, same_value, shown, subject, text_of
from cueline.core.checking import Context
from cueline.core.limits import limits, too_slow
from cueline.core.messages import Reply
from cueline.core.plain import json_text
from cueline.core.secrets import redacted_part
from cueline.core.verdict import Outcome, Verdict, holds

_NO_BREAK_SPACE = re.compile("[\u00a0\u2007\u202f]")


def as_items(name: str, operands: Sequence[Any]) -> list[Any]:
    """Items come one by one, or as a single list."""
    items = list(operands[0] if len(operands) == 1 and isinstance(operands[0], list | tuple | set) else operands)
    if not items:
        raise ValueError(f"{name} has nothing to look for. Give it at least one item.")
    if any(isinstance(item, Cell) and isinstance(item.value, list) for item in items):
        raise ValueError(f"a cell is one item of {name}, and this one holds a list. Give each item a column.")
    return items


class ContainsAll(BaseCheck):
    """Every item occurs in the text, or is a member of the list. Under `Not`, none does."""

    names: ClassVar[tuple[str, ...]] = ("ContainsAll", "Contains", "Contain", "ContainsText")
    example: ClassVar[str] = "refund, A-42"
    body = "items"

    def __init__(self, *items: Any, ignore_case: bool = False) -> None:
        self.items = as_items(self.names[0], items)
        if any(isinstance(item, str) and not item.strip() for item in self.items):
            raise ValueError(f"{self.names[0]} has a blank item, which any text would match. Write what to look for.")
        self.ignore_case = ignore_case
        self.detail = ", ".join(item if isinstance(item, str) else json_text(item) for item in self.items)

    def in_part(self) -> BaseCheck:
        return ContainsAny(self.items, ignore_case=self.ignore_case)

    def _as_read(self, text: str) -> str:
        """Models and web pages put in no-break spaces that nobody sees, and `Not` would miss the words around one."""
        text = comparable(text, self.ignore_case)
        return text if text.isascii() else _NO_BREAK_SPACE.sub(" ", text)

    def _is_enough(self, found: Sequence[Any]) -> bool:
        return len(found) == len(self.items)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, list):
            there = [any(same_value(member, item, self.ignore_case) for member in value) for item in self.items]
        elif (text := text_of(value)) is None:
            return no_text(context)
        else:
            text = self._as_read(text)
            there = [self._as_read(text_of(item) or "null") in text for item in self.items]
        found = [item for item, is_there in zip(self.items, there, strict=True) if is_there]
        if self._is_enough(found):
            return Verdict(Outcome.PASSED, f"{described(value, context)} contains {listed(found)}")
        missing = [item for item, is_there in zip(self.items, there, strict=True) if not is_there]
        return Verdict(Outcome.FAILED, f"{described(value, context)} does not contain {listed(missing)}")


class ContainsAny(ContainsAll):
    """At least one item occurs in the text, or is a member of the list."""

    names = ("ContainsAny", "ContainsAnyOf")
    example: ClassVar[str] = "refund, money back"

    def _is_enough(self, found: Sequence[Any]) -> bool:
        return bool(found)


class IsAnyOf(BaseCheck):
    """The value equals one of the items, after trimming."""

    names = ("IsAnyOf", "AnyOf", "OneOf", "In")
    example: ClassVar[str] = "yes, no"
    body = "items"

    def __init__(self, *items: Any, ignore_case: bool = False) -> None:
        self.items = as_items("IsAnyOf", items)
        self.ignore_case = ignore_case
        self.detail = listed(self.items)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, Reply) and value.text is None:
            return no_text(context)
        is_so = f"{subject(context)} is {shown(value)}"
        found = any(_equal(value, item, self.ignore_case) for item in self.items)
        return holds(found, is_so, f"{is_so}, which is none of {self.detail}")


class Equals(BaseCheck):
    """The text is the same after trimming. Other values are compared as JSON, at any depth."""

    names = ("Equals", "Equal", "ExactMatch")
    example: ClassVar[str] = "Paris"

    def __init__(self, expected: Any, *, ignore_case: bool = False) -> None:
        self.expected = expected
        self.ignore_case = ignore_case
        self.detail = expected if isinstance(expected, str) else json_text(expected)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, Reply) and value.text is None:
            return no_text(context)
        return equality(_equal(value, self.expected, self.ignore_case), value, self.expected, context)


def _equal(value: Any, expected: Any, ignore_case: bool) -> bool:
    if isinstance(value, Reply):
        value, expected = value.text, text_of(expected)
    if isinstance(value, str) and isinstance(expected, str):
        value, expected = value.strip(), expected.strip()
    return same_value(value, expected, ignore_case)


class Empty(BaseCheck):
    """The text is only white space, or the field is null, `[]` or `{}`. `NotEmpty` is also called `HasValue`."""

    names = ("Empty", "IsEmpty")
    example: ClassVar[str] = ""
    body = "none"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, Reply) and (value := value.text) is None:
            return no_text(context)
        empty = not value.strip() if isinstance(value, str) else value in (None, [], {})
        return holds(empty, f"{subject(context)} is empty", f"{described(value, context)} is not empty")


def refuse_backspace(pattern: str) -> None:
    if "\b" in pattern:
        raise ValueError(
            r"this pattern holds a backspace, which is what \b becomes in double quotes. Write \\b, or use single "
            r"quotes in YAML and TOML and r'...' in Python. For a backspace, write \x08 in the same way."
        )


class Regex(BaseCheck):
    """The regular expression is found somewhere in the text.

    A backspace in it is an error: in the double quotes of JSON, YAML, TOML or Python, write `\\\\b` for `\\b`.
    """

    names: ClassVar[tuple[str, ...]] = ("Regex", "MatchesRegex")
    example: ClassVar[str] = "`A-\\d+`"

    def __init__(self, pattern: str, *, ignore_case: bool = False) -> None:
        import regex

        if not isinstance(pattern, str):
            raise TypeError(f"{self.names[0]} takes the pattern as text, not {pattern!r}.")
        has_blank = isinstance(pattern, Filled) and pattern.has_blank
        pattern = pattern.as_pattern() if isinstance(pattern, Filled) else pattern
        if not pattern.strip():
            raise ValueError(f"{self.names[0]} has no pattern, so any text would match. Write one.")
        refuse_backspace(pattern)
        refuse_huge_repeats(pattern)
        try:
            self._compiled = regex.compile(comparable(pattern), regex.IGNORECASE if ignore_case else 0)
        except (regex.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the regular expression is not valid: {error}. Put \\ before a literal sign.") from None
        # Text that no author would look for stands in for any text.
        if has_blank and self._find("\ufdd0 \u01bf"):
            raise ValueError(f"with a blank cell, /{pattern}/ matches almost any text. Fill the cell in.")
        self.ignore_case = ignore_case
        self.detail = pattern

    def _find(self, text: str) -> Any:
        return self._compiled.search(text, timeout=limits().regex_seconds)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (text := text_of(value)) is None:
            return no_text(context)
        try:
            match = self._find(text := comparable(text))
        except TimeoutError:
            return Verdict(Outcome.ERROR, too_slow("the regular expression"))
        if match is None:
            return Verdict(Outcome.FAILED, f"{described(value, context)} does not match /{self.detail}/")
        return Verdict(
            Outcome.PASSED, f"{subject(context)} matches /{self.detail}/ at {shown(redacted_part(text, *match.span()))}"
        )


class ReMatch(Regex):
    """The regular expression matches at the start of the text. In an object or a list, it may match anywhere."""

    names = ("ReMatch",)
    example: ClassVar[str] = "Order A-\\d+"

    def _find(self, text: str) -> Any:
        return self._compiled.match(text, timeout=limits().regex_seconds)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(value, dict | list):
            return await Regex(self.detail, ignore_case=self.ignore_case)(value, context)
        verdict = await super().__call__(value, context)
        if verdict.outcome is Outcome.FAILED and verdict.negatable:
            return Verdict(Outcome.FAILED, f"{verdict.reason} at its start")
        return verdict
