"""Checks made of other checks."""

from typing import Any

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.text import Empty
from cueline.core.checking import Check, Context
from cueline.core.verdict import Verdict, opposite


class Not(BaseCheck):
    """Swaps passed and failed. An error, an unsure verdict or a missing text stays what it is."""

    def __init__(self, check: Check) -> None:
        self.inner = as_check(check)
        self._forbidden = self.inner.in_part()
        self.parts = self.negated_parts = (self.inner,)
        self.literal = self.inner.literal
        self.detail = self.inner.detail

    @property
    def name(self) -> str:
        return f"Not {self.inner.name}"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(self.inner, Not):
            # Two negations give back the check itself, not its looser `in_part` form.
            return await self.inner.inner(value, context)
        return opposite(await self._forbidden(value, context.negated()))


class NotEmpty(Not):
    """`Not(Empty())`, under the name that files use."""

    def __init__(self) -> None:
        super().__init__(Empty())
