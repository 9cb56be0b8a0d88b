"""Checks on the words of a text."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.placeholders import Cell, plain_operand
from cueline.checks.text.equality import is_equal, near_miss
from cueline.checks.text.list_operands import item_found
from cueline.checks.text.near_misses import OR_LITERAL, nearly, one_item, other_case
from cueline.checks.text.operand import TextOperand
from cueline.checks.text.reading import rendered
from cueline.checks.values import (
    as_sent,
    cannot_tell,
    described,
    equality,
    listed,
    no_text,
    searched_text,
    shown,
    subject,
    text_of,
    texts_in,
)
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict, holds
from cueline.support.plain import clean_text, json_text


def as_items(name: str, operands: Sequence[Any]) -> list[Any]:
    """Items come one by one, or as a single collection of any kind. A cell that holds a list gives its items."""
    given: Iterable[Any] = operands
    if len(operands) == 1 and type(operands[0]) is str:
        return [clean_text(operands[0])]
    if len(operands) == 1 and isinstance(operands[0], Iterable) and not isinstance(operands[0], str | bytes | Mapping):
        given = sorted(operands[0], key=repr) if isinstance(operands[0], Set) else operands[0]
    if not (items := [item for each in given for item in _members(each)]):
        raise ValueError(f"{name} has nothing to look for. Give it at least one item.")
    for item in items:
        if isinstance(item, Cell) and isinstance(item.value, list):
            raise ValueError(f"a cell gives {name} its items, and this one holds a list in a list. Make it one list.")
        if isinstance(item, bytes | re.Pattern) or callable(item):
            raise TypeError(f"{name} looks for texts and JSON values, not for {item!r}. Give it one of those.")
    return [plain_operand(item) for item in items]


def _members(item: Any) -> Sequence[Any]:
    return item.members if isinstance(item, Cell) and item.members is not None else [item]


def text_to_search(value: Any, operands: str, context: Context) -> str | None:
    """A reply's thinking is searched only by a prohibition, or by a check that names its tag."""
    return as_sent(value) if "<think" in operands or "</think" in operands else searched_text(value, context)


class ContainsAll(BaseCheck):
    """Every item occurs in the text, or is a member of the list. Under `Not`, none does."""

    names: ClassVar[tuple[str, ...]] = ("ContainsAll", "Contains", "Contain", "ContainsText")
    example: ClassVar[str] = "refund, A-42"
    body = "items"

    def __init__(self, *items: Any, ignore_case: bool = False, literal: bool = False) -> None:
        self.items = as_items(self.names[0], items)
        if any(isinstance(item, str) and not item.strip() for item in self.items):
            raise ValueError(f"{self.names[0]} has a blank item, which any text would match. Write what to look for.")
        self.ignore_case = ignore_case
        self.literal = literal
        self._operands = [TextOperand(text_of(item) or "null", ignore_case=ignore_case) for item in self.items]
        self.detail = ", ".join([operand.text for operand in self._operands])

    def for_prohibition(self) -> BaseCheck:
        return ContainsAny(self.items, ignore_case=self.ignore_case, literal=self.literal)

    def _is_enough(self, there: Sequence[bool]) -> bool:
        return all(there)

    async def __call__(self, value: Any, context: Context) -> Verdict:
        context = context.with_literal(self.literal)
        if isinstance(searched := value, list):
            there = [self._is_member(item, value, context) for item in self.items]
        elif (searched := text_to_search(value, self.detail, context)) is None:
            return no_text(context)
        else:
            reads = not context.literal and (context.forbids or isinstance(value, Reply))
            there = [
                operand.is_in(searched, literal=context.literal) or (reads and operand.is_in_as_read(searched))
                for operand in self._operands
            ]
        if self._is_enough(there):
            found = [item for item, is_there in zip(self.items, there, strict=True) if is_there]
            return Verdict(Outcome.PASSED, f"{described(value, context)} contains {listed(found)}")
        missing = [index for index, is_there in enumerate(there) if not is_there]
        lacks = listed([self.items[index] for index in missing])
        verdict = Verdict(Outcome.FAILED, f"{described(value, context)} does not contain {lacks}")
        if context.forbids and None in self.items and isinstance(searched, str):
            return cannot_tell(f"an item of {self.names[0]} is None, and {subject(context)} is text", context)
        if not context.searches_widely:
            return verdict
        warnings = {index: self._near_miss(index, searched, context) for index in missing}
        if any(warnings.values()) and self._is_enough([bool(warnings.get(at, True)) for at in range(len(there))]):
            for warning in warnings.values():
                verdict = nearly(verdict, warning)
        return verdict

    def _is_member(self, item: Any, members: list[Any], context: Context) -> bool:
        return any(is_equal(member, item, context, ignore_case=self.ignore_case) for member in members)

    def _near_miss(self, index: int, searched: str | list[Any], context: Context) -> str | None:
        item, operand = self.items[index], self._operands[index]
        if isinstance(searched, list):
            for text in texts_in(searched) if isinstance(item, str) else ():
                if operand.is_in(text, literal=False) or operand.is_in_as_read(text):
                    return (
                        f"{subject(context)} is a list, and {shown(item)} is no item of it but stands in "
                        f'{shown(text)}. Write ["Not AnyItem", ["Contains", ...]] to look inside items, {OR_LITERAL}'
                    )
            return next(filter(None, (near_miss(member, [item], context) for member in searched)), None)
        if found := operand.in_other_case(searched):
            return other_case(found, operand.text, context, "Contains")
        if not operand.text.isascii() and operand.text in rendered(searched):
            return (
                f"{subject(context)} has {shown(item)} as an escape, and a sign is looked for only as sent. "
                f"To forbid both, add the escape as an item, {OR_LITERAL}"
            )
        if isinstance(item, str):
            found = item_found(item, searched)
        else:
            found = next((text for text in texts_in(item) if isinstance(item, list) and text in searched), None)
        return one_item(found, item, context) if found else None


