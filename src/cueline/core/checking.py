"""What a check is, and what it may look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from cueline.core.judging import Judge
from cueline.core.messages import Input, Message, Reply
from cueline.core.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Turn:
    input: Input
    reply: Reply


@dataclass(frozen=True, slots=True)
class Context:
    """Plain data and the judge, never the target, so that a check can be evaluated again without a call."""

    turns: Sequence[Turn]
    """The turns so far. The last is the one being checked."""
    history: tuple[Message, ...]
    """The conversation before the reply, ending with the input that it answers."""
    judge: Judge
    field: str | None = None
    """The path of the value being checked, if it is not the whole reply."""

    @property
    def reply(self) -> Reply:
        return self.turns[-1].reply

    def at(self, field: str) -> "Context":
        return replace(self, field=field)


class Check(Protocol):
    """A claim about `value`: a `Reply`, or a field or tool argument inside one."""

    async def __call__(self, value: Any, context: Context) -> Verdict | bool: ...
