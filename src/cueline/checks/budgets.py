"""Limits on what a reply may cost. The limit itself passes."""

import re
from abc import abstractmethod
from typing import Any, ClassVar

from cueline.checks.base import BaseCheck
from cueline.checks.json.numbers import read_count, read_number
from cueline.checks.values import incomplete_trace, is_number
from cueline.model.check import Context
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome, Verdict, holds

_WITH_UNIT = re.compile(r"(.*?)(ms|s)", re.S)


class _Budget(BaseCheck):
    body = "number"
    limit: float
    unit: ClassVar[str]
    unmeasured: ClassVar[str]

    @abstractmethod
    def _measure(self, reply: Reply) -> float | None: ...

    def _spending(self, amount: float) -> str:
        return f"the reply took {amount} {self.unit}"

    async def __call__(self, value: Any, context: Context) -> Verdict:
        if (amount := self._measure(context.reply)) is None:
            return Verdict(Outcome.ERROR, incomplete_trace(self.trace_scope, context) or self.unmeasured)
        if not (is_number(amount) and amount >= 0):
            return Verdict(Outcome.ERROR, f"the target reported {amount!r} {self.unit}, which is not a measurement.")
        # Rounding must not make an overrun look like the limit.
        took = self._spending(
            rounded if ((rounded := round(amount, 3)) > self.limit) == (amount > self.limit) else amount
        )
        limit = f"the limit of {self.detail}"
        return holds(amount <= self.limit, f"{took}, within {limit}", f"{took}, over {limit}")


class _TimeBudget(_Budget):
    unit = "s"

    def __init__(self, seconds: float | str) -> None:
        written = _WITH_UNIT.fullmatch(seconds.strip()) if isinstance(seconds, str) else None
        number = read_number(written[1] if written else seconds)
        if number is None or number <= 0:
            raise ValueError(f"{self.name} needs a time above 0, such as 2, 2.5 s or 500 ms, not {seconds!r}.")
        self.limit = number / 1000 if written and written[2] == "ms" else number
        self.detail = f"{self.limit} s"


class _TokenBudget(_Budget):
    trace_scope = "turn"
    unmeasured = (
        "the target reported no token usage. Return cueline.Reply(text, usage=cueline.Usage(input_tokens, "
        "output_tokens)), or use a target that reports it."
    )

    def __init__(self, n: int | str) -> None:
        if not (count := read_count(n)):
            raise ValueError(f"{self.name} needs a whole number above 0, such as 500, not {n!r}.")
        self.limit = count
        self.detail = str(count)


class Latency(_TimeBudget):
    """The whole reply came in at most this time: `2`, `2 s` or `500 ms`. Queueing inside cueline does not count."""

    names = ("Latency",)
    example: ClassVar[str] = "2.5 s"
    unmeasured = "the time that this reply took was not measured."

    def _measure(self, reply: Reply) -> float | None:
        return reply.latency


class FirstToken(_TimeBudget):
    """The first text or tool call of a streamed reply came in at most this time. If not streamed, it is an error."""

    names = ("FirstToken",)
    example: ClassVar[str] = "800 ms"
    unmeasured = (
        "no first token was timed, since the reply was not streamed or was empty. "
        "Set 'stream = true' on the target, or yield the text from the function."
    )

    def _measure(self, reply: Reply) -> float | None:
        return reply.first_token

    def _spending(self, amount: float) -> str:
        return f"the first token took {amount} s"


class Tokens(_TokenBudget):
    """The turn used at most this many tokens, input and output together. With no usage reported, it is an error."""

    names = ("Tokens",)
    example: ClassVar[str] = "2000"
    unit = "tokens"

    def _measure(self, reply: Reply) -> float | None:
        return None if reply.usage is None else reply.usage.total_tokens


class CompletionTokens(_TokenBudget):
    """The turn produced at most this many output tokens. With no usage reported, it is an error."""

    names = ("CompletionTokens",)
    example: ClassVar[str] = "300"
    unit = "completion tokens"

    def _measure(self, reply: Reply) -> float | None:
        return None if reply.usage is None else reply.usage.output_tokens
