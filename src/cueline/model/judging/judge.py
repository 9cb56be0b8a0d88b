"""What a judge is asked."""

from dataclasses import KW_ONLY, dataclass
from hashlib import sha256
from typing import Literal, Protocol

from msgspec import Struct

from cueline.model.messages import Message, ToolCall
from cueline.model.verdict import Outcome, Verdict
from cueline.support.plain import clean_text, json_text, plain
from cueline.support.secrets import redact

# Stored verdicts are keyed by this text, so it stays as it is when the criterion that `Grounded` shows is reworded.
_GROUNDED_KEY = "The reply claims nothing that this turn's tool results do not support."


@dataclass(frozen=True, slots=True)
class Question:
    """Does `reply` meet `criterion`? For the kind `similar`: does it say what `criterion` says?

    For the kind `grounded`: do the results in `tool_calls`, which include those of earlier turns, support all that it
    claims?
    """

    kind: Literal["condition", "similar", "grounded"]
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
        """The user's latest message."""
        return next((message.text for message in reversed(self.history) if message.role == "user"), "")


def question_key(question: Question) -> str:
    """A hash of all that a judge is shown. The ids of tool calls are left out: they are new in every run."""

    def calls(made: tuple[ToolCall, ...]) -> list[object]:
        return [[call.name, call.arguments, *([call.result] if call.has_result else [])] for call in made]

    history = [[message.role, message.content, calls(message.tool_calls)] for message in question.history]
    criterion = _GROUNDED_KEY if question.kind == "grounded" else question.criterion
    shown = [question.kind, criterion, question.reply, question.field, history, calls(question.tool_calls)]
    return sha256(redact(json_text(plain(shown))).encode()).hexdigest()


class StoredVerdict(Struct, omit_defaults=True):
    """A verdict as recordings and the cache keep it."""

    outcome: Outcome
    reason: str = ""
    score: float | None = None
    guess: bool | None = None
    negatable: bool = True

    @classmethod
    def of(cls, verdict: Verdict) -> "StoredVerdict":
        return cls(verdict.outcome, clean_text(verdict.reason), verdict.score, verdict.guess, verdict.negatable)

    def verdict(self, *, cached: bool = False) -> Verdict:
        return Verdict(
            self.outcome, self.reason, score=self.score, guess=self.guess, negatable=self.negatable, cached=cached
        )


class Judge(Protocol):
    """Decides checks about meaning.

    A judge that needs setting up is also an async context manager, which cueline enters before the first question.
    One with a `fingerprint`, a text that changes whenever its verdicts could, has them cached.
    """

    async def __call__(self, question: Question) -> Verdict: ...
