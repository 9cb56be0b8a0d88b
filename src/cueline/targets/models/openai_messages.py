"""Converts to and from OpenAI-style message dicts, which functions and most model APIs share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, zip_longest
from typing import Any
from uuid import uuid4

from cueline.model.messages import Image, Message, Reply, ToolCall, Usage
from cueline.model.tools import Tool
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped
from cueline.targets.endings import with_ending
from cueline.targets.reply_parts import counted, give_result, joined

_ROLES = ("system", "developer", "user", "assistant", "tool")
_PARTS_WITHOUT_TEXT = ("image_url", "thinking", "reasoning")
_BEYOND_TEXT = ("tool_calls", "function_call", "refusal")
_FLAT_CALL_KEYS = {"name", "arguments", "result", "id", "type"}


def numbered_ids() -> Iterator[str]:
    """Ids for the tool calls that have none. They are the same in every run."""
    return map("cue{:06}".format, count(1))


def to_dicts(messages: Sequence[Message], spare_ids: Iterator[str] | None = None) -> list[dict[str, Any]]:
    """Converts `messages` to new dicts that share nothing with them."""
    spare_ids = spare_ids or numbered_ids()
    dicts = []
    for message in messages:
        if message.tool_calls:
            dicts += _exchange(message.tool_calls, spare_ids)
        if message.content or not message.tool_calls:
            content = message.content if isinstance(message.content, str) else list(map(_part, message.content))
            dicts.append({"role": message.role, "content": content})
    return dicts


def _part(part: str | Image) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image_url", "image_url": {"url": part.url}}


def _exchange(calls: Sequence[ToolCall], spare_ids: Iterator[str]) -> list[dict[str, Any]]:
    requests, results = [], []
    for call in calls:
        call_id = call.id or next(spare_ids)
        function = {"name": call.name, "arguments": as_text(call.arguments)}
        requests.append({"id": call_id, "type": "function", "function": function})
        # Model APIs reject a call that no tool message answers, so one without a result gets an empty one.
        content = as_text(call.result) if call.has_result else ""
        results.append({"role": "tool", "tool_call_id": call_id, "content": content})
    return [{"role": "assistant", "content": None, "tool_calls": requests}, *results]


def tool_dict(tool: Tool) -> dict[str, Any]:
    """Describes a tool in the Chat Completions format."""
    function = {"name": tool.name, "description": tool.description, "parameters": dict(tool.parameters)}
    return {"type": "function", "function": function}


def answered(message: dict[str, Any], calls: Sequence[ToolCall]) -> list[dict[str, Any]]:
    """Returns the model's own message and then the results. The model may need its reasoning and signatures back."""
    rebuilt, *results = _exchange(calls, (f"cue{uuid4().hex[:6]}" for _ in calls))
    own = {key: value for key, value in message.items() if value not in (None, []) and key != "function_call"}
    # A result needs an id to refer to, and some servers give their calls none.
    requests = [
        {**written, "id": request["id"]} if written else request
        for written, request in zip_longest(own.get("tool_calls", ()), rebuilt["tool_calls"])
    ]
    return [{**rebuilt, **own, "tool_calls": requests}, *results]


def as_text(value: Any) -> str:
    """Returns text as it is, and any other value as JSON."""
    return value if isinstance(value, str) else json_text(value)


def read_usage(counts: Any) -> Usage | None:
    """Reads token counts under OpenAI's or Anthropic's names. Returns `None` if there are none."""
    if not isinstance(counts, Mapping):
        return None
    for names in (("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens")):
        read, written, total = (counts.get(name) for name in (*names, "total_tokens"))
        if isinstance(read, int):
            # Gemini counts thinking only in the total, and leaves out the output's count if all of it was thinking.
            rest = total - read if isinstance(total, int) else 0
            if isinstance(written, int) or rest > 0:
                return counted(read, max(written if isinstance(written, int) else 0, rest))
    return None


def from_message(message: Any) -> Reply:
    """The reply in one assistant message. It reveals tool calls only if it has the key `tool_calls`."""
    if not (
        isinstance(message, dict)
        and message.get("role", "assistant") == "assistant"
        and message.keys() & {"role", "content", "tool_calls"}
    ):
        raise _unreadable(message, 'an assistant message, such as {"role": "assistant", "content": "Hi"}')
    if type(text := message.get("content")) is str and not any(map(message.get, _BEYOND_TEXT)):
        return Reply(text, tool_calls=[] if "tool_calls" in message else None)
    reply = from_messages([{**message, "role": "assistant"}])
    return reply if reply.tool_calls or "tool_calls" in message else replace(reply, tool_calls=None)


