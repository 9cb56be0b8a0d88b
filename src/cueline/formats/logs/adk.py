"""Reads Google ADK's eval sets and test files, in their current shape and in the older one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from cueline.formats.logs.turns import BadRow, unknown
from cueline.model.messages import ToolCall
from cueline.support.plain import clean_text, plain_part

_CAPITAL = re.compile(r"[A-Z]")
# They describe the recording, and say nothing of what the agent should do.
_BOOKKEEPING = ("eval_id", "name", "invocation_id", "creation_timestamp", "role")


@dataclass(slots=True)
class EvalTurn:
    """One message of the user, and what is expected of the reply."""

    said: str
    reference: str
    calls: list[ToolCall] | None
    """`None` if the case does not say."""


@dataclass(slots=True)
class EvalCase:
    """One conversation to test: scripted turns, or the keys of a simulated user."""

    turns: list[EvalTurn] = field(default_factory=list)
    simulation: dict[str, str] | None = None
    state: dict[str, Any] = field(default_factory=dict)
    left_out: dict[str, None] = field(default_factory=dict)


def is_query(value: Any) -> bool:
    """Whether it is a turn of the older shape. An old test file is a list of them."""
    return isinstance(value, dict) and "query" in value and value.keys().isdisjoint(("messages", "conversations"))


def cases_in(value: Any) -> list[Any] | None:
    """The eval cases in a row of a file, or `None` if the row is not ADK's."""
    if isinstance(value, list):
        return [{"data": value}] if value and is_query(value[0]) else None
    if not isinstance(value, dict):
        return None
    keys = _with_snake_case(value)
    if isinstance(keys.get("eval_cases"), list):
        return list(keys["eval_cases"])
    is_old = isinstance(keys.get("data"), list) and any(map(is_query, keys["data"]))
    return [value] if is_old or ("eval_id" in keys and "messages" not in keys) else None


def id_of(case: Any) -> str | None:
    """The case's own name, if it has one."""
    keys = _with_snake_case(case) if isinstance(case, dict) else {}
    id = keys.get("eval_id") or keys.get("name")
    return clean_text(str(id)) if id else None


def read_case(written: Any) -> EvalCase:
    """Raises `BadRow`."""
    case = EvalCase()
    keys = _object(plain_part(written, "this case"), "an eval case")
    session = _object(keys.pop("session_input", None) or keys.pop("initial_session", None), "a session")
    if not isinstance(state := session.pop("state", None) or {}, dict):
        raise unknown("a session's state is not an object", state, "Write one.")
    case.state = state
    if scenario := _object(keys.pop("conversation_scenario", None), "a conversation_scenario"):
        said, goal = (_text(scenario.pop(key, None), key) for key in ("starting_prompt", "conversation_plan"))
        if not goal.strip():
            raise BadRow("this conversation_scenario has no conversation_plan. Write one.")
        case.simulation = ({"say": said} if said.strip() else {}) | {"goal": goal}
    else:
        case.turns = [_invocation(each, case) for each in _objects(keys.pop("conversation", None), "an invocation")]
        case.turns += [_query(each, case) for each in _objects(keys.pop("data", None), "a query")]
        if not case.turns:
            raise BadRow("this case has no conversation. Give it one, or remove it.")
    _note_rest(case, keys, session, scenario)
    return case


def _query(keys: dict[str, Any], case: EvalCase) -> EvalTurn:
    if "query" not in keys:
        raise unknown("a turn has no 'query'", keys, "Write the user's message there.")
    uses = keys.pop("expected_tool_use", None)
    calls = [_call(each.get("tool_name"), each.get("tool_input")) for each in _objects(uses, "a tool use")]
    said, reference = (_text(keys.pop(key, None), key) for key in ("query", "reference"))
    _note_rest(case, keys)
    return EvalTurn(said, reference, None if uses is None else calls)


def _invocation(keys: dict[str, Any], case: EvalCase) -> EvalTurn:
    if keys.get("user_content") is None:
        raise unknown("an invocation has no 'user_content'", keys, "Write the user's message there.")
    said, reference = (_content_text(keys.pop(key, None), case) for key in ("user_content", "final_response"))
    written = keys.pop("intermediate_data", None)
    data = _object(written, "'intermediate_data'")
    uses = list(_objects(data.pop("tool_uses", None), "a tool use"))
    for event in _objects(data.pop("invocation_events", None), "an event"):
        for part in _parts(event.get("content")):
            if call := part.pop("function_call", None):
                uses.append(_object(call, "a function_call"))
            if part.pop("text", None):
                case.left_out["the texts in 'invocation_events'"] = None
            _note_rest(case, part)
    _note_rest(case, keys, data)
    calls = [_call(use.get("name"), use.get("args")) for use in uses]
    return EvalTurn(said, reference, None if written is None else calls)


def _content_text(content: Any, case: EvalCase) -> str:
    parts = list(_parts(content))
    texts = [_text(part.pop("text", None), "text") for part in parts]
    _note_rest(case, *parts)
    return "\n".join(filter(None, texts))


def _parts(content: Any) -> Iterator[dict[str, Any]]:
    for part in _objects(_object(content, "a message").get("parts"), "a part"):
        part.pop("thought_signature", None)
        if not part.pop("thought", None):
            yield part


def _call(name: Any, arguments: Any) -> ToolCall:
    if not isinstance(name, str) or not name:
        raise unknown("a tool use has no name", {"arguments": arguments}, "Give it one.")
    return ToolCall(name, arguments)


def _note_rest(case: EvalCase, *unread: dict[str, Any]) -> None:
    """Whatever was not read is listed, so that a key which ADK adds later is not lost silently."""
    for keys in unread:
        case.left_out |= {f"'{key}'": None for key, value in keys.items() if value and key not in _BOOKKEEPING}


def _text(value: Any, key: str) -> str:
    if not isinstance(value, str | None):
        raise unknown(f"'{key}' is not text", value, "Put it in quotes.")
    return value or ""


def _objects(values: Any, what: str) -> Iterator[dict[str, Any]]:
    if not isinstance(values, list | None):
        raise unknown(f"expected a list, each item {what}", values, "Write one.")
    return (_object(each, what) for each in values or ())


def _object(value: Any, what: str) -> dict[str, Any]:
    """A copy from which the keys that have been read can be removed."""
    if not isinstance(value, dict | None):
        raise unknown(f"{what} is not an object", value, "Write one.")
    return _with_snake_case(value or {})


def _with_snake_case(keys: dict[str, Any]) -> dict[str, Any]:
    return {_CAPITAL.sub(lambda found: f"_{found[0].lower()}", key): value for key, value in keys.items()}
