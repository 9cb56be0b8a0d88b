"""What a judge is asked."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

from cueline.core.messages import Message, ToolCall
from cueline.core.verdict import Verdict


@dataclass(frozen=True, slots=True)
class Question:
    """Does `reply` meet `criterion`? For the kind `similar`: does it say what `criterion` says?"""

    kind: Literal["condition", "similar"]
    criterion: str
    reply: str
    _: KW_ONLY
    history: tuple[Message, ...] = ()
    """The conversation before the reply, ending with the input that it answers."""
    tool_calls: tuple[ToolCall, ...] = ()
    field: str | None = None
    """Set when `reply` is no whole reply but the value of this JSON field or tool argument."""

    @property
    def prompt(self) -> str:
        return next((message.text for message in reversed(self.history) if message.role == "user"), "")


class Judge(Protocol):
    """Decides checks about meaning.

    A judge that needs setting up is also an async context manager, which cueline enters before the first question.
    """

    async def __call__(self, question: Question) -> Verdict: ...