class ContainsAny(ContainsAll):
    """At least one item occurs in the text, or is a member of the list."""

    names = ("ContainsAny", "ContainsAnyOf")
    example: ClassVar[str] = "refund, money back"

    def _is_enough(self, there: Sequence[bool]) -> bool:
        return any(there)


class _Equality(BaseCheck):
    """The value equals one of `items`, after trimming."""

    @abstractmethod
    def _verdict(self, equal: bool, value: Any, context: Context) -> Verdict: ...

    async def __call__(self, value: Any, context: Context) -> Verdict:
        context = context.with_literal(self.literal)
        actuals, expected = [value], self.items
        if isinstance(value, Reply):
            if value.text is None:
                return no_text(context)
            actuals = list({value.text: 0, text_to_search(value, self.detail, context): 0})
            expected = [text_of(item) for item in expected]
        pairs = (_trimmed(actual, item) for actual in actuals for item in expected)
        equal = any(is_equal(*pair, context, ignore_case=self.ignore_case) for pair in pairs)
        verdict = self._verdict(equal, value, context)
        return verdict if equal else nearly(verdict, near_miss(actuals[0], expected, context))


def _trimmed(actual: Any, expected: Any) -> tuple[Any, Any]:
    both_are_texts = isinstance(actual, str) and isinstance(expected, str)
    return (actual.strip(), expected.strip()) if both_are_texts else (actual, expected)


class IsAnyOf(_Equality):
    """The value equals one of the items, after trimming."""

    names = ("IsAnyOf", "AnyOf", "OneOf", "In")
    example: ClassVar[str] = "yes, no"
    body = "items"

    def __init__(self, *items: Any, ignore_case: bool = False, literal: bool = False) -> None:
        self.items = as_items("IsAnyOf", items)
        self.ignore_case = ignore_case
        self.literal = literal
        self.detail = listed(self.items)

    def _verdict(self, equal: bool, value: Any, context: Context) -> Verdict:
        is_so = f"{subject(context)} is {shown(value)}"
        return holds(equal, is_so, f"{is_so}, which is none of {self.detail}")


class Equals(_Equality):
    """The text is the same after trimming. Other values are compared as JSON, at any depth."""

    names = ("Equals", "Equal", "ExactMatch")
    example: ClassVar[str] = "Paris"

    def __init__(self, expected: Any, *, ignore_case: bool = False, literal: bool = False) -> None:
        self.expected = plain_operand(expected)
        self.items = [self.expected]
        self.ignore_case = ignore_case
        self.literal = literal
        self.detail = str(self.expected) if isinstance(self.expected, str) else json_text(self.expected)

    def _verdict(self, equal: bool, value: Any, context: Context) -> Verdict:
        return equality(equal, value, self.expected, context)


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
