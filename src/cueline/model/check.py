"""What a check is, and what it may look at."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Protocol

from cueline.model.judging.judge import Judge
from cueline.model.messages import Input, Message, Reply
from cueline.model.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Turn:
    """One input and the target's reply to it."""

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
    _: KW_ONLY
    tools: frozenset[str] | None = None
    """The names of the target's tools, if they are known."""
    negations: int = 0
    """How many negations enclose the check, such as `Not` and the quantifier `none`."""
    literal: bool = False
    """Whether the check, or one that encloses it, has the modifier `Literal`."""
    first_state: Any = None
    """The state before the first turn, if a check needs it and the target has an observer."""
    _memo: dict[Any, Any] | None = None
    """Lasts for the conversation, so that a check on all of it need not go through the earlier turns again."""

    @property
    def reply(self) -> Reply:
        """The reply that is being checked."""
        return self.turns[-1].reply

    @property
    def forbids(self) -> bool:
        """Whether a match counts against the agent, so that the check passes by finding nothing."""
        return self.negations % 2 == 1

    @property
    def searches_widely(self) -> bool:
        """Whether to look in both readings of a text, and for near misses."""
        return self.negations % 2 == 1 and not self.literal

    def at(self, field: str) -> "Context":
        """The context for a value inside the reply."""
        return self._with(field, self.negations, self.literal)

    def negated(self) -> "Context":
        """The context for a check inside one more negation."""
        return self._with(self.field, self.negations + 1, self.literal)

    def with_literal(self, literal: bool) -> "Context":
        """The context for the parts of a check that may have `Literal`."""
        return self._with(self.field, self.negations, True) if literal else self

    def _with(self, field: str | None, negations: int, literal: bool) -> "Context":
        # `dataclasses.replace` takes three times as long, and this runs for every check.
        return Context(
            self.turns,
            self.history,
            self.judge,
            field,
            tools=self.tools,
            negations=negations,
            literal=literal,
            first_state=self.first_state,
            _memo=self._memo,
        )


class Check(Protocol):
    """A claim about `value`: a `Reply`, or a field or tool argument inside one."""

    async def __call__(self, value: Any, context: Context) -> Verdict | bool: ...
