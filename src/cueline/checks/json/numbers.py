"""Checks on a number."""

import re
from math import isfinite
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.values import cannot_tell, is_number, shown, subject, text_of
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Verdict, holds, nothing_to_check

# Commas count only as thousands separators: "12,50" could mean 12.5, so it is refused.
_NUMBER = re.compile(r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?")


def read_number(value: Any) -> float | None:
    """A number, or a text that is only a number. Anything else gives `None`."""
    if isinstance(value, str) and len(text := value.strip()) < 300 and _NUMBER.fullmatch(text):
        text = text.replace(",", "")
        value = int(text) if text.lstrip("+-").isdecimal() else float(text)
    return value if is_number(value) and (isinstance(value, int) or isfinite(value)) else None


def read_count(value: Any) -> int | None:
    """Like `read_number`, for a whole number that is not negative."""
    number = read_number(value)
    return int(number) if number is not None and number >= 0 and number == int(number) else None


def number_operand(name: str, operand: Any) -> float:
    if (number := read_number(operand)) is None:
        raise ValueError(f"{name} needs a number, such as 10 or 2.5, not {operand!r}.")
    return number


class _Comparison(BaseCheck):
    body = "number"
    relation: str

    def __init__(self, bound: float | str) -> None:
        self.bound = number_operand(self.name, bound)
        self.detail = str(self.bound)

    def _holds(self, number: float) -> bool:
        return number > self.bound if self.relation == "greater" else number < self.bound

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (number := read_number(text_of(value) if isinstance(value, Reply) else value)) is None:
            reason = f"{subject(context)} is {shown(value)}, which is not a number"
            # A whole reply that is no number has nothing to look at, and so fails whether negated or not.
            return nothing_to_check(reason) if isinstance(value, Reply | None) else cannot_tell(reason, context)
        comparison = f"{self.relation} than {self.bound}"
        is_so = f"{subject(context)} is {number}, which is"
        return holds(self._holds(number), f"{is_so} {comparison}", f"{is_so} not {comparison}")


class GreaterThan(_Comparison):
    """The value is a number, or a text that is just a number, above the bound."""

    names = ("GreaterThan",)
    example: ClassVar[str] = "0"
    relation = "greater"


class LessThan(_Comparison):
    """The value is a number, or a text that is just a number, below the bound."""

    names = ("LessThan",)
    example: ClassVar[str] = "99.5"
    relation = "less"
