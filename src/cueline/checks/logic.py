"""Checks made of other checks."""

from typing import Any

from cueline.checks.base import BaseCheck, as_check
from cueline.checks.text.words import Empty
from cueline.model.check import Check, Context
from cueline.model.verdict import Verdict, opposite


class Not(BaseCheck):
    """Swaps passed and failed. An error, an unsure verdict or a missing text stays what it is."""

    def __init__(self, check: Check) -> None:
        self.inner = as_check(check)
        self._forbidden = self.inner.for_prohibition()
        self.parts = self.negated_parts = (self.inner,)
        self.literal = self.inner.literal
        self.detail = self.inner.detail

    @property
    def name(self) -> str:
        return f"Not {self.inner.name}"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if isinstance(self.inner, Not):
            # Two negations give back the check itself, not its looser `for_prohibition` form.
            return await self.inner.inner(value, context)
        return opposite(await self._forbidden(value, context.negated()))


class NotEmpty(Not):
    """`Not(Empty())`, under the name that files use."""

    def __init__(self) -> None:
        super().__init__(Empty())
