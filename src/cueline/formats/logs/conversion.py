"""Turns a logged conversation or an ADK eval case into the text of a Markdown scenario."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cueline.formats.logs.adk import EvalCase
from cueline.formats.logs.rows import Row
from cueline.formats.logs.turns import NO_INPUT, BadRow
from cueline.formats.markdown.writer import (
    Exchange,
    WrittenCheck,
    as_value,
    one_line_json,
    read_back,
    survives,
    write_scenario,
    write_simulation,
)
from cueline.model.messages import Message, ToolCall
from cueline.support.errors import ScenarioError
from cueline.support.secrets import redact, without_secrets

T = TypeVar("T")

_PLAIN_NAME = re.compile(r"\w[\w./@-]*\w|\w")


class Conversion:
    """Writes one scenario. Its methods raise `BadRow` if that cannot be done."""

    def __init__(self, name: str) -> None:
        self._name = "".join(each if each.isprintable() else " " for each in redact(name))
        self.left_out: dict[str, None] = {}
        """Descriptions of what the scenario does not have."""

    def of_row(self, row: Row) -> str:
        """The scenario expects the calls that the log shows, turn by turn."""
        self._leave_out(*row.left_out, *["the row's own checks"] * bool(row.checks))
        turns = [turn for turn in row.turns if turn.input is not NO_INPUT]
        if len(turns) < len(row.turns):
            self._leave_out("what the agent did before the first message")
        if not turns:
            raise BadRow("this conversation has no message of the user, so there is nothing to send.")
        # The prompt is part of the agent under test, and a copy here would hide a change to it.
        if any(message.role == "system" for turn in row.turns for message in turn.before):
            self._leave_out("system messages")
        calls = [turn.reply.tool_calls or () for turn in turns]
        if any(call.has_result for each in calls for call in each):
            self._leave_out("the tools' results")
        # With no call in it, the log may be of an agent that does not reveal its calls.
        checks_calls = any(calls) or not any((turn.reply.text or "").strip() for turn in turns)
        exchanges = []
        for turn, made in zip(turns, calls, strict=True):
            earlier = [self._said(message) for message in turn.before if message.role == "user"]
            exchange = Exchange(self._said(turn.input), self._text(turn.reply.text or ""), said_before=earlier)
            if checks_calls:
                exchange.checks.append(WrittenCheck("FunctionSet", self._steps(made)))
            elif exchange.reply.strip():
                exchange.checks.append(WrittenCheck("NotEmpty"))
            exchanges.append(exchange)
        if not checks_calls:
            self._leave_out("what the replies must say: with no tool call, the only check is NotEmpty")
        return _readable(write_scenario(self._name, exchanges, _history(calls)))

    def of_case(self, case: EvalCase) -> str:
        """The scenario expects the case's responses, and its calls in their order, as ADK does by default."""
        self._leave_out(*case.left_out)
        exchanges = []
        for turn in case.turns:
            exchanges.append(exchange := Exchange(self._text(turn.said), self._text(turn.reference)))
            if turn.calls:
                exchange.checks.append(WrittenCheck("FunctionOrder", self._steps(turn.calls, in_order=True)))
            elif turn.calls is not None:
                exchange.checks.append(WrittenCheck("FunctionSet", "[]"))
            if exchange.reply.strip():
                exchange.checks.append(WrittenCheck("SemanticSimilar"))
        front_matter = _history([turn.calls or () for turn in case.turns])
        if case.state:
            front_matter["context"] = one_line_json(self._masked(case.state))
        if not any(exchange.checks for exchange in exchanges):
            front_matter["smoke"] = "true"
            self._leave_out("a check, since the case has none: it is a smoke test until you add one")
        if case.simulation:
            return _readable(write_simulation(self._name, self._masked(case.simulation), front_matter))
        return _readable(write_scenario(self._name, exchanges, front_matter))

    def _said(self, message: Message) -> str:
        if not isinstance(message.content, str):
            self._leave_out("images")
        return self._text(message.text)

    def _text(self, text: str) -> str:
        text = self._masked(text)
        if not survives(text):
            self._leave_out("the exact line ends, spaces or NUL characters of a message")
        return text

    def _masked(self, data: T) -> T:
        masked: T = without_secrets(data)
        if masked != data:
            self._leave_out("a secret, which is masked")
        return masked

    def _steps(self, calls: Sequence[ToolCall], *, in_order: bool = False) -> str:
        """JSON with one call on each line."""
        listed = "[\n" + ",\n".join(f"  {one_line_json(self._step(call))}" for call in calls) + "\n]" if calls else "[]"
        return f'{{"exact": true, "tools": {listed}}}' if in_order else listed

    def _step(self, call: ToolCall) -> dict[str, Any]:
        name = self._masked(call.name)
        step = {"function_name": name if _PLAIN_NAME.fullmatch(name) else ["Equals", name]}
        if not isinstance(call.arguments, Mapping):
            self._leave_out(f"the arguments of {name}, which are not a JSON object")
            return step
        arguments = {}
        for key, value in call.arguments.items():
            if without_secrets({key: value}) == {key: value}:
                arguments[key] = as_value(value)
            else:
                arguments[redact(key)] = ["NotEmpty"]
                self._leave_out(f"the value of '{redact(key)}' in {name}, which may be a secret")
        return step | {"arguments": arguments, "exact": True}

    def _leave_out(self, *descriptions: str) -> None:
        self.left_out |= dict.fromkeys(descriptions)


def _history(calls: Sequence[Iterable[ToolCall]]) -> dict[str, str]:
    """A written reply has no tool calls, and later turns may need their results."""
    return {"history": "actual"} if any(calls[:-1]) else {}


def _readable(text: str) -> str:
    try:
        read_back(text)
    except ScenarioError as error:
        raise BadRow(f"this conversation cannot be written as a scenario: {error.problems[0].message}") from None
    return text
