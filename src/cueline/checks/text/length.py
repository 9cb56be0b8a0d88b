"""Checks on the size of a text, a list or an object."""

import unicodedata
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.json.numbers import read_count
from cueline.checks.values import no_text, shown, subject
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Verdict, holds, nothing_to_check


class _Size(BaseCheck):
    body = "number"
    relation: ClassVar[str]

    def __init__(self, n: int | str) -> None:
        if (bound := read_count(n)) is None:
            raise ValueError(f"{self.name} needs a whole number that is not negative, such as 200, not {n!r}.")
        self.bound = bound
        self.detail = str(bound)

    @abstractmethod
    def _holds(self, size: int) -> bool: ...

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (value := value.text if isinstance(value, Reply) else value) is None:
            return no_text(context)
        if isinstance(value, str):
            size, unit = len(unicodedata.normalize("NFC", value)), "character"
        elif isinstance(value, list | tuple | Mapping):
            size, unit = len(value), "field" if isinstance(value, Mapping) else "item"
        else:
            return nothing_to_check(f"{subject(context)} is {shown(value)}, which has no length")
        has = f"{subject(context)} has {size} {unit}{'s' * (size != 1)}, which is"
        wanted = f"{self.relation} {self.bound}"
        return holds(self._holds(size), f"{has} {wanted}", f"{has} not {wanted}")


class Length(_Size):
    """The text has exactly this many characters, white space included, or the list or object this many items."""

    names = ("Length",)
    example: ClassVar[str] = "6"
    relation = "exactly"

    def _holds(self, size: int) -> bool:
        return size == self.bound


class MinLength(_Size):
    """The text has at least this many characters, or the list or object this many items. The bound is 1 or more."""

    names = ("MinLength",)
    example: ClassVar[str] = "20"
    relation = "at least"

    def __init__(self, n: int | str) -> None:
        super().__init__(n)
        if self.bound == 0:
            raise ValueError("MinLength 0 holds for any text or list, so it checks nothing. Write 1 or more.")

    def _holds(self, size: int) -> bool:
        return size >= self.bound


class MaxLength(_Size):
    """The text has at most this many characters, or the list or object this many items."""

    names = ("MaxLength",)
    example: ClassVar[str] = "280"
    relation = "at most"

    def _holds(self, size: int) -> bool:
        return size <= self.bound


class LenGreaterThan(_Size):
    """The text has more than this many characters, or the list or object more than this many items."""

    names = ("LenGreaterThan",)
    example: ClassVar[str] = "0"
    relation = "more than"

    def _holds(self, size: int) -> bool:
        return size > self.bound
