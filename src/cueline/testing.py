"""A scripted target and judge, for testing scenarios and checks without a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from cueline.model.judging.judge import Question
from cueline.model.messages import Input, Message, Reply
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.model.verdict import Outcome, Verdict, holds
from cueline.support.errors import TargetError

__all__ = ["ScriptedJudge", "ScriptedTarget"]

_Entry = TypeVar("_Entry")
_ReplyEntry = str | Reply | BaseException
_VerdictEntry = bool | Verdict | BaseException


class Sent(NamedTuple):
    input: Input
    history: tuple[Message, ...]
    run: Run


class ScriptedTarget(BuiltInTarget):
    """Gives `replies` in order, from the first in each run, or looks them up by the input's text.

    An exception among them is raised. `sent` holds the `input`, `history` and `run` of each call.
    """

    def __init__(
        self, replies: _ReplyEntry | Sequence[_ReplyEntry] | Mapping[str, _ReplyEntry], *, stateful: bool = False
    ) -> None:
        self._replies = [replies] if isinstance(replies, str | Reply | BaseException) else replies
        self.stateful = stateful
        self.sent: list[Sent] = []

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a conversation, from the first reply of the script."""
        return nullcontext(_ScriptedSession(_Script(self._replies), run, self.sent))


class ScriptedJudge:
    """Gives `verdicts` in order, or looks them up by criterion. With none left, the verdict is an error.

    An exception among them is raised. `questions` holds what it was asked.
    """

    def __init__(self, verdicts: _VerdictEntry | Sequence[_VerdictEntry] | Mapping[str, _VerdictEntry] = ()) -> None:
        self._script = _Script([verdicts] if isinstance(verdicts, bool | Verdict | BaseException) else verdicts)
        self.questions: list[Question] = []

    async def __call__(self, question: Question) -> Verdict:
        self.questions.append(question)
        entry = self._script.take(question.criterion)
        if entry is None:
            return Verdict(Outcome.ERROR, f"the scripted judge has no verdict for {question.criterion!r}.")
        if isinstance(entry, BaseException):
            raise entry
        if isinstance(entry, bool):
            return holds(entry, "scripted to pass", "scripted to fail")
        if not isinstance(entry, Verdict):
            raise TypeError(f"a scripted verdict must be a bool, a Verdict or an exception, not {entry!r}")
        return entry


class _Script(Generic[_Entry]):
    def __init__(self, entries: Sequence[_Entry] | Mapping[str, _Entry]) -> None:
        self._entries: Iterator[_Entry] | Mapping[str, _Entry]
        self._entries = entries if isinstance(entries, Mapping) else iter(entries)

    def take(self, key: str) -> _Entry | None:
        return self._entries.get(key) if isinstance(self._entries, Mapping) else next(self._entries, None)


@dataclass(frozen=True, slots=True)
class _ScriptedSession:
    script: _Script[_ReplyEntry]
    run: Run
    sent: list[Sent]

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        self.sent.append(Sent(input, tuple(history), self.run))
        entry = self.script.take(input.text)
        if entry is None:
            raise TargetError(f"the scripted target has no reply for {input.text!r}. Add one to its script.")
        if isinstance(entry, BaseException):
            raise entry
        return entry if isinstance(entry, Reply) else Reply(entry)
