"""Copies a reply as plain data, within the limits on its size."""

from dataclasses import replace

import msgspec

from cueline.model.messages import Reply, ToolCall
from cueline.support.limits import limits, too_long
from cueline.support.plain import clean_text, plain_part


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
