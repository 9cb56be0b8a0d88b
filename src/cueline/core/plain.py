"""Turns whatever a target returned into JSON data, so that checks, results and recordings all see the same value."""

import json
from collections.abc import Mapping, Set
from dataclasses import replace
from math import isfinite
from typing import Any

import msgspec

from cueline.core.limits import limits, require_shallow, too_deep, too_long
from cueline.core.messages import Reply, ToolCall

_ENCODER = json.JSONEncoder(ensure_ascii=False, default=repr)


def clean_text(text: str) -> str:
    """Half a surrogate pair, as a cut stream can leave, cannot be written as UTF-8."""
    return str.__str__(text) if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def plain(value: Any) -> Any:
    """A deep copy made of dicts with text keys, lists, text, finite numbers, booleans and `None`."""
    if value is None or type(value) in (bool, int):
        return value
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float):
        return float(value) if isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(plain(key)): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Set):
        return sorted(map(plain, value), key=repr)
    if callable(getattr(value, "model_dump", None)):
        return plain(value.model_dump(mode="json"))
    return plain(msgspec.to_builtins(value, enc_hook=_described))


def _described(value: Any) -> Any:
    if callable(getattr(value, "model_dump", None)):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return dict(value)
    if callable(getattr(value, "tolist", None)):
        return value.tolist()
    return str(value)


def plain_part(value: Any, what: str) -> Any:
    """`plain` for a part of a reply. Raises `OverLimit`, also for a value that holds itself."""
    try:
        data = plain(value)
    except RecursionError:
        raise too_deep(what) from None
    require_shallow(data, what)
    return data


def plain_reply(reply: Reply, latency: float | None) -> Reply:
    """A copy that later changes in the target cannot reach. Raises `OverLimit`."""
    if reply.text is not None and not isinstance(reply.text, str):
        raise TypeError(f"a Reply's text must be a str or None, not {type(reply.text).__name__}")
    most = limits().reply_bytes
    if reply.text and len(reply.text) > most:  # Before it is copied.
        raise too_long("the reply")
    reply = replace(
        reply,
        text=None if reply.text is None else clean_text(reply.text),
        tool_calls=None if reply.tool_calls is None else [_plain_call(call) for call in reply.tool_calls],
        state=None if reply.state is None else plain_part(reply.state, "the state"),
        latency=latency,
    )
    if _size(reply) > most:
        raise too_long("the reply")
    return reply


def _size(reply: Reply) -> int:
    size = len(reply.text.encode()) if reply.text else 0
    for call in reply.tool_calls or ():
        size += len(msgspec.json.encode((call.name, call.arguments, call.result if call.has_result else None)))
    return size if reply.state is None else size + len(msgspec.json.encode(reply.state))


def _plain_call(call: ToolCall) -> ToolCall:
    if not isinstance(call, ToolCall):
        raise TypeError(f"a Reply's tool_calls must be ToolCall objects, not {type(call).__name__}")
    result = plain_part(call.result, "a tool's result") if call.has_result else call.result
    return ToolCall(clean_text(call.name), plain_part(call.arguments, "a tool call"), result=result, id=call.id)


def json_text(value: Any) -> str:
    return _ENCODER.encode(value)
