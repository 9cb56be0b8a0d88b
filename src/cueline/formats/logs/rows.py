"""Finds the id, the conversation and the checks in each row of a log."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from cueline.checks.text.near_misses import is_slip
from cueline.formats.logs.messages import is_message, read_message
from cueline.formats.logs.turns import BadRow, LoggedTurn, TurnBuilder, unknown
from cueline.formats.logs.values import Value, ValueReader
from cueline.formats.settings import read_always
from cueline.model.scenario import Expect, Location
from cueline.support.errors import UsageError
from cueline.support.limits import OverLimit, too_deep
from cueline.support.plain import clean_text, plain_part
from cueline.support.secrets import clipped

_HOMES = ("conversations", "conversation", "items")
_REPLY_KEYS = ("output", "response", "completion", "choices", "reply", "answer")
_AWAIT_A_REPLY = ("user", "human", "tool", "function", "observation", "function_call_output")
_ADK = "one of Google ADK's eval cases, which says what should happen. Use 'cueline import'"
_OTHER_SHAPES = {
    **dict.fromkeys(("eval_cases", "evalCases", "eval_id", "evalId", "expected_tool_use"), _ADK),
    "contents": "a Gemini request, which cannot be read. Convert it to OpenAI's messages",
    "resourceSpans": "an OpenTelemetry trace, which cannot be read. Log the messages",
    "mapping": "a ChatGPT export, which cannot be read. Convert it to OpenAI's messages",
}


@dataclass(slots=True)
class Row:
    """One conversation of a log."""

    name: str
    location: Location
    turns: list[LoggedTurn] = field(default_factory=list)
    checks: tuple[Expect, ...] = ()
    problem: str | None = None
    """Why it cannot be read. It has no turns then."""
    left_out: tuple[str, ...] = ()


class Log:
    """A log file. Iterate once over its values, and read those that are wanted with `row`."""

    def __init__(self, path: Path, file: str, expression: str | None = None) -> None:
        """`expression` is JMESPath, and finds the messages in a row. Raises `UsageError` if it is not valid."""
        self.file = file
        self._expression = None if expression is None else _compiled(expression)
        self.values = ValueReader(path, file, lambda first: isinstance(first, dict | list) and not is_message(first))

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values)

    def row(self, value: Value) -> Row:
        """The conversation in a value. What is wrong with it is part of the row."""
        row = Row(name_of(value), Location(self.file, value.line), problem=value.problem)
        if row.problem is not None:
            return row
        turns = TurnBuilder()
        try:
            for message in self._messages(value.data):
                read_message(message, turns)
            row.checks = _checks(value.data, row.location)
            row.turns, row.left_out = turns.finish(), tuple(turns.left_out)
        except (BadRow, UsageError, OverLimit) as error:
            row.problem = clean_text(str(error))
        except RecursionError:
            row.problem = str(too_deep("this row"))
        return row

    def _messages(self, data: Any) -> list[Any]:
        if self._expression is not None:
            try:
                found = self._expression.search(data)
            except (ValueError, TypeError) as error:
                raise BadRow(f"the expression for the messages failed: {clipped(str(error))}") from None
            if not isinstance(found, list | dict):
                what = f"'{self._expression.expression}' must find a list of messages, but it finds"
                raise unknown(what, found, "Correct the expression.")
            data = found
        if isinstance(data, list):
            return data
        if not isinstance(data, dict):
            raise unknown("a row is an object with 'messages', or a list of messages, not", data)
        instructions = [data[key] for key in ("system", "instructions") if data.get(key)]
        system = [{"role": "system", "content": each} for each in instructions if isinstance(each, str | list)]
        return [*system, *_messages_in(data)]


def id_of(value: Value) -> str | None:
    """The row's id, if it has one."""
    id = value.data.get("id") if isinstance(value.data, dict) else None
    return name if id is not None and (name := clean_text(str(id))).strip() else None


def name_of(value: Value) -> str:
    """The row's id, or else its place."""
    return id_of(value) or (f"line {value.line}" if value.item is None else f"row {value.item}")


def _messages_in(row: dict[str, Any]) -> list[Any]:
    if isinstance(messages := row.get("messages"), list):
        _refuse_reply_beside(row, "messages")
        return messages
    other = next((_OTHER_SHAPES[key] for key in row if key in _OTHER_SHAPES), None)
    home = next((key for key in _HOMES if isinstance(row.get(key), list)), None)
    if home and not (other is _ADK and home == "conversation"):
        _refuse_reply_beside(row, home)
        return list(row[home])
    if isinstance(sent := row.get("input"), list) or (
        isinstance(sent, str) and isinstance(row.get("output"), list | str)
    ):
        inputs = sent if isinstance(sent, list) else [{"role": "user", "content": sent}]
        output = row.get("output") or []
        return [*inputs, *(output if isinstance(output, list) else [{"role": "assistant", "content": output}])]
    if other:
        raise BadRow(f"this row is {other}.")
    if is_message(row):
        raise BadRow("this row is a single message. Put a whole conversation in each row, under 'messages'.")
    remedy = "Put a list under 'messages', or say where it is with --messages EXPRESSION."
    raise unknown("this row has an unknown shape, with the keys", list(row), remedy)


def _refuse_reply_beside(row: dict[str, Any], home: str) -> None:
    """A logged request has its reply under another key. Read alone, it would pass with that reply unchecked."""
    last = row[home][-1] if row[home] else None
    is_request = isinstance(last, dict) and any(last.get(key) in _AWAIT_A_REPLY for key in ("role", "from", "type"))
    if is_request and (key := next((key for key in _REPLY_KEYS if row.get(key)), None)):
        raise BadRow(
            f"'{home}' ends before a reply, which seems to be under '{key}' and would not be checked. "
            f"Move it into '{home}', or say where all the messages are with --messages EXPRESSION."
        )


def _checks(row: Any, location: Location) -> tuple[Expect, ...]:
    if not isinstance(row, dict):
        return ()
    if slip := next((key for key in row if key != "checks" and _is_like_checks(key)), None):
        raise BadRow(f"unknown key '{slip}'. Did you mean 'checks'? If not, rename it.")
    if row.get("checks") is None:
        return ()
    return read_always(plain_part(row["checks"], "'checks'"), location, "checks")


@lru_cache(maxsize=256)
def _is_like_checks(key: str) -> bool:
    return is_slip(key.strip(), "checks")


def _compiled(expression: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(expression)
    except (ValueError, RecursionError):
        raise UsageError(f"'{expression}' is not a JMESPath expression. Write one such as request.messages.") from None
