"""Gathers what a log's messages say and do into turns, and pairs each tool result with its call."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from cueline.model.messages import Message, Reply, ToolCall, Usage
from cueline.support.plain import clean_text, json_text, plain_part
from cueline.support.secrets import clipped
from cueline.targets.reply_parts import total_usage

NO_INPUT = Message("user", "")
"""The input of a turn in which the agent spoke first."""


class BadRow(ValueError):
    """A row is not a conversation that can be read."""


def unknown(what: str, value: Any, remedy: str = "See docs/logs.md for the shapes that can be read.") -> BadRow:
    """The error for a part of a row that is not understood. Leaving it out could hide what the agent did."""
    return BadRow(f"{what}: {clipped(json_text(value), 120)}. {remedy}")


class LoggedTurn(NamedTuple):
    """One input of a log and all that the agent did before the next."""

    before: tuple[Message, ...]
    """System messages, and user messages that got no reply of their own."""
    input: Message
    reply: Reply


@dataclass(slots=True)
class _OpenTurn:
    before: tuple[Message, ...]
    input: Message
    texts: list[str] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    usages: list[Usage | None] = field(default_factory=list)
    ending: Literal["refused", "filtered", "cut_off"] | None = None


class TurnBuilder:
    """Is told of a conversation's events in order."""

    def __init__(self) -> None:
        self._turns: list[_OpenTurn] = []
        self._unanswered: list[Message] = []
        self._is_users_turn = True
        self._open_calls: list[tuple[_OpenTurn, int]] = []
        self.left_out: dict[str, None] = {}
        """Descriptions of what the turns do not hold."""

    def add_message(self, message: Message) -> None:
        """Adds what the user or the system said."""
        self._unanswered.append(message)
        self._is_users_turn |= message.role == "user"

    def add_answer(self, text: str, usage: Usage | None = None, ending: Any = None) -> None:
        """Adds one message of the agent, which may have no text."""
        turn = self._current()
        turn.texts.append(clean_text(text))
        turn.usages.append(usage)
        turn.ending = ending or turn.ending

    def add_call(self, name: Any, arguments: Any, id: Any = None) -> None:
        """`arguments` are an object or JSON text."""
        if not isinstance(name, str) or not name:
            raise unknown("a tool call has no name", {"name": name, "arguments": arguments})
        call = ToolCall(clean_text(name), plain_part(arguments, "a tool call"), id=_id(id))
        if isinstance(arguments, str):
            call = replace(call, arguments=plain_part(call.arguments, "a tool call"))
        turn = self._current()
        self._open_calls.append((turn, len(turn.calls)))
        turn.calls.append(call)

    def add_result(self, result: Any, id: Any = None, name: Any = None) -> None:
        """Gives a result to the latest unanswered call of its id. Without ids, they pair by name and in order."""
        id = _id(id)
        calls = [(at, turn, turn.calls[index]) for at, (turn, index) in enumerate(self._open_calls)]
        found = [at for at, _, call in calls if call.id == id][-1:] if id else []
        if not found:
            fitting = [(at, turn) for at, turn, call in calls if not (id and call.id) and name in (None, call.name)]
            found = [at for at, turn in fitting if turn is fitting[-1][1]]
        if not found:
            remedy = "A call is missing, so the calls cannot be trusted to be whole. Log the whole conversation."
            raise unknown("a tool result answers no call", {"id": id, "name": name}, remedy)
        turn, index = self._open_calls.pop(found[0])
        turn.calls[index] = replace(turn.calls[index], result=plain_part(result, "a tool's result"))

    def _current(self) -> _OpenTurn:
        if self._is_users_turn:
            said, self._unanswered, self._is_users_turn = self._unanswered, [], False
            at = len(said) - 1
            while at >= 0 and said[at].role != "user":
                at -= 1
            sent = said.pop(at) if at >= 0 else NO_INPUT
            self._turns.append(_OpenTurn(tuple(said), sent))
        return self._turns[-1]

    def finish(self) -> list[LoggedTurn]:
        """The turns. A closing message that got no reply is left out."""
        if not self._turns:
            raise BadRow("this conversation has no reply of the agent, so there is nothing to check. Remove the row.")
        if self._unanswered:
            self.left_out["the closing message, which has no reply"] = None
        return [LoggedTurn(turn.before, turn.input, _reply(turn)) for turn in self._turns]


def _reply(turn: _OpenTurn) -> Reply:
    # A log shows all that was said, so a turn with calls alone has an empty text and not an unknown one.
    text = "\n".join(filter(None, turn.texts))
    return Reply(text, tool_calls=turn.calls, usage=total_usage(turn.usages), ending=turn.ending)


def _id(written: Any) -> str | None:
    return None if written is None or written == "" else clean_text(str(written))
