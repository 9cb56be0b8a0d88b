"""A conversation as it stands, and the protocol of the user who takes it further."""

from collections.abc import Iterable
from typing import Any, Protocol

from cueline.model.check import Context, Turn
from cueline.model.judging.judge import Judge
from cueline.model.long_turn import long_turn
from cueline.model.messages import Input, Message, Reply, as_history, in_history


class Conversation:
    """The turns so far. It derives the history that the target, the checks and the judge see."""

    def __init__(self, *, as_written: bool = True, stateful: bool = False) -> None:
        """With `as_written`, later turns see the reply that the author wrote, where there is one.

        A `stateful` target remembers what it really said, so there the written reply is never used.
        """
        self.turns: list[Turn] = []
        """The inputs that got a reply."""
        self.first_state: Any = None
        """The state before the first turn, if it is known."""
        self._stateful = stateful
        self._as_written = as_written and not stateful
        self._messages: list[Message] = []
        self._answer_at = 0
        """Where the latest input's answer starts in `_messages`."""
        self._unsent_at = 0
        """Where the scripted messages start that the target has not seen."""
        self._written: Message | None = None
        self._starts: list[tuple[int, int, int]] = []
        """For each input, the numbers of messages and turns before it, and `_answer_at` at that time."""
        self._memo: dict[Any, Any] = {}

    def add_messages(self, messages: Iterable[Message]) -> None:
        """Adds scripted messages, which go to the target with the next input."""
        self._messages += messages

    def history_for_target(self) -> tuple[Message, ...]:
        """What to send with the next input. A stateful target gets only the messages that are new to it."""
        return tuple(self._messages[self._unsent_at :] if self._stateful else self._messages)

    def add_turn(self, sent: Input, reply: Reply | None, written: Message | None = None) -> None:
        """`reply` is `None` if the target gave none."""
        self._starts.append((len(self._messages), len(self.turns), self._answer_at))
        self._messages.append(in_history(sent))
        self._answer_at, self._written = len(self._messages), written if self._as_written else None
        if reply is not None:
            self.turns.append(Turn(sent, reply))
        self._set_answer(reply)

    def update_reply(self, reply: Reply) -> None:
        """Replaces the latest reply, after more of it came."""
        self.turns[-1] = Turn(self.turns[-1].input, reply)
        self._set_answer(reply)

    def undo(self) -> None:
        """Takes back the latest input and its reply."""
        messages, turns, self._answer_at = self._starts.pop()
        del self._messages[messages:], self.turns[turns:]
        self._unsent_at = messages if self._starts else 0

    def context(self, judge: Judge, tools: frozenset[str] | None = None, *, since: int | None = None) -> Context:
        """What a check on the latest reply may look at. With `since`, the turns from that index on count as one."""
        turns = tuple(self.turns) if since is None else (*self.turns[:since], long_turn(self.turns[since:]))
        history = tuple(self._messages[: self._answer_at])
        return Context(turns, history, judge, tools=tools, first_state=self.first_state, _memo=self._memo)

    def _set_answer(self, reply: Reply | None) -> None:
        self._messages[self._answer_at :] = as_history(reply) if self._written is None else (self._written,)
        self._unsent_at = len(self._messages)


class User(Protocol):
    """What supplies the inputs: a script, a simulation, or a person in `cueline chat`."""

    async def next(self, conversation: Conversation) -> Input | None:
        """The next input, or `None` to end the conversation."""