def from_messages(messages: Sequence[Any]) -> Reply:
    """The reply in the messages that follow the last user message."""
    texts: list[str] = []
    calls: list[ToolCall] = []
    refused = False
    for message in _latest_turn(messages):
        if message["role"] == "tool":
            _attach_result(calls, message)
        elif message["role"] == "assistant":
            calls += _calls(message)
            if (text := _text(message.get("content"))) is not None:
                texts.append(text)
            if refusal := _text(message.get("refusal")):
                texts.append(refusal)
                refused = True
    return Reply(joined(texts), tool_calls=calls, ending="refused" if refused else None)


def _latest_turn(messages: Sequence[Any]) -> Sequence[dict[str, Any]]:
    start = 0
    for position, message in enumerate(messages, 1):
        if not isinstance(message, dict) or message.get("role") not in _ROLES:
            raise _unreadable(message, f"a message dict whose role is one of: {', '.join(_ROLES)}")
        if message["role"] == "user":
            # Other formats put tool results in user messages. Starting after one would hide the calls before it.
            content = message.get("content")
            for part in content if isinstance(content, list) else ():
                if isinstance(part, dict) and part.get("type") == "tool_result":
                    raise _unreadable(part, 'a tool result in a message with the role "tool"')
            start = position
    return messages[start:]


def _text(content: Any) -> str | None:
    if content is None or isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise _unreadable(content, "content that is text or a list of parts")
    texts = []
    for part in content:
        match part:
            case str(text) | {"type": "text" | "output_text", "text": str(text)} | {"refusal": str(text)}:
                texts.append(text)
            case {"type": kind} if kind in _PARTS_WITHOUT_TEXT:
                pass
            case _:
                raise _unreadable(part, 'a content part such as {"type": "text", "text": "Hi"}')
    return "".join(texts) if texts else None


def _calls(message: dict[str, Any]) -> list[ToolCall]:
    written = message.get("tool_calls") or []
    if not isinstance(written, list):
        raise _unreadable(written, "a list of tool calls")
    if older_form := message.get("function_call"):
        written = [*written, {"function": older_form}]
    return list(map(_call, written))


def _call(written: Any) -> ToolCall:
    match written:
        case {"function": {"name": str(name)} as function}:
            return ToolCall(name, function.get("arguments"), id=_id(written.get("id")))
        case {"name": str(name)} if written.keys() <= _FLAT_CALL_KEYS:
            call = ToolCall(name, written.get("arguments"), id=_id(written.get("id")))
            return replace(call, result=written["result"]) if "result" in written else call
    raise _unreadable(written, 'a tool call such as {"id": "1", "function": {"name": "refund", "arguments": "{}"}}')


def _id(written: object) -> str | None:
    return None if written is None else str(written)


def _attach_result(calls: list[ToolCall], message: dict[str, Any]) -> None:
    if not give_result(calls, _id(message.get("tool_call_id")), message.get("content")):
        # The call is missing, so the list of calls cannot be trusted to be whole.
        raise _unreadable(message, "a tool message whose tool_call_id is the id of an earlier call in this turn")


def _unreadable(value: Any, wanted: str) -> TargetError:
    return TargetError(f"the reply cannot be read: expected {wanted}, but got {clipped(json_text(value))}")


def from_completion(response: Any) -> tuple[Reply, dict[str, Any]] | None:
    """The reply and its message as it was sent, or `None` if this is no chat completion."""
    choices = response.get("choices") if isinstance(response, dict) else None
    if not (isinstance(choices, list) and choices and isinstance(choice := choices[0], dict)):
        return None
    reason, usage = choice.get("finish_reason"), read_usage(response.get("usage"))
    reasons = _finish_reasons(choice)
    if with_ending(Reply(None), *reasons).ending == "filtered" or reason == "content_filter":
        return Reply(None, usage=usage, ending="filtered"), {}
    if not isinstance(message := choice.get("message"), dict):
        return None
    # A model has no other way to call a tool, so a message without the key made no call.
    reply = from_message({"tool_calls": [], **message})
    if reason in ("tool_calls", "function_call") and not reply.tool_calls:
        raise TargetError("the model stopped to call a tool, but the server sent no call. Check its tool parser.")
    return with_ending(replace(reply, usage=usage), *reasons), message


def _finish_reasons(choice: dict[str, Any]) -> list[Any]:
    """A gateway also gives the provider's own reason, which may be graver."""
    match choice:
        case {"finish_reason": "stop", "provider_specific_fields": {"native_finish_reason": str(native)}}:
            return [native]  # LiteLLM writes "stop" for a failure, and for any reason that it does not know.
    return [choice.get("finish_reason"), choice.get("native_finish_reason")]
